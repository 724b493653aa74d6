import json

import pytest

from resthound.jobs.specs import open_spec
from tests.support.library import ref
from tests.support.servers import reply
from tests.support.shelves import one_operation, run_against

HUGE = {"type": "array", "minItems": 1000, "items": {"type": "string", "minLength": 100_000}}
SCHEMAS = {
    "Loop": {"type": "object", "required": ["next"], "properties": {"next": ref("Loop")}},
    "Huge": HUGE,
    "Double0": {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]},
    **{f"Double{n}": {"allOf": [ref(f"Double{n - 1}")] * 2} for n in range(1, 35)},
    "Tree": {
        "type": "object",
        "required": ["left", "right"],
        "properties": {side: {"anyOf": [ref("Tree"), {"type": "null"}]} for side in ("left", "right")},
    },
}


def run(tmp_path, document, budget=30, **settings):
    requests = []
    document |= {"openapi": "3.1.0", "components": {"schemas": SCHEMAS}}
    answer = lambda request: requests.append(request) or reply(200, {"a": "wrong"})  # noqa: E731
    return run_against(answer, document, tmp_path, budget=budget, **settings)[0].summary, requests


@pytest.mark.parametrize(
    ("name", "words"), [("Loop", "requires itself"), ("Huge", "1 MB"), ("Double34", "5,000 parts")]
)
def test_an_operation_beyond_a_limit_is_skipped_and_the_rest_is_tested(tmp_path, name, words):
    document = one_operation(ref(name))
    answers = {"200": {"description": "", "content": {"application/json": {"schema": ref("Double34")}}}}
    document["paths"]["/other"] = {"get": {"responses": answers}}
    summary, requests = run(tmp_path, document, budget=5)
    assert {request.path for request in requests} == {"/other"}
    assert words in summary.operations["POST /things"].reason
    (tmp_path / "spec.json").write_text(json.dumps(document))
    warnings = open_spec(str(tmp_path / "spec.json"))[0].warnings
    assert any("POST /things is not tested" in warning and words in warning for warning in warnings)


def test_an_optional_input_beyond_a_limit_is_left_out(tmp_path):
    fields = {"name": {"type": "string"}, "loop": ref("Loop"), "loops": {"items": ref("Loop")}, "huge": ref("Huge")}
    _, requests = run(tmp_path, one_operation({"properties": fields}, {"name": "q", "in": "query", "schema": HUGE}))
    assert any(b'"name"' in request.body for request in requests)
    assert not any(b'"next"' in each.body or b'"huge"' in each.body or "q=" in each.query for each in requests)


def test_a_tree_that_may_end_does_end(tmp_path):
    _, requests = run(tmp_path, one_operation(ref("Tree")), budget=1)
    assert 0 < requests[0].body.count(b"left") < 100 and b'{"left":null,"right":null}' in requests[0].body


def test_a_long_enum_is_drawn_from_widely(tmp_path):
    members = [f"code-{number}" for number in range(10_000)]
    _, requests = run(tmp_path, one_operation({"required": ["a"], "properties": {"a": {"enum": members}}}))
    sent = [body.get("a") for request in requests if isinstance(body := request.json(), dict)]
    assert len({value for value in sent if value in members}) > 3


def test_a_dictionarys_numbers_keep_their_characters_where_text_is_wanted(tmp_path):
    (tmp_path / "values.yaml").write_text("zip: [01234]\nphone: +4915112345\nprice: 19.90\nfloor: 07\n")
    kinds = {"zip": "string", "phone": "string", "price": "number", "floor": "integer"}
    schema = {"required": list(kinds), "properties": {name: {"type": kind} for name, kind in kinds.items()}}
    _, requests = run(tmp_path, one_operation(schema), dictionaries=(tmp_path / "values.yaml",))
    sent = [pair for request in requests if isinstance(body := request.json(), dict) for pair in body.items()]
    assert all(pair in sent for pair in [("zip", "01234"), ("phone", "+4915112345"), ("price", 19.9), ("floor", 7)])
    assert ("zip", "1234") not in sent
