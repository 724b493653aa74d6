"""Replay says "passes" only for a fault that is gone."""

import pytest

from resthound.cases.shortest import case_of
from resthound.jobs.analysis import analyse
from resthound.jobs.replaying import ReplaySettings, replay
from resthound.jobs.sessions import Connection
from resthound.model.http import Exchange, Request
from resthound.model.slots import BODY, Location, Slot
from resthound.model.steps import Ref, Step
from resthound.store.reader import Recording
from resthound.tester.replaying import moved
from tests.support.orders import SPEC, Orders, references
from tests.support.servers import reply, serving
from tests.support.shelves import run_against
from tests.support.traffic import exchange, recording_of


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return run_against(Orders(), SPEC, folder, budget=250, dictionaries=references(folder))[0]


def verdicts(recording, server, **settings):
    with serving(server) as url:
        results = replay(ReplaySettings(recording, Connection(url), **settings))
    return {each.fault.operations[0]: each.reproduced or each.doubt or False for each in results}


def test_each_case_is_proved_and_holds_what_it_needs_and_no_more(tested):
    with Recording(tested.recording) as recording:
        cases = {fault.operations[0]: case_of(recording, fault) for fault in tested.failing}
    assert all(fault.proved and not fault.flaky for fault in tested.failing)
    assert {key: len(case) for key, case in cases.items()} == {
        "POST /orders": 2,
        "GET /orders": 1,
        "GET /orders/{orderId}/average": 2,
    }
    assert len({each.request.json()["reference"] for each in cases["POST /orders"]}) == 1


def test_faults_fail_on_a_fresh_server_and_pass_on_a_mended_one(tested):
    assert set(verdicts(tested.recording, Orders(90001)).values()) == {True}
    assert set(verdicts(tested.recording, Orders(90001, mended=True)).values()) == {False}


def test_a_recording_without_proofs_is_replayed_with_its_history(tmp_path):
    tested = run_against(
        Orders(), SPEC, tmp_path, budget=120, without=("shrinking",), dictionaries=references(tmp_path)
    )[0]
    assert {fault.proved for fault in tested.failing} == {None}
    found = verdicts(tested.recording, Orders(90001))
    assert found["POST /orders"] is True
    assert set(found.values()) == {True}


def test_a_request_that_no_longer_gets_as_far_is_unknown(tested):
    lost = Orders(slip=lambda request, _: reply(404, {}) if request.path.endswith("/average") else None)
    assert "not found" in verdicts(tested.recording, lost)["GET /orders/{orderId}/average"]
    closed = Orders(slip=lambda request, _: reply(400, {}) if request.method == "POST" else None)
    assert "set-up now answers 400" in verdicts(tested.recording, closed)["GET /orders/{orderId}/average"]


def test_a_fault_that_could_not_be_shown_again_is_unknown(tmp_path):
    once = [reply(500, {"message": "cold start"})]
    server = Orders(mended=True, slip=lambda request, _: once.pop() if once and "/lines" in request.path else None)
    tested = run_against(server, SPEC, tmp_path, budget=120)[0]
    assert [(fault.flaky, fault.shown) for fault in tested.failing] == [(True, 0)]
    assert "flaky" in verdicts(tested.recording, Orders(mended=True))["POST /orders/{orderId}/lines"]


def test_replay_keeps_to_the_protections(tmp_path):
    recording = recording_of(tmp_path / "r.rec", [exchange(1, "DELETE /orders/7", 500)])
    server = Orders()
    with serving(server) as url:
        (result,) = replay(ReplaySettings(recording, Connection(url), protect_existing=True))
    assert "protections" in result.doubt
    assert server.requests == []


@pytest.mark.parametrize(
    ("target", "new_base", "expected"),
    [("/api/a", "/v2", "/v2/a"), ("/api-docs", "/v2", "/api-docs"), ("/api?a=1", "/v2", "/v2?a=1"), ("/api", "", "/")],
)
def test_a_base_path_moves_by_whole_segments(target, new_base, expected):
    assert moved(Request("GET", target.encode()), "/api", new_base).target == expected.encode()


def test_what_could_stop_the_server_is_replayed_only_when_named(tmp_path):
    spec = {"openapi": "3.1.0", "paths": {"/shutdown": {"post": {}}}}
    tested = run_against(lambda _: reply(500, {}), spec, tmp_path, budget=10, include=("POST /shutdown",))[0]
    assert "protections" in verdicts(tested.recording, server := Orders())["POST /shutdown"]
    assert server.requests == []
    named = verdicts(tested.recording, lambda _: reply(500, {}), faults=(tested.failing[0].id,))
    assert named == {"POST /shutdown": True}


def test_a_number_that_equalled_the_id_when_recorded_is_told_from_it(tmp_path):
    repo, index, key = (
        Slot.of(Location.PATH, "repo"),
        Slot.of(Location.PATH, "index"),
        "GET /repos/{repo}/issues/{index}",
    )
    paths = {"/repos": {"post": {}}, "/repos/{repo}/issues": {"post": {}}, key[4:]: {"get": {}}}
    exchanges = [
        Exchange(1, Request("POST", b"/repos"), reply(201, {"id": 7})),
        Exchange(2, Request("POST", b"/repos/7/issues"), reply(201, {"id": 1, "comments": 1, "number": 1})),
        Exchange(3, Request("GET", b"/repos/7/issues/1"), reply(500, {})),
    ]
    made = {repo: Ref(1, BODY.child("id"))}
    steps = {1: Step("POST /repos"), 2: Step("POST /repos/{repo}/issues", {repo: 7}, made)}
    steps[3] = Step(key, {repo: 7, index: 1}, {**made, index: Ref(2, BODY.child("id"))})
    recording = recording_of(tmp_path / "r.rec", exchanges, spec={"openapi": "3.1.0", "paths": paths}, steps=steps)
    read = []

    def server(request):
        if request.method == "POST":
            return reply(201, {"id": 8} if request.path == "/repos" else {"id": 90, "comments": 1, "number": 4})
        read.append(request.path)
        return reply(500 if request.path.endswith("/4") else 404, {})

    assert verdicts(recording, server) == {key: True}
    assert read == ["/repos/8/issues/90", "/repos/8/issues/4"]


def test_each_of_several_breaches_in_one_response_still_fails(tmp_path):
    fields = {name: {"type": "string"} for name in "abcdef"}
    shown = {"200": {"description": "", "content": {"application/json": {"schema": {"properties": fields}}}}}
    spec = {"openapi": "3.0.3", "info": {"title": "", "version": "1"}, "paths": {"/it": {"get": {"responses": shown}}}}
    sent = [exchange(number, "GET /it", 200, dict.fromkeys(fields)) for number in range(1, 7)]
    recording = recording_of(tmp_path / "r.rec", sent, spec=spec)
    last = analyse(recording).faults[-1]
    with serving(lambda _: reply(200, dict.fromkeys(fields))) as url:
        (result,) = replay(ReplaySettings(recording, Connection(url), faults=(last.id,)))
    assert "body.f" in last.title and result.reproduced
