import json

import pytest

from resthound.model.api import Link
from resthound.model.errors import UsageError
from resthound.spec.lines import line_of
from resthound.spec.loading import load, reload
from tests.support.specs import api_of, load_document, reader_of

FILES = {
    "api/openapi.yaml": """\
openapi: 3.0.3
paths:
  /pets/{id}: {$ref: 'paths/pet.yaml'}
  "/health":
    description: |
      get: prose
    get: {}
components:
  schemas:
    Animal: {$ref: 'models/pet%20model.yaml'}
""",
    "api/paths/pet.yaml": """\
parameters: [{$ref: '../common.yaml#/a~1b%20c'}]
get:
  responses: {200: {$ref: '../common.yaml#/Found'}}
""",
    "api/common.yaml": """\
a/b c: {name: id, in: path, schema: {type: integer}, examples: {one: {$ref: '#/Seven'}}}
Seven: {value: 7}
Found: {content: {application/json: {schema: {$ref: 'models/pet model.yaml'}}}}
""",
    "api/models/pet model.yaml": "properties: {mother: {$ref: '#'}, again: {$ref: '../openapi.yaml#/nowhere'}}",
}


def only_operation(api):
    (operation,) = api.operations.values()
    return operation


def test_each_reference_is_resolved_against_its_own_file():
    api, source = load("./api/openapi.yaml", reader_of(FILES | {"./api/openapi.yaml": FILES["api/openapi.yaml"]}))
    operation = api.operations["GET /pets/{id}"]
    assert operation.parameters[0].schema == {"type": "integer", "examples": [7]}
    assert operation.replies[0].contents[0].schema == {"$ref": "#/$defs/Animal"}
    assert api.definitions == {"Animal": {"properties": {"mother": {"$ref": "#/$defs/Animal"}, "again": {}}}}
    assert api.warnings == (
        "api/models/pet model.yaml#/properties/again: a $ref is read as any value: "
        "there is nothing at ../openapi.yaml#/nowhere",
    )
    again = reload(source)
    assert (list(again.operations), again.definitions) == (list(api.operations), api.definitions)


def test_lines_are_found_in_the_file_that_holds_the_operation():
    api, source = load("api/openapi.yaml", reader_of(FILES))
    places = [line_of(source, operation) for operation in api.operations.values()]
    assert places == [("api/paths/pet.yaml", 2), ("api/openapi.yaml", 7)]
    api, source = load_document({"x": {"get": '{"['}, "paths": {"/é": {"put": {}, "get": {}}}})
    assert line_of(source, api.operations["GET /é"]) == ("openapi.json", 9)


@pytest.mark.parametrize(
    ("root", "reference", "allowed", "read"),
    [
        ("http://api.test/v1/a.json", "../b.json", (), "http://api.test/b.json"),
        ("http://api.test/a.json", "http://API.test:80/b.json", (), "http://API.test:80/b.json"),
        ("http://api.test/a.json", "/etc/b.json", (), "http://api.test/etc/b.json"),
        ("http://api.test/a.json", "http://other.test/b.json", ["http://other.test"], "http://other.test/b.json"),
        ("a.json", "http://other.test/b.json", ["http://other.test"], "http://other.test/b.json"),
        ("http://api.test/a.json", "http://other.test/b.json", (), None),
        ("http://api.test/a.json", "//other.test/b.json", (), None),
        ("http://api.test/a.json", "http://api.test:81/b.json", (), None),
        ("http://api.test/a.json", "http://api.test@other.test/b.json", (), None),
        ("http://api.test/a.json", "file:///b.json", (), None),
        ("a.json", "http://other.test/b.json", (), None),
        ("a.json", "ftp://other.test/b.json", (), None),
    ],
)
def test_references_stay_within_allowed_origins(root, reference, allowed, read):
    asked = []

    def reader(location):
        asked.append(location)
        spec = {"openapi": "3.1.0", "paths": {"/a/{id}": {"get": {"parameters": [{"$ref": reference}]}}}}
        return json.dumps(spec if location == root else {"name": "id", "in": "path"}).encode()

    api, source = load(root, reader, allowed_origins=allowed)
    assert asked == ([root, read] if read else [root])
    assert bool(api.warnings) == (read is None)
    assert [parameter.name for parameter in only_operation(api).parameters] == ["id"]
    assert reload(source).warnings == api.warnings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n<!DOCTYPE html><title>Sign in: now</title>", "HTML or XML page"),
        ('{"info": {"_postman_id": "1"}, "item": []}', "Postman collection"),
        ("# nothing\n", "empty"),
        ('{"detail": "Not authenticated"}', "Not authenticated"),
        ("[1]", "not an OpenAPI document"),
    ],
)
def test_what_is_no_spec_is_named(text, cause):
    with pytest.raises(UsageError, match=f"^thing: .*{cause}"):
        load("thing", reader_of({"thing": text}))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("pets/{id}", "/pets/{id}"),
        ("/pets/<int:id>", "/pets/{id}"),
        ("/pets/<id>", "/pets/{id}"),
        ("/pets/:id", "/pets/{id}"),
        ("/pets/{id:[0-9]{2}}", "/pets/{id}"),
        ("/pets/{+id}", "/pets/{id}"),
        ("/v1/{id=pets/*}:feed", "/v1/pets/{id}:feed"),
        ("/v1/{id=**}", "/v1/{id}"),
        ("/pets/{id}#again", "/pets/{id}#again"),
    ],
)
def test_odd_paths_are_repaired_with_a_warning(written, meant):
    api = api_of({"paths": {written: {"get": {"parameters": [{"name": "id", "in": "path", "type": "integer"}]}}}})
    operation = only_operation(api)
    assert (operation.path, operation.parameters[0].schema, len(api.warnings)) == (meant, {"type": "integer"}, 1)


