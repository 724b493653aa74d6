"""The checks on traces, on another tool's traffic."""

from dataclasses import replace

import pytest

from resthound.capture.traces.conventions import build_span
from resthound.checks.calls.repetition import ADD, COUNT, GROWTH, LISTED
from resthound.checks.definition import Severity
from resthound.model.http import Silence
from resthound.model.injections import InjectedFailure, Injection, InjectionKind
from resthound.model.statements import statement_of
from resthound.model.steps import Part, Step
from resthound.model.traces import Link, SpanKind, Thrown
from resthound.store.reader import Recording
from resthound.store.writer import RecordingWriter
from resthound.summary.recording import summarise
from tests.support.traffic import exchange, recording_of, span, trace_id_of

ANSWERS = {"responses": {"default": {"description": ""}}}
SPEC = {
    "openapi": "3.0.3",
    "info": {"title": "", "version": ""},
    "paths": {"/orders": {"get": ANSWERS, "post": ANSWERS}},
}
SELECT, INSERT = "SELECT name FROM users WHERE id = 7", "INSERT INTO charges (amount) VALUES (?)"


def query(trace, name, parent, service, text, **fields):
    attributes = {"db.system": "postgresql", "db.statement": text}
    return span(trace, name, parent, service, None, kind=SpanKind.CLIENT, attributes=attributes, **fields)


def call(trace, name, parent, service, peer, status, at=0, path="/charges"):
    times = {"start": at * 10**7 + 1, "end": at * 10**7 + 10**6}
    made = span(
        trace, name, parent, service, status, kind=SpanKind.CLIENT, method="POST", path=path, peer=peer, **times
    )
    return replace(made, error=made.error or status is None)


def summary_of(tmp_path, exchanges, spans, steps=None):
    with Recording(recording_of(tmp_path / "a.rec", exchanges, spans=spans, spec=SPEC, steps=steps)) as recording:
        return summarise(recording)


def found(summary, check):
    return [(fault.origin.service, fault.title) for fault in summary.faults if fault.check == check]


@pytest.mark.parametrize(
    ("name", "attributes", "text", "verb"),
    [
        (
            "SELECT",
            {"db.system": "postgresql", "db.statement": "SELECT a FROM t WHERE id = %s /*traceparent='1'*/"},
            "SELECT a FROM t WHERE id = ?",
            "select",
        ),
        (
            "SELECT t",
            {"db.system.name": "h2database", "db.query.text": "select t0_.a from t t0_ where t0_.id in (?, ?)"},
            "select t0_.a from t t0_ where t0_.id in (?)",
            "select",
        ),
        (
            "pg.query:INSERT",
            {"db.system": "postgresql", "db.statement": "INSERT INTO t VALUES ($1, 'x')"},
            "INSERT INTO t VALUES (?)",
            "insert",
        ),
        (
            "sql.conn.query",
            {"db.query.text": "SELECT a\n FROM t WHERE id = 12"},
            "SELECT a FROM t WHERE id = ?",
            "select",
        ),
        (
            "mongodb.find",
            {
                "db.system": "mongodb",
                "db.operation": "find",
                "db.mongodb.collection": "t",
                "db.statement": '{"id":"a"}',
            },
            'find t {"id":?}',
            "find",
        ),
        ("a.find", {"db.system": "mongodb", "db.statement": "find", "db.mongodb.collection": "t"}, "find t", "find"),
        ("a.find", {"db.system.name": "mongodb", "db.query.text": "find", "db.collection.name": "t"}, "find t", "find"),
        ("query", {"jdbc.query[0]": "select a from t where id=?"}, "select a from t where id=?", "select"),
        ("get", {"db.system": "redis", "db.statement": "get user:ann"}, "get user:?", "get"),
        (
            "SELECT t",
            {"db.system.name": "mysql", "db.operation.name": "SELECT", "db.collection.name": "t"},
            "SELECT t",
            "select",
        ),
    ],
)
def test_a_statement_is_read_under_each_convention(name, attributes, text, verb):
    assert statement_of(build_span("1", "2", None, "s", name, SpanKind.CLIENT, 0, 1, attributes)) == (text, verb)


