import json

import pytest

from resthound.tester.listing import dependencies
from tests.support.cli import resthound
from tests.support.explorers import explorer_of
from tests.support.library import body, document, library, parameter, ref
from tests.support.servers import reply
from tests.support.shelves import run_against

OK = {"200": {"description": ""}}


def listed(explorer):
    return dependencies(explorer.world.routes.values(), explorer.composer)


def record(**fields):
    return {"type": "object", "properties": {name: {"type": kind} for name, kind in fields.items()}}


def listing(schema):
    return {"get": {"responses": {"200": body({"type": "array", "items": schema})}}}


def needing(*parameters, method="post"):
    return {method: {"parameters": list(parameters), "responses": OK}}


def edges(paths, **schemas):
    found = listed(explorer_of(document(paths, components={"schemas": schemas})))
    return {(each.producer, each.consumer, each.parameter, each.field.rpartition(".")[2]) for each in found}


def test_a_qualified_name_finds_its_resource_and_no_other():
    paths = {
        "/flights": listing(ref("Flight")),
        "/hotels": listing(ref("Hotel")),
        "/booking": needing(parameter("flightId", type="integer")),
    }
    found = edges(paths, Flight=record(id="integer"), Hotel=record(id="integer"))
    assert found == {("GET /flights", "POST /booking", "flightId", "id")}


def test_a_schema_inside_another_is_a_source_too():
    paths = {"/trips": listing({"properties": {"leg": ref("Flight")}}), "/booking": needing(parameter("flight_id"))}
    assert edges(paths, Flight=record(id="string")) == {("GET /trips", "POST /booking", "flight_id", "id")}


def test_abbreviations_match():
    paths = {"/organizations": listing(record(name="string")), "/bill": needing(parameter("orgName"))}
    assert edges(paths) == {("GET /organizations", "POST /bill", "orgName", "name")}


def test_a_link_ties_names_that_nothing_else_would():
    link = {"operationId": "claim", "parameters": {"stub": "$response.body#/voucher"}}
    paths = {
        "/coats": {"post": {"responses": {"200": body(record(voucher="string")) | {"links": {"next": link}}}}},
        "/claims": {"post": {"operationId": "claim", "parameters": [parameter("stub")], "responses": OK}},
    }
    assert ("POST /coats", "POST /claims", "stub", "voucher") in edges(paths)


def test_inspect_shows_the_graph(tmp_path):
    (tmp_path / "api.json").write_text(json.dumps(library()))
    shown = json.loads(resthound("inspect", tmp_path / "api.json", "--json").stdout)
    assert len(shown["operations"]) == 10
    found = {(each["producer"], each["consumer"], each["parameter"]) for each in shown["dependencies"]}
    assert ("POST /shelves/{shelfId}/books", "GET /shelves/{shelfId}/books/{bookId}", "bookId") in found
    assert not any(producer.endswith("/shelves") and name == "bookId" for producer, _, name in found)
    assert "path.shelfId <- POST /shelves" in resthound("inspect", tmp_path / "api.json").stdout


@pytest.mark.parametrize(
    "made",
    [
        reply(201, {"result": {"id": "k9-secret"}}),
        reply(201, b"", {"Location": "http://elsewhere.invalid/keys/k9-secret"}),
        reply(201, "k9-secret", {"Content-Type": "text/plain"}),
        reply(201, {"gizmo": "k9-secret"}),
    ],
    ids=["undocumented field", "Location", "bare text", "discovered"],
)
def test_values_that_the_description_does_not_show_are_found_at_run_time(tmp_path, made):
    def server(request):
        return made if request.method == "POST" else reply(200 if request.path == "/keys/k9-secret" else 404, {})

    paths = {"/keys": needing(), "/keys/{keyId}": needing(parameter("keyId", "path"), method="get")}
    tested, _ = run_against(server, document(paths), tmp_path, budget=150)
    assert tested.summary.operations_2xx == 2


def test_producers_run_first_to_any_depth(tmp_path):
    names = ["zone", "yard", "wall", "vent", "unit", "tile"]

    def server(request):
        position = names.index(request.path[1:-1])
        wanted = f"{names[position - 1]}Id=id-of-{position - 1}"
        return reply(201, {"id": f"id-of-{position}"}) if not position or request.query == wanted else reply(400, {})

    paths = {}
    for position, name in reversed(list(enumerate(names))):
        parameters = [parameter(f"{names[position - 1]}Id", required=True)] * bool(position)
        paths[f"/{name}s"] = {"post": {"parameters": parameters, "responses": {"201": body(record(id="string"))}}}
    tested, _ = run_against(server, document(paths), tmp_path, budget=9)
    assert tested.summary.operations_2xx == 6


@pytest.mark.parametrize(("without", "together"), [((), True), (("together",), False)])
def test_values_of_one_resource_travel_together(tmp_path, without, together):
    repos = [{"name": f"repo{number}", "owner": {"login": f"user{number}"}} for number in range(4)]

    def server(request):
        _, _, *rest = request.path.split("/")
        return reply(200, repos) if not rest else reply(200 if rest[0][4:] == rest[1][4:] != "" else 404, {})

    item = needing(parameter("owner", "path"), parameter("repo", "path"), method="get")
    paths = {"/repos": listing({})} | {f"/repos/{{owner}}/{{repo}}/part{number}": item for number in range(12)}
    tested, _ = run_against(server, document(paths), tmp_path, budget=14, without=without)
    assert (tested.summary.operations_2xx >= 12) == together


def test_a_read_only_field_is_no_producer_in_a_request():
    pet = {"properties": {"id": {"type": "string", "readOnly": True}, "name": {"type": "string"}}}
    paths = {"/pets": {"post": {"requestBody": body(pet), "responses": OK}}}
    paths["/pets/{petId}"] = needing(parameter("petId", "path"), method="get")
    assert "request body.id" not in {each.field for each in listed(explorer_of(document(paths)))}
    pet["properties"]["id"].pop("readOnly")
    assert "request body.id" in {each.field for each in listed(explorer_of(document(paths)))}
