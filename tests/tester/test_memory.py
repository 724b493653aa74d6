import gc
import itertools
import json
import tracemalloc

import pytest

from resthound.model.http import Exchange, Request, Response
from resthound.spec.encoding import encode
from resthound.tester.brief import Brief
from resthound.tester.explorer import Explorer
from resthound.tester.strategies import cleaning
from resthound.tester.tuning import Tuning
from resthound.tester.world import world
from resthound.tester.world.drafts import Done, Sent
from tests.support.explorers import TODAY, explore
from tests.support.library import library, parameter
from tests.support.servers import reply
from tests.support.shelves import Shelves
from tests.support.specs import api_of

BUDGET = 3000
ONE_BY_ONE = Tuning(off=frozenset({"races"}))  # these tests answer one request a turn
NOTE = {"content": {"application/json": {"schema": {"properties": {"text": {"type": "string"}}}}}}


def alive(kind, explorer):
    routes = explorer.world.routes
    return sum(type(each) is kind and each.route is routes.get(each.route.key) for each in gc.get_objects())


def test_old_exchanges_are_freed_without_the_collector_and_what_they_created_is_still_deleted(monkeypatch):
    monkeypatch.setattr(world, "_TRIM_FROM", 500)
    monkeypatch.setattr(world, "_TRIM_EVERY", 500)
    monkeypatch.setattr(world, "_RECENT", 100)
    api, server, number = api_of(library()), Shelves(), 0
    explorer = Explorer(Brief(api, 1, TODAY, BUDGET, ONE_BY_ONE, protect_existing=True))
    gc.disable()
    try:
        while number < BUDGET and (turn := explorer.propose(number / BUDGET, BUDGET - number)):
            number, draft = number + 1, turn.drafts[0]
            request = encode(api, draft.route.operation, draft.values, draft.media_type, "")
            explorer.observe(turn, Exchange(number, request, server(request), number, 0))
            if number == 2500:
                requests, replies = alive(Sent, explorer), alive(Done, explorer)
    finally:
        gc.enable()
    assert 100 < requests < 800
    assert replies < 120
    assert list(server.shelves) == ["500"]
    assert list(server.books["500"]) == ["600"]


@pytest.mark.parametrize("size", [100_000, 600_000])
def test_memory_does_not_grow_with_the_number_of_large_replies(size):
    api = api_of({"paths": {"/notes": {"post": {"requestBody": NOTE, "responses": {"201": {}}}}}})
    explorer = Explorer(Brief(api, 1, TODAY, 1000, ONE_BY_ONE))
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
    assert all(each.exchange.response.json() for each in explorer.world.operations["POST /notes"].recipes)


def test_a_long_run_deletes_as_it_goes(monkeypatch):
    monkeypatch.setattr(cleaning, "_BACKLOG", 60)
    notes, numbers, most = set(), itertools.count(10**6), [0]

    def server(request):
        most[0] = max(most[0], len(notes))
        if request.method == "POST":
            notes.add(number := next(numbers))
            return reply(201, {"id": number})
        known = [each for each in notes if request.path == f"/notes/{each}"]
        notes.difference_update(known)
        return reply(204 if known else 404)

    creation = {"requestBody": NOTE, "responses": {"201": {}}}
    deletion = {"parameters": [parameter("id", "path", type="integer")], "responses": {"204": {}}}
    explore(server, {"paths": {"/notes": {"post": creation}, "/notes/{id}": {"delete": deletion}}}, budget=1200)
    assert most[0] < 100 < next(numbers) - 10**6 - 200
    assert not notes
