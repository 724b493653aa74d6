"""Whole runs against small stateful servers."""

import json
from collections import Counter

import pytest

from resthound.model.faults import Check
from resthound.model.steps import Intent
from resthound.tester.tuning import Mechanism
from tests.support.library import library, parameter
from tests.support.servers import reply
from tests.support.shelves import Shelves, one_operation, run_against


def test_every_operation_is_reached_and_nothing_is_left_behind(tmp_path):
    server = Shelves()
    tested, traffic = run_against(server, library(), tmp_path)
    assert tested.summary.operations_2xx == 10
    assert tested.summary.coverage.document()["tcl"] == 7
    assert tested.failing == ()
    assert server.shelves.keys() <= {"500"}
    assert {step.intent for _, step in traffic} >= {Intent.VALID, Intent.INVALID, Intent.SEQUENCE, Intent.CLEAN_UP}


@pytest.mark.parametrize(("budget", "workers"), [(1, 1), (37, 1), (37, 8), (150, 4)])
def test_the_budget_is_never_exceeded(tmp_path, budget, workers):
    server = Shelves()
    _, traffic = run_against(server, library(), tmp_path, budget=budget, workers=workers, clean_up=False)
    assert len(server.requests) == budget
    assert [exchange.id for exchange, _ in traffic] == list(range(1, budget + 1))


def test_a_time_limit_alone_ends_the_run(tmp_path):
    tested, _ = run_against(Shelves(), library(), tmp_path, budget=None, time=0.5)
    assert tested.summary.requests > 0


@pytest.mark.parametrize(
    "variant",
    [{"preset": "autoresttest"}, {"preset": "autoresttest-paper"}, *({"without": (each,)} for each in Mechanism)],
    ids=str,
)
def test_every_variant_runs(tmp_path, variant):
    tested, _ = run_against(Shelves(), library(), tmp_path, budget=60, **variant)
    assert tested.summary.operations_2xx >= 2


def faults_of(tested, check=Check.SERVER_ERROR):
    return [fault for fault in tested.summary.faults if fault.check is check]


@pytest.mark.parametrize(
    "breaks",
    [
        lambda body: type(body.get("count")) is int and body["count"] >= 2**63,
        lambda body: body.get("count") == 0,
        lambda body: "{" in str(body.get("label")) and isinstance(body["label"], str),
        lambda body: body.get("tags") == [None],
        lambda body: str(body.get("day")).startswith("9999"),
        lambda body: " " in str(body.get("code")),
    ],
    ids=["huge", "zero", "braces", "null item", "last day", "pattern"],
)
def test_one_spoiled_slot_finds_the_fault_and_the_case_is_shrunk_to_it(tmp_path, breaks):
    def server(request):
        body = request.json()
        return reply(500, {"message": "boom"}) if isinstance(body, dict) and breaks(body) else reply(200, {})

    properties = {
        "count": {"type": "integer"},
        "label": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "day": {"type": "string", "format": "date"},
        "code": {"type": "string", "pattern": "^[0-9 ]{12}$"},
    }
    tested, traffic = run_against(
        server, one_operation({"type": "object", "properties": properties}), tmp_path, budget=450
    )
    [fault] = faults_of(tested)
    assert min(len(traffic[number - 1][0].request.json()) for number in fault.exchanges) == 1


class Dangling(Shelves):
    """Deleting a shelf leaves its books, which then cannot be shown."""

    def answer(self, request):
        _, _, *rest = request.path.split("/")
        if len(rest) == 3 and rest[0] not in self.shelves and rest[2] in self.books.get(rest[0], ()):
            return reply(500, {"message": "shelf is None"})
        return super().answer(request)


class Undead(Shelves):
    def answer(self, request):
        return reply(204) if request.method == "DELETE" and "/books/" in request.path else super().answer(request)


class Brittle(Shelves):
    """It stores any name, and fails only when it comes to show one."""

    def show(self, item):
        return super().show(item) if item["name"].isascii() else reply(500, {"message": "cannot encode"})


@pytest.mark.parametrize(
    ("server", "check"),
    [(Dangling, Check.SERVER_ERROR), (Undead, Check.USE_AFTER_DELETE), (Brittle, Check.SERVER_ERROR)],
)
@pytest.mark.external  # only for its time
def test_faults_that_take_a_sequence_are_found(tmp_path, server, check):
    tested, _ = run_against(server(), library(), tmp_path, budget=900)
    assert faults_of(tested, check)


def test_pinned_values_are_always_sent_and_dictionaries_are_tried(tmp_path):
    def server(request):
        return reply(200 if "word=xyzzy" in request.query else 400, {})

    (tmp_path / "words.yaml").write_text("get /things:\n  word: [plugh, xyzzy]\n")
    document = one_operation(None, parameter("tenant"), parameter("word", required=True), method="get")
    settings = {"values": ("GET /things:tenant=1.10",), "dictionaries": (tmp_path / "words.yaml",)}
    tested, traffic = run_against(server, document, tmp_path, budget=80, **settings)
    assert tested.summary.operations_2xx == 1
    assert all("tenant=1.10" in exchange.request.query for exchange, step in traffic if step.intent is Intent.VALID)


def test_an_earlier_recording_gets_past_what_cannot_be_guessed(tmp_path):
    def server(request):
        return reply(200 if request.json() == {"word": "xyzzy"} else 400, {})

    document = one_operation({"type": "object", "properties": {"word": {"type": "string"}}})
    first, _ = run_against(server, document, tmp_path, budget=5, values=("word=xyzzy",), out=tmp_path / "first.rec")
    unaided, _ = run_against(server, document, tmp_path, budget=5)
    assert unaided.summary.operations_2xx == 0
    aided, _ = run_against(server, document, tmp_path, budget=5, learn_from=(first.recording,))
    assert aided.summary.operations_2xx == 1


@pytest.mark.parametrize(
    "answer",
    [
        reply(200, b"\xff\xfe\x00", {"Content-Type": "application/json; charset=nonsense"}),
        reply(200, b"[" * 200_000, {"Content-Type": "application/json"}),
        reply(201, json.dumps({"id": "\ud800", "0": [[{"": None}]], "name": 1e400}), {"Location": "//[/"}),
        reply(400, {"errors": [{"loc": [], "field": 7, "msg": "name must match /(/ and be at least 9" + "9" * 5000}]}),
        reply(400, {"message": "name should have at least 999999999 characters"}),
    ],
    ids=["not UTF-8", "deep", "odd values", "odd error", "absurd rule"],
)
def test_hostile_replies_do_not_stop_it(tmp_path, answer):
    _, traffic = run_against(lambda _: answer, library(), tmp_path, budget=25, clean_up=False)
    assert Counter(exchange.status for exchange, _ in traffic) == {answer.status: 25}
