"""The gate fails for a regression, and for nothing else."""

import itertools
import json

import pytest

from resthound.jobs.analysis import analyse
from resthound.model.errors import UsageError
from resthound.report.comparison import lists
from resthound.summary.documents import faults_document
from tests.support.orders import CRASH, ID, LIMIT, SPEC, Orders, references, spec_with
from tests.support.servers import free_port, reply, serving
from tests.support.shelves import run_against

slow = pytest.mark.external


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    tested, _ = run_against(Orders(), SPEC, folder, budget=250, dictionaries=references(folder))
    assert len(tested.failing) >= 3
    return tested.recording


def gate(server, folder, spec=SPEC, **settings):
    return run_against(server, spec, folder, **{"budget": 250, "seed": 2, **settings})[0]


def large_lines(request, response):
    return CRASH if response.status == 200 and b'"L"' in request.body else None


def second_bug(request, response):
    """In the operation that fails for an order without lines, and with the same body."""
    return CRASH if request.path.endswith("/average") and response.status == 200 else None


def failing_operations(tested):
    assert not tested.trouble
    return {key for fault in tested.failing for key in fault.operations}


@pytest.mark.parametrize("budget", [60, pytest.param(250, marks=slow)])
def test_an_unchanged_build_passes(earlier, tmp_path, budget):
    tested = gate(Orders(90001), tmp_path, since=earlier, budget=budget)
    assert failing_operations(tested) == set()
    assert tested.summary.requests <= budget
    assert not any(fault.new for fault in tested.summary.faults)
    assert False in {fault.new for fault in tested.summary.faults if fault.check == "server_error"}
    comparison = tested.summary.comparison
    assert comparison.sent > budget / 2
    assert (comparison.fixed, comparison.unreached, comparison.refused, comparison.breaking) == ((), (), (), ())


@slow
def test_a_server_that_holds_an_earlier_runs_data_passes(tmp_path):
    server = Orders()
    first = gate(server, tmp_path, seed=1, clean_up=False, budget=150).recording
    assert failing_operations(gate(server, tmp_path, since=first, out=tmp_path / "next.rec", budget=150)) == set()


@pytest.mark.parametrize(
    ("slip", "operation"),
    [
        pytest.param(large_lines, "POST /orders/{orderId}/lines", marks=slow),
        (second_bug, "GET /orders/{orderId}/average"),
    ],
)
def test_a_request_that_passed_then_and_fails_now_fails_the_build(earlier, tmp_path, slip, operation):
    tested = gate(Orders(90001, slip), tmp_path, since=earlier)
    assert failing_operations(tested) == {operation}
    stored = [fault for fault in faults_document(analyse(tested.recording))["faults"] if fault["new"]]
    assert [(each["proved"], each["flaky"]) for each in stored] == [(True, False)]
    assert "passed on the earlier build" in stored[0]["new_because"]


@slow
def test_a_crash_after_the_write_was_stored_is_not_taken_for_a_name_that_clashes(tmp_path):
    schema = {"type": "object", "required": ["text"], "properties": {"text": {"type": "string"}}}
    described = {"required": True, "content": {"application/json": {"schema": schema, "example": {"text": "fragile"}}}}
    spec = spec_with("/orders/{orderId}/note", "put", ID | {"requestBody": described})

    def noting(first_status):
        noted = set()

        def slip(request, response):
            order = request.path.removesuffix("/note").rpartition("/")[2]
            if not request.path.endswith("/note") or order not in server.orders:
                return None
            if sorted(request.body) != sorted(b'{"text":"fragile"}'):  # a new name has the old one's letters
                return reply(400)
            status = 200 if order in noted else first_status
            noted.add(order)
            return reply(status, {})

        server = Orders(slip=slip)
        return server

    first = gate(noting(200), tmp_path, spec, seed=1, budget=150).recording
    tested = gate(noting(500), tmp_path, spec, since=first, out=tmp_path / "next.rec")
    assert failing_operations(tested) == {"PUT /orders/{orderId}/note"}


@slow
def test_a_run_can_serve_as_the_next_recording(earlier, tmp_path):
    between = gate(Orders(90001), tmp_path, since=earlier, out=tmp_path / "between.rec").recording
    assert failing_operations(gate(Orders(31, large_lines), tmp_path, since=between)) == {
        "POST /orders/{orderId}/lines"
    }


@slow
def test_a_fault_that_comes_by_chance_is_flaky_and_fails_no_build(earlier, tmp_path):
    turns = itertools.cycle([CRASH, None, None])

    def now_and_then(request, response):
        return next(turns) if request.path.endswith("/lines") else None

    tested = gate(Orders(90001, now_and_then), tmp_path, since=earlier)
    assert failing_operations(tested) == set()
    found = [fault for fault in tested.summary.faults if "/lines" in fault.title and fault.check == "server_error"]
    assert found
    assert all(fault.new is None and fault.flaky and fault.tries >= 2 for fault in found)


