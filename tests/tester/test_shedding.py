import json
import tracemalloc

import pytest

from resthound.model.http import Exchange, Request, Response
from resthound.tester.brief import Brief
from resthound.tester.explorer import Explorer
from tests.support.explorers import TODAY
from tests.support.specs import api_of

NOTE = {"content": {"application/json": {"schema": {"properties": {"text": {"type": "string"}}}}}}


@pytest.mark.parametrize("size", [100_000, 600_000])
def test_memory_does_not_grow_with_the_number_of_large_replies(size):
    api = api_of({"paths": {"/notes": {"post": {"requestBody": NOTE, "responses": {"201": {}}}}}})
    explorer = Explorer(Brief(api, 1, TODAY, 1000))
    tracemalloc.start()
    try:
        for number in range(1, 301):
            turn = explorer.propose(number / 1000, 1000 - number)
            body = json.dumps({"id": number}).encode() + b" " * size
            explorer.observe(turn, Exchange(number, Request("POST", b"/notes"), Response(201, (), body), 0, 0))
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(explorer.world.pool.created) > 250
    assert held < 300 * size / 3
    assert all(each.exchange.response.json() for each in explorer.standings["POST /notes"].recipes)
