from dataclasses import replace

from resthound.model.http import Silence
from resthound.tester.concurrency import Concurrency
from tests.support.traffic import exchange


def served(concurrency, at_once, replies=400, status=200):
    """The number of workers after each reply of a server that serves so many at once, and queues the rest."""
    history = []
    for number in range(replies):
        operation, cost = (("GET /quick", 0.01), ("GET /slow", 0.2))[number % 2]
        seconds = cost * max(1, concurrency.workers / at_once)
        concurrency.observe(operation, replace(exchange(status=status), seconds=seconds))
        history.append(concurrency.workers)
    return history


def test_it_rises_to_what_the_server_can_take():
    assert set(served(Concurrency(), at_once=8)[-200:]) <= set(range(8, 15))


def test_it_stays_low_for_a_server_that_serves_one_at_a_time():
    assert max(served(Concurrency(), at_once=1)) == 2


def test_it_backs_off_when_the_server_slows():
    concurrency = Concurrency()
    served(concurrency, at_once=16)
    assert concurrency.workers == 16
    assert served(concurrency, at_once=2)[-1] <= 3


def test_refusals_and_time_outs_bring_it_down_to_one():
    for status in (429, 503, Silence.TIMEOUT):
        concurrency = Concurrency()
        served(concurrency, at_once=16)
        assert served(concurrency, 16, replies=60, status=status)[-1] == 1
