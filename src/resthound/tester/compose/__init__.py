"""Makes one request: its values, the rules between them, and the ways to spoil it."""
