import copy
import json
import subprocess
import sys
import threading
from dataclasses import replace
from itertools import count

import pytest

from resthound.jobs.access import AccessSettings
from resthound.jobs.sessions import Connection
from resthound.jobs.testing import TestSettings, run_tests
from resthound.model.advice import AdviceSettings, ModelAccess
from resthound.model.errors import UsageError
from resthound.model.steps import Intent
from resthound.store.reader import Recording
from tests.support.cli import resthound
from tests.support.flights import NO_HEURISTICS, SPEC, running_airline, write_spec
from tests.support.models import prompt_of, scripted_model
from tests.support.servers import free_port, reply

RULES = ["departureDate > today", "arrivalDate > departureDate", "passengerAge > 0"]
TRIP = {
    "flightId": 1,
    "departureDate": "2091-03-10",
    "arrivalDate": "2091-03-12",
    "passengerName": "Ada",
    "passengerAge": 30,
}
# The model links the input only to Booking.flight, so the way to Flight.id needs both kinds of dependency.
LINKS = {
    "inputs": {"links": [{"needs": "POST /booking flightId", "from": "Booking.flight"}]},
    "schemas": {"links": [{"needs": "Booking.flight", "from": "Flight.id"}]},
}
KAT = {**LINKS, "rules": {"rules": RULES}, "data": {"valid": [{"values": TRIP, "status": 200}]}}


@pytest.fixture
def run(tmp_path):
    """Tests the airline with our own heuristics off. Gives the result and the warnings."""
    numbers = count()

    def run(airline, url=None, *, spec=SPEC, budget=60, wait=300, advice=None, access=None, **options):
        if url:
            models = ModelAccess(url, cache=tmp_path / "cache")
            advice = replace(advice or AdviceSettings(), model="scripted", access=models, wait=wait)
        said, out = [], tmp_path / f"{next(numbers)}.rec"
        connection = Connection(airline.url, access or AccessSettings(), timeout=300)
        settings = TestSettings(str(write_spec(tmp_path, spec)), connection, out, budget=budget, seed=3, **options)
        settings = replace(settings, without=(*NO_HEURISTICS, *settings.without), advice=advice or AdviceSettings())
        return run_tests(settings, said.append), [line for line in said if line.startswith("Warning")]

    return run


def test_without_advice_nothing_is_booked(run):
    with running_airline() as airline:
        run(airline, budget=200)
    assert airline.refusals and not airline.bookings


def test_the_dependency_and_all_three_constraints_take_effect(run):
    """No data is scripted, so only the rules can make the dates and the age right."""
    with running_airline() as airline, scripted_model(**LINKS, rules={"rules": RULES}) as model:
        tested, warnings = run(airline, model.url, budget=200)
    assert airline.bookings and not warnings
    with Recording(tested.recording) as recording:
        steps = [(recording.exchange(number), step) for number, step in recording.steps()]
    booked = next(step for exchange, step in steps if exchange.succeeded and step.operation == "POST /booking")
    assert [str(slot) for slot in booked.refs] == ["query.flightId"]
    replayed = type(airline)()
    for exchange, step in steps:
        if step.intent is Intent.VALID:
            replayed.handle(exchange.request)
    assert len(replayed.bookings) > 5 * sum(broken != {"flight"} for broken in replayed.refusals)
    assert all({rule} in airline.refusals for rule in ("future", "order", "age"))  # each is also broken on its own


def test_items_are_checked_then_sent_and_mismatches_are_reported(run):
    data = {
        "valid": [
            {"values": TRIP, "status": 200},
            {"values": TRIP | {"passengerName": "Grace"}, "status": 201},
            {"values": TRIP | {"passengerName": "Backwards", "arrivalDate": "2091-03-01"}},
            {"values": TRIP | {"passengerName": "Mistyped", "passengerAge": "old"}},
        ],
        "invalid": [
            {"values": {"passengerAge": -77}, "status": 400, "reason": "negative age"},
            {"values": {"passengerAge": 171}, "status": 400, "reason": "too old"},
            {"values": {"passengerName": "Harmless"}, "status": 400, "reason": "breaks nothing"},
        ],
    }
    script = KAT | {"rules": {"rules": [*RULES, "passengerAge < 130"]}, "data": data}
    with running_airline() as airline, scripted_model(**script) as model:
        tested, _ = run(airline, model.url)
    assert airline.bookings[0]["passengerName"] != "Backwards"
    sent = b"".join(request.body for request in airline.requests)
    assert b"-77" in sent and not any(word in sent for word in (b"Backwards", b"Mistyped", b"Harmless"))
    notes = "\n".join(tested.summary.notes)
    assert "answered 200, not the expected 400, to invalid data (too old)" in notes
    assert "answered 200, not the expected 201, to valid data" in notes
    assert "negative age" not in notes and "dropped as unsound 2" in notes
    assert "4 answered, 0 from the cache, 0 failed; 400 tokens in and 80 out" in notes


