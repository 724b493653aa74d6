import itertools

from resthound.model.http import Exchange
from resthound.spec.encoding import encode
from resthound.tester.brief import Brief
from resthound.tester.explorer import Explorer
from tests.support.explorers import TODAY
from tests.support.library import library
from tests.support.shelves import Shelves
from tests.support.specs import api_of


def with_shelves(count):
    api = api_of(library())
    explorer, server, numbers = Explorer(Brief(api, 1, TODAY, 1000)), Shelves(), itertools.count(1)

    def send(turn):
        request = encode(api, turn.drafts[0].route.operation, turn.drafts[0].values, turn.drafts[0].media_type, "")
        explorer.observe(turn, Exchange(next(numbers), request, server(request), 0, 0))

    while len(server.shelves) < count:
        send(explorer.propose(0, 1000))
    return explorer, server, send


def test_several_workers_clean_up_side_by_side():
    explorer, server, send = with_shelves(5)
    for turn in filter(None, [explorer.propose(0, 1000), explorer.propose(0, 1000)]):
        send(turn)
    explorer.wind_down()
    rounds = []
    while turns := list(filter(None, [explorer.propose(0.9, 100) for _ in range(3)])):
        rounds.append(len(turns))
        for turn in turns:
            send(turn)
    assert max(rounds) == 3
    assert list(server.shelves) == ["500"]


def test_what_only_seems_to_be_gone_is_deleted_too():
    """A 404 counts against a resource even when it was about a made-up child, or the wrong field was in the path."""
    explorer, server, send = with_shelves(4)
    for entity in explorer.world.pool.created:
        entity.strikes = 2
    explorer.wind_down()
    while turn := explorer.propose(0.9, 100):
        send(turn)
    assert list(server.shelves) == ["500"]
