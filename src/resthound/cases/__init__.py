"""Cases: what a recorded request depends on, and what sending it again shows. Nothing here sends."""
