"""The questions that are put to a list, and the items that make its answers tell."""
