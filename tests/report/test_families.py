import json
from io import StringIO

import pytest
from rich.console import Console

from resthound.jobs.analysis import analyse
from resthound.model.faults import DEFAULT_FAIL_ON
from resthound.report.families import Weight, families_of
from resthound.report.terminal import print_summary
from resthound.store.reader import Recording
from resthound.summary.settings import AnalysisSettings
from tests.support.cli import resthound
from tests.support.failures import summary_of
from tests.support.families import OVERFLOW, families_recording
from tests.support.known_faults import python_stack
from tests.support.reports import reported
from tests.support.traffic import exchange

TITLES = ["GET /pools/{id}: zero in query.limit gives 500", OVERFLOW, "replies have null where the spec allows none"]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return families_recording(tmp_path_factory.mktemp("families") / "run.rec")


def test_a_valid_request_that_crashes_comes_before_a_larger_family_of_hostile_ones(recording):
    families = families_of(analyse(recording), DEFAULT_FAIL_ON)
    assert [(family.title, len(family.faults)) for family in families] == list(zip(TITLES, (1, 3, 4), strict=True))


def test_a_family_has_the_same_id_in_a_run_that_meets_only_one_of_its_faults(recording, tmp_path):
    (alone,) = summary_of(tmp_path, [exchange(1, "GET /other", 500, python_stack("other", OVERFLOW))]).faults
    listed = json.loads(resthound("faults", recording, "--json").stdout)["faults"]
    assert sum(fault["family"] == alone.family for fault in listed) == 3


def test_a_bare_exception_in_two_places_is_two_families(tmp_path):
    failures = [exchange(n, "GET /a", 500, python_stack(name, "AssertionError")) for n, name in enumerate("fg", 1)]
    assert len(families_of(summary_of(tmp_path, failures), DEFAULT_FAIL_ON)) == 2


def test_a_family_that_is_accepted_in_part_still_fails(recording):
    summary = analyse(recording, AnalysisSettings(baseline=frozenset([analyse(recording).faults[0].id])))
    overflows = [family for family in families_of(summary, DEFAULT_FAIL_ON) if OVERFLOW in family.first.family_title]
    assert [(family.weight, len(family.faults)) for family in overflows] == [(Weight.FAILING, 2), (Weight.ACCEPTED, 1)]


def test_every_summary_leads_with_families_and_names_no_origin_for_one_service(recording, tmp_path):
    terminal = StringIO()
    with Recording(recording) as opened:
        print_summary(analyse(recording), opened, Console(file=terminal))
    texts = [terminal.getvalue(), resthound("faults", recording).stdout]
    texts += [reported(recording, form, tmp_path, form) for form in ("markdown", "html")]
    for text in texts:
        places = [text.index(title) for title in TITLES]
        assert places == sorted(places)
        assert "origin unknown" not in text.lower()
    assert "4 faults found, in 2 families." in texts[0]
    assert "For level 1, send a request to /shutdown (not tried: it was filtered out)." in texts[0]
