"""Reads OTLP, as protobuf and as JSON. The JSON reader also takes Tempo's dialect: base64 ids and named enums."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from resthound.capture.traces.conventions import WANTED, build_span, thrown_in, without_namespace
from resthound.capture.traces.decoding import Batch, binary_id, hex_id, nanoseconds, reading
from resthound.capture.traces.otlp_shapes import Attribute, ResourceSpans, Value, resources_in, resources_in_text
from resthound.capture.traces.protobufs import message_types, text
from resthound.model.traces import Span, SpanKind, Thrown

_NUMBERED = {2: SpanKind.SERVER, 3: SpanKind.CLIENT, 4: SpanKind.PRODUCER, 5: SpanKind.CONSUMER}
_KINDS: dict[Any, SpanKind] = {
    spelling: kind for number, kind in _NUMBERED.items() for spelling in (number, str(number), f"SPAN_KIND_{kind.name}")
}
_ERROR = (2, "2", "STATUS_CODE_ERROR")
RESOURCE_KEYS = ("resourceSpans", "batches", "resource_spans")

# The fields of an export request that we read. Attributes stay encoded, since most repeat from span to span.
_TYPES = message_types({
    "Values": ("1 *Value values",),
    "Value": ("1 bytes string", "2 bool boolean", "3 int64 integer", "4 double real", "5 Values array"),
    "Attribute": ("1 bytes key", "2 Value value"),
    "Event": ("2 bytes name", "3 *bytes attributes"),
    "Link": ("1 bytes trace_id", "2 bytes span_id"),
    "Status": ("2 bytes message", "3 int32 code"),
    "Span": ("1 bytes trace_id", "2 bytes span_id", "4 bytes parent_id", "5 bytes name", "6 int32 kind",
             "7 sfixed64 start", "8 sfixed64 end", "9 *bytes attributes", "11 *Event events", "13 *Link links",
             "15 Status status"),
    "ScopeSpans": ("2 *Span spans",),
    "Resource": ("1 *bytes attributes",),
    "ResourceSpans": ("1 Resource resource", "2 *ScopeSpans scopes"),
    "Request": ("1 *ResourceSpans resources",),
})  # fmt: skip
_attribute_of = _TYPES["Attribute"].FromString
_WANTED_KEYS = {key.encode(): key for key in WANTED}


def from_protobuf(data: bytes) -> Batch:
    with reading("OTLP protobuf"):
        return Batch.of(_protobuf_spans(_TYPES["Request"].FromString(data)))


def from_json(document: Any) -> Batch:
    with reading("OTLP JSON"):
        return Batch.of(_json_spans(resources_in(document)))


def from_json_text(data: bytes) -> Batch:
    with reading("OTLP JSON"):
        return Batch.of(_json_spans(resources_in_text(data)))


def _service(resource: Mapping[str, Any]) -> str:
    return without_namespace(str(resource.get("service.name") or ""), resource.get("k8s.namespace.name"))


def _protobuf_spans(request: Any) -> Iterator[Span | None]:
    """A slice is a list, which is far quicker to walk than protobuf's container."""
    attribute = cache(_protobuf_attribute)  # for this batch only
    wanted = cache(_wanted_attribute)
    for resource in request.resources:
        service = _service(dict(map(attribute, resource.resource.attributes)))
        for scope in resource.scopes:
            for span in scope.spans[:]:
                exceptions: tuple[Thrown, ...] = ()
                for event in span.events[:]:
                    exceptions += thrown_in(text(event.name), dict(map(attribute, event.attributes)))
                failed = span.HasField("status") and span.status.code == 2
                yield build_span(
                    binary_id(span.trace_id, 32),
                    binary_id(span.span_id, 16),
                    binary_id(span.parent_id, 16),
                    service,
                    text(span.name),
                    _KINDS.get(span.kind) or SpanKind.INTERNAL,
                    max(span.start, 0),
                    span.end,
                    dict(filter(None, map(wanted, span.attributes[:]))),
                    failed=failed,
                    message=text(span.status.message) if failed else "",
                    exceptions=exceptions,
                    links=[(binary_id(link.trace_id, 32), binary_id(link.span_id, 16)) for link in span.links[:]],
                )


def _wanted_attribute(encoded: bytes) -> tuple[str, Any] | None:
    attribute = _attribute_of(encoded)
    key = _WANTED_KEYS.get(attribute.key)
    return None if key is None else (key, _protobuf_value(attribute.value))


def _protobuf_attribute(encoded: bytes) -> tuple[str, Any]:
    attribute = _attribute_of(encoded)
    return text(attribute.key), _protobuf_value(attribute.value)


def _protobuf_value(value: Any) -> Any:
    if known := text(value.string) or value.integer:
        return known
    for field, content in value.ListFields():
        if field.name == "array":  # how a captured header comes
            return next(map(_protobuf_value, content.values), None)
        return "" if field.name == "string" else content
    return None


def _json_spans(resources: Iterable[ResourceSpans]) -> Iterator[Span | None]:
    for resource in resources:
        service = _service(_json_attributes(resource.resource.attributes if resource.resource else ()))
        for scope in resource.scope_spans or resource.instrumentation_library_spans:
            for span in scope.spans:
                exceptions: tuple[Thrown, ...] = ()
                for event in span.events:
                    exceptions += thrown_in(event.name, _json_attributes(event.attributes))
                status = span.status
                yield build_span(
                    hex_id(span.trace_id, 32),
                    hex_id(span.span_id, 16),
                    hex_id(span.parent_span_id, 16),
                    service,
                    str(span.name or ""),
                    _KINDS.get(span.kind) or SpanKind.INTERNAL,
                    nanoseconds(span.start_time_unix_nano),
                    nanoseconds(span.end_time_unix_nano),
                    {
                        pair.key: (type(value := pair.value) is Value and value.string_value) or _json_value(value)
                        for pair in span.attributes
                        if pair.key in WANTED
                    },
                    failed=status is not None and status.code in _ERROR,
                    message=str(status.message or "") if status else "",
                    exceptions=exceptions,
                    links=[(hex_id(link.trace_id, 32), hex_id(link.span_id, 16)) for link in span.links],
                )


def _json_attributes(pairs: Iterable[Attribute]) -> dict[str, Any]:
    return {pair.key: _json_value(pair.value) for pair in pairs}


def _json_value(value: object) -> Any:
    if not isinstance(value, Value):
        return value
    if value.int_value is not None:
        return int(value.int_value)
    if value.string_value is not None:
        return value.string_value
    if value.array_value:
        return next(map(_json_value, value.array_value.values), None)
    return value.double_value if value.bool_value is None else value.bool_value
