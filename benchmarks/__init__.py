"""Measures of speed, which `python -m benchmarks` runs, and of effectiveness, which run one by one."""
