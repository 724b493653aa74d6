"""Finds the stretches of a run in which the server let nothing through: a lapsed login, a rate limit, an outage."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from resthound.model.http import Exchange, NoResponse, Silence
from resthound.net.lapses import TURNED_AWAY
from resthound.net.pacing import retry_after

_LIMITED, _DOWN = 429, frozenset({0, 502, 503, 504})
_SHORTEST = 20  # requests
_DENSITY = 0.8  # of a stretch: some spoiled requests are refused before anything looks at the login
_BREADTH = 1 / 3  # of the operations that had worked, which must now be refused
_LARGE_PART = 0.25  # of the requests, or half of the time


@dataclass(slots=True)
class _Stretch:
    """Requests of one identity, since one last succeeded on an operation that has ever been shut."""

    first: int = 0
    requests: int = 0
    statuses: Counter[int] = field(default_factory=Counter)
    shut: set[str] = field(default_factory=set)


@dataclass(slots=True)
class _User:
    served: set[str] = field(default_factory=set)
    ever_shut: set[str] = field(default_factory=set)  # so that an open /health does not end a stretch
    stretch: _Stretch = field(default_factory=_Stretch)

    def is_locked_out(self) -> bool:
        stretch, refused = self.stretch, self.stretch.statuses.total()
        if refused < max(_SHORTEST, _DENSITY * stretch.requests):
            return False
        lost = len(stretch.shut & self.served)
        return stretch.statuses[_LIMITED] > refused / 2 or lost >= max(_BREADTH * len(self.served), 1)


class Lockouts:
    def __init__(self) -> None:
        self._users: defaultdict[str | None, _User] = defaultdict(_User)
        self._ended: list[_Stretch] = []
        self._requests = self._limited = 0
        self._longest_wait = self._waited = 0.0
        self._wait: tuple[float, float] | None = None  # from when, and for how long at most

    def observe(self, exchange: Exchange, operation: str, identity: str | None) -> None:
        self._requests += 1
        self._time_waits(exchange)
        user, status, outcome = self._users[identity], exchange.refusal or exchange.status, exchange.outcome
        arrived = not isinstance(outcome, NoResponse) or outcome.reason is not Silence.UNREACHABLE
        if exchange.succeeded:
            if operation in user.ever_shut:
                self._ended += [user.stretch] if user.is_locked_out() else []
                user.stretch = _Stretch()
            user.served.add(operation)
        elif status in TURNED_AWAY or status == _LIMITED or (status in _DOWN and (status or not arrived)):
            user.ever_shut.add(operation)
            user.stretch.first = user.stretch.first or exchange.id
            user.stretch.requests += 1
            user.stretch.statuses[status] += 1
            user.stretch.shut.add(operation)
        elif user.stretch.first and operation in user.ever_shut:
            user.stretch.requests += 1

    def _time_waits(self, exchange: Exchange) -> None:
        self._waited += self._waiting(exchange.started)
        self._wait = None
        if (response := exchange.response) and response.status == _LIMITED:
            self._limited += 1
            self._wait = exchange.started + exchange.seconds, retry_after(response) or 0
            self._longest_wait = max(self._longest_wait, self._wait[1])

    def _waiting(self, now: float) -> float:
        return max(min(now - self._wait[0], self._wait[1]), 0) if self._wait else 0

    def lost(self, time_limit: float | None, now: float) -> str | None:
        """What took a large part of the budget, if anything did."""
        if time_limit and self._waited + self._waiting(now) >= time_limit / 2:
            return f"most of the time went on the server's rate limit (429, {self._asked()}); raise it for tests"
        stretches = [*self._ended, *(user.stretch for user in self._users.values() if user.is_locked_out())]
        statuses = sum((each.statuses for each in stretches), Counter[int]())
        if not statuses or statuses.total() < _LARGE_PART * self._requests:
            return None
        status, first = statuses.most_common(1)[0][0], min(each.first for each in stretches)
        count = f"{statuses.total()} of {self._requests} requests, from request {first} on,"
        if status == _LIMITED:
            return f"{count} met the server's rate limit (429); raise it for tests, or slow down with --rate"
        if status in _DOWN:
            return f"{count} found the server down ({status or 'no connection'})"
        return f"{count} were turned away with {status}, as after a lapsed login; give --auth a login that it can renew"

    def remark(self) -> str | None:
        if not self._limited:
            return None
        asked = f", {self._asked()}" if self._longest_wait else ""
        return f"The server's rate limit refused {self._limited} of the requests (429{asked}). See --rate."

    def _asked(self) -> str:
        return f"Retry-After up to {self._longest_wait:.0f} s"
