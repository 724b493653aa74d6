"""When the next request may go: the user's rate limit, and the pauses that a server asks for."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from datetime import UTC
from email.utils import parsedate_to_datetime

from resthound.model.errors import UsageError
from resthound.model.http import Outcome, Response
from resthound.model.text import parse_duration

# One operation that always says "come back in an hour" must not stall the whole run.
LONGEST_PAUSE = 30.0
_FIRST_BACKOFF = 0.1
_LONGEST_BACKOFF = 2.0
_UNITS = {"sec": "s", "second": "s", "min": "m", "minute": "m", "hour": "h", "day": "d"}


def parse_rate(text: str) -> float:
    """Requests a second, from `10`, `10/s`, `600/min` or `100/10s`."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?)(?:/(\d*)(s|m|h|d|sec|second|min|minute|hour|day))?", "".join(text.split()))
    if not found or not float(found[1]) or not int(found[2] or 1):
        raise UsageError(f"{text!r} is not a rate", hint="write it as 10/s or 600/m")
    return float(found[1]) / parse_duration((found[2] or "1") + _UNITS.get(found[3], found[3] or "s"))


class Pacer:
    """Shared by all workers. Turns are evenly spaced, with no burst after a lull."""

    def __init__(
        self,
        per_second: float | None,
        *,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self._gap = 1 / per_second if per_second else 0.0
        self._clock = clock
        self._sleep = sleep
        self._next = clock()
        self._backoff = _FIRST_BACKOFF
        self._queue = asyncio.Lock()

    async def turn(self, requests: int = 1) -> None:
        """Several requests that go at once wait out their turns both before and after, so no span holds too many."""
        if not self._gap and self._next <= self._clock():
            return
        async with self._queue:
            self._next = max(self._next, self._clock())
            while (wait := self._next + (requests - 1) * self._gap - self._clock()) > 0:
                await self._sleep(wait)
            self._next = self._clock() + requests * self._gap

    def observe(self, outcome: Outcome) -> None:
        if not isinstance(outcome, Response):
            return
        pause = retry_after(outcome) if outcome.status in (429, 503) else None
        if outcome.status != 429:
            self._backoff = _FIRST_BACKOFF
        elif pause is None:
            pause, self._backoff = self._backoff, min(self._backoff * 2, _LONGEST_BACKOFF)
        if pause is not None:
            self._next = max(self._next, self._clock() + min(pause, LONGEST_PAUSE))


def retry_after(response: Response) -> float | None:
    value = (response.header("retry-after") or "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    until = moment_of(value)
    # The server's own clock, where it shows it, since ours may differ.
    return None if until is None else until - (moment_of(response.header("date") or "") or time.time())


def moment_of(http_date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(http_date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
