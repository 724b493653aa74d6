import json
import tracemalloc

from resthound.model.http import Exchange, Request, Response
from resthound.tester.campaign import Brief
from resthound.tester.explorer import Explorer
from tests.support.campaigns import TODAY
from tests.support.specs import api_of

NOTE = {"content": {"application/json": {"schema": {"properties": {"text": {"type": "string"}}}}}}


def test_memory_does_not_grow_with_the_size_of_replies():
    api = api_of({"paths": {"/notes": {"post": {"requestBody": NOTE, "responses": {"201": {}}}}}})
    explorer = Explorer(Brief(api, 1, TODAY, 1000))
    tracemalloc.start()
    try:
        for number in range(1, 301):
            turn = explorer.propose(number / 1000, 1000 - number)
            body = json.dumps({"id": number}).encode() + b" " * 100_000
            explorer.observe(turn, Exchange(number, Request("POST", b"/notes"), Response(201, (), body), 0, 0))
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(explorer.campaign.pool.created) > 250
    assert held < 300 * 100_000 / 2
    assert all(each.exchange.response.json() for each in explorer.campaign.standings["POST /notes"].recipes)
