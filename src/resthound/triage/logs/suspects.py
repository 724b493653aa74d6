"""Finds the requests that each logged error could belong to, going by its time and by what it names."""

from collections.abc import Collection, Iterable, Sequence

from resthound.model.logs import LOG_DELAY
from resthound.triage.logs.errors import has_stack
from resthound.triage.logs.flights import Flight, Timeline, echo_of, names_path
from resthound.triage.logs.noise import GRACE, Sighting

_HELD_BACK = 60.0  # seconds for which a buffer may keep a record that names its request
_IDLE = 1.0  # seconds for which a failure stays a suspect when no request follows it


class Debts:
    """Which failures have yet to log. Such a one stays a suspect for a while after its reply."""

    def __init__(self, paid: Iterable[Flight]) -> None:
        self._paid = set(paid)
        self._sharing: set[Flight] = set()
        self._shared = 0  # records that are theirs, though not known to be whose

    def is_open(self, flight: Flight) -> bool:
        return flight.failed and flight not in self._paid

    def pay(self, suspects: Iterable[Flight], moment: float) -> None:
        """Failures that overlap have all logged once there are as many records as there are of them."""
        failing = [flight for flight in suspects if flight.failed]
        if len(failing) == 1 and failing[0] not in self._sharing:
            self._paid.add(failing[0])
        elif owing := set(filter(self.is_open, failing)):
            expired = {flight for flight in self._sharing if flight.end + LOG_DELAY < moment}
            self._sharing = (self._sharing - expired) | owing
            self._shared = max(self._shared - len(expired), 0) + 1
            if self._shared >= len(self._sharing):
                self._paid |= self._sharing
                self._sharing, self._shared = set(), 0


def find_suspects(
    sightings: Sequence[Sighting], flights: Timeline, failures: Timeline, debts: Debts, background: Collection[str]
) -> None:
    """For sightings in the order of their times. One with a `background` signature settles no failure's debt."""
    for sighting in sightings:
        record, (earliest, latest, stated) = sighting.record, sighting.window
        suspects = _by_time(sighting, flights, debts)
        named = [flight for flight in suspects if names_path(record, flight.path)]
        if not named and not stated and has_stack(record):
            earlier = failures.during(earliest - _HELD_BACK, latest)
            named = [flight for flight in earlier if debts.is_open(flight) and names_path(record, flight.path)]
        echoes = {flight: echo_of(record, flight) for flight in named or suspects}
        best = max(echoes.values(), default=0)
        sighting.suspects = [flight for flight, echo in echoes.items() if echo == best]
        sighting.named, sighting.echoed = bool(named or best), bool(best)
        if sighting.signature not in background:
            debts.pay(sighting.suspects, earliest)


def _by_time(sighting: Sighting, flights: Timeline, debts: Debts) -> list[Flight]:
    earliest, latest, _ = sighting.window
    # A failure seldom logs a second stack after its reply, but a line of an access log may well come then.
    suspects = [
        flight
        for flight in flights.during(earliest - LOG_DELAY, latest)
        if flight.end >= earliest
        or debts.is_open(flight)
        or (flight.end + GRACE >= earliest and not (flight.failed and has_stack(sighting.record)))
    ]
    last = next(flights.during(earliest - _IDLE, latest), None)
    return suspects or ([last] if last and last.failed else [])
