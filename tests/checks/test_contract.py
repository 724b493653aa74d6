"""Headers, XML, streams, formats and discriminators against their description."""

import pytest

from resthound.store.redaction import MASK
from tests.checks.test_checker import verdicts
from tests.support.library import body, call, document, ref

DATED = {"date": "today"}
INTEGER, STRING = {"type": "integer"}, {"type": "string"}
PARCEL = {
    "type": "object",
    "required": ["code", "grams", "tags"],
    "properties": {
        "code": STRING,
        "grams": INTEGER,
        "sealed": {"type": "boolean"},
        "tags": {"type": "array", "items": STRING},
    },
}


def judged(reply, got, headers=None, schemas=None, truncated=False, status=200, documented="200"):
    spec = document({"/a": {"get": {"responses": {documented: reply}}}}, components={"schemas": schemas or {}})
    found = verdicts(call("GET /a", status, got, reply=headers, truncated=truncated), spec=spec)
    return [each.removeprefix("response_schema 200 ") for each in found]


HEADERS = {
    "X-Left": {"required": True, "schema": INTEGER},
    "X-Pages": {"schema": {"type": "array", "items": INTEGER}},
    "X-Cached": {"schema": {"type": "boolean"}},
    "Expires": {"schema": {"type": "string", "format": "date-time"}},
    "Content-Type": {"required": True, "schema": {"enum": ["never"]}},
    "Set-Cookie": {"required": True, "schema": STRING},
}


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"x-left": "4", "x-pages": "1, 2", "x-cached": "True", "expires": "Thu, 01 Jan 2026 00:00:00 GMT"}, []),
        ({"x-left": MASK}, []),
        ({}, []),  # an exporter kept no headers
        (DATED, ["X-Left required"]),
        ({"X-LEFT": "plenty", "x-pages": "1,two"}, ["X-Left type", "X-Pages type"]),
        ({"x-left": "4", "expires": "soon"}, ["Expires format"]),
    ],
)
def test_headers(headers, expected):
    assert judged({"description": "", "headers": HEADERS}, b"", headers) == expected


def test_an_answer_of_http_itself_owes_no_header_of_the_default_reply():
    assert judged({"description": "", "headers": HEADERS}, b"", DATED, status=429, documented="default") == []


def test_swagger_headers_have_their_type_in_place():
    replies = {"200": {"description": "", "headers": {"X-Left": INTEGER}}}
    spec = {"swagger": "2.0", "paths": {"/a": {"get": {"responses": replies}}}}
    assert verdicts(call("GET /a", reply={"x-left": "no"}), spec=spec) == ["response_schema 200 X-Left type"]
    assert verdicts(call("GET /a", reply=DATED), spec=spec) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"<p><code>1</code><grams>\n 5\n</grams></p>", []),
        (b"<p><code/><grams>+5</grams><sealed>1</sealed><tags><tags>a</tags><tags>b</tags></tags></p>", []),
        (b'<reply><p Code="1" grams="5"/></reply>', []),
        (b"<p><code>1</code><grams/></p>", []),
        (b"<p><code>caf\xe9</code><grams>5</grams></p>", []),
        (b'<?xml version="1.0" encoding="Shift_JIS"?><p><code>\x93\xfa</code><grams>5</grams></p>', []),
        (b"<!DOCTYPE p><p/>", []),
        (b"<p><code>1</code><grams>heavy</grams></p>", ["body.grams type"]),
        (b"<p><code>1</code></p>", ["body required"]),
        (b"<p><code>a & b</code></p>", ["is not XML"]),
    ],
)
def test_xml(text, expected):
    assert judged(body(PARCEL, "application/xml"), text, {"content-type": "text/xml; charset=latin-1"}) == expected


ITEM = {"type": "object", "required": ["n"], "properties": {"n": INTEGER}}


@pytest.mark.parametrize(
    "described", [{"schema": ITEM}, {"schema": {"type": "array", "items": ITEM}}, {"itemSchema": ITEM}]
)
@pytest.mark.parametrize(
    ("text", "truncated", "expected"),
    [
        (b'{"n": 1}\r\n\n{"n": 2}', False, []),
        (b'{"n": 1}\n{"n', True, []),
        (b'{"n": 1}\n{"n": "two"}\n{"n', True, ["item.n type"]),
        (b'{"n": 1}\n{"n', False, ["has a line that is not JSON"]),
    ],
)
def test_json_lines(described, text, truncated, expected):
    reply = {"description": "", "content": {"application/x-ndjson": described}}
    assert judged(reply, text, {"content-type": "application/x-ndjson"}, truncated=truncated) == expected


