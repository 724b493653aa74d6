"""The REST League's three scores: z-scores among the tools on each system, averaged over the systems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from resthound.lab.stats.estimates import z_scores
from resthound.lab.study.systems import SystemStudy


@dataclass(frozen=True, slots=True)
class LeagueScore:
    fault_detection: float  # of faults
    efficiency: float  # summed over faults, operations and code coverage: of their areas over time
    effectiveness: float  # the same sum, of their final values


def league_of(systems: Sequence[SystemStudy]) -> dict[str, LeagueScore]:
    """By tool. Every system must have runs of the same tools."""
    if not systems or len(systems[0].field) < 2:
        return {}
    scores = [_on(system) for system in systems]
    return {
        tool: LeagueScore(*map(fmean, zip(*(score[tool] for score in scores), strict=True)))
        for tool in systems[0].field
    }


def _on(system: SystemStudy) -> dict[str, tuple[float, float, float]]:
    complete = [name for name, tools in system.values.items() if len(tools) == len(system.field)]
    # The League counts branches. Lines stand in where a runtime has none.
    code = [name for name in ("branch", "line") if name in complete][:1]
    counted = [name for name in ("faults", "operations_2xx", *code) if name in complete]
    finals = {
        name: _standardised({tool: score.estimate.mean for tool, score in system.leaderboards[name].scores.items()})
        for name in counted
    }
    areas = [
        _standardised({tool: curve.area for tool, curve in growth.curves.items()})
        for growth in system.growth
        if growth.axis == "seconds" and growth.measure in counted
    ]
    return {
        tool: (finals["faults"][tool], sum(z[tool] for z in areas), sum(z[tool] for z in finals.values()))
        for tool in system.field
    }


def _standardised(values: Mapping[str, float]) -> dict[str, float]:
    return dict(zip(values, z_scores(list(values.values())), strict=True))
