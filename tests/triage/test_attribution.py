from dataclasses import replace

import pytest

from resthound.capture.traces.files import read_spans
from resthound.model.faults import Check, Failure
from resthound.model.http import Silence
from resthound.model.traces import SpanKind, Thrown
from resthound.model.trees import Tree
from resthound.triage.attribution import blame
from resthound.triage.evidence import Examiner
from resthound.triage.settings import TriageSettings
from tests.support.failures import GENERIC, call, groups, hop, summary_of
from tests.support.traffic import exchange, span


def entry(status=500, thrown=None, trace=1):
    return span(trace, "g", None, "gateway", status, end=1000, exceptions=(Thrown(thrown, "x"),) if thrown else ())


def calls(service, status, **fields):
    return hop(1, f"{service}{fields.get('at', '')}", "g", "gateway", service, status, **fields)


CASES = {
    "the deepest of a chain": (
        "stock",
        [entry(), *calls("orders", 500), *hop(1, "s", "orders", "orders", "stock", 500)],
    ),
    "despite clock skew": ("stock", [entry(), *calls("stock", 500, start=-500)]),
    "a caller that crashes on a 4xx": ("gateway", [entry(thrown="KeyError"), *calls("stock", 404)]),
    "not an error that the callee handled": (
        "gateway",
        [entry(), *calls("orders", 200), *hop(1, "s", "orders", "orders", "stock", 500)],
    ),
    "not an error that a retry mended": ("gateway", [entry(), *calls("stock", 503), *calls("stock", 200, at=2)]),
    "not an error that it read on after": ("gateway", [entry(), *calls("ads", 500), *calls("stock", 200, at=2)]),
    "not an error before a bug of its own": ("gateway", [entry(thrown="ZeroDivisionError"), *calls("ads", 500)]),
    "the later of two errors": ("stock", [entry(), *calls("ads", 500), *calls("stock", 500, at=2)]),
    "an error that was followed by undoing": (
        "payments",
        [entry(), *calls("payments", 500), *calls("stock", 200, at=2, method="DELETE")],
    ),
    "an unreachable callee": (
        "stock",
        [entry(), call(1, "c", "g", "gateway", "stock.shop.svc.cluster.local:80", None)],
    ),
    "a callee that was too slow": (
        "stock",
        [entry(504), call(1, "c", "g", "gateway", None, None, message="TimeoutError"), span(1, "s", "c", "stock")],
    ),
    "across a gap": ("stock", [entry(), span(1, "s", "lost", "stock", 500, start=5, end=9)]),
    "its own database": (
        "gateway",
        [entry(), call(1, "d", "g", "gateway", "db", None, attributes={"db.system": "postgresql"})],
    ),
    "below the spans of a traced client": (
        "stock",
        [
            span(1, "test", None, "suite", None, kind=SpanKind.INTERNAL),
            *hop(1, "g", "test", "suite", "gateway", 500),
            *calls("stock", 500),
        ],
    ),
    "not a traced client": (
        "gateway",
        [span(1, "test", None, "suite", None, kind=SpanKind.INTERNAL), *hop(1, "g", "test", "suite", "gateway", 500)],
    ),
    "a mesh with no inbound span": ("stock", calls("stock", 500)),
    "a mesh where every call worked": ("gateway", calls("stock", 200)),
    "a gRPC failure": (
        "cart",
        [
            entry(),
            call(1, "c", "g", "gateway", None, None, rpc_status=13),
            span(1, "s", "c", "cart", None, rpc_status=13),
        ],
    ),
    "not a gRPC refusal": ("gateway", [entry(), call(1, "c", "g", "gateway", "cart", None, rpc_status=5)]),
    "nothing, without spans": (None, []),
    "nothing, if the entry answered well": (None, [entry(200)]),
    "nothing, if spans are each other's parents": (None, [span(1, "a", "b"), span(1, "b", "a")]),
}


@pytest.mark.parametrize(("service", "spans"), CASES.values(), ids=CASES)
def test_blames(service, spans):
    for arrival in (spans, spans[::-1] * 2):
        assert blame(exchange(1, "GET /", 500), Tree(arrival), "gateway").service == service


