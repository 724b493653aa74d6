import gzip
import json

import pytest

from resthound.capture.traces.files import read_spans
from resthound.model.errors import UsageError
from tests.support.spans import CALLER, otlp_json, otlp_protobuf, otlp_span, span_id, trace_id, zipkin_span
from tests.support.tracing_backends import BACKENDS

OTLP = json.dumps(otlp_json(otlp_span()))
PROTOBUF = otlp_protobuf(otlp_span())
FORMS = {
    "json": OTLP.encode(),
    "utf-16": OTLP.encode("utf-16"),
    "upper case ids": OTLP.replace(trace_id(1), trace_id(1).upper()).encode(),
    "snake case": OTLP.replace("Spans", "_spans").replace("SpanId", "_span_id").replace("Id", "_id").encode(),
    "lines, with a mark, metrics and a repeat": f'\ufeff\n{OTLP}\r\n{{"resourceMetrics": []}}\r\n\r\n{OTLP}'.encode(),
    "gzip": gzip.compress(OTLP.encode()),
    "protobuf": PROTOBUF,
    "protobuf with lengths": (len(PROTOBUF).to_bytes(4, "big") + PROTOBUF) * 2,
    "tempo v2": json.dumps({"trace": json.loads(OTLP)}).encode(),
    "zipkin search": json.dumps([[zipkin_span()]]).encode(),
    **{kind: json.dumps(backend[3](1)).encode() for kind, backend in BACKENDS.items()},
}


