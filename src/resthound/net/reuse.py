"""When a connection may carry another request, for the client and the proxy alike.

A request that meets a connection just as the server closes it looks like one that the server dropped. It cannot be
sent again to find out, so a connection is reused only where that race is not to be expected.
"""

import asyncio
import time
from typing import Protocol

_LONGEST_IDLE = 0.5  # well under the shortest keep-alive time of common servers (1 s)
_PROBATION = 0.25  # a server that closes after a reply without saying so does it within this time
# After these, and after any 5xx, servers close the connection at some times and not at others.
_CLOSING_STATUSES = frozenset((101, 408, 411, 413, 414, 417, 431))


class Connection(Protocol):
    @property
    def quiet(self) -> bool:
        """Open, with nothing to read."""

    def discard(self) -> None: ...


def is_fresh(idle_since: float) -> bool:
    return time.monotonic() - idle_since < _LONGEST_IDLE


class Reuse:
    """Learns after which statuses one server really keeps a connection open."""

    def __init__(self) -> None:
        self._keeps_open: dict[int, bool] = {}
        self._on_probation: dict[Connection, asyncio.TimerHandle] = {}

    def allows(self, connection: Connection, status: int) -> bool:
        """Of a connection whose reply promised to keep it alive. One that may not be used again is taken over."""
        trusted = self._keeps_open.get(status)
        if trusted:
            return True
        if trusted is None and status < 500 and status not in _CLOSING_STATUSES:
            self._keeps_open[status] = False
            loop = asyncio.get_running_loop()
            self._on_probation[connection] = loop.call_later(_PROBATION, self._judge, connection, status)
        else:
            connection.discard()
        return False

    def distrust(self) -> None:
        """The server closed a connection unannounced, so it has to earn reuse again."""
        self._keeps_open = {status: False for status, trusted in self._keeps_open.items() if not trusted}

    def close(self) -> None:
        while self._on_probation:
            connection, timer = self._on_probation.popitem()
            timer.cancel()
            connection.discard()

    def _judge(self, connection: Connection, status: int) -> None:
        self._keeps_open[status] = connection.quiet
        del self._on_probation[connection]
        connection.discard()
