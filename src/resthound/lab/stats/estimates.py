"""Centres and their intervals: the bootstrap, Hodges-Lehmann, and z-scores. The same data give the same interval."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, sqrt
from typing import Final

import numpy as np
from scipy import stats

from resthound.lab.stats.nulls import EXACT_LIMIT, Floats, signed_rank_null
from resthound.lab.stats.significance import DIGITS

CONFIDENCE: Final = 0.95
# Resampling two values only gives them back.
FEWEST_FOR_BOOTSTRAP: Final = 3
_RESAMPLES = 1000


@dataclass(frozen=True, slots=True)
class Estimate:
    n: int
    mean: float
    median: float
    deviation: float | None  # of the sample; None for one value
    interval: tuple[float, float] | None  # of the mean; None for too few values


@dataclass(frozen=True, slots=True)
class Shift:
    estimate: float
    interval: tuple[float, float] | None  # None when there are too few pairs for the confidence asked for


def estimate(values: Sequence[float]) -> Estimate:
    band = bootstrap(np.array(values, dtype=float))
    return Estimate(
        len(values),
        statistics.fmean(values),
        float(statistics.median(values)),
        statistics.stdev(values) if len(values) > 1 else None,
        (float(band[0]), float(band[1])) if band else None,
    )


def bootstrap(values: Floats) -> tuple[Floats, Floats] | None:
    """The percentile interval of the mean along the first axis."""
    if len(values) < FEWEST_FOR_BOOTSTRAP:
        return None
    if (values == values[0]).all():
        return values[0], values[0]
    low, high = stats.bootstrap(
        (values,),
        np.mean,
        n_resamples=_RESAMPLES,
        confidence_level=CONFIDENCE,
        method="percentile",
        random_state=np.random.default_rng(0),
    ).confidence_interval
    return low, high


def hodges_lehmann(differences: Sequence[float], confidence: float = 0.9) -> Shift:
    """The median of the Walsh averages, and the interval that inverts the signed-rank test.

    Zeros and ties stay among the averages, which can only make the closed interval cover more often.
    """
    values = np.asarray(differences, dtype=float)
    first, second = np.triu_indices(len(values))
    averages = np.sort(np.round((values[first] + values[second]) / 2, DIGITS))
    depth = _depth(len(values), (1 - confidence) / 2)
    interval = (float(averages[depth - 1]), float(averages[-depth])) if depth else None
    return Shift(float(np.median(averages)), interval)


def _depth(size: int, tail: float) -> int:
    """How many values of the signed-rank statistic lie in a tail."""
    if size <= EXACT_LIMIT:
        null = signed_rank_null(np.arange(1.0, size + 1))[::2]
        return int((np.cumsum(null) <= tail + 1e-12).sum())
    deviation = sqrt(size * (size + 1) * (2 * size + 1) / 24)
    return floor(size * (size + 1) / 4 + float(stats.norm.ppf(tail)) * deviation + 0.5)


def z_scores(values: Sequence[float]) -> list[float]:
    """By the population's deviation. Equal values all score 0."""
    if len(set(np.round(values, DIGITS))) == 1:
        return [0.0] * len(values)
    return list(map(float, stats.zscore(values)))
