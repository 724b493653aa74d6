"""Operations that only the right value from the right place can reach."""

import itertools
from urllib.parse import unquote

import pytest

from resthound.spec.names import words
from tests.support.library import body, document, parameter
from tests.support.servers import reply
from tests.support.shelves import run_against

OK = {"200": {"description": ""}}


def posting(required, optional=(), answer=None):
    fields = {name: {"type": "string"} for name in (*required, *optional)}
    schema = {"type": "object", "properties": fields, "required": list(required)}
    return {"post": {"requestBody": body(schema) | {"required": True}, "responses": answer or OK}}


def fields_of(request):
    sent = request.json()
    return {name: value for name, value in sent.items() if isinstance(value, str)} if isinstance(sent, dict) else {}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_token_that_stands_only_in_a_link_is_sent_back(tmp_path, seed):
    def server(request):
        if request.path == "/users":
            return reply(201, {"id": 1, "inviteLink": "https://app.test/join?token=t0k%2B3n&lang=en"})
        return reply(200 if fields_of(request).get("token") == "t0k+3n" else 401, {})

    paths = {"/users": posting(["name"]), "/join": posting(["token"])}
    assert run_against(server, document(paths), tmp_path, budget=60, seed=seed)[0].summary.operations_2xx == 2


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_login_gets_a_user_that_was_made_with_a_name_and_a_password(tmp_path, seed):
    users = []

    def server(request):
        sent = fields_of(request)
        pair = (sent.get("username"), sent.get("password"))
        if request.path == "/users":
            users.append(pair)
            return reply(201, {"id": len(users), "username": pair[0]})
        return reply(200 if all(pair) and pair in users else 400, {})

    optional = ["username", "password", *(f"note{letter}" for letter in "abcdefgh")]
    paths = {"/users": posting(["email"], optional), "/login": posting(["username", "password"])}
    assert run_against(server, document(paths), tmp_path, budget=40, seed=seed)[0].summary.operations_2xx == 2


def test_what_the_server_says_is_not_there_gives_way_to_what_it_merely_refuses(tmp_path):
    """Any name passes for a project where a list under it is just empty."""
    asked = []

    def server(request):
        if request.path == "/projects":
            return reply(200, [{"id": "main"}])
        if request.path.endswith("/notes"):
            return reply(200, [])
        asked.append(unquote(request.path.split("/")[2]))
        return reply(409, {"error": "busy"}) if asked[-1] == "main" else reply(404, {"error": "No project found"})

    named = [parameter("projectId", "path") | {"example": "sample"}]
    paths = {
        "/projects": {"get": {"responses": OK}},
        "/projects/{projectId}/notes": {"get": {"parameters": named, "responses": OK}},
        "/projects/{projectId}/start": {"post": {"parameters": named, "responses": OK}},
    }
    run_against(server, document(paths), tmp_path, without=("mutation", "aiming"))
    assert asked.count("main") > 0.6 * len(asked) > 10


def test_a_password_gets_the_characters_that_crash_hashing_libraries_only_late(tmp_path):
    sent = []

    def server(request):
        sent.append(fields_of(request).get("password", ""))
        return reply(200, {})

    run_against(server, document({"/check": posting(["password"])}), tmp_path, budget=300, clean_up=False)
    hostile = [number for number, text in enumerate(sent) if "\0" in text or "\ud800" in text]
    assert hostile and hostile[0] >= 240


@pytest.mark.parametrize("items", [["text", {"id": "a1"}], [7]])
def test_a_producer_may_give_bare_values_in_place_of_objects(tmp_path, items):
    listed = {"type": "array", "items": {"type": "object", "properties": {"id": {"type": "string"}}}}
    paths = {"/tickets": posting([], answer={"201": body(listed)}), "/redeem": posting(["ticketId"])}
    _, traffic = run_against(
        lambda request: reply(201, items) if request.path == "/tickets" else reply(400, {}), document(paths), tmp_path
    )
    assert len(traffic) == 300


def test_the_texts_of_refusals_are_not_kept_among_the_names(tmp_path):
    api = document({"/things/{id}": {"get": {"parameters": [parameter("id", "path")], "responses": OK}}})
    numbers = itertools.count()
    words.cache_clear()
    run_against(lambda _: reply(404, {"message": f"no such thing, request {next(numbers)}"}), api, tmp_path)
    assert words.cache_info().currsize < 20


