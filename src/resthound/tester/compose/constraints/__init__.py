"""Rules between and on inputs: where they come from, and how to keep or break them."""
