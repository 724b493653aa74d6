"""The back end that runs workloads as processes of this machine."""
