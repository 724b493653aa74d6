"""What to try. Each strategy owns its state, and has a line in `table.py`."""
