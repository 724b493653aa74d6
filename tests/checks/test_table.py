"""The table of checks, and what a check can see and say through it."""

import json
import pickle
import re
from pathlib import Path

import pytest

from resthound.checks.definition import Category, Definition, Kind, Severity
from resthound.checks.table import CHECKS, of_severity, parse_fail_on
from resthound.model.api import SpecSource
from resthound.model.errors import UsageError
from resthound.model.faults import ADVISORY, DEFAULT_FAIL_ON, Beat, Check
from resthound.model.steps import Part, Step
from resthound.report.findings import Findings
from resthound.report.scripts.writing import script_of
from resthound.store.reader import Recording
from resthound.store.writer import RecordingWriter
from resthound.summary.recording import AnalysisSettings, summarise
from tests.support.library import call, create, library, shelf, traffic


def test_the_table_agrees_with_the_public_constants_and_the_manual():
    assert of_severity(Severity.CRASH) == DEFAULT_FAIL_ON
    assert set(of_severity(Severity.ADVISORY)) == {*ADVISORY, "masked_error:retried"}
    assert "masked_error:job" in of_severity(Severity.WRONG)
    manual = "".join(page.read_text() for page in (Path(__file__).parents[2] / "docs").glob("*.md"))
    names = {*CHECKS, *(kind for check in CHECKS.values() if check.judge for kind in check.kinds)}
    assert names - set(re.findall(r"`(?:\w+:)?(\w+)`", manual)) == set()


def test_a_code_of_web_fuzzing_commons_has_one_id():
    categories = {check.category_of(kind) for check in CHECKS.values() for kind in (None, *check.kinds)}
    assert len(categories) == len({each.code for each in categories}) == len({each.id for each in categories})
    assert all(each.id.startswith("RESTHOUND_") == (each.code >= 900) for each in categories)


def test_a_name_outside_the_enumeration_behaves_as_a_member_and_is_not_listed():
    mine = Check.named("mine")
    assert (mine, mine.value, f"{mine}") == ("mine",) * 3 and pickle.loads(pickle.dumps(mine)) is mine
    assert mine not in list(Check) and Check.named("race") is Check.RACE


def test_fail_on_takes_checks_and_kinds():
    assert parse_fail_on(["Server-Error, http_rule:allow", "none"]) == ("server_error", "http_rule:allow")
    assert parse_fail_on(["all"]) == tuple(CHECKS)
    for typed, said in [
        ("http_rule:alow", "did you mean 'allow'"),
        ("server_error:500", "no kinds"),
        ("all:x", "no check"),
    ]:
        with pytest.raises(UsageError, match=said):
            parse_fail_on([typed])


def findings(tmp_path, calls, checks=(), steps=(), fail_on=DEFAULT_FAIL_ON):
    with RecordingWriter(tmp_path / "r.rec", settings={}) as writer:
        writer.set_spec(SpecSource("spec.json", {"spec.json": json.dumps(library()).encode()}))
        for exchange in traffic(*calls):
            writer.add_exchange(exchange, dict(steps).get(exchange.id))
    recording = Recording(tmp_path / "r.rec")
    return Findings(recording, summarise(recording, AnalysisSettings(checks=checks)), fail_on)


def entry(judge, **more):
    return (Definition("mine", "Mine", "It is wrong.", Severity.WRONG, Category(998, "MINE"), judge, **more),)


def test_an_experiment_is_judged_once_and_told_as_a_story(tmp_path):
    def judge(seen):
        if not seen.experiment:
            return None
        write, read = seen.experiment
        story = (Beat("sent", write.exchange.request.text, write.exchange.id), Beat("read back", read.json["name"]))
        return seen.failure("mine", "lost", kind="lost", related=(write.exchange.id,), story=story)

    calls = [call("PUT /shelves/1", 200, shelf(1), sent={"name": "elm"}), *[call("GET /shelves/1", 200, shelf(1))] * 2]
    steps = {1: Step("PUT /shelves/{shelfId}", part=Part(7, "mine", "write"))}
    steps[3] = Step("GET /shelves/{shelfId}", part=Part(7, "mine", "read"))
    kinds = {"lost": Kind("Lost.", assertion="assert response.json()['name'] == 'elm'")}
    found = findings(tmp_path, calls, entry(judge, kinds=kinds), steps)
    with found.recording:
        [fault] = found.faults
        assert (fault.check, fault.kind, fault.exchanges) == ("mine", "lost", (3,))
        assert [each.id for each in found.case(fault)] == [1, 3]
        assert 'sent: {"name": "elm"} (exchange 1)\nread back: oak' in found.account(fault)
        assert "    assert response.json()['name'] == 'elm'\n" in script_of(found).text
        assert found.verdict.startswith("1 fault found")
        assert found.summary.failing(["mine:lost"]) and not found.summary.failing(["mine:other"])


def test_a_check_sees_a_resources_history_keeps_state_and_speaks_last(tmp_path):
    def histories(_traffic):
        return {}

    def judge(seen):
        seen.traffic.state(histories)[seen.exchange.id] = [each.exchange.id for each in seen.history]

    def finish(whole):
        yield whole.seen(2).failure("mine", str(whole.state(histories)))

    calls = [create(1), create(2), call("GET /shelves", 200, []), *[call("GET /shelves/1", 200, shelf(1))] * 2]
    found = findings(tmp_path, calls, entry(judge, finish=finish))
    with found.recording:
        [failure] = found.summary.failures
        assert (failure.exchange, failure.message) == (2, "{1: [], 2: [], 3: [], 4: [1], 5: [1, 4]}")


def test_a_rule_of_http_is_one_fault_wherever_it_is_broken(tmp_path):
    lines = [("PATCH /shelves", 405), ("TRACE /shelves/1", 405), ("GET /shelves", 405), ("GET /shelves/1", 401)]
    found = findings(tmp_path, [call(*line, reply={"date": "today"}) for line in lines])
    with found.recording:
        rules = {each.kind: each.exchanges for each in found.faults if each.check is Check.HTTP_RULE}
        assert rules == {"allow": (1, 2, 3), "www_authenticate": (4,)}
