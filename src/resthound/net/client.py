"""Sends each request once, byte for byte, and turns whatever the server does into an outcome.

aiohttp connects and reads replies. Its session is left out, since that rewrites or refuses odd requests and sends
some of them twice; a recorded request must go out exactly as it is.
"""

import asyncio
import os
import socket
import ssl
from types import TracebackType
from typing import Self

from aiohttp import ClientError, ClientHttpProxyError, ClientProxyConnectionError
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError
from aiohttp.streams import EofStream

from resthound import __version__
from resthound.model.http import BODY_LIMIT, Headers, NoResponse, Outcome, Request, Response, Silence
from resthound.model.text import one_line
from resthound.net.connections import Connections, discard, end_with_connection
from resthound.net.tls import Tls, explain
from resthound.net.urls import BaseUrl

USER_AGENT = f"resthound/{__version__}".encode()

_HEADER_LIMIT = 1 << 20
_MOST_HEADERS = 10_000
# After these, and after any 5xx, servers often close the connection without saying so.
_CLOSING_STATUSES = frozenset((101, 408, 411, 413, 414, 417, 431))
_FRAMING = (b"content-length", b"transfer-encoding")
_BROKEN = (ClientError, HttpProcessingError, OSError, EofStream)


class HttpClient:
    """A `Transport` to one origin. `timeout` bounds connecting, and then the whole exchange."""

    def __init__(
        self, url: BaseUrl, *, tls: Tls | None = None, timeout: float = 10, body_limit: int = BODY_LIMIT
    ) -> None:
        self.url = url
        self._body_limit = body_limit
        self._tls = tls
        self._timeout = timeout
        self._defaults = ((b"Host", url.host_header.encode()), (b"User-Agent", USER_AGENT), (b"Accept", b"*/*"))
        self._answered = False

    async def __aenter__(self) -> Self:
        self._connections = Connections(self.url, self._tls)
        return self

    async def __aexit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        await self._connections.close()

    async def send(self, request: Request) -> Outcome:
        if (connection := self._connections.take_idle()) is None:
            try:
                async with asyncio.timeout(self._timeout):
                    connection = await self._connections.open()
            except (ClientError, OSError) as error:
                return NoResponse(Silence.UNREACHABLE, self._why_unreachable(error))
        reusable = False
        try:
            outcome = await self._exchange(connection, request)
            reusable = isinstance(outcome, Response) and _leaves_connection_sound(request, outcome)
            return outcome
        finally:
            if reusable:
                self._connections.give_back(connection)
            else:
                discard(connection)

    async def _exchange(self, connection: Connection, request: Request) -> Outcome:
        protocol, transport = connection.protocol, connection.transport
        if protocol is None or transport is None or transport.is_closing():
            return self._silence(None if protocol is None else protocol.exception(), sent=False)
        protocol.set_response_params(
            skip_payload=request.method.upper() == "HEAD",
            read_until_eof=True,
            auto_decompress=False,
            max_line_size=_HEADER_LIMIT,
            max_field_size=_HEADER_LIMIT,
            max_headers=_MOST_HEADERS,
        )
        headers: Headers = ()
        status, body, whole = 0, bytearray(), False
        try:
            async with asyncio.timeout(self._timeout):
                transport.write(self._frame(request))
                head, payload = await protocol.read()
                while 100 <= head.code < 200 and head.code != 101:
                    head, payload = await protocol.read()
                status, headers, self._answered = head.code, tuple(head.raw_headers), True
                end_with_connection(payload, connection)
                while len(body) <= self._body_limit and (chunk := await payload.readany()):
                    body += chunk
                whole = len(body) <= self._body_limit
        except _BROKEN as error:
            if not status:
                return self._silence(error, sent=True)
        if status < 100:
            return NoResponse(Silence.GARBLED, f"the reply's status is {status}")
        return Response(status, headers, bytes(body[: self._body_limit]), truncated=not whole)

    def _frame(self, request: Request) -> bytes:
        """Adds the default headers that are missing, and states the body's true length."""
        given = {name.lower() for name, _ in request.headers}
        headers = [header for header in self._defaults if header[0].lower() not in given]
        headers += (header for header in request.headers if header[0].lower() not in _FRAMING)
        if request.body or request.method in ("POST", "PUT", "PATCH") or not given.isdisjoint(_FRAMING):
            headers.append((b"Content-Length", b"%d" % len(request.body)))
        target = request.target or b"/"
        if self._connections.forwarded:
            target = self.url.origin.encode() + (target if target.startswith(b"/") else b"/" + target)
            headers += self._connections.proxy_headers
        lines = [b"%b %b HTTP/1.1" % (request.method.encode(errors="replace"), target), *map(b": ".join, headers)]
        # A line break inside a value would start a header, or a whole request, that nobody counted.
        head = b"\r\n".join(line.replace(b"\r", b"%0D").replace(b"\n", b"%0A") for line in lines)
        return head + b"\r\n\r\n" + request.body

    def _silence(self, error: BaseException | None, *, sent: bool) -> NoResponse:
        if isinstance(error, TimeoutError):
            return NoResponse(Silence.TIMEOUT, f"no reply within {self._timeout:g} s")
        if isinstance(error, HttpProcessingError):
            return NoResponse(Silence.GARBLED, f"the reply is not HTTP: {one_line(error.message)}")
        # Under TLS 1.3 a client learns that its certificate was refused only after it has sent its request.
        if (refusal := _tls_error(error)) and "ALERT" in str(refusal):
            return NoResponse(Silence.UNREACHABLE, explain(refusal))
        detail = "the server closed the connection without a reply"
        if not self._answered and self.url.scheme == "https":
            detail += "; it may want a client certificate (--cert, --key)"
        return NoResponse(Silence.DROPPED if sent else Silence.UNREACHABLE, detail)

    def _why_unreachable(self, error: ClientError | OSError) -> str:
        if tls_error := _tls_error(error):
            return explain(tls_error)
        cause = getattr(error, "os_error", error)
        if isinstance(error, ClientHttpProxyError):
            why = f"the proxy answered {error.status}"
        elif isinstance(cause, TimeoutError):
            why = f"no answer within {self._timeout:g} s"
        elif isinstance(cause, socket.gaierror):
            why = "the name is not known"
        elif isinstance(cause, ConnectionResetError) and self.url.scheme == "https":
            why = "the server broke off the TLS handshake; it may want http:// or a client certificate (--cert, --key)"
        elif isinstance(cause, OSError) and cause.errno:
            why = os.strerror(cause.errno).lower()
        else:
            why = one_line(str(cause)) or type(cause).__name__
        way = "the proxy for " if isinstance(error, ClientProxyConnectionError) else ""
        return f"cannot connect to {way}{self.url.origin}: {why}"


def _leaves_connection_sound(request: Request, response: Response) -> bool:
    if response.truncated or response.status >= 500 or response.status in _CLOSING_STATUSES:
        return False
    if request.body and request.method in ("GET", "HEAD"):  # an unread body would be taken for the next request
        return False
    return "close" not in (request.header("connection") or "").lower()


def _tls_error(error: BaseException | None) -> ssl.SSLError | None:
    """The innermost one, since aiohttp's wrappers pose as TLS errors too."""
    found = None
    while error is not None:
        found = error if isinstance(error, ssl.SSLError) else found
        error = error.__cause__
    return found
