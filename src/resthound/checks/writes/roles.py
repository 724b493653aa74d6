"""What each request of an experiment on a write is for."""

SET_UP = "set_up"
CONTROL = "control"  # a read that shows what is there, or what changes, without the write in question
BEFORE = "before"
WRITE = "write"
READ_BACK = "read_back"
AGAIN = "again"  # the read-back once more, after a wait
