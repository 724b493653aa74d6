"""`resthound bench serve`: a queue of experiments that outlasts its process, its HTTP routes, and their client."""
