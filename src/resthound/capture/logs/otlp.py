"""Reads OTLP's log records, as protobuf and as JSON."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from resthound.capture.logs.fields import record_of
from resthound.capture.traces.conventions import without_namespace
from resthound.capture.traces.decoding import binary_id, hex_id, nanoseconds, parse_json, reading
from resthound.capture.traces.protobufs import message_types, text
from resthound.model.logs import Level, LogRecord

_TYPES = message_types({
    "Pairs": ("1 *Attribute values",),
    "Value": ("1 bytes string", "3 int64 integer", "6 Pairs pairs"),
    "Attribute": ("1 bytes key", "2 Value value"),
    "Record": ("1 sfixed64 time", "2 int32 severity", "3 bytes level", "5 Value body", "6 *Attribute attributes",
               "9 bytes trace_id", "10 bytes span_id", "11 sfixed64 observed"),
    "ScopeLogs": ("2 *Record records",),
    "Resource": ("1 *Attribute attributes",),
    "ResourceLogs": ("1 Resource resource", "2 *ScopeLogs scopes"),
    "Request": ("1 *ResourceLogs resources",),
})  # fmt: skip
# By the least severity number of each.
_LEVELS = ((17, Level.ERROR), (13, Level.WARNING), (9, Level.INFO), (1, Level.DEBUG))


def from_protobuf(data: bytes, arrived: float) -> list[LogRecord]:
    with reading("OTLP protobuf"):
        return list(_protobuf_records(_TYPES["Request"].FromString(data), arrived))


def from_json_text(data: bytes, arrived: float) -> list[LogRecord]:
    with reading("OTLP JSON"):
        return list(_json_records(parse_json(data), arrived))


def _protobuf_records(request: Any, arrived: float) -> Iterator[LogRecord]:
    for resource in request.resources:
        service = _service(_protobuf_pairs(resource.resource.attributes))
        for record in (record for scope in resource.scopes for record in scope.records):
            fields = _fields(_protobuf_value(record.body), text(record.level), _protobuf_pairs(record.attributes))
            ids = binary_id(record.trace_id, 32), binary_id(record.span_id, 16)
            yield _completed(record_of(fields, service, arrived), record.severity, record.time or record.observed, *ids)


def _protobuf_pairs(pairs: Iterable[Any]) -> dict[str, Any]:
    return {text(pair.key): _protobuf_value(pair.value) for pair in pairs}


def _protobuf_value(value: Any) -> Any:
    return _protobuf_pairs(value.pairs.values) if value.HasField("pairs") else text(value.string) or value.integer or ""


def _json_records(request: Any, arrived: float) -> Iterator[LogRecord]:
    for resource in request.get("resourceLogs") or ():
        service = _service(_json_pairs((resource.get("resource") or {}).get("attributes")))
        for record in (record for scope in resource.get("scopeLogs") or () for record in scope.get("logRecords") or ()):
            severity, level = record.get("severityNumber") or 0, record.get("severityText")
            if isinstance(severity, str):
                level = level or severity.removeprefix("SEVERITY_NUMBER_").rstrip("234")
                severity = 0
            fields = _fields(_json_value(record.get("body")), level, _json_pairs(record.get("attributes")))
            time = nanoseconds(record.get("timeUnixNano")) or nanoseconds(record.get("observedTimeUnixNano"))
            ids = hex_id(record.get("traceId"), 32), hex_id(record.get("spanId"), 16)
            yield _completed(record_of(fields, service, arrived), severity, time, *ids)


def _json_pairs(pairs: Iterable[Any] | None) -> dict[str, Any]:
    return {str(pair["key"]): _json_value(pair.get("value")) for pair in pairs or ()}


def _json_value(value: Any) -> Any:
    if value and "kvlistValue" in value:
        return _json_pairs(value["kvlistValue"].get("values"))
    return (value or {}).get("stringValue") or (value or {}).get("intValue") or ""


def _service(resource: Mapping[str, Any]) -> str:
    return without_namespace(str(resource.get("service.name") or ""), resource.get("k8s.namespace.name"))


def _fields(body: Any, level: str | None, attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {"level": level, **(body if isinstance(body, dict) else {"message": body}), **attributes}


def _completed(record: LogRecord, severity: int, time: int, trace_id: str | None, span_id: str | None) -> LogRecord:
    level = next((level for least, level in _LEVELS if severity >= least), record.level)
    written = time / 1e9 if time > 0 else None
    return replace(
        record, level=level, trace_id=trace_id or record.trace_id, span_id=span_id, written=written, tick=1e-3
    )