def test_a_resource_name_has_a_variable_for_each_star():
    operation = only_operation(api_of({"paths": {"/{book.name=shelves/*/books/*}": {"get": {}}}}))
    assert operation.path == "/shelves/{shelves_id}/books/{book.name}"
    assert [parameter.name for parameter in operation.parameters] == ["shelves_id", "book.name"]


def test_a_warning_is_given_once_with_its_first_place():
    item = {"get": {"parameters": [{"name": "n", "in": "query", "type": "int"}]}}
    api = api_of({"swagger": "2.0", "paths": {f"/{name}": item for name in "abc"}})
    assert api.warnings == (
        "#/paths/~1a/get/parameters/0: `type: int` is no JSON type; read as integer (and in 2 more places)",
    )


def test_operation_parameters_override_shared_ones_and_reserved_headers_are_ignored():
    shared = [{"name": "X-A", "in": "header"}, {"name": "q", "in": "query"}, {"name": "Accept", "in": "header"}]
    own = [{"name": "x-a", "in": "header", "required": True}, {"name": "id"}, {"name": "stray", "in": "path"}]
    paths = {"/{id}": {"parameters": shared, "get": {"parameters": own}}}
    found = [(str(one.slot), one.required) for one in only_operation(api_of({"paths": paths})).parameters]
    assert found == [("header.x-a", True), ("query.q", False), ("path.id", True)]
    assert "Accept" in [one.name for one in only_operation(api_of({"swagger": "2.0", "paths": paths})).parameters]


def test_swagger_bodies_forms_and_media_types():
    tags = {"name": "tags", "in": "formData", "type": "array", "collectionFormat": "pipes", "x-example": ["a"]}
    body = {"name": "b", "in": "body", "required": True, "schema": {"type": "string", "x-nullable": True}}
    item = {
        "put": {"parameters": [body], "responses": {"2xx": {"schema": {"type": "file"}}}},
        "post": {"parameters": [tags]},
        "patch": {"parameters": [{"name": "f", "in": "formData", "type": "file", "required": True}]},
        "delete": {"consumes": [], "parameters": [body]},
    }
    document = {"swagger": "2.0", "consumes": ["text/xml"], "produces": ["image/png"], "paths": {"/a": item}}
    put, post, patch, delete = api_of(document).operations.values()
    assert [[content.media_type for content in one.bodies] for one in (put, post, patch, delete)] == [
        ["text/xml"],
        ["application/x-www-form-urlencoded"],
        ["multipart/form-data"],
        ["application/json"],
    ]
    assert (put.body_required, put.bodies[0].schema) == (True, {"type": ["string", "null"]})
    assert put.reply_for(204).contents[0].media_type == "image/png"
    assert post.bodies[0].encoding == {"tags": {"style": "pipeDelimited", "explode": False}}
    assert post.bodies[0].schema["properties"]["tags"]["examples"] == [["a"]]
    assert patch.bodies[0].schema["properties"]["f"] == {"type": "string", "format": "binary"}


def test_servers_security_and_links():
    links = {"a": {"operationId": "read", "parameters": {"id": "$response.body#/id"}}}
    links["b"] = {"operationRef": "#/paths/~1a~1%7Bid%7D/get"}
    servers = [{"url": "https://{host}/{v}/", "variables": {"v": {"default": "v2"}}}, {"url": "api.test/x"}, "/y"]
    schemes = {"k": {"type": "apiKey", "in": "cookie", "name": "s"}, "j": {"type": "http", "scheme": "Bearer"}}
    paths = {"/a": {"post": {"responses": {"201": {"links": links}}}}}
    paths["/a/{id}"] = {"get": {"operationId": "read", "security": []}}
    security = [{"k": [], "j": []}, {}]
    api = api_of({"servers": servers, "security": security, "paths": paths, "components": {"securitySchemes": schemes}})
    create, read = api.operations.values()
    assert api.base_paths == ("/v2", "/x", "/y")
    assert (create.security, read.security) == ((("k", "j"), ()), ())
    assert [(one.kind, one.location) for one in api.security_schemes.values()] == [
        ("apiKey", "cookie"),
        ("bearer", "header"),
    ]
    assert create.replies[0].links == (Link(read.key, {"id": "$response.body#/id"}), Link(read.key, {}))


def test_a_stray_components_section_does_not_make_swagger_openapi_3():
    parameters = [{"name": "Authorization", "in": "header"}, {"name": "ids", "in": "query", "type": "array"}]
    api = api_of({"swagger": "2.0", "components": {}, "paths": {"/a": {"get": {"parameters": parameters}}}})
    read = [(each.name, each.explode) for each in api.operations["GET /a"].parameters]
    assert read == [("Authorization", False), ("ids", False)]
