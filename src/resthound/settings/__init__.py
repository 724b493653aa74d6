"""What a user can set. Each setting is declared once, and is then a flag, a key of resthound.yaml and a keyword.

The command line imports all of this package to start, so whatever is slow to import waits until it is used.
"""
