"""The span source that services export to: owns the listeners' lifetime and the wait for late spans."""

import asyncio
import errno
import math
import os
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import Any

from resthound.capture.traces.advice import with_advice
from resthound.capture.traces.decoding import Batch
from resthound.capture.traces.listeners import Inbox, listen_grpc, listen_http
from resthound.capture.traces.recalling import RecentTraces
from resthound.capture.traces.sharing import SharedSpans
from resthound.capture.traces.sieve import Claim, Sieve
from resthound.model.errors import UsageError
from resthound.model.http import Exchange
from resthound.model.logs import LogRecord, LogSink
from resthound.model.seams import SpanSink
from resthound.model.traces import Span

_QUIET = 0.3  # seconds without a span of ours, after which a burst of batches counts as over
_FIRST_LOGS = 1.5  # seconds for logs to come from a service that has sent none yet; SDKs hold them back for one
_PROBLEMS_NAMED = 5

_Listen = Callable[[Inbox, str, int], AbstractAsyncContextManager[int]]
# By protocol: its listener, the flag that sets its port, and how a service is pointed at it.
_PROTOCOLS: dict[str, tuple[_Listen, str, str]] = {
    "otlp": (
        listen_http,
        "--otlp-port",
        "OTEL_EXPORTER_OTLP_ENDPOINT={} and OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
    ),
    "otlp_grpc": (
        listen_grpc,
        "--otlp-grpc-port",
        "OTEL_EXPORTER_OTLP_ENDPOINT={} and OTEL_EXPORTER_OTLP_PROTOCOL=grpc",
    ),
    "zipkin": (listen_http, "--zipkin-port", "the Zipkin endpoint to {}/api/v2/spans"),
}


