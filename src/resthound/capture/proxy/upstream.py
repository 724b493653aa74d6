"""The proxy's connections to the server."""

import asyncio
import os
import sys
import time
from contextlib import suppress
from ssl import SSLContext
from typing import Protocol, cast

from resthound.net.reuse import Reuse, is_fresh
from resthound.net.urls import BaseUrl


class Listener(Protocol):
    def server_sent(self, data: bytes) -> None: ...

    def server_closed(self, error: Exception | None, unacknowledged: int) -> None: ...

    def server_congestion_changed(self) -> None: ...


class Link(asyncio.Protocol):
    """One connection. Without a listener it is idle, and anything that the server does ends it."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self.listener: Listener | None = None
        self.open = True
        self.congested = False
        self.half_closed = False  # we have said that nothing more comes, so it can carry no other request
        self.idle_since = 0.0

    @property
    def fresh(self) -> bool:
        return self.open and is_fresh(self.idle_since)

    @property
    def quiet(self) -> bool:
        return self.open  # an idle one closes at its first byte

    def discard(self) -> None:
        self.close()

    def close(self) -> None:
        self.listener = None
        if self.open:
            self.open = False
            self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.listener:
            self.listener.server_sent(data)
        else:
            self.close()

    def eof_received(self) -> None:
        self._ended(None, _unacknowledged(self.transport))

    def connection_lost(self, error: Exception | None) -> None:
        if error and not self.transport.get_extra_info("sslcontext"):
            self._read_last_words()
        self._ended(error, 0)

    def _read_last_words(self) -> None:
        """A server that refuses an upload replies and closes, and our next write can fail before we read that."""
        with suppress(OSError, ValueError, AttributeError):
            while self.listener and (data := os.read(self.transport.get_extra_info("socket").fileno(), 1 << 16)):
                self.listener.server_sent(data)

    def _ended(self, error: Exception | None, unacknowledged: int) -> None:
        listener = self.listener
        self.close()
        if listener:
            listener.server_closed(error, unacknowledged)

    def pause_writing(self) -> None:
        self._set_congested(True)

    def resume_writing(self) -> None:
        self._set_congested(False)

    def _set_congested(self, congested: bool) -> None:
        self.congested = congested
        if self.listener:
            self.listener.server_congestion_changed()


def end_writing(transport: asyncio.Transport) -> None:
    if not transport.is_closing() and transport.can_write_eof():
        with suppress(OSError):  # the other end has gone, which the transport reports by itself
            transport.write_eof()


def _unacknowledged(transport: asyncio.Transport) -> int:
    """How many of our bytes had not reached the server when it closed; 0 where the system cannot tell."""
    if sys.platform != "linux":
        return 0
    import fcntl
    import termios

    try:
        answer = fcntl.ioctl(transport.get_extra_info("socket").fileno(), termios.TIOCOUTQ, bytes(4))
    except (OSError, ValueError, AttributeError):
        return 0
    return int.from_bytes(answer, sys.byteorder)


class Upstream:
    def __init__(self, url: BaseUrl, tls: SSLContext | None) -> None:
        self._url, self._tls = url, tls
        self._reuse = Reuse()

    async def connect(self) -> Link:
        loop = asyncio.get_running_loop()
        return (await loop.create_connection(Link, self._url.host, self._url.port, ssl=self._tls))[1]

    def release(self, link: Link, status: int) -> Link | None:
        """Takes a connection whose reply promised to keep it alive, and returns it if it may be used again."""
        link.listener, link.idle_since = None, time.monotonic()
        return link if self._reuse.allows(link, status) else None

    def distrust(self) -> None:
        self._reuse.distrust()

    def close(self) -> None:
        self._reuse.close()
