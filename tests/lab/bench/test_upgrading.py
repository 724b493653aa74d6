import json

import pytest

from resthound.lab.bench.upgrading import as_openapi_3
from resthound.spec.loading import load

PET, NEW_PET = {"$ref": "#/definitions/Pet"}, {"$ref": "#/components/schemas/Pet"}
TEXTS = {"type": "array", "items": {"type": "string"}}


def upgraded(**document):
    return json.loads(as_openapi_3(json.dumps({"swagger": "2.0"} | document).encode()))


def operation(document=None, **written):
    return upgraded(paths={"/a": {"post": written}}, **document or {})["paths"]["/a"]["post"]


def test_openapi_3_is_passed_on_untouched():
    spec = b'{ "openapi": "3.1.0", "paths": {} }'
    assert as_openapi_3(spec) == spec


@pytest.mark.parametrize(
    ("document", "url"),
    [
        ({"schemes": ["https"], "host": "h:9", "basePath": "/v1"}, "https://h:9/v1"),
        ({"host": "h:9", "basePath": "/"}, "http://h:9"),
        ({}, "/"),
    ],
)
def test_the_host_becomes_the_only_server(document, url):
    new = upgraded(**document)
    assert new["servers"] == [{"url": url}]
    assert new.keys() == {"openapi", "servers", "paths", "components"}


def test_bodies_and_replies_take_the_operations_media_types_or_else_the_documents():
    shared = {
        "consumes": ["text/xml"],
        "produces": ["text/xml"],
        "parameters": {"a/pet": {"name": "pet", "in": "body", "required": True, "schema": PET}},
        "responses": {"Found": {"description": "it", "schema": PET, "examples": {"a/b": {"id": 1}}}},
    }
    replies = {"200": {"$ref": "#/responses/Found"}, "204": {"headers": {"Left": {"type": "integer"}}}}
    assert operation(shared, produces=["a/b"], parameters=[{"$ref": "#/parameters/a~1pet"}], responses=replies) == {
        "requestBody": {"required": True, "content": {"text/xml": {"schema": NEW_PET}}},
        "responses": {
            "200": {"description": "it", "content": {"a/b": {"schema": NEW_PET, "example": {"id": 1}}}},
            "204": {"description": "", "headers": {"Left": {"schema": {"type": "integer"}}}},
        },
    }


def test_a_schema_is_rewritten_and_its_data_is_not():
    own = {"discriminator": {"type": "string", "x-nullable": True}, "default": PET}
    pet = {"discriminator": "kind", "properties": own, "example": {"type": "file"}, "allOf": [PET]}
    assert upgraded(definitions={"Pet": pet})["components"]["schemas"]["Pet"] == {
        "discriminator": {"propertyName": "kind"},
        "properties": {"discriminator": {"type": "string", "nullable": True}, "default": NEW_PET},
        "example": {"type": "file"},
        "allOf": [NEW_PET],
    }


@pytest.mark.parametrize("kind", ["string", "file"])
def test_both_documents_ask_for_the_same_requests(kind):
    def parameter(name, place, **more):
        return {"name": name, "in": place} | more

    lists = [parameter(name, "query", collectionFormat=name, **TEXTS) for name in ("csv", "ssv", "pipes", "multi")]
    fields = [parameter("photo", "formData", type=kind, required=True), parameter("tags", "formData", **TEXTS)]
    item = {
        "parameters": [parameter("id", "path", type="string"), parameter("Key", "header", type="string")],
        "get": {"parameters": [parameter("id", "path", type="integer", minimum=1, **{"x-example": 7}), *lists]},
        "post": {"parameters": fields, "security": [{"plain": []}]},
    }
    schemes = {"plain": {"type": "basic"}, "token": {"type": "oauth2", "flow": "application", "tokenUrl": "/t"}}
    old = json.dumps({"swagger": "2.0", "paths": {"/a/{id}": item}, "securityDefinitions": schemes}).encode()
    before, after = (load("spec.json", lambda _, spec=spec: spec)[0] for spec in (old, as_openapi_3(old)))
    assert before.security_schemes == after.security_schemes
    assert list(after.operations) == ["GET /a/{id}", "POST /a/{id}"]
    for key, one in before.operations.items():
        for part in ("parameters", "bodies", "body_required", "security"):
            assert getattr(after.operations[key], part) == getattr(one, part)
    new = json.loads(as_openapi_3(old))
    assert "parameters" not in new["paths"]["/a/{id}"]
    assert [each["in"] for each in new["paths"]["/a/{id}"]["post"]["parameters"]] == ["path", "header"]
    flows = new["components"]["securitySchemes"]["token"]["flows"]
    assert flows == {"clientCredentials": {"tokenUrl": "/t", "scopes": {}}}


def test_what_is_malformed_is_left_out():
    circle = {"parameters": {"a": {"$ref": "#/parameters/a"}}}
    listed = [7, None, {"$ref": "#/parameters/a"}, {"$ref": "#/nowhere/1"}]
    assert operation(circle, parameters=listed, consumes=3, responses=[]) == {"responses": {}}
    assert upgraded(paths={"/a": None}, definitions=[], securityDefinitions={"a": 1})["paths"] == {"/a": {}}
