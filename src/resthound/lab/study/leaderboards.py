"""Which tool leads in one measure, within a system or across systems, and which leads are significant."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Literal

from resthound.lab.stats.estimates import Estimate, estimate
from resthound.lab.stats.significance import (
    ALPHA,
    DIGITS,
    Significance,
    a12,
    friedman,
    holm,
    magnitude,
    mann_whitney,
    signed_rank,
)

Mark = Literal["best", "level", "behind", "untested"]
Samples = Mapping[str, Sequence[float]]


@dataclass(frozen=True, slots=True)
class Comparison:
    """Two tools, the one with the higher mean first."""

    first: str
    second: str
    p: float
    p_holm: float  # over all pairs of tools in this measure
    method: str
    a12: float | None  # within a system only
    effect: str | None

    @property
    def significant(self) -> bool:
        return self.p_holm < ALPHA


@dataclass(frozen=True, slots=True)
class Score:
    estimate: Estimate  # over a system's runs, or over the systems' means
    total: float  # the sum of the systems' means
    mark: Mark  # "level" is not significantly different from the best
    mean_rank: float | None = None  # across systems


@dataclass(frozen=True, slots=True)
class Leaderboard:
    test: Literal["Mann-Whitney", "Wilcoxon"]
    scores: Mapping[str, Score]  # by tool, the highest mean first
    comparisons: tuple[Comparison, ...]
    testable: bool  # False when samples so small could give no significant result at all
    systems: tuple[str, ...]
    average: float  # of the tools' means
    average_total: float
    friedman_p: float | None = None
    critical_difference: float | None = None

    @property
    def best(self) -> list[str]:
        return [tool for tool, score in self.scores.items() if score.mark == "best"]


def within_system(system: str, runs: Samples) -> Leaderboard:
    """Mann-Whitney on the runs of each tool."""
    ordered = _highest_first(runs)
    comparisons, testable = _compare(ordered, mann_whitney, effects=True)
    marks = _marks(ordered, comparisons, testable)
    scores = {tool: Score(estimate(values), fmean(values), marks[tool]) for tool, values in ordered.items()}
    average = fmean(score.total for score in scores.values())
    return Leaderboard("Mann-Whitney", scores, comparisons, testable, (system,), average, average)


def across_systems(leaderboards: Mapping[str, Leaderboard]) -> Leaderboard | None:
    """Wilcoxon on the means of the systems that every tool has a value for. One such system stands for itself."""
    tools = dict.fromkeys(tool for leaderboard in leaderboards.values() for tool in leaderboard.scores)
    complete = {
        system: leaderboard for system, leaderboard in leaderboards.items() if len(leaderboard.scores) == len(tools)
    }
    if len(complete) < 2:
        return next(iter(complete.values()), None)
    means = _highest_first({tool: [each.scores[tool].estimate.mean for each in complete.values()] for tool in tools})
    comparisons, testable = _compare(means, _paired, effects=False)
    marks = _marks(means, comparisons, testable)
    ranking = friedman(list(means.values()))
    scores = {
        tool: Score(estimate(values), sum(values), marks[tool], rank)
        for (tool, values), rank in zip(means.items(), ranking.ranks, strict=True)
    }
    return Leaderboard(
        "Wilcoxon",
        scores,
        comparisons,
        testable,
        tuple(complete),
        fmean(score.estimate.mean for score in scores.values()),
        fmean(score.total for score in scores.values()),
        ranking.p,
        ranking.critical_difference,
    )


def _paired(first: Sequence[float], second: Sequence[float]) -> Significance:
    return signed_rank([one - other for one, other in zip(first, second, strict=True)])


def _centre(values: Sequence[float]) -> float:
    return round(fmean(values), DIGITS)


def _highest_first(samples: Samples) -> Samples:
    return dict(sorted(samples.items(), key=lambda pair: -_centre(pair[1])))


def _compare(
    samples: Samples, test: Callable[[Sequence[float], Sequence[float]], Significance], *, effects: bool
) -> tuple[tuple[Comparison, ...], bool]:
    pairs = list(combinations(samples, 2))
    results = [test(samples[first], samples[second]) for first, second in pairs]
    comparisons = []
    for (first, second), result, adjusted in zip(pairs, results, holm([each.p for each in results]), strict=True):
        effect = a12(samples[first], samples[second]) if effects else None
        size = None if effect is None else magnitude(effect)
        comparisons.append(Comparison(first, second, result.p, adjusted, result.method, effect, size))
    possible = any(result.floor * len(pairs) < ALPHA for result in results)
    return tuple(comparisons), possible or any(comparison.significant for comparison in comparisons)


def _marks(samples: Samples, comparisons: Sequence[Comparison], testable: bool) -> dict[str, Mark]:
    top = max(map(_centre, samples.values()))
    best = [tool for tool, values in samples.items() if _centre(values) == top]

    def mark(tool: str) -> Mark:
        if tool in best:
            return "best"
        if not testable:
            return "untested"
        against_best = (each for each in comparisons if each.first in best and each.second == tool)
        return "behind" if all(each.significant for each in against_best) else "level"

    return {tool: mark(tool) for tool in samples}
