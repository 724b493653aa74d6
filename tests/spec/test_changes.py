import copy
import json

import pytest

from resthound.model.api import SpecSource
from resthound.model.slots import BODY, Location, Slot
from resthound.model.steps import Ref, Step
from resthound.spec.changes import Changes
from resthound.spec.loading import reload

PET = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Pet"}}}}
OLD = {
    "openapi": "3.1.0",
    "paths": {
        "/pets": {
            "post": {"requestBody": PET, "responses": {"201": {"description": ""}}},
            "get": {"parameters": [{"name": "limit", "in": "query", "schema": {"type": "integer", "maximum": 50}}]},
        },
        "/pets/{id}": {"get": {"responses": {"200": {"description": "", **PET}}}},
    },
    "components": {
        "schemas": {
            "Pet": {
                "type": "object",
                "required": ["name"],
                "properties": {"name": {"type": "string"}, "kind": {"type": "string", "enum": ["cat", "dog"]}},
            }
        },
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
    },
}
FIELDS, LIMIT = "components|schemas|Pet|properties", "paths|/pets|get|parameters|0"


def changes(edits):
    new = copy.deepcopy(OLD)
    for place, value in edits.items():
        *way, last = place.split("|")
        holder = new
        for name in way:
            holder = holder[int(name) if isinstance(holder, list) else name]
        holder.pop(last) if value is None else holder.update({last: value})
    return Changes(*(reload(SpecSource("api.json", {"api.json": json.dumps(each).encode()})) for each in (OLD, new)))


@pytest.mark.parametrize(
    ("edits", "breaking"),
    [
        ({"paths|/pets|get": None}, ["GET /pets was removed"]),
        ({f"{LIMIT}|required": True}, ["GET /pets: query.limit is now required"]),
        ({f"{LIMIT}|schema|maximum": 10}, ["GET /pets: query.limit now has maximum 10"]),
        ({f"{LIMIT}|schema|maximum": 99, f"{LIMIT}|schema|type": "number"}, []),
        ({"paths|/pets|get|security": [{"key": []}]}, ["GET /pets: it now needs credentials"]),
        ({"paths|/pets|post|responses": {"200": {"description": ""}}}, ["POST /pets: it no longer answers 201"]),
        ({f"{FIELDS}|kind|enum": ["cat"]}, ["POST /pets: body.kind no longer takes 'dog'"]),
        ({f"{FIELDS}|kind|enum": ["cat", "dog", "eel"]}, ["GET /pets/{id}: the response's body.kind may now be 'eel'"]),
        (
            {f"{FIELDS}|kind": None},
            ["POST /pets: body.kind was removed", "GET /pets/{id}: the response's body.kind was removed"],
        ),
        (
            {f"{FIELDS}|name": {"anyOf": [{"type": "string"}, {"type": "null"}]}},
            ["GET /pets/{id}: the response's body.name was string and may now be null or string"],
        ),
        ({"components|schemas|Pet|required": []}, ["GET /pets/{id}: the response's body.name may now be missing"]),
        ({f"{FIELDS}|owner": {"type": "object", "required": ["id"], "properties": {"id": {}}}}, []),
    ],
)
def test_what_breaks_clients(edits, breaking):
    found = changes(edits)
    assert found.breaking == breaking
    assert found.changed or "removed" in breaking[0]


def test_a_renamed_variable_is_the_same_operation():
    found = changes({"paths|/pets/{pet}": OLD["paths"]["/pets/{id}"], "paths|/pets/{id}": None})
    assert (found.breaking, found.added, found.changed) == ([], set(), set())
    old, new, ref = Slot.of(Location.PATH, "id"), Slot.of(Location.PATH, "pet"), Ref(1, BODY)
    assert found.moved(Step("GET /pets/{id}", {old: 7}, {old: ref})) == Step("GET /pets/{pet}", {new: 7}, {new: ref})


def test_only_what_the_old_description_did_not_allow_is_new():
    found = changes({f"{FIELDS}|kind|enum": ["cat", "eel"], f"{FIELDS}|age": {}, "paths|/toys": {"get": {}}})

    def new_in(**body):
        return [str(slot) for slot in found.new_inputs(Step("POST /pets", {BODY: body}, {}, "application/json"))]

    assert found.added == {"GET /toys"}
    assert new_in(name="a", kind="cat", undeclared=1) == new_in(kind="neither") == []
    assert new_in(name="a", kind="eel", age=3) == ["body.kind", "body.age"]
