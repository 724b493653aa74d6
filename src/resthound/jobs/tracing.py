"""Where the spans of a run come from."""

from dataclasses import dataclass
from typing import Any, Protocol

from resthound.model.errors import UsageError
from resthound.model.http import Headers
from resthound.model.seams import SpanSource


class CountingSpanSource(SpanSource, Protocol):
    def statistics(self) -> dict[str, Any]:
        """What was seen, to be stored as `span_intake`. Its `advice` says what to set when nothing was traced."""


@dataclass(frozen=True, slots=True)
class TraceSettings:
    otlp_port: int | None = None
    otlp_grpc_port: int | None = None
    zipkin_port: int | None = None
    traces_url: str | None = None
    target: str | None = None
    listen_host: str = "127.0.0.1"
    drain: float = 7.0  # seconds that a request's spans may be late: SDKs hold them back for 5 by default
    traces_headers: tuple[str, ...] = ()  # each "Name: value", sent to `traces_url` only
    serve: bool = False  # answer Zipkin's queries for the traces that were received

    def source(self) -> CountingSpanSource | None:
        """None when no tracing was asked for. Imports are late, so that a run without tracing starts quickly."""
        ports = [port for port in (self.otlp_port, self.otlp_grpc_port, self.zipkin_port) if port is not None]
        self._check(ports)
        if self.traces_url:
            from resthound.capture.traces.querying import SpanQuery

            return SpanQuery(self.traces_url, headers=self._headers(), target=self.target, drain=self.drain)
        if not ports:
            return None
        from resthound.capture.traces.receiver import SpanReceiver

        return SpanReceiver(
            otlp_port=self.otlp_port,
            otlp_grpc_port=self.otlp_grpc_port,
            zipkin_port=self.zipkin_port,
            host=self.listen_host,
            drain=self.drain,
            serve=self.serve,
        )

    def _headers(self) -> Headers:
        if not self.traces_headers:
            return ()
        from resthound.net.auth_settings import parse_header

        return tuple(map(parse_header, self.traces_headers))

    def _check(self, ports: list[int]) -> None:
        for port in ports:
            if not 0 <= port <= 65535:
                raise UsageError(f"{port} is not a port", hint="ports go up to 65535")
        if not 0 <= self.drain < float("inf"):
            raise UsageError(f"--drain cannot be {self.drain}", hint="give seconds, or 0 not to wait for late spans")
        if self.traces_url and ports:
            raise UsageError("spans are either received or queried", hint="give --traces-url or a port, not both")
        if self.serve and self.otlp_port is None and self.zipkin_port is None:
            raise UsageError("--serve-traces needs --otlp-port or --zipkin-port")
        if self.traces_headers and not self.traces_url:
            raise UsageError("--traces-header needs --traces-url")
