"""What is measured of a run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from resthound.model.code import CodeSample, Count
from resthound.model.faults import Check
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
