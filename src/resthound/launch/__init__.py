"""Runs the system under test: a command that cannot outlive us, or a Python application on loopback."""
