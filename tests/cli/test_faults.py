import json

import pytest

from resthound.jobs.analysis import analyse, analysis_settings, write_baseline
from resthound.model.errors import UsageError
from resthound.model.faults import DEFAULT_FAIL_ON
from tests.support.cli import resthound
from tests.support.failures import hop
from tests.support.traffic import exchange, recording_of, span


@pytest.fixture
def recording(tmp_path):
    spans = [span(1, "g", None, "gateway", 500), *hop(1, "s", "g", "gateway", "stock", 500)]
    exchanges = [exchange(1, "GET /pets", 500), exchange(2, "GET /owners", 500, "invalid \x1b[2J thing")]
    return recording_of(tmp_path / "run.rec", exchanges, spans=spans)


def test_a_baseline_accepts_known_faults_and_no_new_one(recording, tmp_path):
    baseline = tmp_path / "baseline.json"
    document = json.loads(resthound("faults", recording, "--json", "--write-baseline", baseline).stdout)
    assert document["strategy"] == "origin"
    assert [(one["check"], one["service"], one["downstream"], one["exchanges"]) for one in document["faults"]] == [
        ("server_error", "stock", True, [1]),
        ("server_error", None, None, [2]),
    ]
    shown = resthound("faults", recording, "--baseline", baseline).stdout
    assert shown.count("(accepted)") == 2
    assert "stock (downstream)" in shown
    assert "\x1b" not in shown

    later = [exchange(1, "GET /new", 500), exchange(2, "GET /owners", 500, "invalid \x1b[2J thing")]
    summary = analyse(recording_of(tmp_path / "later.rec", later), analysis_settings(baseline=baseline))
    assert [fault.exchanges for fault in summary.failing(DEFAULT_FAIL_ON)] == [(1,)]
    with pytest.raises(UsageError, match="not of hybrid"):
        analysis_settings(strategy="hybrid", baseline=baseline)


def test_a_baseline_never_replaces_another_kind_of_file(recording):
    with pytest.raises(UsageError, match="not a baseline"):
        write_baseline(analyse(recording), recording)
    assert analyse(recording).requests == 2


@pytest.mark.parametrize("text", ["[]", '{"version": 2, "faults": []}', '{"version": 1, "faults": [{}]}', "{"])
def test_a_bad_baseline_is_refused(tmp_path, text):
    (tmp_path / "b.json").write_text(text)
    with pytest.raises(UsageError, match=r"b\.json"):
        analysis_settings(baseline=tmp_path / "b.json")


def test_a_mistyped_strategy_gets_one_line(recording):
    assert "did you mean 'hybrid'" in resthound("faults", recording, "--strategy", "hybird", expect=2).stderr


def test_all_requests_are_said_to_be_traced_only_if_they_were(tmp_path):
    exchanges, spans = map(exchange, range(1, 251)), map(span, range(1, 250))
    assert "99.6% of requests" in resthound("faults", recording_of(tmp_path / "r.rec", exchanges, spans=spans)).stdout
