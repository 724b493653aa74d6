"""Checks on what happens between services: on the calls and statements of a trace, and on injected failures."""
