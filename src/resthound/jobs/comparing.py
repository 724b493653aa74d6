"""Tests two experiments for practical equivalence."""

from collections.abc import Mapping
from math import inf
from pathlib import Path

from resthound.lab.study.equivalence import MARGINS, Equivalence, equivalence_of
from resthound.lab.study.runs import summarise_experiment
from resthound.model.errors import UsageError, nearest
from resthound.store.experiments import ExperimentFolder


def compare_experiments(
    first: Path | str, second: Path | str, *, strategy: str | None = None, margins: Mapping[str, float] | None = None
) -> Equivalence:
    """Both are grouped by one strategy, by default the first's. `margins` replace the default of 1, by measure."""
    for measure, margin in (margins or {}).items():
        if measure not in MARGINS:
            raise UsageError(f"no measure is named {measure!r}", hint=nearest(measure, MARGINS))
        if not 0 <= margin < inf:
            raise UsageError(f"the margin of {measure} cannot be {margin}", hint="give a number from 0")
    folders = ExperimentFolder(first), ExperimentFolder(second)
    for folder in folders:
        folder.manifest()  # so that a wrong second folder shows before the first is analysed
    ours = summarise_experiment(folders[0], strategy)
    result = equivalence_of(ours, summarise_experiment(folders[1], ours.strategy), {**MARGINS, **(margins or {})})
    if not result.measures:
        raise UsageError(
            f"{first} and {second} have no valid runs of the same tool on the same system",
            hint="tools and systems are paired by name",
        )
    return result
