"""Sends each request once, byte for byte, and turns whatever the server does into an outcome.

The usual libraries rewrite or refuse odd requests, and send some of them twice; a recorded request must go out
exactly as it is.
"""

import os
import socket
import ssl
from contextlib import suppress
from types import TracebackType
from typing import Self

from resthound import __version__
from resthound.model.http import BODY_LIMIT, NoResponse, Outcome, Request, Silence
from resthound.model.text import one_line
from resthound.net.connections import Connections, ProxyError
from resthound.net.lines import Line
from resthound.net.replies import ReplyReader
from resthound.net.tls import Tls, explain
from resthound.net.urls import BaseUrl

USER_AGENT = f"resthound/{__version__}".encode()

_FRAMING = frozenset((b"content-length", b"transfer-encoding"))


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
        if (line := self._connections.take_idle()) is None:
            try:
                line = await self._connections.open(self._timeout)
            except OSError as error:
                return NoResponse(Silence.UNREACHABLE, self._why_unreachable(error))
        reply, sent, reusable = ReplyReader(request.method.upper(), self._body_limit), line.usable, False
        try:
            if sent:
                await line.ask(self._frame(request), reply, self._timeout)
            reusable = _leaves_connection_sound(request, reply)
        finally:
            if reusable:
                self._connections.give_back(line, reply.status)
            else:
                line.discard()
        self._answered |= bool(reply.status)
        return reply.outcome(None if reply.whole else self._silence(line, reply, sent=sent))

    async def prepare(self, requests: int) -> None:
        """Has a connection open for each of so many requests, so that they can go at the same moment."""
        with suppress(OSError):  # the requests will say so
            await self._connections.reserve(requests, self._timeout)

    def _frame(self, request: Request) -> bytes:
        """Adds the default headers that are missing, and states the body's true length."""
        given = {name.lower() for name, _ in request.headers}
        framed = not given.isdisjoint(_FRAMING)
        headers = [header for header in self._defaults if header[0].lower() not in given]
        headers += [each for each in request.headers if each[0].lower() not in _FRAMING] if framed else request.headers
        if request.body or request.method in ("POST", "PUT", "PATCH") or framed:
            headers.append((b"Content-Length", b"%d" % len(request.body)))
        target = request.target or b"/"
        if self._connections.forwarded:
            target = self.url.origin.encode() + (target if target.startswith(b"/") else b"/" + target)
            headers += self._connections.proxy_headers
        lines = [b"%b %b HTTP/1.1" % (request.method.encode(errors="replace"), target), *map(b": ".join, headers)]
        # A line break inside a value would start a header, or a whole request, that nobody counted.
        head = b"\r\n".join(lines)
        if head.count(b"\r") + head.count(b"\n") > 2 * len(headers):
            head = b"\r\n".join(line.replace(b"\r", b"%0D").replace(b"\n", b"%0A") for line in lines)
        return head + b"\r\n\r\n" + request.body

    def _silence(self, line: Line, reply: ReplyReader, *, sent: bool) -> NoResponse | None:
        """None if the reply is one that ends with its connection, and has."""
        if line.timed_out:
            return NoResponse(Silence.TIMEOUT, f"no reply within {self._timeout:g} s")
        if reply.body and reply.body.until_close and not (reply.hopeless or line.error):
            return None
        # Under TLS 1.3 a client learns that its certificate was refused only after it has sent its request.
        if isinstance(line.error, ssl.SSLError) and "ALERT" in str(line.error):
            return NoResponse(Silence.UNREACHABLE, explain(line.error))
        detail = "the server closed the connection without a reply"
        if not self._answered and self.url.scheme == "https":
            detail += "; it may want a client certificate (--cert, --key)"
        return NoResponse(Silence.DROPPED if sent else Silence.UNREACHABLE, detail)

    def _why_unreachable(self, error: OSError) -> str:
        cause = error.__cause__ if isinstance(error, ProxyError) else error
        if isinstance(cause, ssl.SSLError):
            return explain(cause)
        if cause is None:
            why = str(error)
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
        way = "the proxy for " if cause and isinstance(error, ProxyError) else ""
        return f"cannot connect to {way}{self.url.origin}: {why}"


def _leaves_connection_sound(request: Request, reply: ReplyReader) -> bool:
    if not reply.keeps_alive or reply.surplus:
        return False
    if request.body and request.method in ("GET", "HEAD"):  # an unread body would be taken for the next request
        return False
    return "close" not in (request.header("connection") or "").lower()
