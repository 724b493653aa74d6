"""With --protect-existing, every row that was there reads back as it was."""

import itertools

import pytest

from tests.support.databases import Database
from tests.support.explorers import explore
from tests.support.library import body, document, parameter
from tests.support.servers import reply

ID = parameter("id", "path", type="integer")
NO_CONTENT = {"responses": {"204": {"description": ""}}}
TAG = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}
TAGS = {
    "/tags": {
        "get": {"responses": {"200": body({"type": "array"})}},
        "post": {"requestBody": body(TAG), "responses": {"201": body({"properties": {"id": {"type": "integer"}}})}},
    },
    "/tags/{id}": {"parameters": [ID], "delete": NO_CONTENT},
}


@pytest.mark.parametrize("seed", [1, 4, *(pytest.param(seed, marks=pytest.mark.external) for seed in range(5, 30))])
def test_no_row_of_a_generated_api_changes_and_the_run_still_writes(seed):
    database = Database(seed)
    workers = 4 if seed % 4 == 0 else 1
    explore(database, database.description(), seed=seed, workers=workers, protect_existing=True)
    assert database.harm() == []
    assert database.changed_own == {"PUT", "DELETE"}


def test_the_audit_sees_what_an_unprotected_run_does():
    database = Database(1)
    explore(database, database.description(), budget=100)
    assert len(database.harm()) > 3


def deleted(traffic):
    return {exchange.request.path for exchange, _ in traffic if exchange.request.method == "DELETE"}


def test_a_row_that_our_own_resource_refers_to_is_not_ours():
    numbers = itertools.count(1)
    transfer = {"type": "object", "properties": {"id": {"type": "integer"}, "user_id": {"type": "integer"}}}
    paths = {"/transfers": {"post": {"responses": {"201": body(transfer)}}}, "/users/{id}": TAGS["/tags/{id}"]}

    def server(request):
        return reply(201, {"id": next(numbers), "user_id": 3}) if request.method == "POST" else reply(404)

    explorer, traffic = explore(server, document(paths), budget=80, protect_existing=True)
    assert explorer.world.pool.created
    assert not deleted(traffic) & {f"/users/{number}" for number in range(100)}
    assert "--value 'DELETE /users/{id}:id=VALUE'" in explorer.policy.obstacles()["DELETE /users/{id}"]


def test_an_operation_that_overwrites_a_listed_row_is_sent_once_and_the_row_is_not_deleted():
    row = {"id": 7, "name": "old"}

    def server(request):
        row.update(request.json() if request.method == "POST" else {})
        return {"GET": reply(200, [row]), "POST": reply(201, row)}.get(request.method) or reply(404)

    explorer, traffic = explore(server, document(TAGS), budget=60, protect_existing=True)
    assert sum(exchange.request.method == "POST" for exchange, _ in traffic) == 1
    assert "/tags/7" not in deleted(traffic)
    assert "changed a row that was there before" in explorer.notes.remarks[0]


@pytest.mark.parametrize(("pin", "emptied"), [("tenant=acme", False), ("DELETE /{tenant}/tags:tenant=acme", True)])
def test_a_pinned_parent_is_emptied_only_if_it_was_pinned_for_that_operation(pin, emptied):
    tenant = parameter("tenant", "path")
    paths = {
        f"/{{tenant}}{path}": item | {"parameters": [tenant, *item.get("parameters", ())]}
        for path, item in TAGS.items()
    }
    paths["/{tenant}/tags"]["delete"] = NO_CONTENT
    _, traffic = explore(lambda _: reply(204), document(paths), budget=80, protect_existing=True, values=[pin])
    assert ("/acme/tags" in deleted(traffic)) == emptied


def test_a_made_up_name_is_ours_under_whatever_field_the_reply_shows_it():
    numbers, names = itertools.count(1), set()
    sent = {"type": "object", "required": ["username"], "properties": {"username": {"type": "string"}}}
    paths = {
        "/orgs": {"post": {"requestBody": body(sent), "responses": {"201": body(TAG)}}},
        "/orgs/{org}": {"parameters": [parameter("org", "path")], "delete": NO_CONTENT},
    }

    def server(request):
        if request.method == "POST" and isinstance(fields := request.json(), dict):
            names.add(name := str(fields.get("username")))
            return reply(201, {"id": next(numbers), "name": name})
        return reply(204 if request.path.removeprefix("/orgs/") in names else 404)

    explorer, _ = explore(server, document(paths), budget=60, protect_existing=True)
    assert "DELETE /orgs/{org}" in explorer.world.reached
