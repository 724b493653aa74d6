import itertools

from resthound.model.http import Exchange
from resthound.spec.encoding import encode
from resthound.tester.brief import Brief
from resthound.tester.explorer import Explorer
from tests.support.explorers import TODAY
from tests.support.library import library
from tests.support.shelves import Shelves
from tests.support.specs import api_of


def test_what_only_seems_to_be_gone_is_deleted_too():
    """A 404 counts against a resource even when it was about a made-up child, or the wrong field was in the path."""
    api = api_of(library())
    explorer, server, numbers = Explorer(Brief(api, 1, TODAY, 1000)), Shelves(), itertools.count(1)

    def send(turn):
        request = encode(api, turn.drafts[0].route.operation, turn.drafts[0].values, turn.drafts[0].media_type, "")
        explorer.observe(turn, Exchange(next(numbers), request, server(request), 0, 0))

    while len(server.shelves) < 4:
        send(explorer.propose(0, 1000))
    for entity in explorer.world.pool.created:
        entity.strikes = 2
    explorer.wind_down()
    while turn := explorer.propose(0.9, 100):
        send(turn)
    assert list(server.shelves) == ["500"]
