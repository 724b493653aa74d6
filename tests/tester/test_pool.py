import json

import pytest

from resthound.model.http import Exchange, Request, Response
from resthound.tester.compose.filling import Wish
from resthound.tester.world.drafts import Done
from tests.support.explorers import explorer_of
from tests.support.library import library


@pytest.mark.parametrize(("listed_at", "ours"), [(10.1, True), (5.0, False)])
def test_a_resource_is_ours_even_if_a_list_showed_it_while_it_was_being_made(listed_at, ours):
    explorer, shelf = explorer_of(library()), {"id": 7001, "name": "new"}
    for number, key, status, body, started in (
        (2, "GET /shelves", 200, [shelf], listed_at),
        (1, "POST /shelves", 201, shelf, 10.0),
    ):
        draft = explorer.composer.compose(explorer.world.routes[key], Wish())
        response = Response(status, (), json.dumps(body).encode())
        done = Done(draft, Exchange(number, Request(key.split()[0], b"/shelves"), response, started, 1.0))
        explorer.world.pool.learn(done)
        explorer.world.add(done)
    assert len(explorer.world.pool.created) == ours
