"""How each tool's measures grew on one system, over requests and over time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Final

import numpy as np

from resthound.lab.stats.curves import Steps, mean_curve
from resthound.lab.stats.estimates import bootstrap
from resthound.lab.stats.nulls import Floats
from resthound.lab.study.trials import Field, Trial
from resthound.summary.measures import MEASURES
from resthound.summary.results import Point

AXES: Final[Mapping[str, Callable[[Point], float]]] = {
    "requests": lambda point: point.exchange,
    "seconds": lambda point: point.seconds,
}
_GRID = 41
_NEARLY_EQUAL = 0.9  # of the longest run's requests


@dataclass(frozen=True, slots=True)
class Curve:
    """The mean of a tool's runs. A run that ends early keeps its last value, but nothing is drawn past `end`."""

    mean: tuple[float, ...]
    low: tuple[float, ...] | None  # the bootstrap interval; None with too few runs
    high: tuple[float, ...] | None
    area: float  # divided by the horizon, so in the measure's own unit
    at_95: float | None  # where the mean first has 95% of its final value
    at_99: float | None
    end: float  # of the tool's longest run


@dataclass(frozen=True, slots=True)
class Growth:
    measure: str
    axis: str
    xs: tuple[float, ...]  # up to the horizon: the longest run on this system
    curves: Mapping[str, Curve]  # by tool


def growth_of(field: Field) -> list[Growth]:
    growths = []
    for name, measure in MEASURES.items():
        for axis, place in AXES.items():
            runs = {
                tool: [
                    _steps(trial.summary.timeline, place, measure.growing)
                    for trial in trials
                    if measure.final(trial.summary) is not None
                ]
                for tool, trials in field.items()
                if measure.growing
            }
            if any(runs.values()):
                xs = np.linspace(0, _horizon(field, place), _GRID)
                growths.append(
                    Growth(name, axis, _rounded(xs), {tool: _curve(each, xs) for tool, each in runs.items() if each})
                )
    return growths


def at_equal_requests(field: Field) -> tuple[int, dict[str, float]] | None:
    """The requests of the shortest run, and each tool's mean of faults by then. None if tools sent about as many."""
    sent = [fmean(trial.summary.requests for trial in trials) for trials in field.values()]
    if min(sent) >= _NEARLY_EQUAL * max(sent):
        return None
    fewest = min(trial.summary.requests for trials in field.values() for trial in trials)

    def faults(trial: Trial) -> int:
        return max((point.faults for point in trial.summary.timeline if point.exchange <= fewest), default=0)

    return fewest, {tool: fmean(map(faults, trials)) for tool, trials in field.items()}


def _horizon(field: Field, place: Callable[[Point], float]) -> float:
    return max(
        (place(point) for trials in field.values() for trial in trials for point in trial.summary.timeline[-1:]),
        default=0,
    )


def _steps(
    timeline: Sequence[Point], place: Callable[[Point], float], height: Callable[[Point], float | None]
) -> Steps:
    return Steps.of([(place(point), value) for point in timeline if (value := height(point)) is not None])


def _curve(runs: Sequence[Steps], xs: Floats) -> Curve:
    mean = mean_curve(runs)
    band = bootstrap(np.array([run.at(xs) for run in runs]))
    low, high = map(_rounded, band) if band else (None, None)
    at_95, at_99 = mean.convergence(0.95), mean.convergence(0.99)
    return Curve(_rounded(mean.at(xs)), low, high, mean.area(xs[-1]), at_95, at_99, float(mean.xs[-1]))


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple(np.round(values, 4).tolist())
