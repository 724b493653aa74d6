"""What a sound server does on purpose, and yet looks like a wrong write or list. Each stands beside its flaw."""

import json
import re

import pytest

import resthound
from resthound.tester import explorer, tuning
from resthound.tester.strategies.strategy import Share
from tests.support.library import document
from tests.support.servers import reply, serving

pytestmark = pytest.mark.external

OURS = ("lost_write", "partial_write", "read_only_written", "wrong_listing")
OTHERS = ("mutation", "aiming", "sequences", "races", "cross-user", "shrinking")
TEXT = {"type": "string"}


@pytest.fixture(autouse=True)
def in_a_hurry(monkeypatch):
    monkeypatch.setattr(explorer, "Share", lambda part, budget: Share(1, budget))
    monkeypatch.setattr(tuning, "LOOK_AGAIN", 0.01)
    monkeypatch.setattr(tuning, "LOOK_AGAIN_IF_NOTHING_SHOWS", 0.01)


def record(**properties):
    return {"type": "object", "properties": properties}


def operation(status, answer, body=None, media_type="application/json"):
    sent = {"requestBody": {"required": True, "content": {media_type: {"schema": body}}}} if body else {}
    return {**sent, "responses": {status: {"description": "", "content": {"application/json": {"schema": answer}}}}}


def found(folder, paths, server):
    (folder / "api.json").write_text(json.dumps(document(paths)))
    with serving(server) as url:
        result = resthound.test(folder / "api.json", url=url, out=folder / "a.rec", budget=150, seed=1, without=OTHERS)
    return {f"{fault.check}:{fault.kind}" for fault in result.summary.faults if fault.check in OURS}


def tasks(fields, media_type="application/json"):
    own = {name: {"type": "integer", "readOnly": True} for name in ("id", "votes")}
    task, sent = record(**own, **fields), record(**fields) | {"required": list(fields)}
    return {
        "/tasks": {"post": operation("201", task, sent)},
        "/tasks/{id}": {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}],
            "get": operation("200", task),
            "patch": operation("200", task, record(**fields), media_type),
        },
    }


def store(*writable, kept=lambda value: value):
    """It replaces each field that is sent, whole."""
    held = {}

    def answer(request):
        named = re.fullmatch(r"/tasks/(\d{1,9})", request.path)
        if request.method != "POST" and not (named and int(named[1]) in held):
            return reply(404, {})
        task = held[int(named[1])] if named else held.setdefault(len(held) + 1, {"id": len(held) + 1, "votes": 0})
        sent = json.loads(request.body or "{}")
        task.update({name: kept(sent[name]) for name in writable if name in sent})
        return reply(200 if named else 201, task)

    return answer


@pytest.mark.parametrize(
    ("media_type", "writable", "faults"),
    [
        ("application/json", ["data"], set()),
        ("application/merge-patch+json", ["data"], {"lost_write:other_field"}),
        ("application/json", ["data", "votes"], {"read_only_written:stored"}),
    ],
)
def test_a_free_form_field_named_data_is_no_envelope(tmp_path, media_type, writable, faults):
    assert found(tmp_path, tasks({"data": {"type": "object"}}, media_type), store(*writable)) == faults


@pytest.mark.parametrize(("mark", "faults"), [("…", set()), ("...", set()), ("", {"lost_write:altered"})])
def test_a_text_that_is_marked_as_shortened_is_not_damaged(tmp_path, mark, faults):
    server = store("notes", kept=lambda text: text[:250] + mark * (len(text) > 250))
    assert found(tmp_path, tasks({"notes": TEXT}), server) == faults


@pytest.mark.parametrize(
    ("manner", "faults"),
    [("goes on", set()), ("stops", {"partial_write:kept"}), ("stores all", {"partial_write:kept"})],
)
def test_a_batch_may_take_each_item_on_its_own(tmp_path, manner, faults):
    held = []

    def answer(request):
        if request.method == "GET":
            return reply(200, held)
        status = 200
        for item in json.loads(request.body):
            is_sound = 0 <= item["level"] < 10**5
            status = status if is_sound else 400
            if is_sound or manner == "stores all":
                held.append(item)
            elif manner == "stops":
                break
        return reply(status, {})

    alert = record(name=TEXT, level={"type": "integer"}) | {"required": ["name", "level"]}
    batch = {"type": "array", "items": alert, "minItems": 1}
    paths = {"/alerts": {"get": operation("200", batch), "post": operation("200", {}, batch)}}
    assert found(tmp_path, paths, answer) == faults


@pytest.mark.parametrize(
    ("description", "names", "faults"),
    [
        ("The field to sort by. By default, name.", "abcde", set()),
        ("The field to sort by: name, or `-name` to reverse.", "abcde", {"wrong_listing:order"}),
        ("The field to sort by. By default, name.", "cadeb", {"wrong_listing:order"}),
    ],
)
def test_a_minus_need_not_reverse_an_order_unless_the_spec_says_so(tmp_path, description, names, faults):
    sort = {"name": "sort", "in": "query", "description": description, "schema": TEXT}
    paths = {"/apps": {"get": operation("200", {"type": "array", "items": record(name=TEXT)}) | {"parameters": [sort]}}}
    assert found(tmp_path, paths, lambda _: reply(200, [{"name": name * 6} for name in names])) == faults
