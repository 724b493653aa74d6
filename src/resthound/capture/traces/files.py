"""Recognises a trace format by its content, in a file or in a back end's reply."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from resthound.capture.traces import jaeger, otlp, zipkin
from resthound.capture.traces.decoding import GZIP_MARK, UnreadableError, parse_json, reading, unpack
from resthound.capture.traces.sharing import split_shared
from resthound.files import TRAFFIC_BYTES, decode_file, first_sign
from resthound.model.errors import UsageError
from resthound.model.traces import Span

_ENVELOPES = ("result", "trace", "data", "traces")  # of Jaeger v3, Tempo v2, Jaeger v1, and searches
_SPACE = re.compile(r"[\s\ufeff\x1a]*")


def read_spans(data: bytes, name: str) -> list[Span]:
    """The spans of OTLP (protobuf, JSON or JSON lines), Jaeger, Tempo or Zipkin data, perhaps gzipped, each once."""
    try:
        spans = _spans(unpack(data, TRAFFIC_BYTES) if data.startswith(GZIP_MARK) else data, name)
    except UnreadableError as error:
        raise UsageError(
            f"{name}: {error}", hint="give traces as OTLP, Jaeger, Tempo or Zipkin v2 saves them"
        ) from None
    unique = {(span.trace_id, span.span_id): span for span in reversed(split_shared(spans))}
    return sorted(unique.values(), key=lambda span: (span.trace_id, span.start, span.span_id))


def _spans(data: bytes, name: str) -> list[Span]:
    # Protobuf goes first: it starts with a line feed, and its next byte can be a bracket.
    if spans := _protobuf_spans(data):
        return spans
    if not first_sign(data):
        raise UnreadableError("the file is empty")
    if first_sign(data) not in b"{[":
        raise UnreadableError("this is neither JSON nor whole protobuf data with spans")
    text = decode_file(data, name)
    with reading("trace JSON"):
        return [span for document in _documents(text) for span in _json_spans(document)]


def _protobuf_spans(data: bytes) -> list[Span]:
    if data.startswith(b"\n"):
        for read in (otlp.from_protobuf, zipkin.from_protobuf):
            with suppress(UnreadableError):
                if spans := read(data).spans:
                    return spans
    # The Collector's file exporter puts each message's length before it.
    spans, at = [], 0
    while data[at + 4 : at + 5] == b"\n":
        end = at + 4 + int.from_bytes(data[at : at + 4], "big")
        if end > len(data):
            break
        with suppress(UnreadableError):
            spans += otlp.from_protobuf(data[at + 4 : end]).spans
        at = end
    if spans and at < len(data):
        raise UnreadableError(f"the protobuf data breaks off after byte {at}")
    return spans


def _documents(text: str) -> Iterator[Any]:
    """One JSON document, or several in a row."""
    try:
        whole = parse_json(text)
    except json.JSONDecodeError:
        pass
    else:
        yield whole
        return
    decoder, at = json.JSONDecoder(), _after_space(text, 0)
    while at < len(text):
        try:
            end = decoder.raw_decode(text, at)[1]
        except json.JSONDecodeError as error:
            raise UnreadableError(f"line {error.lineno}, column {error.colno}: not JSON ({error.msg})") from None
        yield parse_json(text[at:end])
        at = _after_space(text, end)


def _after_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


def _is_zipkin(node: Any) -> bool:
    return isinstance(node, dict) and "traceId" in node and "id" in node


def _json_spans(document: Any) -> list[Span]:
    if isinstance(document, list):
        if any(map(_is_zipkin, document)):
            return zipkin.from_json(document).spans
        return [span for item in document for span in _json_spans(item)]
    if not isinstance(document, dict):
        raise UnreadableError("this JSON holds no traces")
    if any(key in document for key in otlp.RESOURCE_KEYS):
        return otlp.from_json(document).spans
    if _is_zipkin(document):
        return zipkin.from_json([document]).spans
    if isinstance(spans := document.get("spans"), list) and all("spanID" in span for span in spans):
        return jaeger.from_json(document).spans
    for key in _ENVELOPES:
        if key in document:
            return _json_spans(document[key] or [])
    if not document or "resourceMetrics" in document or "resourceLogs" in document:
        return []  # the Collector writes all its signals to one file
    raise UnreadableError("this is a HAR file, not traces" if "log" in document else "this JSON holds no traces")
