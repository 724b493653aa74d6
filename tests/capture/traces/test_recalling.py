import json
from dataclasses import replace

from resthound.capture.traces.files import read_spans
from resthound.capture.traces.recalling import RecentTraces
from resthound.model.traces import Span, SpanKind, Thrown

SERVER = Span("a" * 32, "1" * 16, None, "front", "GET /a/{id}", SpanKind.SERVER, 5000, 9000, method="GET", status=200)
FAILED = replace(
    SERVER,
    span_id="2" * 16,
    parent_id=SERVER.span_id,
    kind=SpanKind.CLIENT,
    error=True,
    message="refused",
    status=500,
    route="/b/{id}",
    path="/b/7",
    peer="back",
    exceptions=(Thrown("IOError", 'said "no" {}', "at a\nat b"),),
    attributes={"db.system": "h2"},
)


def test_a_served_trace_reads_back_as_it_came():
    recent = RecentTraces()
    recent.add([SERVER, FAILED])
    assert read_spans(json.dumps(recent.answer(f"/api/v2/trace/{'a' * 32}")).encode(), "answer") == [SERVER, FAILED]
    assert recent.answer("/api/v2/services") == ["front"]
    assert recent.answer(f"/api/v2/trace/{'b' * 32}") is recent.answer("/api/services") is None


def test_old_traces_are_forgotten():
    recent = RecentTraces()
    recent.add(replace(SERVER, trace_id=f"{number:032x}") for number in range(1, 6001))
    assert recent.answer("/api/v2/trace/1") is None and recent.answer(f"/api/v2/trace/{6000:x}")
