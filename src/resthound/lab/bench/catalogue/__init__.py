"""Tools and systems that an experiment can name: one YAML file each, written as in an experiment file."""
