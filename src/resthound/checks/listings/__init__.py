"""`wrong_listing`: judges lists by comparing them with each other."""
