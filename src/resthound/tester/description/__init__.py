"""What the description says of each operation: its role, its inputs and their names."""