def paced_by(model, wanted):
    """A demand that is never met, of a server that waits a little on each request until the model has been asked."""

    def demands(body):
        if len(model.asked("refine")) < wanted:
            threading.Event().wait(0.05)
        return "the passenger must be Zaphod; you sent Bearer s3cr3t-t0ken-0123" * (body["passengerName"] != "Zaphod")

    return demands


def test_values_are_refined_from_the_reply_with_credentials_masked(run):
    def refine(body):
        return {"valid": [{"values": TRIP | {"passengerName": "Zaphod" if "Zaphod" in prompt_of(body) else "Ada"}}]}

    spec = copy.deepcopy(SPEC)
    spec["paths"]["/booking"]["post"]["description"] = "Log in with s3cr3t-t0ken-0123."
    with scripted_model(**KAT, refine=refine) as model, running_airline(paced_by(model, 1)) as airline:
        access = AccessSettings(headers=("Authorization: Bearer s3cr3t-t0ken-0123",))
        run(airline, model.url, spec=spec, budget=400, access=access, without=("mutation",))
    assert airline.bookings and model.asked("refine")
    assert not any(b"s3cr3t" in request.body or request.header("authorization") for request in model.requests)


def test_a_stuck_operation_gets_three_refinements_and_one_more_later(run):
    sent_by_then = []

    def refine(_):
        sent_by_then.append(len(airline.requests))
        return {"valid": []}

    with scripted_model(**KAT, refine=refine) as model, running_airline() as airline:
        airline.also_demands = lambda body: paced_by(model, 3 if len(airline.requests) < 360 else 4)(body)
        run(airline, model.url, budget=600, without=("mutation",))
    assert len(sent_by_then) == 4 and sent_by_then[-1] >= 359


def test_a_repeated_run_asks_nothing_and_sends_the_same(run):
    sent = []
    with scripted_model(**KAT) as model:
        for wait in (300, 0, 0):
            with running_airline() as airline:
                tested, warnings = run(airline, model.url, wait=wait)
            sent.append([(request.method, request.target, request.body) for request in airline.requests])
    assert len(model.requests) == 4 and not warnings
    assert sent[1] == sent[2] and airline.bookings
    assert "0 answered, 4 from the cache, 0 failed; 0 tokens in" in " ".join(tested.summary.notes)


@pytest.mark.parametrize("trouble", ["absent", "babbling", "refusing", "silent"])
def test_a_bad_model_costs_one_warning(run, trouble):
    released = threading.Event()
    answers = {
        "babbling": "As a language model, {{",
        "refusing": reply(401),
        "silent": lambda _: released.wait(500) and {},
    }
    with running_airline() as airline, scripted_model(answers.get(trouble)) as model:
        url = f"http://127.0.0.1:{free_port()}" if trouble == "absent" else model.url
        tested, warnings = run(airline, url, wait=0 if trouble == "silent" else 300)
        released.set()
    assert len(warnings) == 1
    assert len(airline.requests) == 60 and not tested.trouble


def test_advice_cannot_lead_to_other_hosts_or_past_the_filters(run):
    spec = copy.deepcopy(SPEC)
    parameters = [{"name": "code", "in": "path", "required": True, "schema": {"type": "string"}}]
    spec["paths"]["/gates/{code}"] = {"get": {"parameters": parameters, "responses": {}}}
    spec["paths"]["/gates/evacuate"] = {"get": {"responses": {}}}
    items = [{"code": "evacuate"}, {"code": "x/../evacuate"}, {"code": "B12"}]
    items.append(TRIP | {"passengerName": "http://elsewhere.example.org/hook"})
    script = {
        "inputs": {"links": [{"needs": "GET /gates/{code} code", "from": "Flight.origin"}]},
        "rules": {
            "rules": ["passengerName == 'http://elsewhere.example.org'", "code == 'evacuate'", "__import__('os')"]
        },
        "data": {"valid": [{"values": each} for each in items], "invalid": [{"values": each} for each in items]},
    }
    with running_airline() as airline, scripted_model(**script) as model:
        run(airline, model.url, spec=spec, exclude=("GET /gates/evacuate", "GET /flights"))
    sent = b"\n".join(request.target + request.body for request in airline.requests)
    assert b"/gates/B12" in sent and b"http://example.test/hook" in sent
    assert not any(word in sent for word in (b"evacuate", b"elsewhere", b"/flights"))