@pytest.mark.parametrize(
    ("text", "tables"),
    [
        ('SELECT "a"."id" FROM "public"."Users" a LEFT JOIN `shop`.`roles` r ON r.id = a.role', {"users", "roles"}),
        ("select o1_0.id from orders o1_0 where o1_0.note = 'sent from home'", {"orders"}),
        ("SELECT count(*) FROM (SELECT 1 FROM [dbo].[items]) AS anon", {"items"}),
        ("INSERT OR IGNORE INTO tags(name) VALUES (?)", {"tags"}),
        ('find carts {"user": "ann"}', {"carts"}),
        ("insertOne carts", {"carts"}),
        ("SELECT 1", set()),
    ],
)
def test_a_statement_names_its_tables(text, tables):
    span = build_span("1", "2", None, "s", "query", SpanKind.CLIENT, 0, 1, {"db.query.text": text})
    assert statement_of(span).tables == tables


def test_a_call_of_spring_cloud_gateway_names_its_route_and_not_the_gateway():
    tags = {"http.uri": "http://127.0.0.1:8080/owners/3?a=b", "spring.cloud.gateway.route.uri": "lb://customers"}
    made = build_span("1", "2", None, "gateway", "HTTP GET", SpanKind.CLIENT, 0, 1, tags)
    assert (made.peer, made.path) == ("customers", "/owners/3")


def listings(sizes, counts):
    exchanges = [exchange(n, "GET /orders", 200, [{}] * size) for n, size in enumerate(sizes, 1)]
    spans = []
    for n, count in enumerate(counts, 1):
        spans += [span(n, "a"), call(n, "b", "a", "gateway", "orders", 200), span(n, "c", "b", "orders")]
        spans += [query(n, f"q{each}", "c", "orders", SELECT.replace("7", str(each))) for each in range(count)]
    return exchanges, spans


def test_a_query_for_each_item_is_laid_to_the_service_that_loops(tmp_path):
    summary = summary_of(tmp_path, *listings([2, 9, 12], [2, 9, 12]))
    assert found(summary, "repeated_call") == [("orders", "orders repeats for each item: " + SELECT.replace("7", "?"))]


@pytest.mark.parametrize("counts", [[9, 9, 9], [1, 1, 2], [1, 9, 3]])
def test_a_count_that_does_not_follow_the_list_is_no_fault(tmp_path, counts):
    assert found(summary_of(tmp_path, *listings([2, 9, 12], counts)), "repeated_call") == []


@pytest.mark.parametrize(("counts", "faults"), [((2, 4, 6), 1), ((2, 2, 2), 0), ((1, 2, 3), 0), ((1, 3, 3), 0)])
def test_growth_shows_it_where_the_reply_has_no_list(tmp_path, counts, faults):
    roles = [ADD, COUNT, ADD, ADD, COUNT, ADD, ADD, COUNT]
    lines = {n: "POST /orders" if role == ADD else "GET /orders" for n, role in enumerate(roles, 1)}
    steps = {n: Step(line, part=Part(1, GROWTH, roles[n - 1])) for n, line in lines.items()}
    spans = [span(n, "a") for n in lines]
    for n, count in zip((2, 5, 8), counts, strict=True):
        spans += [query(n, f"q{each}", "a", "gateway", SELECT) for each in range(count)]
    summary = summary_of(tmp_path, [exchange(n, line, 200, {}) for n, line in lines.items()], spans, steps)
    assert len(found(summary, "repeated_call")) == faults


@pytest.mark.parametrize(("method", "faults"), [("GET", 1), ("POST", 0)])
def test_fetching_each_item_that_a_request_lists_is_a_fault_and_storing_each_is_not(tmp_path, method, faults):
    exchanges = [exchange(n, "POST /orders", 201, {}, body={"items": [{}] * n}) for n in (1, 2, 3)]
    steps = {n: Step("POST /orders", part=Part(1, GROWTH, LISTED)) for n in (1, 2, 3)}
    spans = [span(n, "a") for n in steps]
    spans += [
        replace(call(n, f"b{i}", "a", "gateway", "catalog", 200, i, f"/products/{i}"), method=method)
        for n in steps
        for i in range(n)
    ]
    assert len(found(summary_of(tmp_path, exchanges, spans, steps), "repeated_call")) == faults


@pytest.mark.parametrize(("kind", "seconds", "faults"), [("delay", 10, 0), ("delay", 70, 1), ("error", 10, 1)])
def test_waiting_for_a_held_reply_is_a_hang_only_after_a_minute(tmp_path, kind, seconds, faults):
    with RecordingWriter(tmp_path / "a.rec", settings={}) as writer:
        writer.add_exchange(exchange(1, "POST /orders", Silence.TIMEOUT, seconds=seconds), None)
        writer.add_injected(InjectedFailure(1, Injection("payments", InjectionKind(kind))))
    with Recording(tmp_path / "a.rec") as recording:
        assert len(summarise(recording).faults) == faults


