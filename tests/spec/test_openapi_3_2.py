from resthound.model.slots import BODY, Location, Slot
from resthound.spec.encoding import encode
from resthound.spec.routes import Role, routes_of
from tests.support.specs import api_of


def read(item, **rest):
    return api_of({"openapi": "3.2.0", "paths": {"/files": item}} | rest)


def test_any_method_is_an_operation_and_only_the_safe_ones_read():
    api = read({"query": {}, "additionalOperations": {"PURGE": {}, "NO\r\nMETHOD": {}}})
    assert {key: route.role for key, route in routes_of(api).items()} == {
        "QUERY /files": Role.READ,
        "PURGE /files": Role.WRITE,
    }
    assert "it is no method" in api.warnings[0]


def test_the_fields_of_a_querystring_are_query_parameters():
    form = {"schema": {"$ref": "#/components/schemas/Filter"}, "encoding": {"tags": {"explode": False}}}
    whole = {"name": "all", "in": "querystring", "content": {"application/x-www-form-urlencoded": form}}
    fields = {"required": ["size"], "properties": {"size": {"type": "integer"}, "tags": {"type": "array"}}}
    api = read({"get": {"parameters": [whole]}}, components={"schemas": {"Filter": fields}})
    operation = api.operations["GET /files"]
    assert [(each.name, each.required, each.schema["type"]) for each in operation.parameters] == [
        ("size", True, "integer"),
        ("tags", False, "array"),
    ]
    values = {Slot.of(Location.QUERY, "size"): 2, Slot.of(Location.QUERY, "tags"): ["a", "b"]}
    assert (encode(api, operation, values, None).target, api.warnings) == (b"/files?size=2&tags=a,b", ())


def test_another_querystring_is_not_taken_for_a_parameter():
    api = read({"get": {"parameters": [{"name": "all", "in": "querystring", "content": {"application/json": {}}}]}})
    assert api.operations["GET /files"].parameters == ()
    assert "`querystring`" in api.warnings[0]


def test_the_cookie_style_and_a_schema_for_each_line():
    cookie = {"name": "id", "in": "cookie", "style": "cookie", "schema": {"type": "array"}}
    body = {"content": {"application/jsonl": {"itemSchema": {"type": "integer"}}}}
    api = read({"post": {"parameters": [cookie], "requestBody": body}})
    operation = api.operations["POST /files"]
    assert (operation.bodies[0].schema, api.warnings) == ({"type": "array", "items": {"type": "integer"}}, ())
    request = encode(api, operation, {Slot.of(Location.COOKIE, "id"): [1, 2], BODY: [3, 4]}, None)
    assert (request.header("cookie"), request.body) == ("id=1; id=2", b"3\n4\n")


def test_a_frameworks_variable_is_repaired_for_any_method():
    copy = {"additionalOperations": {"COPY": {"parameters": [{"name": "name", "in": "path"}]}}}
    assert list(api_of({"openapi": "3.2.0", "paths": {"/files/:name": copy}}).operations) == ["COPY /files/{name}"]
