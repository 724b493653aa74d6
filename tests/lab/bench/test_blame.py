import pytest

from resthound.lab.bench.blame import Sighting, casualties, killer
from resthound.model.http import Silence

DROPPED, UNREACHABLE = Silence.DROPPED, Silence.UNREACHABLE


def traffic(*outcomes):
    """One request after another, each taking ten milliseconds; the first ends at 100.01."""
    return [
        Sighting(n, 100 + (n - 1) / 100, 100 + n / 100, *((each, None) if isinstance(each, int) else (0, each)))
        for n, each in enumerate(outcomes, 1)
    ]


@pytest.mark.parametrize(
    ("outcomes", "death", "culprit", "bystanders"),
    [
        ((200, 500, DROPPED, UNREACHABLE, UNREACHABLE), 100.03, 3, {4, 5}),
        ((200, DROPPED, DROPPED, UNREACHABLE), 100.035, 2, {3, 4}),  # the second sat in the dying server's backlog
        ((DROPPED, 200, DROPPED), 100.03, 3, set()),  # it lived through the first
        ((500, 502, 502, 502, 200), 100.025, 2, {3, 4}),  # a downstream service, noticed late
        ((200, 201), 101.0, 2, set()),  # it answered, then died
        ((500, 200, 201), 100.04, 3, set()),  # an ordinary failure shortly before is not to blame
        ((200, 500), 160.0, None, set()),  # it died by itself
        ((), 100.0, None, set()),
    ],
)
def test_the_request_that_killed_a_service_is_told_from_those_that_met_it_dead(outcomes, death, culprit, bystanders):
    sightings = traffic(*outcomes)
    found = killer(sightings, 0, death)
    assert (found and found.id) == culprit
    assert casualties(sightings, found, death, death + 1) == bystanders


def test_failures_before_the_last_recovery_and_after_the_next_are_left_alone():
    sightings = traffic(DROPPED, DROPPED, 500)
    found = killer(sightings, 100.005, 100.015)
    assert found.id == 2
    assert casualties(sightings, found, 100.015, 100.019) == set()
