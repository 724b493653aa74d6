"""Servers that say no, or nothing, in other ways than by a status."""

import json

import pytest

from resthound.jobs.sessions import Connection
from resthound.jobs.testing import TestSettings, run_tests
from resthound.model.faults import Check
from resthound.net import pacing
from resthound.report import wording
from resthound.settings.access import AccessSettings
from tests.support.cli import resthound
from tests.support.library import document, library
from tests.support.servers import reply, serving, serving_raw
from tests.support.shelves import Shelves, one_operation, run_against

TURNED_AWAY = [reply(403, {}), reply(302, b"go", {"Location": "/login"}), reply(200, {"code": 401, "msg": "log in"})]
CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n"


class Lapsing(Shelves):
    """Forgets every login once, after 40 requests. /health is open to all."""

    def __init__(self, refusal, failing=False):
        super().__init__()
        self.refusal, self.failing, self.tokens = refusal, failing, {"Bearer fixed-t0ken"}

    def answer(self, request):
        if len(self.requests) == 40:
            self.tokens.clear()
        if request.path == "/login":
            self.tokens.add(f"Bearer t0ken-number-{len(self.requests)}")
            return reply(200, {"token": f"t0ken-number-{len(self.requests)}"})
        if request.path == "/health":
            return reply(500 if self.failing else 200, {})
        return super().answer(request) if request.header("authorization") in self.tokens else self.refusal


def with_health():
    api = library()
    api["paths"]["/health"] = {"get": {"responses": {"200": {"description": ""}}}}
    return api


@pytest.mark.parametrize("refusal", TURNED_AWAY)
def test_a_lapsed_login_is_renewed(tmp_path, refusal):
    access = AccessSettings(auth={"login": {"url": "/login", "json": {}}})
    tested, traffic = run_against(Lapsing(refusal), with_health(), tmp_path, budget=150, access=access)
    assert tested.trouble is None
    assert 0 < sum(exchange.response.body == refusal.body and not exchange.succeeded for exchange, _ in traffic) < 15


@pytest.mark.parametrize("refusal", TURNED_AWAY)
def test_a_login_that_cannot_be_renewed_is_no_pass(tmp_path, refusal):
    access = AccessSettings(bearer="fixed-t0ken")
    tested, _ = run_against(Lapsing(refusal), with_health(), tmp_path, budget=150, access=access)
    assert str(refusal.json()["code"] if refusal.status == 200 else refusal.status) in tested.trouble


def test_a_run_that_lost_its_way_says_so_first_and_still_shows_its_faults(tmp_path):
    (spec := tmp_path / "openapi.json").write_text(json.dumps(with_health()))
    with serving(Lapsing(TURNED_AWAY[1], failing=True)) as url:
        flags = ["--url", url, "--bearer", "fixed-t0ken", "--budget", 150, "--seed", 1, "--out", tmp_path / "a.rec"]
        done = resthound("test", spec, *flags, expect=2)
    assert "were turned away with 302" in done.stderr
    assert "GET /health" in done.stdout and "The run lost its way" in done.stdout


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (reply(401, {}), "401, and hardly any was tested; give credentials"),
        (TURNED_AWAY[1], "302, and hardly any was tested; give credentials"),
        (reply(404, {}), "404, and hardly any was tested; check the base path"),
        (reply(200, {"success": False, "msg": "no tenant"}), "400, and hardly any was tested"),
        (reply(200, b"<!doctype html>", {"Content-Type": "text/html"}), "gave a web page in place of data"),
        (reply(200, b"[]", {"Content-Type": "text/html"}), None),
    ],
)
def test_an_open_health_check_alone_is_no_pass(tmp_path, answer, said):
    read = {"get": {"responses": {"200": {"description": "", "content": {"application/json": {}}}}}}
    api = document(dict.fromkeys(("/health", "/notes", "/tags", "/teams"), read))
    server = lambda request: reply(200, {}) if request.path == "/health" else answer  # noqa: E731
    trouble = run_against(server, api, tmp_path, budget=12)[0].trouble
    assert said in trouble if said else trouble is None


