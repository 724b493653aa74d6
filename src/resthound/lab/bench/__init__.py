"""Experiments: the plan, the run lifecycle and the back ends."""
