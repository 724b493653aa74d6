"""Connections to one origin, direct or through a proxy."""

import asyncio
import socket
import ssl
import time
from base64 import b64encode

from aiohappyeyeballs import AddrInfoType, start_connection

from resthound.model.http import Headers
from resthound.net.lines import Line
from resthound.net.proxies import proxy_for
from resthound.net.replies import ReplyReader
from resthound.net.reuse import Reuse, is_fresh
from resthound.net.tls import Tls
from resthound.net.urls import BaseUrl

_NAMES_KEPT_SECONDS = 10.0
_NEXT_ADDRESS_SECONDS = 0.25  # RFC 8305


class ProxyError(OSError):
    """The proxy could not be reached, which `__cause__` explains, or it refused a tunnel."""


class Connections:
    def __init__(self, url: BaseUrl, tls: Tls | None) -> None:
        self._url = url
        self._proxy = proxy = proxy_for(url)
        login = f"{proxy.user}:{proxy.password or ''}".encode() if proxy and proxy.user else None
        self.proxy_headers: Headers = ((b"Proxy-Authorization", b"Basic " + b64encode(login)),) if login else ()
        self.forwarded = proxy is not None and url.scheme == "http"  # else direct, or through a tunnel
        self._tls = (tls or Tls()).context() if url.scheme == "https" else None
        self._proxy_tls = (tls or Tls()).context() if proxy and proxy.scheme == "https" else None
        self._addresses: tuple[float, list[AddrInfoType]] | None = None
        self._idle: list[tuple[Line, float]] = []
        self._reuse = Reuse()

    def take_idle(self) -> Line | None:
        while self._idle:
            line, since = self._idle.pop()
            if is_fresh(since) and line.quiet:
                return line
            line.discard()
        return None

    async def open(self, timeout: float) -> Line:
        """Raises OSError."""
        async with asyncio.timeout(timeout):
            if self._proxy is None:
                return await self._connect(self._url.host, self._url.port, self._tls)
            try:
                line = await self._connect(str(self._proxy.host), self._proxy.port or 0, self._proxy_tls)
            except OSError as error:
                raise ProxyError from error
            try:
                if self._tls:
                    await self._tunnel(line, self._tls, timeout)
            except BaseException:
                line.discard()
                raise
            return line

    async def reserve(self, count: int, timeout: float) -> None:
        """Raises OSError."""
        for _ in range(count - sum(is_fresh(since) and line.quiet for line, since in self._idle)):
            self._idle.append((await self.open(timeout), time.monotonic()))

    def give_back(self, line: Line, status: int) -> None:
        if self._reuse.allows(line, status):
            self._idle.append((line, time.monotonic()))

    async def close(self) -> None:
        self._reuse.close()
        while self._idle:
            self._idle.pop()[0].discard()
        await asyncio.sleep(0)  # the sockets close in the loop's next turn

    async def _connect(self, host: str, port: int, tls: ssl.SSLContext | None) -> Line:
        loop = asyncio.get_running_loop()
        if self._addresses is None or time.monotonic() - self._addresses[0] > _NAMES_KEPT_SECONDS:
            try:
                self._addresses = time.monotonic(), list(await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM))
            except UnicodeError as error:
                raise socket.gaierror from error
        connected = await start_connection(self._addresses[1], happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)
        name = host.rstrip(".") if tls else None
        return (await loop.create_connection(Line, sock=connected, ssl=tls, server_hostname=name))[1]

    async def _tunnel(self, line: Line, tls: ssl.SSLContext, timeout: float) -> None:
        host = self._url.host
        place = f"{f'[{host}]' if ':' in host else host}:{self._url.port}".encode()
        head = [b"CONNECT %b HTTP/1.1" % place, b"Host: " + place, *map(b": ".join, self.proxy_headers), b"", b""]
        await line.ask(b"\r\n".join(head), reply := ReplyReader("CONNECT"), timeout)
        if not 200 <= reply.status < 300:
            raise ProxyError(f"the proxy answered {reply.status}" if reply.status else "the proxy gave no answer")
        loop = asyncio.get_running_loop()
        try:
            secured = await loop.start_tls(line.transport, line, tls, server_hostname=host.rstrip("."))
        except TypeError as error:  # up to Python 3.11.7, asyncio's own way to fail a handshake inside another's TLS
            raise error.__context__ or error from None
        if secured is None:
            raise ConnectionResetError
        line.transport = secured
