"""Code coverage summed over services, and how a run's results grew."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence

from resthound.model.code import CodeSample, Count
from resthound.model.http import Exchange
from resthound.summary.results import CodeSummary, Point

_POINTS = 200


def code_summary(samples: Iterable[CodeSample]) -> CodeSummary:
    """`samples` are in the order taken."""
    last = {sample.service: sample for sample in samples}
    if not last:
        return CodeSummary()
    kept = last.values()
    total = CodeSample(
        "total",
        max(sample.taken for sample in kept),
        _sum(sample.line for sample in kept),
        _sum(sample.branch for sample in kept),
        _sum(sample.method for sample in kept),
    )
    return CodeSummary(dict(sorted(last.items())), total)


def _sum(counts: Iterable[Count | None]) -> Count | None:
    known = [count for count in counts if count]
    return Count(sum(count.covered for count in known), sum(count.total for count in known)) if known else None


class Clock:
    """When each exchange had ended."""

    def __init__(self) -> None:
        self.started = 0.0
        self._latest = 0.0
        self._ids = array("q")
        self._ends = array("d")

    def observe(self, exchange: Exchange) -> None:
        started, ended = exchange.started, exchange.started + exchange.seconds
        if started and (started < self.started or not self.started):
            self.started = started
        if ended > self._latest:
            self._latest = ended
        self._ids.append(exchange.id)
        self._ends.append(self._latest)

    @property
    def seconds(self) -> float:
        return self._ends[-1] - self.started if self._ends else 0.0

    def timeline(self, reached: Iterable[int], found: Iterable[int], code: Sequence[CodeSample]) -> tuple[Point, ...]:
        """`reached` and `found` are the exchanges that first reached an operation, and first showed a fault."""
        operations, faults, size = sorted(reached), sorted(found), len(self._ids)
        points, taken = [], 0
        latest: dict[str, CodeSample] = {}
        # Closer together at the start, where most of the growth is.
        for position in sorted({round((size - 1) * (step / _POINTS) ** 2) for step in range(_POINTS + 1) if size}):
            number, end = self._ids[position], self._ends[position]
            while taken < len(code) and (code[taken].taken <= end or position == size - 1):
                latest[code[taken].service] = code[taken]
                taken += 1
            counts = bisect_right(operations, number), bisect_right(faults, number)
            points.append(Point(number, max(end - self.started, 0), *counts, code_summary(latest.values()).total))
        return tuple(points)
