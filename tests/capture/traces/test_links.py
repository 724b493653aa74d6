from dataclasses import replace

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from resthound.capture.traces import jaeger, otlp, zipkin
from resthound.capture.traces.sieve import Sieve
from resthound.model.traces import Link, Span, SpanKind
from tests.support.spans import CALLER, otlp_json, otlp_protobuf, otlp_span, sent, span_id, trace_id, zipkin_span

LINK = Link(trace_id(1), span_id(7))
ENTRY = Span(trace_id(1), "a", CALLER, "gateway", kind=SpanKind.SERVER, status=500)


def test_links_are_read_from_every_format():
    data = TracesData.FromString(otlp_protobuf(otlp_span(2)))
    ids = {"trace_id": bytes.fromhex(LINK.trace_id), "span_id": bytes.fromhex(LINK.span_id)}
    data.resource_spans[0].scope_spans[0].spans[0].links.add(**ids)
    reference = {"refType": "FOLLOWS_FROM", "traceID": LINK.trace_id, "spanID": LINK.span_id}
    batches = [
        otlp.from_protobuf(data.SerializeToString()),
        otlp.from_json(otlp_json(otlp_span(2, links=[{"traceId": LINK.trace_id, "spanId": LINK.span_id}, {}]))),
        jaeger.from_json({"spans": [{"traceID": trace_id(2), "spanID": span_id(1), "references": [reference]}]}),
        zipkin.from_json([zipkin_span(2, tags={"otlp.link.0": f"{LINK.trace_id}|{LINK.span_id}||{{}}|0"})]),
        zipkin.from_json([zipkin_span(2, tags={"links[0].traceId": LINK.trace_id, "links[0].spanId": LINK.span_id})]),
    ]
    assert [batch.spans[0].links for batch in batches] == [(LINK,)] * len(batches)


@pytest.mark.parametrize("early", [True, False])
def test_a_trace_that_links_to_ours_is_kept_and_awaited(early):
    producer = Span(trace_id(1), LINK.span_id, "a", "gateway", kind=SpanKind.PRODUCER)
    job = [Span(trace_id(2), "q", "j", "mailer"), Span(trace_id(2), "j", None, "mailer", links=(LINK,))]
    sieve = Sieve()
    sieve.sift([Span(trace_id(3), "x", None, "mailer"), *(job if early else ())], 0)
    claim, kept = sieve.expect(sent(1), 0)
    kept += sieve.sift([ENTRY, producer], 0)
    assert claim.complete is early
    kept += sieve.sift([] if early else job, 0)
    assert claim.complete
    assert {span.span_id for span in kept} == {"a", LINK.span_id, "q", "j"}


def test_the_span_of_a_callee_that_broke_off_is_awaited():
    call = Span(trace_id(1), "b", "a", "gateway", kind=SpanKind.CLIENT, method="GET", error=True, message="EOF")
    sieve = Sieve()
    claim, _ = sieve.expect(sent(1), 0)
    sieve.sift([ENTRY, call], 0)
    assert not claim.complete
    sieve.sift([replace(ENTRY, span_id="c", parent_id="b", service="stock", status=None)], 0)
    assert claim.complete
