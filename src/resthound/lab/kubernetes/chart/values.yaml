# Whole manifests: a Pod and a Service for each of a system's `services`, or else what its own chart rendered to.
# They are values, not templates, so that braces in a user's command stay text.
objects: []