@pytest.mark.parametrize("form", FORMS)
def test_a_format_is_known_by_its_content(form):
    [span] = read_spans(FORMS[form], "file")
    assert (span.trace_id, span.span_id, span.parent_id, span.service) == (trace_id(1), span_id(1), CALLER, "gateway")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b" \n", "empty"),
        (f"{OTLP}\n{OTLP[:40]}".encode(), "line 2"),
        (PROTOBUF[:-5], "neither"),
        (gzip.compress(PROTOBUF)[:-12], "damaged"),
        (b'{"log": {}}', "HAR"),
        (b'{"openapi": "3.0.0"}', "no traces"),
        (b'{"resourceSpans": "none"}', "not valid OTLP JSON"),
        (b'[{"traceId": "1", "id": "1", "binaryAnnotations": []}]', "v1"),
        (b"[" * 100_000, "not valid"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_file_gets_one_line(data, words):
    with pytest.raises(UsageError, match=f"^t.json: .*{words}"):
        read_spans(data, "t.json")


def test_text_that_is_not_unicode_can_still_be_stored():
    [span] = read_spans(json.dumps(otlp_json(otlp_span(name="a\ud800"))).encode(), "file")
    assert span.name == "a?"


def test_a_malformed_url_in_protobuf_costs_no_span():
    data = otlp_protobuf(otlp_span(attributes={"http.url": "http://a/XX", "rpc.grpc.status_code": 0}))
    [span] = read_spans(data.replace(b"XX", b"\xff\xfe"), "file")
    assert (span.path, span.rpc_status) == ("/\ufffd\ufffd", 0)


def test_a_zipkin_spans_late_tags_join_it():
    late = zipkin_span(kind=None, timestamp=None, tags={"error": "late"})
    [span] = read_spans(json.dumps([late, zipkin_span()]).encode(), "file")
    assert (span.kind, span.start, span.message) == ("server", 1_000_000, "late")


def test_a_zipkin_peer_may_have_only_an_ipv6_address():
    call = zipkin_span(kind="CLIENT", remoteEndpoint={"ipv6": "2001:db8::1", "port": 80})
    assert [span.peer for span in read_spans(json.dumps([call]).encode(), "file")] == ["[2001:db8::1]:80"]


# Spans, traces and services.
SAMPLES = {
    "envoy-otlp.pb": (2, 2, "api"),
    "jaeger-envoy.json": (2, 2, "api"),
    "jaeger-k6-auth-error.json": (3, 1, "auth-service shop-backend"),
    "jaeger-ride-sharing.json": (4, 1, "load-generator ride-sharing-app"),
    "jaeger-v3-hotrod.json": (40, 1, "customer driver frontend mysql redis-manual route"),
    "otlp-demo-checkout-failure.jsonl": (65, 39, "checkoutservice frontend"),
    "otlp-demo-http500.jsonl": (53, 18, "frontend frontend-proxy loadgenerator productcatalogservice"),
    "tempo-istio-bookinfo.json": (8, 1, "details istio-ingressgateway productpage ratings reviews"),
    "zipkin-clock-skew.json": (4, 1, "servicea serviceb"),
    "zipkin-envoy.json": (1, 1, ""),
    "zipkin-kafka-errors.json": (28, 1, "servicea serviceb"),
    "zipkin-yelp-shared.json": (16, 1, "mobile_api routing spectre unknown yelp-main yelp_main/api_proxy"),
}


@pytest.fixture(scope="module")
def samples(shared):
    files = [path for path in (shared / "traces").iterdir() if path.suffix != ".md"]
    return {path.name: read_spans(path.read_bytes(), path.name) for path in files}


@pytest.mark.external
class TestRealTraces:
    def test_every_file_gives_its_spans(self, samples):
        assert {
            name: (len(spans), len({s.trace_id for s in spans}), " ".join(sorted({s.service for s in spans})))
            for name, spans in samples.items()
        } == SAMPLES

    def test_a_whole_trace_has_one_root(self, samples):
        for name in (name for name, (_, traces, _) in SAMPLES.items() if traces == 1):
            ids = {span.span_id for span in samples[name]}
            assert sum(span.parent_id not in ids for span in samples[name]) == 1, name

    def test_a_500_through_envoy(self, samples):
        spans = [s for s in samples["otlp-demo-http500.jsonl"] if s.trace_id == "da869aca75b35fb981a27bce875fb2ac"]
        assert sorted(span.status for span in spans) == [308] * 3 + [500] * 4
        assert {(span.service, span.kind, span.peer) for span in spans if span.error} == {
            ("loadgenerator", "client", "frontend-proxy:8080"),
            ("frontend-proxy", "server", None),
            ("frontend-proxy", "client", "frontend"),
            ("frontend", "server", None),
        }

    def test_a_grpc_failure(self, samples):
        spans = [s for s in samples["otlp-demo-checkout-failure.jsonl"] if s.trace_id.startswith("3fad8731")]
        assert [(span.service, span.status, span.rpc_status, span.peer) for span in spans if span.error] == [
            ("frontend", None, 13, "checkoutservice:5050"),
            ("frontend", 500, None, None),
            ("checkoutservice", None, 13, None),
            ("checkoutservice", None, 14, "oteldemo.CartService"),
        ]
        assert next(span for span in spans if span.status).exceptions[0].message.startswith("13 INTERNAL: cart")

    def test_istio_through_tempo(self, samples):
        spans = samples["tempo-istio-bookinfo.json"]
        assert {(span.trace_id, span.request_id, span.status, span.route) for span in spans} == {
            ("3ba55609c3cde49649cd77d1f9dcd936", "e4e8c177-3962-9359-945e-61e7175cd867", 200, None)
        }
        assert {span.peer for span in spans if span.kind == "client"} == {
            "productpage",
            "details",
            "reviews",
            "ratings",
        }
        assert (spans[0].path, spans[0].start) == ("/productpage", 1701779876570888000)

    def test_envoys_own_export_and_jaegers_copy(self, samples):
        for name in ("envoy-otlp.pb", "jaeger-envoy.json"):
            assert sorted((span.status, span.error, span.kind) for span in samples[name]) == [
                (200, False, "server"),
                (500, True, "server"),
            ]

    def test_errors_without_a_5xx(self, samples):
        assert [s.service for s in samples["jaeger-v3-hotrod.json"] if s.error] == ["redis-manual"] * 3
        assert sorted(s.message for s in samples["zipkin-kafka-errors.json"] if s.error) == ["", *["some error"] * 2]
        assert [(s.kind, s.status) for s in samples["jaeger-k6-auth-error.json"] if s.error] == [("client", 403)]

    def test_shared_spans_despite_clock_skew(self, samples):
        by_id = {span.span_id: span for span in samples["zipkin-clock-skew.json"]}
        chain = [by_id["43210ae0c10d1234"]]
        while chain[-1].parent_id:
            chain.append(by_id[chain[-1].parent_id])
        assert [f"{span.service} {span.kind}" for span in chain] == [
            "serviceb internal",
            "serviceb server",
            "servicea client",
            "servicea server",
        ]
