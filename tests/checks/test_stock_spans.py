"""The checks on traces, on what OpenTelemetry's own instrumentation sent. stock_spans/README.md says how."""

import gzip
import json
from pathlib import Path

import pytest

from resthound.capture.traces import otlp
from resthound.checks.calls.work import repeated_write
from resthound.model.trees import Tree
from resthound.store.reader import Recording
from resthound.summary.recording import summarise
from tests.support.traffic import exchange, recording_of, trace_id_of

pytestmark = pytest.mark.external

FOLDER = Path(__file__).parent / "stock_spans"
SPEC = FOLDER / "openapi.yaml"
STATEMENT_KEYS = {"old": "db.statement", "current": "db.query.text"}
RUNS = [f"{language}-{age}" for language in ("python", "java", "node", "go") for age in STATEMENT_KEYS]


class Run:
    def __init__(self, name, folder):
        saved = json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))
        self.name, self.spans = name, otlp.from_json(saved).spans
        self.numbers = {each["line"]: number for number, each in enumerate(saved["exchanges"], 1)}
        exchanges = [exchange(number, **each) for number, each in enumerate(saved["exchanges"], 1)]
        with Recording(recording_of(folder / "a.rec", exchanges, spans=self.spans, spec=SPEC)) as recording:
            self.summary = summarise(recording)

    def found(self, check):
        lines = {number: line for line, number in self.numbers.items()}
        faults = (each for each in self.summary.faults if each.check == check)
        return [(each.origin.service, each.title, [lines[number] for number in each.exchanges]) for each in faults]

    def tree(self, line):
        return Tree([span for span in self.spans if span.trace_id == trace_id_of(self.numbers[line])])


@pytest.fixture(scope="module", params=RUNS)
def run(request, tmp_path_factory):
    return Run(request.param, tmp_path_factory.mktemp("stock"))


def test_each_run_has_the_convention_that_its_name_says(run):
    keys = {key for span in run.spans for key in span.attributes} & set(STATEMENT_KEYS.values())
    assert keys == {STATEMENT_KEYS[run.name.partition("-")[2]]}


def test_a_query_for_each_row_is_found_and_one_for_all_is_not(run):
    title = "orders repeats for each item: SELECT row_to_json(orders) FROM orders WHERE id = ?"
    assert run.found("repeated_call") == [("orders", title, ["GET /orders"])]


def test_a_retry_that_inserts_again_is_found_and_one_that_a_key_stops_is_not(run):
    title = "POST /orders: orders retries POST /charges of payments, which then takes effect twice"
    assert run.found("duplicate_write") == [("orders", title, ["POST /orders?item=slow"])]


def test_six_attempts_are_a_storm(run):
    title = "POST /charges of payments is tried 6 times while it fails"
    assert run.found("retry_storm") == [("orders", title, ["POST /orders?item=down"])]


def test_a_retry_that_worked_is_only_a_remark(run):
    assert {each.kind for each in run.summary.faults if each.check == "masked_error"} == {"retried"}


def test_a_write_is_suspect_only_where_it_was_made_twice(run):
    served, statement = repeated_write(run.tree("POST /notes?item=tea"))
    assert (served.service, statement) == ("orders", "INSERT INTO notes (item) VALUES (?)")
    assert repeated_write(run.tree("POST /orders?item=tea")) is None


def test_the_map_says_what_the_caller_does_when_the_call_fails(run):
    [call] = run.summary.service_map.calls
    assert (call.caller, call.callee) == ("orders", "payments")
    assert call.on_failure == {"POST /charges": {"retries, and recovers": 2, "retries, then fails": 1}}
