"""Connections to one origin, and the rule for when one may be used again.

Nothing is ever sent twice, so a request put on a connection that the server is just closing would be lost, and look
as if the server had dropped it. A connection is therefore reused only when there is good reason to trust it.
"""

import asyncio
import select
import time
from base64 import b64encode
from urllib.request import getproxies, proxy_bypass

from aiohttp import ClientPayloadError, ClientRequest, ClientTimeout, StreamReader, TCPConnector
from aiohttp.connector import Connection
from yarl import URL

from resthound.model.errors import UsageError
from resthound.model.http import Headers
from resthound.net.tls import Tls
from resthound.net.urls import BaseUrl

# Well under the shortest keep-alive time of common servers (1 s).
_LONGEST_IDLE = 0.5
# Some servers close after every reply without saying so. Reuse starts once one connection has stayed open this long.
_PROBATION = 0.2


class Connections:
    def __init__(self, url: BaseUrl, tls: Tls | None) -> None:
        proxy = _proxy_for(url)
        login = f"{proxy.user}:{proxy.password or ''}".encode() if proxy and proxy.user else None
        self.proxy_headers: Headers = ((b"Proxy-Authorization", b"Basic " + b64encode(login)),) if login else ()
        self.forwarded = proxy is not None and url.scheme == "http"  # else direct, or through a tunnel
        self._connector = TCPConnector(limit=0, force_close=True)
        self._destination = ClientRequest(
            "GET",
            URL(url.origin, encoded=True),
            loop=asyncio.get_running_loop(),
            ssl=(tls or Tls()).context() if url.scheme == "https" else True,
            proxy=proxy and proxy.with_user(None),
            proxy_headers={name.decode(): value.decode() for name, value in self.proxy_headers},
        )
        self._idle: list[tuple[Connection, float]] = []
        self._keeps_alive = False

    def take_idle(self) -> Connection | None:
        now = time.monotonic()
        while self._idle and (self._keeps_alive or now - self._idle[-1][1] >= _PROBATION):
            connection, since = self._idle.pop()
            if now - since <= _LONGEST_IDLE and _is_quiet(connection):
                self._keeps_alive = True
                return connection
            discard(connection)
        return None

    async def open(self) -> Connection:
        connection = await self._connector.connect(self._destination, [], ClientTimeout())
        if connection.protocol is not None and connection.transport and not connection.transport.is_closing():
            connection.transport.set_protocol(_HeadFirst(connection.protocol))
        return connection

    def give_back(self, connection: Connection) -> None:
        if self._keeps_alive or not self._idle:
            self._idle.append((connection, time.monotonic()))
        else:
            discard(connection)

    async def close(self) -> None:
        while self._idle:
            discard(self._idle.pop()[0])
        await self._connector.close()


class _HeadFirst(asyncio.Protocol):
    """Hands aiohttp a reply's head apart from what follows it.

    Given both at once, its parser forgets a good head when the rest is bad (a body after a 204, more bytes than
    declared), and a server that answered would be reported as one that did not.
    """

    def __init__(self, reader: asyncio.Protocol) -> None:
        self._reader = reader
        self.body: StreamReader | None = None

    def data_received(self, data: bytes) -> None:
        if (end := data.find(b"\r\n\r\n") + 4) > 3 and end < len(data):
            self._reader.data_received(data[:end])
            data = data[end:]
        self._reader.data_received(data)

    def eof_received(self) -> bool | None:
        return self._reader.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._reader.connection_lost(exc)
        if self.body is not None and not self.body.is_eof() and self.body.exception() is None:
            self.body.set_exception(ClientPayloadError())


def end_with_connection(body: StreamReader, connection: Connection) -> None:
    """After an ill-formed chunk aiohttp closes the connection, but leaves the body's reader waiting."""
    if connection.transport is not None and isinstance(protocol := connection.transport.get_protocol(), _HeadFirst):
        protocol.body = body


def discard(connection: Connection) -> None:
    if connection.transport is not None:
        connection.transport.abort()  # a polite close would wait on a server that has stopped reading
    connection.close()


def _is_quiet(connection: Connection) -> bool:
    """Open, with nothing to read. The socket itself is asked, as the event loop may not have looked yet."""
    protocol, transport = connection.protocol, connection.transport
    if protocol is None or transport is None or transport.is_closing() or protocol.should_close:
        return False
    descriptor = transport.get_extra_info("socket").fileno()
    if not hasattr(select, "poll"):
        return not select.select([descriptor], [], [], 0)[0]
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return not poll.poll(0)


def _proxy_for(url: BaseUrl) -> URL | None:
    address = None if url.is_loopback else getproxies().get(url.scheme)
    if not address or proxy_bypass(url.host_header):
        return None
    try:
        proxy = URL(address if "://" in address else f"http://{address}")
        if proxy.scheme in ("http", "https") and proxy.host and proxy.port:
            return proxy
    except ValueError:
        pass
    raise UsageError(f"{url.scheme.upper()}_PROXY is not an http:// URL", hint=f"or list {url.host} in NO_PROXY")
