"""The flags that say where spans come from. A command under `@grouped` takes them all as `tracing: Tracing`."""

from typing import Annotated, Any, TypeAlias

import typer

from resthound.cli.options import Group
from resthound.jobs.tracing import TraceSettings
from resthound.model.text import parse_duration

_DEFAULTS = TraceSettings()


def _flag(metavar: str, help: str, *, show_default: bool = False) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Traces", show_default=show_default)


def trace_flags(
    *,
    otlp_port: Annotated[int | None, _flag("PORT", "Receive spans as OTLP over HTTP (usually 4318).")] = None,
    otlp_grpc_port: Annotated[int | None, _flag("PORT", "Receive spans as OTLP over gRPC (usually 4317).")] = None,
    zipkin_port: Annotated[int | None, _flag("PORT", "Receive Zipkin v2 spans (usually 9411).")] = None,
    traces_host: Annotated[
        str, _flag("ADDRESS", "Receive spans on this address.", show_default=True)
    ] = _DEFAULTS.listen_host,
    traces_url: Annotated[str | None, _flag("URL", "Query this Jaeger, Tempo or Zipkin for spans.")] = None,
    traces_header: Annotated[
        list[str] | None, _flag("'NAME: VALUE'", "Send this header to --traces-url. Repeatable.")
    ] = None,
    target: Annotated[
        str | None, _flag("SERVICE", "The service under test. By default, that of the first server span.")
    ] = None,
    drain: Annotated[
        str, _flag("TIME", "How long to wait at the end for spans that are missing.", show_default=True)
    ] = f"{_DEFAULTS.drain:g}s",
    serve_traces: Annotated[
        bool,
        typer.Option(help="Answer Zipkin's queries for the latest traces, on the same port.", rich_help_panel="Traces"),
    ] = False,
) -> TraceSettings:
    return TraceSettings(
        otlp_port=otlp_port,
        otlp_grpc_port=otlp_grpc_port,
        zipkin_port=zipkin_port,
        traces_url=traces_url,
        traces_headers=tuple(traces_header or ()),
        target=target,
        listen_host=traces_host,
        drain=0.0 if drain.strip() in ("0", "0.0", "0s") else parse_duration(drain),
        serve=serve_traces,
    )


Tracing: TypeAlias = Annotated[TraceSettings, Group(trace_flags)]
