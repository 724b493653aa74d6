"""Watches the logs during a run: waits for a failure's record, and tells which errors still lack a request."""

import asyncio
import time
from collections import Counter, deque
from typing import Protocol

from resthound.model.http import Exchange
from resthound.model.logs import LOG_DELAY, LogRecord
from resthound.model.traces import Thrown
from resthound.triage.logs.errors import cause_among, has_stack, signature, thrown_of
from resthound.triage.logs.flights import Flight, flight_of
from resthound.triage.logs.joining import Joined, join
from resthound.triage.logs.noise import GRACE

_RECENT = 60  # requests
_POLL = 0.005
_SILENCES = 3  # failures of an operation that logged nothing, after which its failures are no longer waited for


class LiveLogs(Protocol):
    @property
    def is_live(self) -> bool:
        """Whether any source passes records on as they are written."""

    def errors_since(self, moment: float) -> list[LogRecord]: ...


class LogWatch:
    def __init__(self, logs: LiveLogs) -> None:
        self._logs = logs
        self._recent: deque[Flight] = deque(maxlen=_RECENT)
        self._silences: Counter[tuple[str, int]] = Counter()
        self._logs_stacks = False
        self._background: Counter[str] = Counter()  # how often each error looked like noise, less how often not
        self._looked: tuple[object, Joined] = (None, Joined())
        self.attentive = False  # wait after every request, not only after failures

    async def settle(self, exchange: Exchange, operation: str) -> None:
        """Holds this sender back, so that a failure's record does not arrive during its next request."""
        if not self._logs.is_live:
            return
        flight = flight_of(exchange, operation)
        self._recent.append(flight)
        if not (flight.failed or self.attentive):
            return
        kind = (operation, flight.status)
        deadline = flight.end + (LOG_DELAY if self._silences[kind] < _SILENCES else GRACE)
        await asyncio.sleep(GRACE)
        while not (logged := self._has_logged(flight)) and time.time() < deadline:
            await asyncio.sleep(_POLL)
        self._silences[kind] = 0 if logged else self._silences[kind] + 1

    def joined(self) -> Joined:
        """For the latest requests. The analysis, which sees the whole run, has the last word."""
        errors = self.errors_since(min((flight.start for flight in self._recent), default=0))
        if not errors:
            return Joined()
        state = (self._recent[-1].id, len(errors))
        if state != self._looked[0]:
            self._looked = (state, join(self._recent, errors))
            self._background.subtract(kinds := {signature(record) for record in errors})
            self._background.update(2 * list(kinds & self._looked[1].background))
        return self._looked[1]

    def errors_since(self, moment: float) -> list[LogRecord]:
        return self._logs.errors_since(moment) if self._recent else []

    def thrown_by(self, exchange: Exchange) -> Thrown | None:
        record = cause_among(self.joined().records.get(exchange.id, ()), exchange)
        return thrown_of(record) if record else None

    def _has_logged(self, flight: Flight) -> bool:
        """A server that logs stacks may log a line without one first."""
        errors = [each for each in self._logs.errors_since(flight.start) if self._background[signature(each)] <= 0]
        with_stack = any(map(has_stack, errors))
        self._logs_stacks |= with_stack
        return with_stack if self._logs_stacks else bool(errors)
