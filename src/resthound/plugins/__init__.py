"""A user's own checks and hooks, from the files that `--plugin` names."""
