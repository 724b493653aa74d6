"""The listening proxy: owns the request budget, the numbering of exchanges and the clock."""

import asyncio
import os
import time
from collections.abc import Callable
from ssl import SSLContext

from resthound.capture.proxy.login import Login
from resthound.capture.proxy.relay import Relay
from resthound.capture.proxy.rewriting import Rewriter
from resthound.capture.proxy.upstream import Upstream
from resthound.model.errors import UsageError
from resthound.model.http import Exchange
from resthound.net.urls import BaseUrl

# One sweep over all connections costs less than a timer for each request.
_SWEEP_SECONDS = 0.05
_DELIVERY_SECONDS = 2.0


class Proxy:
    """Calls `on_exchange` exactly once for each request that it admits, by the time that `close` returns."""

    def __init__(
        self,
        url: BaseUrl,
        on_exchange: Callable[[Exchange], None],
        *,
        timeout: float,
        budget: int | None = None,
        tls: SSLContext | None = None,
        login: Login | None = None,
    ) -> None:
        self.upstream = Upstream(url, tls)
        self.rewriter = Rewriter(url, login.authenticator.apply if login else None)
        self.login = login
        self.timeout = timeout
        self.relays: set[Relay] = set()
        self.admitted = self.finished = 0
        self._url, self._on_exchange, self._budget = url, on_exchange, budget
        self._admitting = True
        self._server: asyncio.Server | None = None
        self._sweeper: asyncio.TimerHandle | None = None

    @property
    def spent(self) -> bool:
        """The whole budget has been admitted, and has finished."""
        return self.finished == self._budget

    async def bind(self, host: str, port: int) -> BaseUrl:
        """Takes the port, and returns the proxy's counterpart of the base URL. Nothing is served before `serve`."""
        loop = asyncio.get_running_loop()
        try:
            self._server = await loop.create_server(self._relay, host, port, backlog=4096, start_serving=False)
        except (OSError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number > 0 else "no such address"
            hint = "choose another --listen port (0 takes a free one) or --listen-host"
            raise UsageError(f"cannot listen on {host}:{port}: {cause}", hint=hint) from None
        address, port = self._server.sockets[0].getsockname()[:2]
        own = BaseUrl("http", {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address), port, self._url.base_path)
        if port == self._url.port and self._url.is_loopback and self._url.host in (own.host, "localhost", "0.0.0.0"):
            raise UsageError("--url is the recorder's own address", hint="give --listen a port of its own")
        return own

    def _relay(self) -> Relay:
        return Relay(self)

    async def serve(self) -> None:
        assert self._server is not None
        await self._server.start_serving()
        self._sweep()

    def admit(self) -> int | None:
        """The number of the next exchange, or None if the request may not pass."""
        if not self._admitting or self.admitted == self._budget:
            return None
        self.admitted += 1
        return self.admitted

    def finish(self, exchange: Exchange) -> None:
        self.finished += 1
        if self.login:
            self.login.observe(exchange)
        self._on_exchange(exchange)

    async def settle(self, seconds: float) -> None:
        """Admits no more, and gives exchanges under way that long to finish and their replies to leave."""
        self._admitting = False
        await _until(lambda: self.finished == self.admitted, seconds)
        await _until(lambda: not any(relay.delivering for relay in self.relays), _DELIVERY_SECONDS)

    def close(self) -> None:
        """What is still under way is recorded as abandoned."""
        self._admitting = False
        if self._server:
            self._server.close()
        if self._sweeper:
            self._sweeper.cancel()
        for relay in list(self.relays):
            relay.stop()
        self.upstream.close()

    def _sweep(self) -> None:
        self._sweeper = asyncio.get_running_loop().call_later(_SWEEP_SECONDS, self._sweep)
        now = time.monotonic()
        for relay in list(self.relays):
            relay.check_deadline(now)


async def _until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
