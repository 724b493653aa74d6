"""Keeps the latest traces, and answers Zipkin's query API for them, so that a tool can be guided by its own traces."""

import json
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any, Final

from resthound.model.traces import Span, SpanKind

_TRACES_KEPT: Final = 5000
_SPANS_KEPT: Final = 500  # of one trace


class RecentTraces:
    def __init__(self) -> None:
        self._traces: OrderedDict[str, list[Span]] = OrderedDict()
        self._services: set[str] = set()

    def add(self, spans: Iterable[Span]) -> None:
        for span in spans:
            self._services.add(span.service)
            if len(trace := self._traces.setdefault(span.trace_id, [])) < _SPANS_KEPT:
                trace.append(span)
        while len(self._traces) > _TRACES_KEPT:
            self._traces.popitem(last=False)

    def answer(self, path: str) -> list[Any] | None:
        """None for a 404."""
        if path == "/api/v2/services":
            return sorted(self._services)
        stem, _, trace_id = path.rpartition("/")
        trace = self._traces.get(trace_id.lower().zfill(32)) if stem == "/api/v2/trace" else None
        return [_as_zipkin(span) for span in trace] if trace else None


def _as_zipkin(span: Span) -> dict[str, Any]:
    tags = {
        **span.attributes,
        "http.method": span.method,
        "http.route": span.route,
        "http.path": span.path,
        "http.status_code": span.status,
        "rpc.grpc.status_code": span.rpc_status,
        "peer.service": span.peer,
        "x-request-id": span.request_id,
        "error": span.message if span.error else None,
    }
    events = (
        {"exception.type": each.type, "exception.message": each.message, "exception.stacktrace": each.stack}
        for each in span.exceptions
    )
    fields = {
        "traceId": span.trace_id,
        "id": span.span_id,
        "parentId": span.parent_id,
        "name": span.name,
        "kind": None if span.kind is SpanKind.INTERNAL else span.kind.name,
        "timestamp": span.start // 1000,
        "duration": (span.end - span.start) // 1000,
        "localEndpoint": {"serviceName": span.service},
        "annotations": [{"timestamp": span.end // 1000, "value": json.dumps({"exception": each})} for each in events],
        "tags": {name: str(value) for name, value in tags.items() if value is not None},
    }
    return {key: value for key, value in fields.items() if value is not None}