def test_operations_that_are_never_allowed_are_no_lapse(tmp_path):
    shelves = Shelves()

    def server(request):
        return shelves(request) if request.method == "GET" else reply(403, {})

    tested, _ = run_against(server, library(), tmp_path, budget=150, access=AccessSettings(bearer="fixed-t0ken"))
    assert tested.trouble is None


def test_a_long_rate_limit_ends_the_run_and_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(pacing, "LONGEST_PAUSE", 0)
    shelves = Shelves()

    def server(request):
        return shelves(request) if len(shelves.requests) < 6 else reply(429, {}, {"Retry-After": "3600"})

    tested, traffic = run_against(server, library(), tmp_path)
    assert len(traffic) == 9
    assert "rate limit asks for a wait of 3600 s" in tested.trouble


def test_time_spent_waiting_for_a_rate_limit_is_no_pass(tmp_path):
    answers = iter([reply(200, [])])
    later = reply(429, {}, {"Retry-After": "3600"})
    tested, _ = run_against(lambda _: next(answers, later), library(), tmp_path, time=2, timeout=0.5)
    assert "rate limit (429, Retry-After up to 3600 s)" in tested.trouble


def test_refusals_inside_a_200_are_told_from_successes(tmp_path):
    shelves = Shelves()

    def server(request):
        return shelves(request) if request.method != "PUT" else reply(200, {"success": False, "msg": "frozen"})

    summary = run_against(server, library(), tmp_path, budget=80)[0].summary
    hollow = {key: each.reason for key, each in summary.operations.items() if each.hollow}
    assert hollow and all(key.startswith("PUT") for key in hollow)
    assert set(hollow.values()) == {"refused inside a 2xx: frozen"}
    assert summary.operations_succeeded == summary.operations_2xx - len(hollow)
    assert f"but only {summary.operations_succeeded} really succeeded" in " ".join(wording.findings(summary, ()))
    accepting = [fault for fault in summary.faults if fault.check in (Check.INVALID_ACCEPTED, Check.USE_AFTER_DELETE)]
    assert not [key for fault in accepting for key in fault.operations if key in hollow]


@pytest.mark.parametrize("answer", [reply(200, {"success": False, "msg": "no"}), reply(422, {"message": "no"})])
def test_a_run_of_nothing_but_refusals_is_no_pass(tmp_path, answer):
    tested, _ = run_against(lambda _: answer, one_operation({"type": "object"}), tmp_path, budget=10)
    assert "refused every request" in tested.trouble


def run_on_half_a_reply(tmp_path, media_type, part, *, hang):
    def half(peer):
        peer.read_request()
        peer.send(CHUNKED % (media_type, len(part), part))
        return hang and peer.stopping.wait()

    (spec := tmp_path / "openapi.json").write_text(json.dumps(one_operation(None, method="get")))
    with serving_raw(half) as url:
        timeout = 1 if part.endswith(b", ") else 3600  # a stream must not be waited for
        return run_tests(TestSettings(str(spec), Connection(url, timeout=timeout), tmp_path / "run.rec", budget=1))


@pytest.mark.parametrize("hang", [False, True])
def test_half_a_reply_is_no_response(tmp_path, hang):
    tested = run_on_half_a_reply(tmp_path, b"application/json", b'{"rows": [1, ', hang=hang)
    assert [fault.check for fault in tested.summary.faults] == [Check.NO_RESPONSE]


@pytest.mark.parametrize(
    ("media_type", "part"), [(b"text/event-stream", b"data: 1\n\n"), (b"application/json", b'{"a": 1}\n{"a": 2}\n')]
)
def test_an_endless_stream_is_no_fault(tmp_path, media_type, part):
    tested = run_on_half_a_reply(tmp_path, media_type, part, hang=True)
    assert not tested.failing and tested.trouble is None


@pytest.mark.parametrize(
    ("contents", "accept"), [({}, "application/json, */*;q=0.8"), ({"content": {"text/csv": {}}}, None)]
)
def test_json_is_asked_for_unless_a_success_is_something_else(tmp_path, contents, accept):
    api = document({"/a": {"get": {"responses": {"200": {"description": "", **contents}}}}})
    _, [(exchange, _)] = run_against(lambda _: reply(200), api, tmp_path, budget=1)
    assert exchange.request.header("accept") == accept
