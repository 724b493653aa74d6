"""Tells errors that requests provoke from those that a service logs anyway."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from resthound.model.logs import LOG_DELAY, LogRecord
from resthound.triage.logs.clocks import Window
from resthound.triage.logs.flights import Flight

GRACE = 0.02  # seconds after any reply in which a record may still be that request's
_STRAYS = 0.1  # of an error's sightings may lack a failure, since output is sometimes late
_CHANCE = 5e-4  # below this, an error's liking for one operation is no coincidence
_ALONE = 2  # sightings
_BURST = 0.5  # seconds within which sightings may be one event


@dataclass(slots=True, eq=False)
class Sighting:
    """An error record, with the requests that it could belong to."""

    position: int
    record: LogRecord
    signature: str
    window: Window
    suspects: list[Flight] = field(default_factory=list)
    named: bool = False  # it gives the suspects' path, or repeats their reply
    echoed: bool = False  # the latter


class Noise:
    def __init__(self, sightings: Sequence[Sighting], flights: Sequence[Flight]) -> None:
        self._sightings: defaultdict[str, list[Sighting]] = defaultdict(list)
        for sighting in sightings:
            self._sightings[sighting.signature].append(sighting)
        self._strays = Counter(one.signature for one in sightings if not any(each.failed for each in one.suspects))
        self._seconds: defaultdict[str, float] = defaultdict(float)
        for flight in flights:
            self._seconds[flight.operation] += flight.end - flight.start + (LOG_DELAY if flight.failed else GRACE)
        self._length = max(flight.end for flight in flights) - min(flight.start for flight in flights) + GRACE
        self._hidden: dict[tuple[str, str], bool] = {}
        self._provokers: dict[str, frozenset[str]] = {}
        stacks = [one for one in sightings if one.record.exception]
        stray_stacks = sum(not any(each.failed for each in one.suspects) for one in stacks)
        self.is_rare = stray_stacks <= _STRAYS / 2 * len(stacks)

    def count(self, signature: str) -> int:
        return len(self._sightings[signature])

    def background(self) -> frozenset[str]:
        """The signatures of errors that mostly come when nothing fails."""
        return frozenset(kind for kind, strays in self._strays.items() if strays * 2 > self.count(kind))

    def comes_with_failures(self, signature: str) -> bool:
        return self._strays[signature] <= _STRAYS * self.count(signature)

    def hides_in(self, signature: str, operation: str) -> bool:
        """Whether the error keeps coming with this operation's successes, also when nothing else is under way."""
        if (signature, operation) not in self._hidden:
            own = [one for one in self._sightings[signature] if not any(each.is_error for each in one.suspects)]
            under_way = (
                [each for each in one.suspects if each.end >= one.window.earliest] or one.suspects for one in own
            )
            alone = sum({each.operation for each in flights} == {operation} for flights in under_way)
            self._hidden[signature, operation] = alone >= _ALONE and operation in self.provokers(signature)
        return self._hidden[signature, operation]

    def provokers(self, signature: str) -> frozenset[str]:
        """The operations during which the error comes more often than their share of the time explains."""
        if signature not in self._provokers:
            sightings = self._sightings[signature]
            during: defaultdict[str, dict[int, float]] = defaultdict(dict)
            for sighting in sightings:
                for operation, flight in {each.operation: each for each in sighting.suspects}.items():
                    during[operation][flight.id] = sighting.window.earliest
            self._provokers[signature] = frozenset(
                operation
                for operation, times in during.items()
                if max(times.values()) - min(times.values()) > _BURST
                # The first sighting only picks the operation.
                and _at_least(len(times) - 1, len(sightings) - 1, self._seconds[operation] / self._length) < _CHANCE
            )
        return self._provokers[signature]


def _at_least(hits: int, tries: int, chance: float) -> float:
    """The upper tail of the binomial distribution; 1 where the hits are no more than expected."""
    if hits <= tries * chance:
        return 1.0
    return sum(
        math.exp(
            math.lgamma(tries + 1) - math.lgamma(count + 1) - math.lgamma(tries - count + 1)
            + count * math.log(chance) + (tries - count) * math.log1p(-chance)
        )
        for count in range(hits, min(tries, hits + 200) + 1)
    )  # fmt: skip
