from dataclasses import replace
from random import Random

import pytest

from resthound.model.errors import UsageError
from resthound.model.faults import Check
from resthound.model.http import Silence
from resthound.model.traces import Thrown
from resthound.triage.rules import parse_rules
from tests.support.failures import GENERIC, call, groups, hop, spec_of, summary_of
from tests.support.traffic import exchange, span

MULTIPART = {"Content-Type": "multipart/form-data"}
SPEC_KEYS = ("POST /a", "POST /b", "POST /c", "GET /a", "GET /b", "GET /c")
SPEC = spec_of(*SPEC_KEYS)
STACK = "java.lang.ArithmeticException: / by zero\n\tat com.acme.Stock.{}(Stock.java:7)"


def numbered(*exchanges):
    return [exchange(number, line, status, GENERIC, **more) for number, (line, status, more) in enumerate(exchanges, 1)]


def failing_in(number, service, route="/x", **fields):
    return [
        span(number, "g", None, "gateway", 500),
        *hop(number, "s", "g", "gateway", service, 500, route=route, **fields),
    ]


def test_an_unknown_character_set_is_one_fault_wherever_it_is_sent(tmp_path):
    sent = {"headers": {"Content-Type": "application/json; charset=x"}, "body": "{}"}
    summary = summary_of(tmp_path, numbered(*[(f"POST /{name}", 500, sent) for name in "abc"]), spec=SPEC)
    assert groups(summary) == [[1, 2, 3]]


def test_one_middleware_bug_behind_many_operations_is_one_fault(tmp_path):
    broken = [(f"POST /{name}", 500, {"headers": MULTIPART, "body": "x"}) for name in "abc"]
    summary = summary_of(tmp_path, numbered(*broken, ("POST /a", 500, {"body": {}})), spec=SPEC)
    assert groups(summary) == [[1, 2, 3], [4]]
    assert "malformed multipart" in summary.faults[0].because


def test_a_standard_header_that_is_malformed_joins_operations(tmp_path):
    tags = ["*x", "7", 'W/"7", "8"', "*"]
    cases = [(line, 500, {"headers": {"If-Match": tag}}) for line, tag in zip(SPEC_KEYS, tags, strict=False)]
    assert groups(summary_of(tmp_path, numbered(*cases), spec=SPEC)) == [[1, 2], [3], [4]]


def test_many_inputs_that_hit_one_bug_are_one_fault(tmp_path):
    values = [2**70, "a\0", "x" * 999, [], None, "plain"]
    failures = [("POST /a", 500, {"body": {f"field{at}": value}}) for at, value in enumerate(values)]
    for cases in (failures, failures[:3], [*failures, ("POST /a", 500, {"headers": MULTIPART})]):
        assert len(groups(summary_of(tmp_path, numbered(*cases), spec=SPEC))) == 1


def test_an_odd_value_joins_operations_only_if_they_never_took_it_well(tmp_path):
    failures = [(f"GET /{name}?since={2**70}", 500, {}) for name in "abc"]
    assert groups(summary_of(tmp_path, numbered(*failures), spec=SPEC)) == [[1, 2, 3]]
    successes = [(line, 200, {}) for line, _, _ in failures]
    assert groups(summary_of(tmp_path, numbered(*failures, *successes), spec=SPEC)) == [[1], [2], [3]]


def test_traces_split_and_join_what_a_generic_body_hides(tmp_path):
    exchanges = numbered(("GET /a", 500, {}), ("GET /b", 500, {}), ("GET /a", 500, {}), ("GET /a", 500, {}))
    spans = [*failing_in(1, "stock"), *failing_in(2, "stock"), *failing_in(3, "stock", "/y"), *failing_in(4, "orders")]
    assert groups(summary_of(tmp_path, exchanges, spans, spec=SPEC)) == [[1, 2], [3], [4]]


def test_a_failure_that_lost_its_trace_joins_its_fault_by_its_stack(tmp_path):
    exchanges = [exchange(1, "GET /a", 500, STACK.format("share")), exchange(2, "GET /b", 500, GENERIC)]
    spans = failing_in(2, "stock", exceptions=(Thrown("ArithmeticException", "/ by zero", STACK.format("share")),))
    (fault,) = summary_of(tmp_path, exchanges, spans).faults
    assert (fault.exchanges, fault.origin.service, fault.origin.downstream) == ((1, 2), "stock", True)


def test_a_generic_body_is_no_evidence_of_an_origin(tmp_path):
    summary = summary_of(tmp_path, numbered(("GET /a", 500, {}), ("GET /b", 500, {})), [span(1, status=500)])
    assert [fault.origin.service for fault in summary.faults] == ["gateway", None]


