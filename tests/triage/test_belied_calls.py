"""A call whose two ends disagree about whether it failed."""

import pytest

from resthound.jobs.analysis import analyse
from resthound.model.traces import SpanKind
from tests.support.traffic import exchange, recording_of, span

CANCELLED = {"status": None, "error": True, "attributes": {"error.type": "cancelled"}}


@pytest.mark.parametrize(
    ("call", "served", "faults"),
    [
        ({"status": 400}, {"status": 500}, 0),
        ({"status": 500}, {"status": 500}, 1),
        (CANCELLED, {"end": 90}, 0),
        (CANCELLED, {"end": 900}, 1),
    ],
)
def test_it_is_a_masked_error_only_if_the_other_end_does_not_belie_it(tmp_path, call, served, faults):
    spans = [
        span(1, "a", start=1, end=110),
        span(1, "b", "a", kind=SpanKind.CLIENT, method="GET", start=10, end=100, **call),
        span(1, "c", "b", "visits", **{"method": "GET", "start": 20, "end": 90} | served),
    ]
    summary = analyse(recording_of(tmp_path / "r.rec", [exchange(1, "GET /owners", 200)], spans=spans))
    assert [fault.check for fault in summary.faults] == ["masked_error"] * faults