@slow
def test_a_fault_in_what_is_new_in_the_spec_fails_the_build(earlier, tmp_path):
    spec = spec_with("/orders/{orderId}/pay", "post", ID)
    sort = {"name": "sort", "in": "query", "schema": {"enum": ["id", "age"]}}
    spec["paths"]["/orders"]["get"]["parameters"] = [LIMIT, sort]

    def new_code(request, response):
        return CRASH if request.path.endswith("/pay") or "sort=age" in request.query else None

    tested = gate(Orders(90001, new_code), tmp_path, spec, since=earlier)
    assert failing_operations(tested) == {"POST /orders/{orderId}/pay", "GET /orders"}
    assert any("query.sort" in fault.new_because for fault in tested.failing)

    del spec["paths"]["/orders/{orderId}/pay"]
    assert failing_operations(gate(Orders(90001), tmp_path, spec, since=earlier)) == set()


@slow
def test_what_was_fixed_lost_or_broken_is_told(earlier, tmp_path):
    spec = json.loads(json.dumps(SPEC))
    spec["paths"]["/orders"]["get"]["parameters"][0]["schema"]["maximum"] = 20

    def unreadable(request, response):
        return reply(403, {}) if request.method == "GET" and request.path.count("/") == 2 else None

    tested = gate(Orders(90001, unreadable, mended=True), tmp_path, spec, since=earlier)
    told = dict(lists(tested.summary, ["server_error"]))
    assert failing_operations(tested) == set()
    assert told["Operations that are no longer reached"] == ("GET /orders/{orderId}",)
    assert told["Valid requests that are now refused"] == ("GET /orders/{orderId} answered 200, now 403",)
    assert told["Changes to the spec that break clients"] == ("GET /orders: query.limit now has maximum 20",)
    assert any("/average" in line for line in told["Fixed"])


@slow
def test_a_build_that_refuses_nearly_everything_is_not_vouched_for(earlier, tmp_path):
    server = Orders(slip=lambda request, _: reply(422, {}) if request.method == "POST" or request.query else None)
    assert gate(server, tmp_path, since=earlier).trouble


@pytest.mark.parametrize(
    ("slip", "failing"), [(lambda *_: None, set()), (second_bug, {"GET /orders/{orderId}/average"})]
)
@slow
def test_the_earlier_build_gives_the_exact_answer(tmp_path, slip, failing):
    old, new = Orders(), Orders(90001, slip)
    with serving(old) as url:
        tested = gate(new, tmp_path, against=url)
    assert failing_operations(tested) == failing
    assert {fault.new for fault in tested.summary.faults if fault.check == "server_error"} == {False, bool(failing)}
    assert len(new.requests) <= 250 < len(new.requests) + len(old.requests)
    assert not old.orders


@slow
def test_a_list_that_stored_data_breaks_on_both_builds_is_old(tmp_path):
    def crowded(first_id):
        server = Orders(first_id)
        server.slip = lambda request, _: (
            CRASH if request.target == b"/orders" and not request.body and len(server.orders) > 4 else None
        )
        return server

    with serving(crowded(7001)) as url:
        tested = gate(crowded(90001), tmp_path, against=url)
    assert failing_operations(tested) == set()
    assert any(fault.operations == ("GET /orders",) and fault.by_valid_request for fault in tested.summary.faults)


@slow
def test_the_earlier_build_gets_nothing_that_is_excluded(earlier, tmp_path):
    old, new = Orders(), Orders(90001)
    with serving(old) as url:
        gate(Orders(), tmp_path, against=url, exclude=("DELETE",), budget=60)
    gate(new, tmp_path, since=earlier, read_only=True, budget=60)
    assert {request.method for request in old.requests} == {"GET", "POST"}
    assert {request.method for request in new.requests} == {"GET"}


def test_mistakes_are_refused_before_a_request_is_sent(earlier, tmp_path):
    server, other = Orders(), {"openapi": "3.1.0", "paths": {"/pets": {"get": {}}}}
    for spec, settings, words in (
        (SPEC, {"since": earlier, "against": "http://127.0.0.1:1"}, "give one|each name"),
        (SPEC, {"since": earlier, "out": earlier}, "would be replaced"),
        (SPEC, {"since": tmp_path / "none.rec"}, "no such recording"),
        (other, {"since": earlier}, "no operation in common"),
        (SPEC, {"against": f"http://127.0.0.1:{free_port()}"}, "cannot reach the earlier build"),
    ):
        with pytest.raises(UsageError, match=words):
            gate(server, tmp_path, spec, **settings)
    assert server.requests == []
    assert not (tmp_path / "run.rec").exists()
