"""Checks that judge a write by reading before and after it."""