@pytest.mark.parametrize(("seed", "field", "refusal"), [(1, "dialAreas", 404), (2, "dial2Areas", 400)])
def test_a_lookup_gets_the_fields_of_what_replies_show_under_its_name(tmp_path, seed, field, refusal):
    def server(request):
        if request.path == "/towns":
            return reply(200, [{"name": "Ulm", field: [{"label": "South", "prefix": "07x"}]}])
        return reply(200, []) if request.path == "/by-area/07x" else reply(refusal, {})

    lookup = {"get": {"parameters": [parameter("dialarea", "path")], "responses": OK}}
    paths = {"/towns": {"get": {"responses": OK}}, "/by-area/{dialarea}": lookup}
    assert run_against(server, document(paths), tmp_path, budget=60, seed=seed)[0].summary.operations_2xx == 2


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_body_is_tried_without_all_the_fields_of_one_format(tmp_path, seed):
    def server(request):
        return reply(200 if set(fields_of(request)) == set("abcd") else 400, {})

    paths = {"/banners": posting([], "abcd")}
    fields = paths["/banners"]["post"]["requestBody"]["content"]["application/json"]["schema"]["properties"]
    fields |= {name: {"type": "string", "format": "date-time"} for name in ("opens", "closes", "shown")}
    assert run_against(server, document(paths), tmp_path, budget=60, seed=seed)[0].summary.operations_2xx == 1


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_json_body_that_is_described_as_text_becomes_an_object_once_the_server_wants_one(tmp_path, seed):
    paths = {"/drafts": {"post": {"requestBody": body({"type": "string"}) | {"required": True}, "responses": OK}}}

    def server(request):
        return reply(200 if isinstance(request.json(), dict) else 400, {})

    _, sent = run_against(server, document(paths), tmp_path, budget=40, seed=seed, without=("mutation", "aiming"))
    assert sum(exchange.succeeded for exchange, _ in sent) > len(sent) / 2


def test_valid_numbers_come_in_every_combination_of_signs_and_keep_their_bounds(tmp_path):
    numbers = {"a": {"type": "integer"}, "b": {"type": "integer"}, "c": {"type": "integer", "minimum": 1}}
    named = [{"name": name, "in": "query", "required": True, "schema": schema} for name, schema in numbers.items()]
    paths = {"/sum": {"get": {"parameters": named, "responses": OK}}}
    _, sent = run_against(lambda _: reply(200, {}), document(paths), tmp_path, budget=500, without=("mutation",))
    valid = [{slot.name: value for slot, value in step.values.items()} for _, step in sent if step.intent == "valid"]
    assert len({(each["a"] < 0, each["b"] < 0) for each in valid}) == 4
    assert min(each["c"] for each in valid) == 1


def test_a_kind_in_the_path_stays_with_the_item_that_was_made_under_it(tmp_path):
    made = []

    def server(request):
        _, _, kind, *number = request.path.split("/")
        if request.method == "POST":
            made.append((kind, f"note{len(made)}"))
            return reply(201, {"id": made[-1][1]})
        return reply(200 if (kind, *number) in made else 404, {})

    kind = parameter("kind", "path", enum=list("abcdefghij"))
    paths = {
        "/notes/{kind}": {"post": {"parameters": [kind], "responses": OK}},
        "/notes/{kind}/{id}": {"get": {"parameters": [kind, parameter("id", "path")], "responses": OK}},
    }
    _, sent = run_against(server, document(paths), tmp_path, budget=150, without=("mutation", "aiming"))
    reads = [each for each, step in sent if each.request.method == "GET" and "/note" in each.request.path[6:]]
    assert sum(each.succeeded for each in reads) > 0.9 * len(reads) > 5


@pytest.mark.parametrize("seed", [1, 5, 9])
def test_each_operation_gets_a_body_of_each_wrong_shape(tmp_path, seed):
    paths = {
        f"/{name}": posting(["title", "text", "place"]) for name in ("ants", "bees", "cats", "dogs", "eels", "fish")
    }
    _, sent = run_against(lambda _: reply(200, {}), document(paths), tmp_path, budget=300, seed=seed)
    for note in ("body: a list", "body: with an unknown field", "body: an empty object", "an empty body"):
        assert len({step.operation for _, step in sent if step.note == note}) == len(paths)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_name_that_the_server_says_it_does_not_know_is_replaced_by_one_that_it_has_shown(tmp_path, seed):
    def server(request):
        if request.method == "GET":
            return reply(200, {"list": [{"recipe": {"name": "nightly"}}]})
        name = fields_of(request).get("name")
        return reply(200, {}) if name == "nightly" else reply(404, {"message": f"nothing is registered as [{name}]"})

    paths = {"/recipes": {"get": {"responses": OK}}, "/launches": posting(["name"])}
    assert run_against(server, document(paths), tmp_path, budget=60, seed=seed)[0].summary.operations_2xx == 2


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_borrowed_name_that_the_server_calls_taken_gives_way_to_a_new_one(tmp_path, seed):
    def server(request):
        if request.method == "GET":
            return reply(200, [{"username": "alice"}])
        name = fields_of(request).get("username")
        return reply(422, {"message": f"user already exists [name: {name}]"}) if name == "alice" else reply(201, {})

    users = {"type": "array", "items": {"type": "object", "properties": {"username": {"type": "string"}}}}
    paths = {"/users": {"get": {"responses": {"200": body(users)}}}, "/orgs": posting(["username"])}
    _, sent = run_against(server, document(paths), tmp_path, budget=30, seed=seed)
    assert [each.status for each, _ in sent if each.request.method == "POST"][:2] == [422, 201]