def test_in_a_mesh_the_callers_stack_does_not_split_a_downstream_fault(tmp_path):
    relayed = "org.springframework.web.client.HttpServerErrorException: 500 null\n\tat com.acme.Api.{}(Api.java:7)"
    exchanges = [exchange(n, f"GET /{name}", 500, relayed.format(name)) for n, name in enumerate("ab", 1)]
    assert groups(summary_of(tmp_path, exchanges, [*failing_in(1, "stock"), *failing_in(2, "stock")])) == [[1, 2]]


def test_faults_and_their_ids_do_not_depend_on_order(tmp_path):
    cases = numbered(
        *[(f"POST /{name}", 500, more) for name in "abc" for more in ({"headers": MULTIPART}, {"body": [2**70]})]
    )
    cases += [exchange(0, "GET /a", 500, STACK.format(name)) for name in ("one", "two", "one")]
    cases += [exchange(0, f"GET /b?n={name}", 500, f"user {name} does not exist") for name in ("a", "bob", "X-1")]
    outcomes = set()
    for seed in range(4):
        order = Random(seed).sample(range(len(cases)), len(cases))
        summary = summary_of(tmp_path, [replace(cases[at], id=n) for n, at in enumerate(order, 1)], spec=SPEC)
        outcomes.add(frozenset((one.id, frozenset(order[n - 1] for n in one.exchanges)) for one in summary.faults))
    assert [len(outcome) for outcome in outcomes] == [5]


def test_silences_and_crashes(tmp_path):
    silences = [Silence.DROPPED, Silence.DROPPED, Silence.TIMEOUT, Silence.UNREACHABLE, 200, 502]
    exchanges = [exchange(number, "GET /a", outcome) for number, outcome in enumerate(silences, 1)]
    settings = {"crashes": [5], "crashed_services": {"5": "stock"}, "casualties": [6], "target": "gateway"}
    summary = summary_of(tmp_path, exchanges, spec=SPEC, settings=settings)
    assert (groups(summary, Check.NO_RESPONSE), groups(summary)) == ([[1, 2], [3], [5]], [])
    assert (summary.faults[2].origin.service, summary.faults[2].origin.downstream) == ("stock", True)


def test_other_checks_go_by_operation_and_detail_under_any_strategy(tmp_path):
    spec = spec_of("GET /a", "GET /b", responses={"200": {"description": ""}})
    exchanges = [
        exchange(n, line, status) for n, (line, status) in enumerate([("GET /a", 202)] * 2 + [("GET /b", 202)], 1)
    ]
    for strategy in ("origin", "hybrid"):
        summary = summary_of(tmp_path, exchanges, spec=spec, strategy=strategy)
        assert groups(summary, Check.UNDOCUMENTED_STATUS) == [[1, 2], [3]]


def test_rules_merge_and_split(tmp_path):
    bodies = ["Sorry, db down", "Sorry, db down", STACK.format("one"), STACK.format("one")]
    exchanges = [exchange(number, f"GET /{'ab'[number % 2]}", 500, body) for number, body in enumerate(bodies, 1)]
    assert groups(summary_of(tmp_path, exchanges, spec=SPEC)) == [[1], [2], [3, 4]]
    rules = {"merge": [{"name": "database", "text": "db d.wn"}], "split": [{"operation": "GET *", "by": "operation"}]}
    summary = summary_of(tmp_path, exchanges, spec=SPEC, rules=parse_rules(rules, "rules"))
    assert groups(summary) == [[1, 2], [3], [4]]
    assert summary.faults[0].title == "database"


@pytest.mark.parametrize(
    ("rules", "complaint"),
    [
        ([], "mapping"),
        ({"marge": []}, "did you mean 'merge'"),
        ({"merge": [{"name": "all"}]}, "a condition"),
        ({"merge": [{"name": "n", "text": "("}]}, "regular expression"),
        ({"merge": [{"name": "n", "servce": "a"}]}, "did you mean 'service'"),
        ({"merge": [{"name": "n", "status": "5xx"}]}, "a number"),
        ({"split": [{"service": "a"}]}, "needs `by`"),
        ({"split": [{"by": "text"}]}, "needs a `text`"),
    ],
)
def test_bad_rules_are_refused(rules, complaint):
    with pytest.raises(UsageError, match=complaint):
        parse_rules(rules, "rules.yaml")


def test_a_rule_knows_an_unreachable_service_by_the_name_that_is_shown(tmp_path):
    spans = [span(1, "g"), call(1, "c", "g", "gateway", "127.0.0.1:8123"), span(1, "s", "c", "stock")]
    spans += [span(2, "g", None, "gateway", 502), call(2, "c", "g", "gateway", "127.0.0.1:8123", None)]
    rules = parse_rules({"merge": [{"name": "stock is down", "service": "stock"}]}, "rules")
    (fault,) = summary_of(tmp_path, [exchange(1), exchange(2, "GET /", 502)], spans, rules=rules).faults
    assert (fault.title, fault.origin.service) == ("stock is down", "stock")
