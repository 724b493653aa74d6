import pytest

from resthound.model.api import Api
from resthound.model.slots import BODY, Location, Slot
from resthound.spec.validation import Validator
from tests.support.specs import api_of


def broken(schema, value, direction="request", definitions=None, **options):
    found = Validator(Api({}, definitions or {}), **options).violations(schema, value, direction)
    return found and [(one.pointer, one.keyword) for one in found]


def test_direction_decides_what_is_required_and_what_is_out_of_place():
    members = {"id": {"$ref": "#/$defs/Id"}, "secret": {"writeOnly": True}}
    definitions = {"Id": {"readOnly": True}, "User": {"properties": members}}
    schema = {"allOf": [{"$ref": "#/$defs/User"}, {"required": ["id", "secret"]}]}
    assert broken(schema, {"secret": 1}, "request", definitions) == []
    assert broken(schema, {"id": 1}, "response", definitions) == []
    assert broken(schema, {"id": 1, "secret": 1}, "response", definitions) == [("/secret", "writeOnly")]
    assert sorted(broken(schema, {"id": 1}, "request", definitions)) == [("", "required"), ("/id", "readOnly")]


@pytest.mark.parametrize(("mark", "direction"), [("readOnly", "request"), ("writeOnly", "response")])
def test_a_property_that_an_heir_hides_is_not_required_by_its_ancestors(mark, direction):
    definitions = {"Base": {"required": ["a/b", "c"]}, "Parent": {"allOf": [{"$ref": "#/$defs/Base"}]}}
    parent = {"$ref": "#/$defs/Parent"}
    schema = {"properties": {"heir": {"allOf": [parent, {"properties": {"a/b": {mark: True}}}]}, "plain": parent}}
    assert broken(schema, {"heir": {"c": 1}}, direction, definitions) == []
    assert broken(schema, {"heir": {}}, direction, definitions) == [("/heir", "required")]
    assert broken(schema, {"plain": {"c": 1}}, direction, definitions) == [("/plain", "required")]


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"format": "int64"}, 2**63 - 1, 2**63),
        ({"format": "int32"}, -(2**31), -(2**31) - 1),
        ({"format": "date"}, "2024-02-29", "2023-02-29"),
        ({"pattern": r"^\p{Lu}(?<n>\d)$"}, "É1", "É\u0661"),
        ({"pattern": "^(a+)+$"}, "aaa", "a" * 5000 + "!"),
        ({"multipleOf": 0.01}, 19.99, 19.995),
    ],
    ids=range(6),
)
def test_values_on_either_side_of_a_rule(schema, good, bad):
    assert broken(schema, good) == []
    assert len(broken(schema, bad)) == 1


def test_which_formats_are_checked_is_an_option():
    assert broken({"format": "email"}, "x") == []
    assert broken({"format": "email"}, "x", formats=["email"]) == [("", "format")]
    assert broken({"format": "int32"}, 2**40, formats=()) == []


def test_no_verdict_is_none():
    assert broken({"pattern": r"^(?=a)(a+)+\1$"}, "a" * 60 + "!") is None
    assert broken({"pattern": "("}, "a") is None
    assert broken({"minLength": 1}, "\ud800") is None


def test_definitions_are_compiled_as_values_reach_them():
    chain = {f"D{i}": {"properties": {"n": {"$ref": f"#/$defs/D{i + 1}"}}} for i in range(70)}
    value = 1
    for _ in range(70):
        value = {"n": value}
    start = {"$ref": "#/$defs/D0"}
    assert broken(start, value, definitions=chain | {"D70": {"type": "string"}}) == [("/n" * 70, "type")]
    assert broken(start, {"n": {}}, definitions=chain | {"D70": {"pattern": "("}}) == []


def test_request_violations_name_their_slots():
    parameters = [{"name": "q", "in": "query", "required": True}]
    body = {"required": True, "content": {"application/*": {"schema": {"items": {"type": "string"}}}}}
    api = api_of({"paths": {"/a": {"post": {"parameters": parameters, "requestBody": body}}}})
    query = Slot(Location.QUERY, "/q")

    def check(values, media_type):
        found = Validator(api).request_violations(api.operations["POST /a"], values, media_type)
        return [(str(slot), one.keyword) for slot, one in found]

    assert check({query: 1, BODY: ["a"]}, "application/json; charset=utf-8") == []
    assert check({BODY: ["a", 1]}, "application/json") == [("query.q", "required"), ("body.1", "type")]
    assert check({query: 1}, None) == [("body", "required")]
    assert check({query: 1, BODY: []}, "text/plain") == [("body", "mediaType")]
