"""Steps that strategies share, each a generator that yields requests and is sent their results."""
