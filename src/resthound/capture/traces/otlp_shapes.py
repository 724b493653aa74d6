"""The parts of OTLP's JSON that we read. Decoding straight into these takes half as long as decoding into dicts."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from resthound.capture.traces.decoding import parse_json, reading


class _Part(msgspec.Struct, rename="camel", gc=False):
    """A leaf may be anything: exporters write numbers as text, and enums by name or by number."""


class Value(_Part):
    string_value: Any = None
    int_value: Any = None
    bool_value: Any = None
    double_value: Any = None
    array_value: "Values | None" = None


class Values(_Part):
    values: tuple[Value | str | int | float | bool | None, ...] = ()


class Attribute(_Part):
    key: str = ""
    value: Value | str | int | float | bool | None = None


class Resource(_Part):
    attributes: tuple[Attribute, ...] = ()


class Event(_Part):
    name: Any = None
    attributes: tuple[Attribute, ...] = ()


class Status(_Part):
    code: Any = None
    message: Any = None


class Link(_Part):
    trace_id: Any = None
    span_id: Any = None


class Span(_Part):
    trace_id: Any = None
    span_id: Any = None
    parent_span_id: Any = None
    name: Any = None
    kind: Any = None
    start_time_unix_nano: Any = None
    end_time_unix_nano: Any = None
    attributes: tuple[Attribute, ...] = ()
    events: tuple[Event, ...] = ()
    links: tuple[Link, ...] = ()
    status: Status | None = None


class ScopeSpans(_Part):
    spans: tuple[Span, ...] = ()


class ResourceSpans(_Part):
    resource: Resource | None = None
    scope_spans: tuple[ScopeSpans, ...] = ()
    instrumentation_library_spans: tuple[ScopeSpans, ...] = ()  # before OTLP 0.15


class _Request(_Part):
    resource_spans: tuple[ResourceSpans, ...] = ()
    batches: tuple[ResourceSpans, ...] = ()  # Tempo's


_decode = msgspec.json.Decoder(_Request).decode


def resources_in_text(data: bytes) -> tuple[ResourceSpans, ...]:
    """Raises ValueError or msgspec.DecodeError."""
    with suppress(msgspec.DecodeError, UnicodeError):
        if resources := _decode(data).resource_spans:
            return resources
    with reading("JSON"):
        document = parse_json(data)
    return resources_in(document)


def resources_in(document: Any) -> tuple[ResourceSpans, ...]:
    """Raises ValueError or msgspec.DecodeError."""
    try:
        request = msgspec.convert(document, _Request)
    except msgspec.ValidationError:
        request = _Request()
    if not (request.resource_spans or request.batches):
        request = msgspec.convert(_respelled(document), _Request)
    return request.resource_spans or request.batches


def _respelled(node: Any) -> Any:
    """Protobuf's JSON printers can keep the schema's field names; PHP and Lua cannot tell an empty list from a map."""
    if isinstance(node, list):
        return [_respelled(item) for item in node]
    if isinstance(node, dict):
        filled = ((key, item) for key, item in node.items() if item not in (None, [], {}))
        return {re.sub("_(.)", lambda m: m[1].upper(), key): _respelled(item) for key, item in filled}
    return node
