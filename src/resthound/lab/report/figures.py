"""The figures of an experiment, each by a name that suits a file."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import quote

from resthound.lab.study.growth import AXES, Curve
from resthound.lab.study.systems import SystemStudy
from resthound.lab.study.trials import EFFECTIVENESS
from resthound.lab.study.whole import Study
from resthound.report.figures.plots import Dots, Line, dot_plot, growth_plot
from resthound.report.figures.svg import Figure
from resthound.summary.measures import MEASURES

_ORDER = ("faults", "downstream_faults", "operations_2xx", "line", "branch", "method")


def dots_of(system: SystemStudy, tools: Sequence[str]) -> dict[str, Figure]:
    """A tool's colour is its place among `tools`."""
    return {
        measure: dot_plot(
            MEASURES[measure].heading,
            [
                Dots(tool, colour, list(runs[tool].items()), system.leaderboards[measure].scores[tool].estimate.mean)
                for colour, tool in enumerate(tools)
                if tool in runs
            ],
        )
        for measure in _ORDER
        if (runs := system.values.get(measure)) and (measure in EFFECTIVENESS or system.leaderboards[measure].average)
    }


def curves_of(system: SystemStudy, tools: Sequence[str], axis: str) -> dict[str, Figure]:
    return {
        growth.measure: growth_plot(
            MEASURES[growth.measure].heading,
            axis,
            [
                line_of(tool, colour, growth.xs, curve)
                for colour, tool in enumerate(tools)
                if (curve := growth.curves.get(tool))
            ],
        )
        for measure in _ORDER
        for growth in system.growth
        if (growth.measure, growth.axis) == (measure, axis)
    }


def line_of(tool: str, colour: int, xs: Sequence[float], curve: Curve) -> Line:
    """It stops where the tool did: a level line would claim that further effort found nothing."""
    count = min(bisect_left(xs, curve.end) + 1, len(xs))
    low, high = (band and band[:count] for band in (curve.low, curve.high))
    return Line(tool, colour, [*xs[: count - 1], curve.end], curve.mean[:count], low, high)


def experiment_figures(study: Study) -> dict[str, Figure]:
    figures = {}
    for system in study.systems:
        kinds = {
            "runs": dots_of(system, study.ranking),
            **{axis: curves_of(system, study.ranking, axis) for axis in AXES},
        }
        for kind, drawn in kinds.items():
            for measure, figure in drawn.items():
                name = f"{quote(system.name, safe='')}-{measure}-{kind}"
                figures[name] = replace(figure, title=f"{figure.title} on {system.name}")
    return figures