class SpanReceiver:
    """A `SpanSource` for OTLP over HTTP and gRPC, and for Zipkin v2. Use it from one event loop."""

    def __init__(
        self,
        *,
        otlp_port: int | None = None,
        otlp_grpc_port: int | None = None,
        zipkin_port: int | None = None,
        host: str = "127.0.0.1",
        drain: float = 7.0,
        serve: bool = False,
        on_logs: LogSink | None = None,
        offered: bool = False,
    ) -> None:
        """`offered`: the user did not ask for spans, so none are missed if none come."""
        self._offered, self._listening = offered, False
        asked = {"otlp": otlp_port, "otlp_grpc": otlp_grpc_port, "zipkin": zipkin_port}
        self.ports = {protocol: port for protocol, port in asked.items() if port is not None}  # 0: any, until bound
        self._host = host
        self._drain = drain
        self._sieve = Sieve()
        self._served = RecentTraces() if serve else None
        self._shared = SharedSpans()
        self._sink: SpanSink | None = None
        self._recent: deque[Claim] = deque()
        self._last_delivery = 0.0
        self._on_logs = on_logs
        self._last_failure = self._last_logs = -math.inf
        self._spans_have_stacks = False
        self._problems: list[str] = []
        self._other_signals: set[str] = set()

    @property
    def unused(self) -> bool:
        return self._offered and not (self._other_signals or self._problems or self._sieve.statistics()["received"])

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[dict[str, str]]:
        """Yields its URLs by protocol. `delivering` does this itself, unless it is done already."""
        async with AsyncExitStack() as listeners:
            if not self._listening:
                await self._listen(listeners)
                self._listening = True
                listeners.callback(setattr, self, "_listening", False)
            yield self._urls()

    @asynccontextmanager
    async def delivering(self, sink: SpanSink) -> AsyncIterator[None]:
        self._sink = sink
        try:
            async with self.listening():
                yield
                await self._await_late_spans()
        finally:
            self._deliver(self._sieve.sift(self._shared.flush(), time.monotonic()))
            self._sink = None

    def expect(self, exchange: Exchange) -> None:
        now = time.monotonic()
        claim, early = self._sieve.expect(exchange, now)
        self._recent.append(claim)
        if exchange.status >= 500:
            self._last_failure = now
        while self._recent[0].finished < now - self._drain:
            self._recent.popleft().links = None
        self._deliver(early)

    def _urls(self) -> dict[str, str]:
        host = f"[{self._host}]" if ":" in self._host else self._host
        return {protocol: f"http://{host}:{port}" for protocol, port in self.ports.items()}

    def statistics(self) -> dict[str, Any]:
        if self.unused:
            return {}
        urls = self._urls()
        return with_advice(
            {
                "source": "receiver",
                **self._sieve.statistics(),
                "listening": urls,
                "exporter_settings": [_PROTOCOLS[protocol][2].format(url) for protocol, url in urls.items()],
                "other_signals": sorted(self._other_signals),
                "problems": list(self._problems),
            }
        )

    def take(self, batch: Batch, *, may_share_ids: bool = False) -> None:
        now = time.monotonic()
        if batch.rejected:
            self.refuse("some spans had no valid trace id or span id")
        self._deliver(self._sieve.sift(self._shared.add(batch.spans, now) if may_share_ids else batch.spans, now))

    def take_logs(self, records: Sequence[LogRecord]) -> None:
        self.ignore("logs")  # for the advice, should no spans come
        if self._on_logs and records:
            self._last_logs = time.monotonic()
            self._on_logs(records)

    def ignore(self, signal: str) -> None:
        self._other_signals.add(signal)

    def refuse(self, problem: str) -> None:
        if problem not in self._problems and len(self._problems) < _PROBLEMS_NAMED:
            self._problems.append(problem)

    def recall(self, path: str) -> list[Any] | None:
        return self._served.answer(path) if self._served else None

    def _deliver(self, spans: list[Span]) -> None:
        if self._served:
            self._served.add(spans)
        if spans and self._sink:
            self._last_delivery = time.monotonic()
            self._spans_have_stacks = self._spans_have_stacks or any(span.exceptions for span in spans)
            self._sink(spans)

    async def _listen(self, listeners: AsyncExitStack) -> None:
        bound: set[tuple[_Listen, int]] = set()
        for protocol, port in self.ports.items():
            listen, flag, _ = _PROTOCOLS[protocol]
            if (listen, port) in bound:  # one HTTP listener serves both OTLP and Zipkin
                continue
            try:
                self.ports[protocol] = await listeners.enter_async_context(listen(self, self._host, port))
            except (OSError, UnicodeError) as error:
                number = getattr(error, "errno", None) or 0
                cause = os.strerror(number) if number > 0 else "no such address"
                hint = f"choose another {flag}, or query the back end that holds the port with --traces-url"
                if number <= 0 or number == errno.EADDRNOTAVAIL:
                    hint = "give --traces-host an address of this machine"
                raise UsageError(f"cannot listen for spans on {self._host}:{port}: {cause}", hint=hint) from None
            bound.add((listen, self.ports[protocol]))

    async def _await_late_spans(self) -> None:
        """Each request gets `drain` seconds for its trace. A backlog that still flows gets as much again."""
        left = time.monotonic()
        while (now := time.monotonic()) < left + 2 * self._drain:
            while self._recent and (self._recent[0].finished < now - self._drain or self._recent[0].complete):
                self._recent.popleft()
            quiet = now - max(left, self._last_delivery, self._last_logs) >= _QUIET
            if quiet and (self.unused or not (self._recent or self._expects_logs(now))):
                return
            await asyncio.sleep(0.05)

    def _expects_logs(self, now: float) -> bool:
        """Whether the last failure's exception may still come as a log record."""
        if not self._on_logs or self._last_logs > self._last_failure + _QUIET:
            return False
        patience = self._drain if self._last_logs > -math.inf else 0 if self._spans_have_stacks else _FIRST_LOGS
        return now < self._last_failure + min(patience, self._drain)
