"""One-line builders of exchanges, spans and recordings."""

import json
from pathlib import Path

from resthound.model.api import SpecSource
from resthound.model.http import ABSENT, Exchange, NoResponse, Request, Response, Silence
from resthound.model.traces import Span, SpanKind
from resthound.store.writer import RecordingWriter


def trace_id_of(number):
    return f"{number:032x}"


def _message(headers, body):
    """Headers may be a mapping or pairs, of text or bytes. A body that is neither text nor bytes becomes JSON."""
    pairs = [tuple(map(_raw, pair)) for pair in (headers.items() if isinstance(headers, dict) else headers)]
    if body is ABSENT:
        body = b""
    elif not isinstance(body, str | bytes):
        body = json.dumps(body)
        if not any(name.lower() == b"content-type" for name, _ in pairs):
            pairs.append((b"Content-Type", b"application/json"))
    return tuple(pairs), _raw(body)


def _raw(text):
    return text.encode() if isinstance(text, str) else text


def exchange(number=1, line="GET /", status=200, reply=ABSENT, *, body=ABSENT, headers=(), reply_headers=(), **fields):
    """`exchange(3, "POST /pets", 201, {"id": 7}, body={"name": "Rex"})`. The status may be a Silence."""
    method, _, target = line.partition(" ")
    outcome = NoResponse(status) if isinstance(status, Silence) else Response(status, *_message(reply_headers, reply))
    fields = {"started": 1_700_000_000.0 + number, "seconds": 0.01, "trace_id": trace_id_of(number)} | fields
    return Exchange(number, Request(method, target.encode(), *_message(headers, body)), outcome, **fields)


def span(trace=1, span_id="a", parent=None, service="gateway", status=200, **fields):
    """`span(3, "b", "a", "stock", 500)`: a server span in the trace of exchange 3, failed if its status is 5xx."""
    fields = {"kind": SpanKind.SERVER, "status": status, "error": (status or 0) >= 500} | fields
    return Span(trace_id_of(trace) if isinstance(trace, int) else trace, span_id, parent, service, **fields)


def recording_of(path, exchanges=(), *, spans=(), spec=None, steps=None, samples=(), settings=None, logs=()):
    """Writes a recording and returns its path. `spec` is a SpecSource, a document or a file; `steps` go by id."""
    if isinstance(spec, Path):
        spec = SpecSource(str(spec), {str(spec): spec.read_bytes()})
    elif spec is not None and not isinstance(spec, SpecSource):
        spec = SpecSource("openapi.json", {"openapi.json": _raw(json.dumps(spec) if isinstance(spec, dict) else spec)})
    with RecordingWriter(path, settings={"source": "record"} | (settings or {})) as writer:
        if spec:
            writer.set_spec(spec)
        for one in exchanges:
            writer.add_exchange(one, (steps or {}).get(one.id))
        writer.add_spans(spans)
        writer.add_logs(logs)
        for sample in samples:
            writer.add_code_sample(sample)
    return path
