"""The valid runs of an experiment by system and tool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final, TypeAlias

from resthound.lab.study.runs import ExperimentSummary, RunSummary
from resthound.model.code import Count
from resthound.summary.measures import MEASURES
from resthound.summary.results import Summary


@dataclass(frozen=True, slots=True)
class Trial:
    """A valid run."""

    id: str
    summary: Summary
    planted: Count | None = None


# By tool, in the experiment's order. A tool without a valid run is left out.
Field: TypeAlias = Mapping[str, Sequence[Trial]]


# The five of the RESTberus paper's table IV, of which its table II shows three.
EFFECTIVENESS: Final = ("operations_2xx", "line", "branch", "method", "faults")


def fields_of(summary: ExperimentSummary) -> dict[str, Field]:
    """By system, in the experiment's order. A system without a valid run is left out."""
    trials: dict[tuple[str, str], list[Trial]] = {}
    for run in summary.runs:
        if trial := _trial(run):
            trials.setdefault((run.record.run.system, run.record.run.tool), []).append(trial)
    tools = [tool.name for tool in summary.experiment.tools]
    fields = {
        system.name: {tool: trials[system.name, tool] for tool in tools if (system.name, tool) in trials}
        for system in summary.experiment.systems
    }
    return {system: field for system, field in fields.items() if field}


def values_of(trials: Sequence[Trial], measure: str) -> dict[str, float]:
    """By run id, of the runs that measured it."""
    values = {trial.id: MEASURES[measure].final(trial.summary) for trial in trials}
    return {run: float(value) for run, value in values.items() if value is not None}


def _trial(run: RunSummary) -> Trial | None:
    return Trial(run.record.run.id, run.summary, run.planted) if run.record.valid and run.summary else None
