import pytest

import resthound
from resthound.model.errors import UsageError
from resthound.store.reader import Recording
from tests.support.checkout import checkout
from tests.support.servers import free_port

OTHERS = ["mutation", "races", "cross-user", "aiming", "sequences"]
JUDGED = ("server_error", "no_response", "duplicate_write", "lost_write", "partial_write")


@pytest.fixture(autouse=True)
def without_pauses(monkeypatch):
    """This system has no queues to wait for."""
    monkeypatch.setattr("resthound.tester.scripts.rounds._SETTLING", 0)


def run(tmp_path, spec, url, inject, **more):
    more = {"budget": 400, "timeout": 8} | more
    return resthound.test(spec, url=url, inject=inject, seed=1, out=tmp_path / "run.rec", without=OTHERS, **more)


def found(result):
    return [(fault.check, fault.kind) for fault in result.summary.faults if fault.check in JUDGED]


@pytest.mark.external
@pytest.mark.parametrize(
    ("flaw", "fault"),
    [
        ("retry", ("duplicate_write", "retried")),
        ("swallow", ("lost_write", "swallowed")),
        ("no_undo", ("partial_write", "across_services")),
    ],
)
def test_a_flaw_that_needs_a_failure_is_found_and_replays_until_it_is_mended(tmp_path, flaw, fault):
    with checkout(tmp_path, flaw) as (system, spec, url, inject):
        result = run(tmp_path, spec, url, inject)
        assert found(result) == [fault]

        def replayed(**more):
            [one] = resthound.replay(result.recording, url=url, fail_on=fault[0], **more)
            return one.reproduced, one.doubt

        assert replayed(inject=inject) == (True, None)
        system.flaw = None
        assert replayed(inject=inject) == (False, None)
        reproduced, doubt = replayed()
        assert not reproduced and doubt


@pytest.mark.external
def test_each_blank_fallback_along_a_chain_loses_the_write(tmp_path):
    with checkout(tmp_path, "fallbacks") as (_, spec, url, inject):
        assert found(run(tmp_path, spec, url, inject)) == [("lost_write", "swallowed")] * 2


@pytest.mark.external
def test_failures_that_are_passed_on_cleanly_are_no_faults(tmp_path):
    with checkout(tmp_path) as (_, spec, url, inject):
        result = run(tmp_path, spec, url, inject)
    assert found(result) == [] and result.summary.statuses[502]
    with Recording(result.recording) as recording:
        kinds = {(each.injection.service, each.injection.kind) for each in recording.injected()}
    assert len(kinds) == 8


@pytest.mark.external
def test_a_caller_without_a_time_limit_hangs(tmp_path, monkeypatch):
    monkeypatch.setattr("resthound.checks.calls.injected.HANG", 2)
    with checkout(tmp_path, "hang") as (_, spec, url, inject):
        assert found(run(tmp_path, spec, url, inject, timeout=3)) == [("no_response", None)]


def test_a_port_that_no_call_came_to_is_named(tmp_path):
    port = free_port()
    with checkout(tmp_path) as (_, spec, url, _):
        result = run(tmp_path, spec, url, [f"stock={port}:{url}"], budget=10, include=["POST /products"])
    assert any(f"No call came to port {port}" in note for note in result.summary.notes)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (["stock"], "is not SERVICE=PORT:URL"),
        (["stock=70000:http://127.0.0.1:1"], "70000 is not a port"),
        (["stock=9001:localhost:1"], "not an http"),
        (["a=9001:http://127.0.0.1:1", "b=9001:http://127.0.0.1:2"], "port 9001 is named twice"),
    ],
)
def test_a_mistake_in_the_flag_is_explained(tmp_path, values, words):
    with checkout(tmp_path) as (_, spec, url, _), pytest.raises(UsageError, match=words):
        run(tmp_path, spec, url, values)
