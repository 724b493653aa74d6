from resthound.model.code import CodeSample, Count
from resthound.model.http import Silence
from resthound.store.reader import Recording
from resthound.summary.recording import summarise
from tests.support.failures import hop, spec_of, summary_of
from tests.support.traffic import exchange, recording_of, span


def test_an_empty_recording(tmp_path):
    summary = summary_of(tmp_path, [])
    assert (summary.requests, summary.faults, summary.timeline, summary.trace_advice) == (0, (), (), None)


def test_an_operation_never_reached_says_why_and_what_to_set(tmp_path):
    spec = spec_of("GET /ok", "GET /secret", "GET /pets/{id}", "GET /find", "GET /untried", "DELETE /me")
    spec["paths"]["/find"]["get"]["parameters"] = [{"name": "code", "in": "query"}]
    exchanges = [
        exchange(1, "GET /v1/ok", 400),
        exchange(2, "GET /v1/ok"),
        exchange(3, "GET /v1/secret", 401, {"message": "token expired", "timestamp": "now"}),
        exchange(4, "GET /v1/pets/x", 400, "not a number"),
        exchange(5, "GET /v1/pets/7", 404, "<html><body><p>No such pet</p></body></html>"),
        exchange(6, "GET /v1/find?code=1", 422, {"detail": [{"loc": ["query", "code"], "msg": "must be an ISBN"}]}),
        exchange(7, "GET /v1/elsewhere", 404),
    ]
    settings = {"url": "http://127.0.0.1:1/v1", "skipped": {"DELETE /me": "it would delete our account"}}
    summary = summary_of(tmp_path, exchanges, spec=spec, settings=settings)
    operations = summary.operations

    assert (summary.operations_2xx, summary.unmatched, summary.requests) == (1, 1, 7)
    assert (operations["GET /ok"].first_2xx, operations["GET /ok"].statuses) == (2, {200: 1, 400: 1})
    assert {key: operation.reason for key, operation in operations.items()} == {
        "GET /ok": None,
        "GET /secret": "401: token expired",
        "GET /pets/{id}": "404: No such pet",
        "GET /find": "422: query.code; must be an ISBN",
        "GET /untried": "no request was sent to it",
        "DELETE /me": "not tried: it would delete our account",
    }
    assert "--auth" in operations["GET /secret"].advice
    assert "--value 'GET /pets/{id}:id=VALUE'" in operations["GET /pets/{id}"].advice
    assert "--value 'GET /find:code=VALUE'" in operations["GET /find"].advice


def test_the_service_map_and_the_share_traced(tmp_path):
    spans = []
    for number, status in ((1, 200), (2, 500)):
        spans += [span(number, "g", None, "gateway", status, method="GET", route="/a")]
        spans += hop(number, "s", "g", "gateway", "stock", status, route="/stock/{sku}")
    summary = summary_of(tmp_path, [exchange(number) for number in range(1, 6)], spans)
    stock = summary.service_map.services[1]
    assert (summary.target, stock.name, stock.requests, stock.errors) == ("gateway", "stock", 2, 1)
    assert list(stock.operations) == ["GET /stock/{sku}"]
    assert summary.traced_share == 0.4
    assert "Only 2 of 5" in summary.trace_advice
    assert "gateway, stock" in summary_of(tmp_path, [exchange(1)], spans, target="gatway").notes[0]


def test_without_traces_the_intake_says_what_it_saw(tmp_path):
    assert "--otlp-port" in summary_of(tmp_path, [exchange(1)]).trace_advice
    intake = {"span_intake": {"advice": "Spans came, but of other traces."}}
    assert summary_of(tmp_path, [exchange(1)], settings=intake).trace_advice == "Spans came, but of other traces."


def test_the_timeline_ends_at_the_totals(tmp_path):
    exchanges = [exchange(number, "GET /a", 500 if number == 700 else 200) for number in range(1, 1001)]
    start = exchanges[0].started
    samples = [CodeSample(name, start + at, Count(at, 2000)) for at in (10, 1500) for name in ("a", "b")]
    with Recording(recording_of(tmp_path / "r.rec", exchanges, spec=spec_of("GET /a"), samples=samples)) as recording:
        summary = summarise(recording)
    last = summary.timeline[-1]
    assert len(summary.timeline) < 250
    assert (last.exchange, last.operations_2xx, last.faults, last.code) == (1000, 1, 1, summary.code.total)
    assert (summary.code.total.line, summary.code.total.branch) == (Count(3000, 4000), None)
    assert all(point.faults == (point.exchange >= 700) for point in summary.timeline)


def test_a_request_that_is_no_fault_points_to_none(tmp_path):
    keys = ("GET /a", "GET /b", "GET /c")
    exchanges = [exchange(1, "GET /a", Silence.UNREACHABLE), exchange(2, "GET /b", Silence.ABANDONED)]
    summary = summary_of(tmp_path, [*exchanges, exchange(3, "GET /c", Silence.DROPPED)], spec=spec_of(*keys))
    assert [fault.operations for fault in summary.faults] == [("GET /c",)]
    assert ["its fault" in summary.operations[key].advice for key in keys] == [False, False, True]
