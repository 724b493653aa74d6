"""An experiment in words and tables, for every format to lay out."""
