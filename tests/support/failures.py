"""Builders of failing traces, and the faults that come of some exchanges."""

from resthound.jobs.analysis import analyse
from resthound.model.faults import Check
from resthound.model.traces import SpanKind
from resthound.summary.settings import AnalysisSettings
from tests.support.traffic import recording_of, span

GENERIC = {"detail": "Internal Server Error"}


def spec_of(*keys, **operation):
    """A document with the given operations, such as "GET /pets/{id}"."""
    paths = {}
    for key in keys:
        method, path = key.split()
        paths.setdefault(path, {})[method.lower()] = {"responses": {"default": {"description": ""}}, **operation}
    return {"openapi": "3.0.3", "info": {"title": "t", "version": "1"}, "paths": paths}


def call(trace, span_id, parent, caller, peer, status=200, **fields):
    fields = {"kind": SpanKind.CLIENT, "method": "GET", "peer": peer, "error": not status or status >= 400} | fields
    return span(trace, span_id, parent, caller, status, **fields)


def hop(trace, name, parent, caller, service, status=200, *, at=1, method="GET", route="/x", **fields):
    """A client span, and below it the server span `name`."""
    times = {"start": at * 100, "end": at * 100 + 50, "method": method}
    return [
        call(trace, f"to-{name}", parent, caller, service, status, path=route, **times),
        span(trace, name, f"to-{name}", service, status, route=route, **times | {"start": at * 100 + 1} | fields),
    ]


def summary_of(folder, exchanges, spans=(), *, spec=None, settings=None, logs=(), **analysis):
    path = folder / f"{len(list(folder.iterdir()))}.rec"
    return analyse(
        recording_of(path, exchanges, spans=spans, spec=spec, settings=settings, logs=logs),
        AnalysisSettings(**analysis),
    )


def groups(summary, check=Check.SERVER_ERROR):
    return [list(fault.exchanges) for fault in summary.faults if fault.check is check]
