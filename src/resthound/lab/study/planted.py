"""The share of a system's planted faults that each run provoked."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from resthound.model.code import Count
from resthound.model.errors import UsageError
from resthound.model.experiment import Run
from resthound.store.experiments import ExperimentFolder
from resthound.store.truth import Planted, read_planted


@dataclass(frozen=True, slots=True)
class PlantedScores:
    counts: Mapping[str, Count]  # by run id, on the systems that have ground truth
    unlisted: tuple[str, ...] = ()  # systems whose total is only what some run provoked
    unreadable: tuple[str, ...] = ()  # why runs were left out


def score_planted(folder: ExperimentFolder, runs: Sequence[Run]) -> PlantedScores:
    systems: defaultdict[str, dict[str, Planted]] = defaultdict(dict)
    counts, unlisted, unreadable = dict[str, Count](), list[str](), list[str]()
    for run in runs:
        try:
            systems[run.system][run.id] = read_planted(folder.artifacts(run))
        except UsageError as error:  # a service that is killed can leave half a line, which must not cost the report
            unreadable.append(str(error))
    for system, truths in systems.items():
        listed = frozenset[str]().union(*(truth.listed for truth in truths.values()))
        if known := listed or frozenset[str]().union(*(truth.hit for truth in truths.values())):
            counts |= {run: Count(len(truth.hit & known), len(known)) for run, truth in truths.items()}
            unlisted += [] if listed else [system]
    return PlantedScores(counts, tuple(unlisted), tuple(unreadable))
