"""The two files were written by release 0.1.0, of `KNOWN` with and without its spans."""

from pathlib import Path

import pytest

from resthound.jobs.analysis import analysis_settings
from tests.support.failures import GENERIC, summary_of
from tests.support.known_faults import KNOWN, KNOWN_SPANS, KNOWN_SPEC
from tests.support.traffic import exchange


def judged(folder, written, exchanges, spans):
    baseline = analysis_settings(baseline=Path(__file__).parent / f"baseline-0.1.0-{written}.json").baseline
    return summary_of(folder, exchanges, spans, spec=KNOWN_SPEC, baseline=baseline)


def unaccepted(summary):
    return sorted(number for fault in summary.faults if not fault.accepted for number in fault.exchanges)


@pytest.mark.parametrize(("written", "spans"), [("untraced", ()), ("traced", KNOWN_SPANS)])
def test_the_same_faults_are_accepted_and_a_new_one_is_not(tmp_path, written, spans):
    later = [*KNOWN, exchange(15, "GET /fallback", 500, GENERIC), exchange(16, "GET /told", 500, "division by zero")]
    assert unaccepted(judged(tmp_path, written, later, spans)) == [15, 16]


def test_with_traces_switched_on_only_what_they_alone_show_is_new(tmp_path):
    assert unaccepted(judged(tmp_path, "untraced", KNOWN, KNOWN_SPANS)) == [14]


def test_with_traces_switched_off_it_says_why_it_lacks_some(tmp_path):
    summary = judged(tmp_path, "traced", KNOWN, ())
    assert unaccepted(summary) == [2, 3, 4]
    assert any("Write it again" in note for note in summary.notes)


def test_null_pointers_that_logback_wrote_are_told_apart_and_still_accepted(tmp_path):
    """0.1.0 took `null` for a message, and gave both this id."""
    stack = "java.lang.NullPointerException: null\n\tat shop.Routes.create(Routes.java:{})\n"
    failed = [exchange(line, "GET /a", 500, stack.format(line)) for line in (33, 34)]
    assert [fault.grounds.former for fault in summary_of(tmp_path, failed).faults] == [{"f75102e77a8b"}] * 2
