"""The graph of AutoRestTest's presets. `test_embeddings.py` has it with real vectors."""

import sys

import pytest

from resthound.tester import assembly
from resthound.tester.graph import embeddings
from resthound.tester.listing import dependencies
from resthound.tester.tuning import PRESETS
from tests.support.databases import Database
from tests.support.explorers import explore, explorer_of
from tests.support.library import body, document, parameter
from tests.support.servers import reply

PRESET = PRESETS["autoresttest"]
OK = {"200": {"description": ""}}
ALIKE = {("voucher", "coupon"): 0.71, ("voucher", "receipt"): 0.7}


@pytest.fixture
def tabled(monkeypatch):
    def similarity(one, other):
        return 1.0 if one == other else ALIKE.get((*one, *other), 0.0)

    monkeypatch.setattr(assembly, "load_similarity", lambda: similarity)


def offering(*names):
    fields = {"properties": {name: {"type": "string"} for name in names}}
    claim = {"post": {"parameters": [parameter("voucher", required=True)], "responses": OK}}
    return document({"/gifts": {"get": {"responses": {"200": body(fields)}}}, "/claims": claim})


def edges(spec, **settings):
    explorer = explorer_of(spec, **settings)
    listed = dependencies(explorer.world.routes.values(), explorer.composer)
    return [(each.field.rpartition(".")[2], each.source) for each in listed]


def test_an_edge_needs_a_similarity_over_the_papers_threshold(tabled):
    assert edges(offering("coupon"), tuning=PRESET) == [("coupon", "embedding")]
    assert edges(offering("receipt"), tuning=PRESET) == edges(offering("coupon")) == []


@pytest.mark.parametrize(("field", "used"), [("coupon", True), ("receipt", False)])
def test_a_field_that_only_a_reply_shows_is_weighed_too(tabled, field, used):
    def server(request):
        if request.path == "/gifts":
            return reply(200, {"id": 1, field: "k7x93q"})
        return reply(200 if b"voucher=k7x93q" in request.target else 400, {})

    _, traffic = explore(server, offering("id"), budget=100, tuning=PRESET)
    worked = [each for each, _ in traffic if each.request.path == "/claims" and each.status == 200]
    assert bool(worked) is used


def test_edges_between_all_ids_do_not_loosen_the_protection(tabled):
    database = Database(1)
    explore(database, database.description(), protect_existing=True, tuning=PRESET)
    assert database.harm() == []
    assert database.changed_own


def test_without_the_extra_the_preset_matches_words_and_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "wordllama", None)
    embeddings._model.cache_clear()
    assert edges(offering("voucher"), tuning=PRESET) == [("voucher", "names")]
    assert ["[embeddings] extra" in each for each in explorer_of(offering(), tuning=PRESET).notes.remarks] == [True]
    assert explorer_of(offering()).notes.remarks == []
