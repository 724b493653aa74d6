"""The Kubernetes back end: a namespace for each run, the system installed by Helm, and the tool as a Job."""
