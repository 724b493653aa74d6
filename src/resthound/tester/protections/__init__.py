"""The rules that `policy.py` applies to every request."""
