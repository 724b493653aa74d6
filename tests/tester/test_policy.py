"""Descriptions and replies that make something which was there before look like the run's own."""

import uuid

import pytest

from resthound.jobs.access import AccessSettings
from tests.support.explorers import explorer_of
from tests.support.library import body, document, parameter
from tests.support.servers import reply
from tests.support.shelves import run_against

OLD = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
ID = parameter("id", "path")
ITEM = {"type": "object", "properties": {"id": {"type": "string"}}}
LISTING = {"responses": {"200": body({"type": "array", "items": ITEM})}}
CREATION = {"responses": {"201": body(ITEM)}}
CHANGE = {"responses": {"204": {"description": ""}}}
LOGGED_IN = {"access": AccessSettings(bearer="t0ken-of-ours")}


def with_one_old_item(request):
    if request.method == "GET":
        return reply(200, [{"id": OLD}])
    return reply(201, {"id": str(uuid.uuid4())}) if request.method == "POST" else reply(204)


def changed(paths, folder, **settings):
    _, traffic = run_against(with_one_old_item, document(paths), folder, **settings)
    return [exchange.request.path for exchange, _ in traffic if exchange.request.method != "GET"]


@pytest.mark.parametrize(
    ("collection", "action", "settings"),
    [
        ("orders", "cancel", {"protect_existing": True}),
        ("orders", "delete-items", {"protect_existing": True}),
        ("users", "disable", LOGGED_IN),
        ("users", "password", LOGGED_IN),
    ],
)
@pytest.mark.external  # only for its time
def test_an_action_that_documents_a_201_is_no_creation(tmp_path, collection, action, settings):
    paths = {
        f"/{collection}": {"get": LISTING, "post": CREATION},
        f"/{collection}/{{id}}/{action}": {"parameters": [ID], "post": CREATION},
    }
    sent = changed(paths, tmp_path, **settings)
    assert any(path.endswith(action) for path in sent)
    assert f"/{collection}/{OLD}/{action}" not in sent


@pytest.mark.parametrize("action", ["search", "lookup"])
def test_what_an_action_shows_with_a_201_is_not_ours_to_delete(tmp_path, action):
    def server(request):
        return reply(201, {"id": OLD, "petId": OLD}) if request.method == "POST" else reply(204)

    paths = {f"/pets/{action}": {"post": CREATION}, "/pets/{id}": {"parameters": [ID], "delete": CHANGE}}
    for protect, expected in ((False, True), (True, False)):
        _, traffic = run_against(server, document(paths), tmp_path, budget=60, protect_existing=protect)
        assert any(exchange.request.path == f"/pets/{OLD}" for exchange, _ in traffic) == expected


@pytest.mark.parametrize("name", ["id", "petId"])
def test_protect_existing_creates_with_no_id_that_may_exist(tmp_path, name):
    pet = {"type": "object", "required": [name], "properties": {name: {"type": "integer"}}}
    paths = {"/pets": {"post": CREATION | {"requestBody": body(pet)}}}
    _, traffic = run_against(lambda _: reply(201, {}), document(paths), tmp_path, protect_existing=True)
    bodies = [exchange.request.json() for exchange, _ in traffic]
    ids = [each[name] for each in bodies if isinstance(each, dict) and type(each.get(name)) is int]
    assert len(ids) > 50
    assert min(map(abs, ids)) >= 10**8


@pytest.mark.parametrize("name", ["notes", "add-note"])
def test_protect_existing_creates_under_an_existing_parent_only_if_it_is_pinned(tmp_path, name):
    paths = {"/orders": {"get": LISTING}, f"/orders/{{id}}/{name}": {"parameters": [ID], "post": CREATION}}
    operation = f"POST /orders/{{id}}/{name}"
    tested, traffic = run_against(
        lambda each: reply(404) if "/orders/" in each.path else with_one_old_item(each),
        document(paths),
        tmp_path,
        budget=30,
        protect_existing=True,
    )
    assert not [exchange for exchange, _ in traffic if OLD in exchange.request.path]
    assert f"--value '{operation}:id=VALUE'" in tested.summary.operations[operation].reason
    pinned = (f"{operation}:id={OLD}",)
    assert f"/orders/{OLD}/{name}" in changed(paths, tmp_path, budget=30, protect_existing=True, values=pinned)


@pytest.mark.parametrize(
    ("path", "refused"),
    [("/cache/reset", True), ("/purgeLogs", True), ("/transfers", False), ("/pet", False)],
)
def test_protect_existing_goes_by_the_name_of_a_post_whatever_its_status(path, refused):
    explorer = explorer_of(document({path: {"post": CREATION}}), protect_existing=True)
    assert explorer.policy.may_send(explorer.world.routes[f"POST {path}"]) != refused


@pytest.mark.parametrize(
    ("path", "refused"),
    [
        ("/auth/log-out", True),
        ("/realms/{id}/logout", True),
        ("/users/{id}/logout", False),
        ("/certificates/{id}/revoke", False),
    ],
)
def test_it_does_not_log_out(path, refused):
    api = document({path: {"post": {"parameters": [ID] * ("{" in path), **CHANGE}}})
    explorer = explorer_of(api, identities=("me",))
    assert explorer.policy.may_send(explorer.world.routes[f"POST {path}"]) != refused


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(("noun", "settings"), [("folder", {"protect_existing": True}), ("user", LOGGED_IN)])
def test_a_mutation_does_not_move_an_existing_id_into_the_path(tmp_path, noun, settings, seed):
    group = {"type": "string"} | ({"example": OLD} if noun == "folder" else {})
    referring = {"type": "object", "required": ["groupId"], "properties": {"groupId": group}}
    paths = {
        "/groups": {"get": LISTING},
        f"/{noun}s": {"post": CREATION},
        f"/{noun}s/{{id}}": {"parameters": [ID], "patch": {"requestBody": body(referring), **CHANGE}},
    }
    assert f"/{noun}s/{OLD}" not in changed(paths, tmp_path, budget=400, seed=seed, **settings)


@pytest.mark.parametrize(
    ("schema", "likely"),
    [
        ({"type": "string", "format": "date"}, "-"),
        ({"type": "string", "pattern": "^(production|development)$"}, "production"),
    ],
)
def test_protect_existing_does_not_make_up_one_of_a_few_possible_names(tmp_path, schema, likely):
    paths = {"/plans/{id}": {"parameters": [parameter("id", "path", **schema)], "delete": CHANGE}}
    assert not [path for path in changed(paths, tmp_path, budget=40, protect_existing=True) if likely in path[:19]]


def test_protect_existing_does_not_try_the_first_number_of_a_range(tmp_path):
    number = parameter("id", "path", type="integer", minimum=10**8)
    paths = {"/plans/{id}": {"parameters": [number], "delete": CHANGE}}
    assert f"/plans/{10**8}" not in changed(paths, tmp_path, protect_existing=True)


def test_what_is_listed_under_a_new_resource_may_be_shared_with_others(tmp_path):
    paths = {
        "/projects": {"post": CREATION},
        "/projects/{id}/labels": {"parameters": [ID], "get": LISTING},
        "/labels/{id}": {"parameters": [ID], "delete": CHANGE},
    }
    assert f"/labels/{OLD}" not in changed(paths, tmp_path, protect_existing=True)


@pytest.mark.parametrize(("path", "refused"), [("/me/password", True), ("/account/forgot-password", False)])
def test_it_does_not_post_a_new_password_for_itself(path, refused):
    explorer = explorer_of(document({path: {"post": CHANGE}}), identities=("me",))
    assert explorer.policy.may_send(explorer.world.routes[f"POST {path}"]) != refused
