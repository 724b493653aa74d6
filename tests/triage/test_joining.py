"""Traces that are missing, partial or in several parts."""

from resthound.model.faults import Check
from resthound.model.traces import Link, SpanKind, Thrown
from tests.support.failures import GENERIC, call, groups, hop, spec_of, summary_of
from tests.support.known_faults import behind_gateway, panicking, python_stack
from tests.support.traffic import exchange, span, trace_id_of

SPEC = spec_of("GET /a", "GET /b")


def chain(number, *services, function="find"):
    """Stock raises behind gateway and orders. Only these services' spans were sampled."""
    thrown = (Thrown("KeyError", "'sku'", python_stack(function)),)
    spans = [span(number, "g", None, "gateway", 500), *hop(number, "o", "g", "gateway", "orders", 500)]
    spans += hop(number, "s", "o", "orders", "stock", 500, route="/y", exceptions=thrown)
    return [one for one in spans if one.service in services]


def failing(*lines, status=500):
    return [exchange(number, line, status, GENERIC) for number, line in enumerate(lines, 1)]


def test_every_part_of_a_trace_joins_the_fault_that_the_whole_shows(tmp_path):
    parts = ["gateway orders stock", "gateway", "orders", "gateway orders", "gateway stock", "stock", ""]
    spans = [one for number, names in enumerate(parts, 1) for one in chain(number, *names.split())]
    summary = summary_of(tmp_path, failing(*(f"GET /a?n={n}" for n in range(7))), spans, spec=SPEC, target="gateway")
    assert [(fault.origin.service, len(fault.exchanges)) for fault in summary.faults] == [("stock", 7)]
    assert "in part" in summary.trace_advice


def test_a_partial_trace_that_fits_no_fault_blames_no_service(tmp_path):
    spans = [*chain(1, "gateway", "orders", "stock"), *chain(2, "gateway")]
    summary = summary_of(tmp_path, failing("GET /a", "GET /b"), spans, spec=SPEC)
    assert [fault.origin.service for fault in summary.faults] == ["stock", None]
    assert "lacks the span" in summary.faults[1].origin.because


def test_of_two_faults_the_request_chooses_or_nothing_does(tmp_path):
    spans = [*chain(1, "gateway", "stock"), *chain(2, "stock", function="price"), *chain(3, "stock", function="share")]
    lines = [f"GET /a?n={2**70}", "GET /a?n=1", "GET /a?n=2", f"GET /a?n={2**71}", "GET /a?n=2", "GET /a?n=3"]
    summary = summary_of(tmp_path, failing(*lines), spans, spec=SPEC, target="gateway")
    assert groups(summary) == [[1, 4], [2], [3, 5], [6]]
    assert summary.faults[3].origin.service is None


def test_a_callee_that_sends_no_spans_is_named_with_the_fix(tmp_path):
    spans = [*chain(1, "gateway"), call(1, "d", "g", "gateway", "down", None, path="/z", start=1, end=2)]
    intake = {"span_intake": {"exporter_settings": ["OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318"]}}
    summary = summary_of(tmp_path, failing("GET /a"), spans, spec=SPEC, settings=intake)
    assert summary.service_map.silent == ("orders",)
    assert all(words in summary.trace_advice for words in ("orders (called by gateway)", ":4318", "4317", "TLS"))
    assert summary.faults[0].origin.service == "orders"


def test_a_go_panic_is_its_own_fault_and_no_unreachable_service(tmp_path):
    refused = [span(4, "g", None, "gateway", 503), call(4, "c", "g", "gateway", "stock", None, message="refused")]
    spans = [*panicking(1), *behind_gateway(2, 503), *panicking(3, "index out of range [3] with length 0"), *refused]
    summary = summary_of(tmp_path, failing(*(f"GET /a?n={n}" for n in range(4)), status=503), spans, spec=SPEC)
    assert [(fault.origin.service, fault.title) for fault in summary.faults] == [
        ("stock", "runtime.Error: assignment to entry in nil map"),
        ("stock", "GET /x fails"),
        ("stock", "runtime.Error: index out of range [3] with length 0"),
        ("stock", "unreachable"),
    ]


def test_a_job_that_links_to_a_request_is_its_masked_error_and_its_neighbours_are_not(tmp_path):
    def job(name, request, error):
        fields = {"kind": SpanKind.INTERNAL, "links": (Link(trace_id_of(request), f"p{request}"),), "error": error}
        return span(99, name, "poll", "mailer", None, name="send mail", **fields)

    spans = [span(99, "poll", None, "mailer", None, kind=SpanKind.CONSUMER), job("j1", 1, True), job("j2", 2, False)]
    for number in (1, 2):
        spans += [span(number, "g"), span(number, f"p{number}", "g", status=None, kind=SpanKind.PRODUCER)]
    (fault,) = summary_of(tmp_path, failing("GET /a", "GET /b", status=200), spans, spec=SPEC).faults
    assert (fault.check, fault.kind, fault.origin.service, fault.exchanges) == (
        Check.MASKED_ERROR,
        "job",
        "mailer",
        (1,),
    )


def test_a_public_endpoint_that_starts_its_own_trace_is_followed(tmp_path):
    spans = [span(99, "g", None, "gateway", 500, links=(Link(trace_id_of(1), "caller"),))]
    spans += hop(99, "s", "g", "gateway", "stock", 500)
    assert summary_of(tmp_path, failing("GET /a"), spans, spec=SPEC).faults[0].origin.service == "stock"


def test_a_masked_error_says_whether_a_retry_or_a_fallback_hid_it(tmp_path):
    spans = [span(1, "g"), *hop(1, "x", "g", "gateway", "ads", 500), *hop(1, "y", "g", "gateway", "ads", 200, at=2)]
    spans += [span(2, "g"), *hop(2, "x", "g", "gateway", "stock", 500)]
    summary = summary_of(tmp_path, failing("GET /a", "GET /b", status=200), spans, spec=SPEC)
    assert [fault.kind for fault in summary.faults] == ["retried", "fallback"]


def test_a_malformed_header_joins_an_operation_that_took_another_one_well(tmp_path):
    sent = [("GET /a", 500, "*x"), ("GET /b", 500, "*x"), ("GET /b", 200, "")]
    exchanges = [exchange(n, line, status, headers={"If-Match": tag}) for n, (line, status, tag) in enumerate(sent, 1)]
    assert groups(summary_of(tmp_path, exchanges, spec=SPEC)) == [[1, 2]]
