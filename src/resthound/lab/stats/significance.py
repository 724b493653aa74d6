"""Two-sided rank tests, effect sizes and Holm's correction. Tied, constant and tiny samples get answers too."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb
from typing import Final

import numpy as np
from scipy import stats

from resthound.lab.stats.nulls import EXACT_LIMIT, rank_sum_null, signed_rank_null, two_sided

ALPHA: Final = 0.05
# Means of equal runs can differ in their last bits, which must not break a tie.
DIGITS: Final = 9
# Vargha and Delaney's thresholds.
_MAGNITUDES = ((0.71, "large"), (0.64, "medium"), (0.56, "small"))


@dataclass(frozen=True, slots=True)
class Significance:
    statistic: float
    p: float
    floor: float  # the smallest p that samples of this size can give
    method: str


@dataclass(frozen=True, slots=True)
class Friedman:
    ranks: tuple[float, ...]  # the mean rank of each treatment; 1 is the highest value
    statistic: float | None = None  # None with fewer than three treatments or two blocks
    p: float | None = None
    critical_difference: float | None = None  # Nemenyi's, between mean ranks


def mann_whitney(first: Sequence[float], second: Sequence[float]) -> Significance:
    """The statistic is the first sample's U."""
    pooled = np.round([*first, *second], DIGITS)
    size = len(first)
    ranks = stats.rankdata(pooled)
    rank_sum = float(ranks[:size].sum())
    u = rank_sum - size * (size + 1) / 2
    floor = min(1.0, 2 / comb(len(pooled), size))
    distinct = len(set(pooled))
    if distinct == 1:
        return Significance(u, 1.0, floor, "all values equal")
    if distinct < len(pooled) <= EXACT_LIMIT:
        return Significance(u, two_sided(rank_sum_null(ranks, size), rank_sum), floor, "exact, with ties")
    method = "exact" if len(pooled) <= EXACT_LIMIT else "asymptotic"
    return Significance(u, float(stats.mannwhitneyu(pooled[:size], pooled[size:], method=method).pvalue), floor, method)


def signed_rank(differences: Sequence[float]) -> Significance:
    """Wilcoxon's test, zeros dropped. The statistic is the smaller of the two rank sums."""
    floor = min(1.0, 2 * 0.5 ** len(differences))
    rounded = np.round(np.asarray(differences, dtype=float), DIGITS)
    kept = rounded[rounded != 0]
    if not len(kept):
        return Significance(0.0, 1.0, floor, "all values equal")
    ranks = stats.rankdata(abs(kept))
    smaller = float(min(ranks[kept > 0].sum(), ranks[kept < 0].sum()))
    if len(set(ranks)) < len(kept) <= EXACT_LIMIT:
        return Significance(smaller, two_sided(signed_rank_null(ranks), smaller), floor, "exact, with ties")
    exact = len(kept) <= EXACT_LIMIT
    p = stats.wilcoxon(kept, method="exact" if exact else "approx").pvalue
    return Significance(smaller, float(p), floor, "exact" if exact else "asymptotic")


def a12(first: Sequence[float], second: Sequence[float]) -> float:
    """The chance that a value of the first sample is above one of the second, a tie counting half."""
    signs = np.sign(np.subtract.outer(np.round(first, DIGITS), np.round(second, DIGITS)))
    return float((signs.mean() + 1) / 2)


def magnitude(effect: float) -> str:
    distance = round(max(effect, 1 - effect), DIGITS)
    return next((word for threshold, word in _MAGNITUDES if distance >= threshold), "negligible")


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values, in the order given."""
    adjusted = [0.0] * len(p_values)
    highest = 0.0
    for passed, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = adjusted[index] = max(highest, min(1.0, (len(p_values) - passed) * p_values[index]))
    return adjusted


def friedman(treatments: Sequence[Sequence[float]]) -> Friedman:
    """Each treatment (a tool) has one value for each block (a system)."""
    table = np.round(np.asarray(treatments, dtype=float), DIGITS)
    count, blocks = table.shape
    ranks = tuple(map(float, stats.rankdata(-table, axis=0).mean(axis=1)))
    if count < 3 or blocks < 2:
        return Friedman(ranks)
    spread = stats.studentized_range.ppf(1 - ALPHA, count, np.inf) / np.sqrt(2)
    critical = float(spread * np.sqrt(count * (count + 1) / (6 * blocks)))
    if (table == table[0]).all():
        return Friedman(ranks, 0.0, 1.0, critical)
    result = stats.friedmanchisquare(*table)
    return Friedman(ranks, float(result.statistic), float(result.pvalue), critical)
