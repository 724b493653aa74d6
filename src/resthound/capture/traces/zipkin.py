"""Reads Zipkin v2, as JSON and as protobuf. The halves of a shared span still have one id here: see `sharing`."""

import ipaddress
from dataclasses import replace
from typing import Any

from resthound.capture.traces.conventions import build_span, thrown_in
from resthound.capture.traces.decoding import Batch, UnreadableError, hex_id, nanoseconds, parse_json, reading
from resthound.capture.traces.protobufs import message_types, text
from resthound.capture.traces.sharing import SHARED
from resthound.model.traces import Span, SpanKind

_KINDS = {kind.name: kind for kind in SpanKind}
_PEER = {"peer.service": "serviceName", "peer.ipv4": "ipv4", "peer.ipv6": "ipv6", "peer.port": "port"}
_KIND_NAMES = {1: "CLIENT", 2: "SERVER", 3: "PRODUCER", 4: "CONSUMER"}

# The fields of zipkin.proto that we read.
_TYPES = message_types({
    "Endpoint": ("1 bytes service_name", "2 bytes ipv4", "3 bytes ipv6", "4 int32 port"),
    "Annotation": ("2 bytes value",),
    "Tag": ("1 bytes key", "2 bytes value"),
    "Span": ("1 bytes trace_id", "2 bytes parent_id", "3 bytes id", "4 int32 kind", "5 bytes name",
             "6 fixed64 timestamp", "7 uint64 duration", "8 Endpoint local", "9 Endpoint remote",
             "10 *Annotation annotations", "11 *Tag tags", "13 bool shared"),
    "ListOfSpans": ("1 *Span spans",),
})  # fmt: skip


def from_json(spans: Any) -> Batch:
    with reading("Zipkin JSON"):
        if not isinstance(spans, list):
            raise UnreadableError("not valid Zipkin JSON (a list of spans was expected)")
        if any("binaryAnnotations" in span for span in spans):
            raise UnreadableError("these are Zipkin v1 spans; only v2 is read")
        return Batch.of(map(_span, _merged(spans)))


def from_json_text(data: bytes) -> Batch:
    with reading("JSON"):
        return from_json(parse_json(data))


def from_protobuf(data: bytes) -> Batch:
    with reading("Zipkin protobuf"):
        return from_json([_as_json(span) for span in _TYPES["ListOfSpans"].FromString(data).spans])


def _merged(spans: list[Any]) -> list[Any]:
    """A tracer may report late tags as a further part of the span, one without a time of its own."""
    if all(span.get("timestamp") for span in spans):
        return spans
    whole: list[Any] = []
    by_identity: dict[tuple[Any, ...], Any] = {}
    for span in sorted(spans, key=lambda part: not part.get("timestamp")):
        identity = (span.get("traceId"), span.get("id"), (span.get("localEndpoint") or {}).get("serviceName"))
        first = by_identity.setdefault(identity, span)
        if first is span or span.get("timestamp") or span.get("kind") not in (None, first.get("kind")):
            whole.append(span)
        else:
            first["tags"] = (first.get("tags") or {}) | (span.get("tags") or {})
    return whole


def _span(span: Any) -> Span | None:
    tags, notes = span.get("tags") or {}, span.get("annotations")
    if remote := span.get("remoteEndpoint"):
        tags = {name: remote.get(field) for name, field in _PEER.items()} | tags
    start = nanoseconds(span.get("timestamp"), 1000)
    built = build_span(
        hex_id(span.get("traceId"), 32),
        hex_id(span.get("id"), 16),
        hex_id(span.get("parentId"), 16),
        str((span.get("localEndpoint") or {}).get("serviceName") or ""),
        str(span.get("name") or ""),
        _KINDS.get(str(span.get("kind")).upper()) or SpanKind.INTERNAL,
        start,
        nanoseconds(start + nanoseconds(span.get("duration"), 1000)),
        tags,
        exceptions=sum((thrown_in(note.get("value") or "", {}) for note in notes), ()) if notes else (),
        links=_links(tags),
    )
    return replace(built, attributes={**built.attributes, SHARED: True}) if built and span.get("shared") else built


def _links(tags: dict[str, Any]) -> list[tuple[str | None, str | None]]:
    """Zipkin has no links, so the Collector and Micrometer each write them as numbered tags."""
    found: list[tuple[str | None, str | None]] = []
    while f"otlp.link.{len(found)}" in tags or f"links[{len(found)}].traceId" in tags:
        at = len(found)
        trace, span, *_ = f"{tags.get(f'otlp.link.{at}', '')}|".split("|")
        trace, span = trace or tags.get(f"links[{at}].traceId", ""), span or tags.get(f"links[{at}].spanId", "")
        found.append((hex_id(trace, 32), hex_id(span, 16)))
    return found


def _as_json(span: Any) -> dict[str, Any]:
    remote = span.remote
    return {
        "traceId": span.trace_id.hex(),
        "parentId": span.parent_id.hex(),
        "id": span.id.hex(),
        "kind": _KIND_NAMES.get(span.kind),
        "name": text(span.name),
        "timestamp": span.timestamp,
        "duration": span.duration,
        "localEndpoint": {"serviceName": text(span.local.service_name)},
        "remoteEndpoint": {
            "serviceName": text(remote.service_name),
            "ipv4": str(ipaddress.IPv4Address(remote.ipv4)) if len(remote.ipv4) == 4 else None,
            "ipv6": str(ipaddress.IPv6Address(remote.ipv6)) if len(remote.ipv6) == 16 else None,
            "port": remote.port or None,
        },
        "annotations": [{"value": text(note.value)} for note in span.annotations],
        "tags": {text(tag.key): text(tag.value) for tag in span.tags},
        "shared": span.shared,
    }
