"""Growth as a step function: zero until its first point, and level after its last."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resthound.lab.stats.nulls import Floats


@dataclass(frozen=True, slots=True)
class Steps:
    xs: Floats  # rising
    ys: Floats

    @staticmethod
    def of(points: Sequence[tuple[float, float]]) -> "Steps":
        ordered = np.array([(0.0, 0.0), *sorted(points)], dtype=float)
        return Steps(ordered[:, 0], ordered[:, 1])

    def at(self, places: Floats) -> Floats:
        return self.ys[np.searchsorted(self.xs, places, side="right") - 1]

    def area(self, horizon: float) -> float:
        """The area up to the horizon, divided by it: the curve's mean height."""
        if horizon <= 0:
            return float(self.ys[-1])
        widths = np.diff(np.minimum([*self.xs, horizon], horizon))
        return float(widths @ self.ys / horizon)

    def convergence(self, share: float) -> float | None:
        """Where the curve first has that share of its final value. None if it ends at zero."""
        if self.ys[-1] <= 0:
            return None
        return float(self.xs[np.argmax(self.ys >= share * self.ys[-1] - 1e-9)])


def mean_curve(curves: Sequence[Steps]) -> Steps:
    xs = np.unique(np.concatenate([curve.xs for curve in curves]))
    return Steps(xs, np.mean([curve.at(xs) for curve in curves], axis=0))
