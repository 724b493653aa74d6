"""How many requests to keep in flight: more while the server keeps its pace, and fewer when it slows."""

from statistics import median

from resthound.model.http import Exchange, NoResponse, Silence

MOST_WORKERS = 16  # beyond this, scripts lose more to each other's changes than they gain in time
_ROUND = 8  # the fewest replies on which to judge
# Replies' delay, as a multiple of what it is with one request in flight.
_STEADY, _SLOWED = 1.3, 1.8
_OVERLOADED = (429, 503)


class Concurrency:
    """As TCP finds its window. Each reply is measured against the quickest of its kind, since operations differ."""

    def __init__(self) -> None:
        self.workers = 1
        self._quickest: dict[tuple[str, int], float] = {}
        self._delays: list[float] = []
        self._alone = 1.0
        self._has_slowed = False
        self._stale = 0  # replies still to come to requests that were sent before the last change

    def observe(self, operation: str, exchange: Exchange) -> None:
        outcome, kind = exchange.outcome, (operation, exchange.status // 100)
        self._stale -= 1
        if outcome.reason is Silence.TIMEOUT if isinstance(outcome, NoResponse) else outcome.status in _OVERLOADED:
            if self._stale < 0:
                self._change(self.workers // 2)
            return
        seconds, quickest = max(exchange.seconds, 1e-6), self._quickest.get(kind)
        self._quickest[kind] = min(seconds, quickest or seconds)
        if quickest and self._stale < 0:
            self._delays.append(seconds / quickest)
        if len(self._delays) >= max(_ROUND, 2 * self.workers):
            self._judge(median(self._delays))

    def _judge(self, delay: float) -> None:
        if self.workers == 1:
            self._alone = max(delay, 1.0)
        if delay > _SLOWED * self._alone:
            self._change(self.workers * 3 // 4)
        elif delay < _STEADY * self._alone:
            self._change(self.workers + 1 if self._has_slowed else self.workers * 2)
        self._delays.clear()

    def _change(self, workers: int) -> None:
        self._has_slowed |= 1 <= workers < self.workers
        self._stale, self.workers = self.workers, min(max(workers, 1), MOST_WORKERS)
        self._delays.clear()
