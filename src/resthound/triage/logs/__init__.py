"""Works out which request each log record belongs to, and what it says of a failure."""
