"""How good a grouping is, judged on labelled pairs of failures."""
