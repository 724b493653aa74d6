"""What is measured of a run, and the valid runs of an experiment by system and tool."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Final, TypeAlias

from resthound.model.code import CodeSample, Count
from resthound.model.faults import Check
from resthound.summary.experiment import ExperimentSummary, RunSummary
from resthound.summary.results import Point, Summary


@dataclass(frozen=True, slots=True)
class Measure:
    """More is better. None is a value that was not measured."""

    label: str
    final: Callable[[Summary], float | None]
    growing: Callable[[Point], float | None] | None = None
    unit: str = ""

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


@dataclass(frozen=True, slots=True)
class Trial:
    """A valid run."""

    id: str
    summary: Summary


# By tool, in the experiment's order. A tool without a valid run is left out.
Field: TypeAlias = Mapping[str, Sequence[Trial]]


def percentage(count: Count | None) -> float | None:
    return 100 * count.covered / count.total if count and count.total else None


def _code(kind: str) -> Measure:
    def of(sample: CodeSample | None) -> float | None:
        return percentage(getattr(sample, kind, None))

    return Measure(f"{kind.capitalize()} coverage", lambda run: of(run.code.total), lambda point: of(point.code), "%")


MEASURES: Final = {
    "operations_2xx": Measure(
        "Operations", lambda run: run.operations_2xx if run.api else None, lambda point: point.operations_2xx
    ),
    "line": _code("line"),
    "branch": _code("branch"),
    "method": _code("method"),
    "faults": Measure("Faults", lambda run: run.count(Check.SERVER_ERROR), lambda point: point.faults),
    "target_faults": Measure("Target faults", lambda run: run.count(Check.SERVER_ERROR, downstream=False)),
    "downstream_faults": Measure("Downstream faults", lambda run: run.count(Check.SERVER_ERROR, downstream=True)),
    "unknown_faults": Measure("Faults of unknown origin", lambda run: run.count(Check.SERVER_ERROR, downstream=None)),
}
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
    return Trial(run.record.run.id, run.summary) if run.record.valid and run.summary else None
