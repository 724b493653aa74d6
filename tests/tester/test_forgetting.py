import gc

import pytest

from resthound.model.http import Exchange
from resthound.spec.encoding import encode
from resthound.tester import forgetting
from resthound.tester.campaign import Brief
from resthound.tester.drafts import Done
from resthound.tester.explorer import Explorer
from tests.support.campaigns import TODAY
from tests.support.library import api_of, library
from tests.support.shelves import Shelves

BUDGET = 4000


def explore(monkeypatch, every):
    """The server afterwards, and how many whole exchanges the tester held before it cleaned up."""
    monkeypatch.setattr(forgetting, "_EVERY", every)
    monkeypatch.setattr(forgetting, "_RECENT", 100)
    api, server, number, held = api_of(library()), Shelves(), 0, None
    explorer = Explorer(Brief(api, 1, TODAY, BUDGET, protect_existing=True))
    while number < BUDGET and (turn := explorer.propose(number / BUDGET, BUDGET - number)):
        number, draft = number + 1, turn.draft
        request = encode(api, draft.route.operation, draft.values, draft.media_type, "")
        explorer.observe(turn, Exchange(number, request, server(request), number, 0))
        if number == 3000:
            gc.collect()
            alive = [each for each in gc.get_objects() if type(each) is Done]
            ours = [done for done in alive if done.route is explorer.campaign.routes.get(done.route.key)]
            held = sum(bool(done.exchange.request.method) for done in ours)
    return server, held


@pytest.mark.parametrize(("every", "bounded"), [(500, True), (10 * BUDGET, False)])
def test_old_exchanges_are_let_go_and_what_they_created_is_still_deleted(monkeypatch, every, bounded):
    server, held = explore(monkeypatch, every)
    assert held < 1000 if bounded else held > 1500
    assert list(server.shelves) == ["500"]
    assert list(server.books["500"]) == ["600"]