def test_hints_are_saved_by_inspect_and_work_without_a_model(tmp_path):
    spec, hints = write_spec(tmp_path), tmp_path / "hints.yaml"
    with scripted_model(**KAT) as model:
        flags = ("--llm-url", model.url, "--llm-model", "m", "--llm-cache", tmp_path / "cache", "--save-hints", hints)
        shown = resthound("inspect", spec, "--json", *flags, "--llm-price", "1000,5000")
    edge = json.loads(shown.stdout)["dependencies"][0]
    assert (edge["producer"], edge["parameter"], edge["source"]) == ("GET /flights", "flightId", "model")
    assert "costing 0.8000" in shown.stderr
    assert "- arrivalDate > departureDate" in hints.read_text()

    hints.write_text(hints.read_text().replace("Ada", "Edited") + "GET /flihgts: {rules: []}\n")
    program = (
        "import sys; from resthound.cli.main import main\ntry: main()\nfinally: print('resthound.llm' in sys.modules)"
    )
    with running_airline() as airline:
        flags = (
            "--url",
            airline.url,
            "--budget=100",
            "--seed=1",
            "--hints",
            hints,
            "--without",
            ",".join(NO_HEURISTICS),
        )
        done = subprocess.run(
            [sys.executable, "-c", program, "test", spec, *flags], cwd=tmp_path, capture_output=True, text=True
        )
    assert done.stdout.endswith("False\n"), done.stderr
    assert "did you mean 'GET /flights'" in done.stderr
    assert "Edited" in [booking["passengerName"] for booking in airline.bookings]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("[1]", "not a hints file"),
        ("POST /booking: {rule: []}", "did you mean 'rules'"),
        ("POST /booking: {valid: [{value: {}}]}", "did you mean 'values'"),
        ("POST /booking: {rules: 7}", "Expected `array`"),
    ],
)
def test_a_wrong_hints_file_is_refused_before_anything_is_sent(run, tmp_path, content, complaint):
    (path := tmp_path / "hints.yaml").write_text(content)
    with running_airline() as airline, pytest.raises(UsageError, match=complaint):
        run(airline, advice=AdviceSettings(hints=(path,)))
    assert not airline.requests


@pytest.mark.parametrize(
    ("advice", "complaint"),
    [
        (AdviceSettings("m"), "needs a server"),
        (AdviceSettings(None, ModelAccess("http://127.0.0.1:1")), "needs a model's name"),
        (AdviceSettings("m", ModelAccess("http://127.0.0.1:1", max_cost=1)), "needs the model's prices"),
        (AdviceSettings("m", ModelAccess("http://127.0.0.1:1", key_variable="NO_SUCH_KEY")), "is not set"),
    ],
)
def test_wrong_settings_are_refused(run, advice, complaint):
    with running_airline() as airline, pytest.raises(UsageError, match=complaint):
        run(airline, advice=advice)


def test_saving_does_not_replace_edited_hints(run, tmp_path):
    (path := tmp_path / "hints.yaml").write_text("# mine\n")
    with running_airline() as airline, pytest.raises(UsageError, match="may hold edits"):
        run(airline, advice=AdviceSettings(hints=(path,), save_hints=path))


def test_a_model_that_gave_no_advice_does_not_empty_the_saved_hints(run, tmp_path):
    (path := tmp_path / "hints.yaml").write_text("# mine\n")
    with running_airline() as airline, scripted_model() as model:
        _, said = run(airline, model.url, budget=5, advice=AdviceSettings(save_hints=path, overwrite=True))
    assert path.read_text() == "# mine\n"
    assert any("left as it was" in line for line in said)


def most_items(body):
    return body["response_format"]["json_schema"]["schema"]["properties"]["valid"]["maxItems"]


def test_a_data_set_has_ten_items_and_each_is_sent(run):
    ten = [{"values": TRIP | {"passengerName": f"Passenger {letter}"}} for letter in "ABCDEFGHIJ"]
    with running_airline() as airline, scripted_model(**KAT | {"data": {"valid": ten}}) as model:
        tested, _ = run(airline, model.url)
    assert [most_items(body) for body in model.asked("data")] == [10]
    assert any("valid items 10" in note and "items sent 10" in note for note in tested.summary.notes)


def test_a_model_that_cannot_finish_ten_items_is_asked_for_three_and_the_cache_knows(run):
    cut_off = reply(200, {"choices": [{"message": {"content": '{"valid": [{"val'}, "finish_reason": "length"}]})
    answers = KAT | {"data": lambda body: cut_off if most_items(body) == 10 else KAT["data"]}
    with running_airline() as airline, scripted_model(**answers) as model:
        tested, warnings = run(airline, model.url)
        run(airline, model.url)
    assert [most_items(body) for body in model.asked("data")] == [10, 3]
    assert airline.bookings and warnings == []
    assert any("asked for three" in note for note in tested.summary.notes)


def test_only_values_are_asked_for_at_autoresttests_temperature_and_cached_apart(run):
    with running_airline() as airline, scripted_model(**KAT) as model:
        run(airline, model.url, budget=20)
        run(airline, model.url, budget=20, preset="autoresttest")
    assert [body["temperature"] for body in model.asked("data")] == [0, 1]
    assert [body["temperature"] for body in model.asked("rules")] == [0]
