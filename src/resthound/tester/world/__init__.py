"""What the run knows of the server: its operations, its resources with their owners, and what was sent."""
