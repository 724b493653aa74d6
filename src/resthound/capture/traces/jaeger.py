"""Reads a trace in the JSON of Jaeger's v1 query API, which is also what its UI downloads."""

from collections.abc import Iterator
from typing import Any

from resthound.capture.traces.conventions import build_span, thrown_in, without_namespace
from resthound.capture.traces.decoding import Batch, hex_id, nanoseconds, reading
from resthound.model.traces import Span, SpanKind, Thrown

_KINDS = {kind.value: kind for kind in SpanKind}


def from_json(trace: Any) -> Batch:
    with reading("Jaeger JSON"):
        return Batch.of(_spans(trace))


def _spans(trace: Any) -> Iterator[Span | None]:
    processes = trace.get("processes") or {}
    for span in trace.get("spans") or ():
        process = span.get("process") or processes.get(span.get("processID")) or {}
        namespace = _pairs(process.get("tags")).get("k8s.namespace.name")
        tags = _pairs(span.get("tags"))
        exceptions: tuple[Thrown, ...] = ()
        for log in span.get("logs") or ():
            exceptions += thrown_in("", _pairs(log.get("fields")))
        trace_id = hex_id(span.get("traceID"), 32)
        references = [
            (hex_id(ref.get("traceID"), 32), hex_id(ref.get("spanID"), 16)) for ref in span.get("references") or ()
        ]
        start = nanoseconds(span.get("startTime"), 1000)
        yield build_span(
            trace_id,
            hex_id(span.get("spanID"), 16),
            _parent(span, trace_id),
            without_namespace(str(process.get("serviceName") or ""), namespace),
            str(span.get("operationName") or ""),
            _KINDS.get(str(tags.get("span.kind")).lower(), SpanKind.INTERNAL),
            start,
            nanoseconds(start + nanoseconds(span.get("duration"), 1000)),
            tags,
            exceptions=exceptions,
            links=[link for link in references if link[0] != trace_id],
        )


def _pairs(pairs: Any) -> dict[str, Any]:
    return {pair.get("key"): pair.get("value") for pair in pairs or ()}


def _parent(span: Any, trace_id: str | None) -> str | None:
    """A reference into another trace is a link, not a parent."""
    references = [ref for ref in span.get("references") or () if hex_id(ref.get("traceID"), 32) in (trace_id, None)]
    references.sort(key=lambda ref: ref.get("refType") != "CHILD_OF")
    return hex_id(references[0].get("spanID") if references else span.get("parentSpanID"), 16)
