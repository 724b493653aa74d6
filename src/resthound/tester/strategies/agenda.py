"""Paces a strategy that has a finite number of things to look at."""

from collections import Counter
from collections.abc import Callable, Iterable
from random import Random
from typing import Generic, TypeVar

from resthound.tester import tuning
from resthound.tester.brief import Clock
from resthound.tester.strategies.strategy import Share

_Topic = TypeVar("_Topic")
_LEAST = 8  # requests, with fewer of which no experiment gets anywhere
_IDLE = 0.01  # of the run, before it looks again for something to do


class Agenda(Generic[_Topic]):
    def __init__(self, clock: Clock, share: Share, random: Random, *, rounds: int) -> None:
        self._clock, self._share, self._random, self._rounds = clock, share, random, rounds
        self._not_before = tuning.READ_BACKS_FROM
        self.visits: Counter[_Topic] = Counter()

    def next(self, topics: Callable[[], Iterable[_Topic]]) -> _Topic | None:
        """One that has had the fewest rounds. A further round waits, since other topics may yet turn up."""
        progress, share = self._clock.progress, self._share
        due = share.has_room(int(share.budget * progress / tuning.READ_BACKS_UNTIL))
        if progress < self._not_before or not due or share.left < _LEAST:
            return None
        allowed = min(self._rounds, 1 + int(progress * self._rounds / tuning.READ_BACKS_UNTIL))
        waiting = [each for each in topics() if self.visits[each] < allowed]
        if not waiting:
            self._not_before = progress + _IDLE
            return None
        topic = min(waiting, key=lambda each: (self.visits[each], self._random.random()))
        self.visits[topic] += 1
        return topic

    def close(self, topic: _Topic) -> None:
        self.visits[topic] = self._rounds