def events(data):
    return {"type": "object", "required": ["data"], "properties": {"event": {"enum": ["tick"]}, "data": data}}


HOLDING = STRING | {"contentMediaType": "application/json", "contentSchema": ITEM}


@pytest.mark.parametrize(
    ("described", "text", "expected"),
    [
        (
            {"schema": ITEM},
            b': hi\n\ndata: {"n":\ndata: 1}\n\nevent: ping\ndata: {}\n\ndata: [DONE]\n\ndata: {"n": ""}',
            [],
        ),
        ({"schema": ITEM}, b'event: tick\r\ndata: {"n": "one"}\r\n\r\n', ["event.data.n type"]),
        ({"schema": STRING}, b"data: {}\n\n", []),
        ({"itemSchema": events(STRING)}, b'event: tick\ndata: {"n": 1}\n\n', []),
        ({"itemSchema": events(STRING)}, b"event: tock\ndata: 1\n\n", ["event.event enum"]),
        ({"itemSchema": events(HOLDING)}, b'data: {"n": 1}\n\n', []),
        ({"itemSchema": events(HOLDING)}, b'data: {"n": "one"}\n\n', ["event.data.n type"]),
        ({"schema": events(ITEM)}, b'data: {"n": 1}\n\ndata: bye\n\n', []),
        ({"schema": events(ITEM)}, b'data: {"n": "one"}\n\n', ["event.data.n type"]),
    ],
)
def test_events(described, text, expected):
    reply = {"description": "", "content": {"text/event-stream": described}}
    assert judged(reply, text, {"content-type": "text/event-stream"}, truncated=True) == expected


@pytest.mark.parametrize(
    ("name", "odd", "broken"),
    [
        ("email", '"o hara"+x@localhost', "Robin Example"),
        ("uri", "/relative/é", "see the manual"),
        ("hostname", "db_1", "https://example.com/"),
        ("time", "09:30", "noon"),
        ("byte", "a-b_\nQQ==", "not base 64!"),
    ],
)
def test_a_format_is_broken_only_plainly(name, odd, broken):
    reply = body({"type": "array", "items": {"type": "string", "format": name}})
    assert judged(reply, [odd, "", MASK]) == []
    assert judged(reply, [broken]) == ["body.* format"]


def test_a_write_only_property_that_comes_back_is_a_fault_though_it_is_masked():
    reply = body({"properties": {"password": STRING | {"writeOnly": True}}})
    assert judged(reply, {"password": MASK}) == ["body.password writeOnly"]


CHILDREN = {"oneOf": [ref("Van"), ref("Bike")]}
NAMING = {"discriminator": {"propertyName": "kind", "mapping": {"bike": ref("Bike")["$ref"]}}}


@pytest.mark.parametrize(
    ("parent", "slot"),
    [
        ({}, CHILDREN | NAMING),
        (NAMING, CHILDREN),
        (NAMING | CHILDREN, CHILDREN),
        (NAMING | CHILDREN, ref("Vehicle")),
        (NAMING, ref("Vehicle")),
        (NAMING, {"anyOf": [ref("Vehicle"), {"type": "null"}]}),
    ],
)
def test_a_value_is_held_against_the_branch_that_it_names(parent, slot):
    schemas = {
        "Vehicle": {"type": "object", "properties": {"kind": STRING}} | parent,
        "Van": {"allOf": [ref("Vehicle"), {"properties": {"litres": INTEGER}}]},
        "Bike": {"allOf": [ref("Vehicle"), {"properties": {"gears": INTEGER}}]},
    }
    reply = body({"properties": {"fleet": {"type": "array", "items": slot}}})
    sound = [{"kind": "bike", "gears": 7, "litres": "none"}, {"kind": "Van", "gears": "auto"}, {"kind": "boat"}]
    assert judged(reply, {"fleet": sound}, schemas=schemas) == []
    [found] = judged(reply, {"fleet": [*sound, {"kind": "bike", "gears": "many"}]}, schemas=schemas)
    assert found == "body.fleet.*.gears type"
