"""Adds steps to exchanges that a recording already holds."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from resthound.model.steps import Step
from resthound.store import rows, schema


def add_steps(path: Path, steps: Mapping[int, Step]) -> None:
    """By exchange. They must come from another recording, since nothing is masked here."""
    cells = [(number, rows.step_cell(step)) for number, step in steps.items()]
    parts = [(number, step.part.experiment) for number, step in steps.items() if step.part]
    with closing(schema.connect(path)) as database, database:
        database.execute("BEGIN IMMEDIATE")
        database.executemany("INSERT OR REPLACE INTO steps VALUES (?, ?)", cells)
        database.executemany("INSERT OR REPLACE INTO parts VALUES (?, ?)", parts)
