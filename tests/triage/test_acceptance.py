"""A baseline's entries for a family, an operation or a check."""

import json

import pytest

from resthound.jobs.analysis import analyse, analysis_settings, write_baseline
from resthound.jobs.reporting import write_report
from resthound.model.errors import UsageError
from resthound.model.faults import Check, Fault, Origin
from resthound.triage.baseline import entries_of, judged, unused
from tests.support.traffic import exchange, recording_of


def fault(name, *operations, check=Check.SERVER_ERROR, **more):
    return Fault(name, check, "", Origin(None, None, ""), (1,), operations, "", **more)


FAULTS = [
    fault("a", "GET /old/{id}", family="overflow"),
    fault("b", "GET /old/{id}", "GET /new"),
    fault("c", "POST /new", check=Check.MASKED_ERROR, kind="job"),
    fault("d"),
]


@pytest.mark.parametrize(
    ("entry", "accepted"),
    [
        ({"family": "overflow"}, "a"),
        ({"family": "b"}, "b"),
        ({"operation": "get /old/{id}"}, "a"),
        ({"operation": "/new"}, "c"),
        ({"operation": "GET /*"}, "ab"),
        ({"check": "server_error"}, "abd"),
        ({"check": "masked_error:job"}, "c"),
        ({"check": "masked_error:retried"}, ""),
        ({"check": "server_error", "operation": "POST /new"}, ""),
    ],
)
def test_an_entry_accepts_what_meets_all_its_conditions(entry, accepted):
    baseline = entries_of([{**entry, "reason": "known"}], "b.json")
    faults = [judged(baseline, each) for each in FAULTS]
    assert {each.id: each.accepted_because for each in faults if each.accepted} == dict.fromkeys(accepted, "known")
    assert bool(unused(baseline, faults)) == (not accepted)


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"check": "server_error"}, "no reason"),
        ({"reason": "known"}, "accepts nothing"),
        ({"check": "server_error", "opration": "GET /a", "reason": "known"}, "unknown key 'opration'"),
        ({"family": 123, "reason": "known"}, "no text"),
    ],
)
def test_an_entry_that_could_accept_too_much_is_refused(entry, words):
    with pytest.raises(UsageError, match=words):
        entries_of([entry], "b.json")


def test_reasons_outlive_writing_and_accepted_faults_open_no_alert(tmp_path):
    recording = recording_of(tmp_path / "r.rec", [exchange(1, "GET /a", 500)])
    path, rule = tmp_path / "baseline.json", {"check": "no_response", "reason": "the proxy drops some"}
    known = {"id": analyse(recording).faults[0].id, "reason": "waits for the next release"}
    path.write_text(json.dumps({"version": 1, "faults": [rule, known, "0123456789ab"]}))
    settings = analysis_settings(baseline=path)
    summary = analyse(recording, settings)
    assert any(note.endswith("may be fixed: check no_response, 0123456789ab.") for note in summary.notes)

    write_baseline(summary, path)
    first, second = json.loads(path.read_text())["faults"]
    assert (first, second["reason"]) == (rule, known["reason"])

    for used, results in ((None, 1), (settings, 0)):
        write_report(recording, "sarif", tmp_path / "r.sarif", settings=used)
        assert len(json.loads((tmp_path / "r.sarif").read_text())["runs"][0]["results"]) == results