def test_a_request_that_timed_out_is_blamed_on_the_slow_service():
    spans = [entry(200), *calls("ads", 200), call(1, "c", "g", "gateway", "stock", end=900)]
    spans.append(span(1, "s", "c", "stock", end=890))
    assert blame(exchange(1, "GET /", Silence.TIMEOUT), Tree(spans), "gateway").service == "stock"


def test_an_address_is_named_by_the_service_that_answers_there_in_other_traces(tmp_path):
    spans = [entry(200), call(1, "c", "g", "gateway", "127.0.0.1:8123"), span(1, "s", "c", "stock")]
    spans += [entry(502, trace=2), call(2, "c", "g", "gateway", "127.0.0.1:8123", None)]
    summary = summary_of(tmp_path, [exchange(1), exchange(2, "GET /", 502)], spans)
    assert [(fault.origin.service, fault.origin.downstream) for fault in summary.faults] == [("stock", True)]
    assert [(one.caller, one.callee, one.requests, one.errors) for one in summary.service_map.calls] == [
        ("gateway", "stock", 2, 1)
    ]


@pytest.mark.parametrize("machine", ["localhost", "host.docker.internal", "laptop.local"])
def test_a_service_is_not_blamed_for_another_port_of_its_machine(tmp_path, machine):
    spans = [entry(200), call(1, "c", "g", "gateway", f"{machine}:8081"), span(1, "s", "c", "stock")]
    spans += [entry(502, trace=2), call(2, "c", "g", "gateway", f"{machine}:8082", None)]
    summary = summary_of(tmp_path, [exchange(1), exchange(2, "GET /", 502)], spans)
    assert [fault.origin.service for fault in summary.faults] == [f"{machine}:8082"]


def test_a_failure_behind_a_fallback_is_masked_and_no_server_error(tmp_path):
    spans = [entry(200), *calls("ads", 500), entry(404, trace=2), *hop(2, "a", "g", "gateway", "ads", 500)]
    spans += [entry(200, trace=3), *hop(3, "a", "g", "gateway", "ads", 404)]
    spans += [entry(200, trace=4), span(4, "r", "g", "gateway", None, kind=SpanKind.CLIENT, error=True)]
    exchanges = [exchange(1), exchange(2, "GET /other", 404, GENERIC), exchange(3), exchange(4)]
    summary = summary_of(tmp_path, exchanges, spans)
    assert groups(summary, Check.MASKED_ERROR) == [[1, 2]]
    assert summary.faults[0].origin.service == "ads"
    assert {counts.total for counts in summary.counts_by_strategy.values()} == {0}


@pytest.mark.external
@pytest.mark.parametrize(
    ("name", "trace", "ours", "papers"),
    [
        # The front end goes on in a trace of its own, which links to this one and shows that adservice is down.
        ("otlp-demo-http500.jsonl", "da869aca75b35fb981a27bce875fb2ac", "adservice", "frontend-proxy"),
        ("otlp-demo-checkout-failure.jsonl", "3fad8731d6cc2f1859c4bf61cdb09885", "cartservice", "frontend"),
    ],
)
def test_real_traces(shared, tmp_path, name, trace, ours, papers):
    spans = read_spans((shared / "traces" / name).read_bytes(), name)
    failure = replace(exchange(1, "GET /api", 500, GENERIC), trace_id=trace)
    for strategy, expected in (("origin", (ours, True)), ("hybrid", (papers, False))):
        (fault,) = summary_of(tmp_path, [failure], spans, strategy=strategy).faults
        assert (fault.origin.service, fault.origin.downstream) == expected


def test_wrong_data_with_no_error_is_not_blamed_on_the_gateway_that_passed_it_on():
    examiner = Examiner(None, TriageSettings("gateway"), {})
    lost = Failure(Check.LOST_WRITE, 1, "PUT /a", "not stored", related=(2,))
    for spans, service in (([entry(200)], "gateway"), ([entry(200), *calls("stock", 200)], None)):
        assert examiner.examine(lost, exchange(1), None, Tree(spans)).service == service
