"""Lets go of large old replies. The pool keeps exchanges for their requests, and the recording has the rest."""

from collections import defaultdict, deque
from dataclasses import replace

from resthound.tester.drafts import Done
from resthound.tester.standings import Standing

_LARGE = 2_000  # bytes; a smaller body weighs less than what else we know of its exchange
_BYTES_KEPT = 4 << 20
_NEWEST = 8  # stay whatever their size, since their scripts may not have read them yet


class Shedder:
    def __init__(self) -> None:
        self._held: deque[tuple[Done, Standing, int]] = deque()
        self._bytes = 0
        self._spared: defaultdict[Standing, list[Done]] = defaultdict(list)

    def note(self, done: Done, standing: Standing) -> None:
        if (response := done.exchange.response) is None or (size := len(response.body)) < _LARGE:
            return
        self._held.append((done, standing, size))
        self._bytes += size
        while self._bytes > _BYTES_KEPT and len(self._held) > _NEWEST:
            old, its_standing, size = self._held.popleft()
            self._bytes -= size
            self._spared[its_standing].append(old)
            self._review(its_standing)

    def _review(self, standing: Standing) -> None:
        """Scripts read an operation's recipes again, and its nearest miss."""
        needed, spared = (standing.nearest, *standing.recipes), self._spared[standing]
        for done in [each for each in spared if each not in needed]:
            spared.remove(done)
            _shed(done)


def _shed(done: Done) -> None:
    if response := done.exchange.response:
        done.exchange = replace(done.exchange, outcome=replace(response, body=b"", truncated=True))
