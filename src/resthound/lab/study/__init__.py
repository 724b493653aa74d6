"""The statistics of an experiment. Only valid runs count, and runs of different systems are never pooled."""
