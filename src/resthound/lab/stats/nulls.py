"""Exact null distributions of rank sums with ties.

SciPy's exact methods assume no ties, and its permutation method takes a second where counting takes a millisecond.
A distribution is indexed by twice the rank sum, since a mid-rank may end in a half.
"""

from typing import Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]

# Beyond so many values the normal approximation is close, and counting grows slow.
EXACT_LIMIT: Final = 60


def signed_rank_null(ranks: Floats) -> Floats:
    """Of the sum of the ranks, each taken with a chance of a half."""
    ways = np.zeros(round(2 * ranks.sum()) + 1)
    ways[0] = 1
    for rank in map(round, 2 * ranks):
        ways[rank:] += ways[:-rank].copy()
    return np.asarray(ways / ways.sum())


def rank_sum_null(ranks: Floats, size: int) -> Floats:
    """Of the sum of `size` ranks drawn without replacement."""
    ways = np.zeros((size + 1, round(2 * ranks.sum()) + 1))
    ways[0, 0] = 1
    for rank in map(round, 2 * ranks):
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return np.asarray(ways[size] / ways[size].sum())


def two_sided(null: Floats, rank_sum: float) -> float:
    """Twice the smaller tail."""
    at = round(2 * rank_sum)
    return min(1.0, 2 * float(min(null[: at + 1].sum(), null[at:].sum())))
