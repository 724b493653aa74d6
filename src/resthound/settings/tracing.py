"""Where the spans of a run come from."""

from dataclasses import dataclass
from typing import Annotated, Any, Protocol, TypeAlias

from resthound.model.errors import UsageError
from resthound.model.http import Headers
from resthound.model.logs import LogSink
from resthound.model.seams import SpanSource
from resthound.settings.analysis import Target
from resthound.settings.declaring import Flag, Group
from resthound.settings.values import seconds_or_zero


class CountingSpanSource(SpanSource, Protocol):
    def statistics(self) -> dict[str, Any]:
        """What was seen, to be stored as `span_intake`. Its `advice` says what to set when nothing was traced.

        Empty for a receiver that was only offered, and has not been used.
        """


@dataclass(frozen=True, slots=True)
class TraceSettings:
    otlp_port: Annotated[int | None, Flag("PORT", "Receive spans as OTLP over HTTP (usually 4318).")] = None
    otlp_grpc_port: Annotated[int | None, Flag("PORT", "Receive spans as OTLP over gRPC (usually 4317).")] = None
    zipkin_port: Annotated[int | None, Flag("PORT", "Receive Zipkin v2 spans (usually 9411).")] = None
    traces_url: Annotated[str | None, Flag("URL", "Query this Jaeger, Tempo or Zipkin for spans.")] = None
    target: Target = None
    listen_host: Annotated[str, Flag("ADDRESS", "Receive spans on this address.", name="traces-host")] = "127.0.0.1"
    drain: Annotated[
        float, Flag("TIME", "How long to wait at the end for spans that are missing.", parse=seconds_or_zero)
    ] = 7.0  # SDKs hold spans back for 5 seconds by default
    traces_headers: Annotated[
        tuple[str, ...], Flag("'NAME: VALUE'", "Send this header to --traces-url. Repeatable.", name="traces-header")
    ] = ()
    serve: Annotated[
        bool,
        Flag(
            "", "Answer Zipkin's queries for the latest traces, on the same port.", name="serve-traces", negatable=True
        ),
    ] = False

    def source(self, on_logs: LogSink | None = None) -> CountingSpanSource | None:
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
            on_logs=on_logs,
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


Tracing: TypeAlias = Annotated[TraceSettings, Group(TraceSettings, panel="Traces")]
