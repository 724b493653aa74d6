import json

import pytest

from resthound.jobs.specs import open_spec
from resthound.model.errors import UsageError
from resthound.spec.loading import reload
from resthound.spec.overlays import apply_overlay
from tests.support.library import document, parameter
from tests.support.servers import reply
from tests.support.shelves import run_against

OK = {"responses": {"200": {"description": ""}}}


def laid(start, *actions, version="1.1.0"):
    assert apply_overlay(start, {"overlay": version, "actions": list(actions)}, "fix.yaml") == []
    return start


def test_objects_merge_arrays_grow_and_plain_values_are_replaced():
    start = {"a": {"keep": 1, "old": 2, "list": [1], "inner": {"x": 1}}, "b": [0], "c": "text"}
    assert laid(
        start,
        {"target": "$.a", "update": {"old": 3, "list": [2], "inner": {"y": 2}, "new": None}},
        {"target": "$.b", "update": {"item": 1}},
        {"target": "$.b", "update": [8, 9]},
        {"target": "$.c", "update": False},
        {"target": "$", "update": {"d": {}, "a": None}},
        {"target": "$.d", "copy": "$.a.inner"},
    ) == {
        "a": {"keep": 1, "old": 3, "list": [1, 2], "inner": {"x": 1, "y": 2}, "new": None},
        "b": [0, {"item": 1}, 8, 9],
        "c": False,
        "d": {"x": 1, "y": 2},
    }


def test_several_items_of_one_array_are_removed_and_targets_share_nothing():
    start = {"p": [{"in": "query"}, {"in": "path"}, {"in": "query"}, {"in": "header"}]}
    assert laid(
        start,
        {"target": "$.p[?@.in == 'query']", "remove": True, "update": {"ignored": 1}},
        {"target": "$.p[*]", "update": {"tags": []}},
        {"target": "$.p[0].tags", "update": "one"},
    ) == {"p": [{"in": "path", "tags": ["one"]}, {"in": "header", "tags": []}]}


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ({"update": {}}, "no `target`"),
        ({"target": "$.paths./pets", "remove": True}, "no JSONPath"),
        ({"target": "$.a", "updates": {}}, "unknown key"),
        ({"target": "$.a", "update": "text"}, "must be one too"),
        ({"target": "$.a", "update": {"type": ["string", "null"]}}, "another kind than a/type"),
        ({"target": "$.a", "copy": "$.gone"}, "selects 0"),
        ({"target": "$", "remove": True}, "whole document"),
    ],
)
def test_a_wrong_action_is_named(action, cause):
    with pytest.raises(UsageError, match=f"fix.yaml, action 1: .*{cause}"):
        laid({"a": {"type": "string"}}, action)


def test_a_run_and_its_stored_spec_have_the_corrections(tmp_path):
    spec = document({"/pets": {"get": OK}, "/debug": {"get": OK}})
    actions = [
        {"target": "$.paths['/pets'].get", "update": {"parameters": [parameter("kind", required=True, enum=["cat"])]}},
        {"target": "$.paths['/debug']", "remove": True},
        {"target": "$.paths['/typo']", "remove": True},
    ]
    (path := tmp_path / "my fix.json").write_text(json.dumps({"overlay": "1.0.0", "actions": actions}))
    tested, exchanges = run_against(lambda _: reply(200), spec, tmp_path, budget=2, overlays=(path,))
    assert exchanges[0][0].request.target == b"/pets?kind=cat"
    assert list(tested.summary.api.operations) == ["GET /pets"]
    api, source = open_spec(str(tmp_path / "openapi.json"), overlays=[path])
    assert (
        api.warnings == reload(source).warnings == (f"{path}, action 3: its target $.paths['/typo'] matches nothing",)
    )