def retrying(outer, inner, path=lambda _: "/charges"):
    spans = [span(1, "a", status=502)]
    for one in range(outer):
        spans += [
            call(1, f"b{one}", "a", "gateway", "orders", 502, one, "/o"),
            span(1, f"c{one}", f"b{one}", "orders", 502),
        ]
        spans += [call(1, f"d{one}-{n}", f"c{one}", "orders", "payments", 503, n, path(n)) for n in range(inner)]
    return [exchange(1, "POST /orders", 502)], spans


def test_retries_that_multiply_along_the_chain_are_a_storm(tmp_path):
    summary = summary_of(tmp_path, *retrying(3, 3))
    assert found(summary, "retry_storm") == [("orders", "POST /charges of payments is tried 9 times while it fails")]
    [failure] = [each for each in summary.failures if each.check == "retry_storm"]
    assert failure.story[0].text == "3 by gateway times 3 by orders"
    assert summary.service_map.calls[1].on_failure == {"POST /charges": {"retries, then fails": 3}}


@pytest.mark.parametrize("traffic", [retrying(1, 5), retrying(1, 9, lambda n: f"/charges/{n}")])
def test_a_few_retries_or_calls_for_several_things_are_no_storm(tmp_path, traffic):
    assert found(summary_of(tmp_path, *traffic), "retry_storm") == []


@pytest.mark.parametrize(
    ("first", "second", "faults"),
    [(INSERT, INSERT, 1), (INSERT, SELECT, 0), (f"{INSERT} ON CONFLICT DO NOTHING",) * 2 + (0,)],
)
def test_a_retry_of_a_call_that_took_effect_is_a_duplicate_if_it_writes_again(tmp_path, first, second, faults):
    spans = [span(1, "a", status=201)]
    for n, (status, text) in enumerate([(None, first), (201, second)]):
        spans += [call(1, f"b{n}", "a", "gateway", "payments", status, n), span(1, f"c{n}", f"b{n}", "payments", 201)]
        spans.append(query(1, f"q{n}", f"c{n}", "payments", text))
    summary = summary_of(tmp_path, [exchange(1, "POST /orders", 201)], spans)
    assert [service for service, _ in found(summary, "duplicate_write")] == ["gateway"] * faults
    [remark] = [fault for fault in summary.faults if fault.check == "masked_error"]
    assert (remark.kind, summary.definition(remark.check, remark.kind).severity) == ("retried", Severity.ADVISORY)


@pytest.mark.parametrize(
    ("dies", "kind", "severity"), [(True, "job", Severity.WRONG), (False, "fallback", Severity.MISMATCH)]
)
def test_a_linked_job_is_grave_only_if_it_dies(tmp_path, dies, kind, severity):
    job = span(9, "c", None, "worker", None, kind=SpanKind.CONSUMER, links=(Link(trace_id_of(1), "b"),), error=dies)
    spans = [span(1, "a", status=202), span(1, "b", "a", status=None, kind=SpanKind.PRODUCER), job]
    summary = summary_of(
        tmp_path, [exchange(1, "POST /orders", 202)], [*spans, call(9, "d", "c", "worker", "mail", 503)]
    )
    [fault] = summary.faults
    assert (fault.kind, summary.definition(fault.check, fault.kind).severity) == (kind, severity)


@pytest.mark.parametrize(
    ("thrown", "services"),
    [
        (Thrown("KeyError", "'id'"), ["gateway"]),
        (Thrown("httpx.ConnectError", "reset"), []),
        (Thrown("TypeError", "fetch failed"), []),
        (Thrown("PaymentFailed", "try later"), []),
    ],
)
def test_an_injected_failure_is_a_server_error_only_if_the_caller_crashes(tmp_path, thrown, services):
    with RecordingWriter(tmp_path / "a.rec", settings={}) as writer:
        writer.add_exchange(exchange(1, "POST /orders", 500), None)
        writer.add_spans(
            [span(1, "a", status=500, exceptions=(thrown,)), call(1, "b", "a", "gateway", "payments", 503)]
        )
        writer.add_injected(InjectedFailure(1, Injection("payments", InjectionKind.ERROR), span_id="b"))
    with Recording(tmp_path / "a.rec") as recording:
        assert [(each.check, each.origin.service) for each in summarise(recording).faults] == [
            ("server_error", service) for service in services
        ]
