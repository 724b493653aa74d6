import pytest

from resthound.checks.http_rules import KINDS
from resthound.model.faults import Check
from resthound.store.redaction import MASK
from tests.checks.test_checker import failures
from tests.support.library import call

DATED = {"date": "today"}
PUT = call("PUT /shelves/1", 201)
BROKEN = {
    "status_range": [call("GET /shelves", 799)],
    "delete_201": [call("DELETE /shelves/1", 201)],
    "get_201": [call("GET /elsewhere", 201)],
    "content_204": [call("DELETE /shelves/1", 204, reply={"content-length": "10"})],
    "content_205": [call("POST /shelves", 205, {})],
    "bodiless_413": [call("GET /shelves", 413)],
    "bodiless_415": [call("GET /shelves", 415)],
    "write_304": [call("PUT /shelves/1", 304)],
    "www_authenticate": [call("GET /shelves", 401, reply=DATED)],
    "allow": [call("PATCH /shelves", 405, reply=DATED)],
    "upgrade": [call("GET /shelves", 426, reply=DATED)],
    "location": [call("GET /shelves", 302, reply=DATED)],
    "content_range": [call("GET /shelves", 206, reply=DATED)],
    "put_201_twice": [PUT, call("GET /shelves/1"), PUT],
}
SOUND = {
    "a challenge": [call("GET /shelves", 401, reply={"WWW-Authenticate": "Basic"})],
    "nothing is allowed": [call("GET /shelves", 405, reply={"allow": ""})],
    "an exporter kept no headers": [call("GET /shelves", 401, {})],
    "an announced nothing": [call("DELETE /shelves/1", 204, reply={"content-length": "0"})],
    "a PATCH may create": [call("PATCH /shelves/1", 201)],
    "a body was expected": [call("POST /shelves", 415)],
    "a media type was sent": [call("GET /shelves", 415, headers={"content-type": "text/x"})],
    "a conditional read": [call("HEAD /shelves", 304)],
    "several ranges": [call("GET /shelves", 206, reply=DATED | {"content-type": "multipart/byteranges"})],
    "the path asks for the status": [call("GET /status/201", 201), *[call("PUT /status/200%2C201", 201)] * 2],
    "the query asks for it": [call("GET /echo?code=206", 206, reply=DATED)],
    "deleted between": [PUT, call("POST /reset"), PUT],
    "deleted beside": [PUT, PUT, call("DELETE /shelves/1", 204, at=2.1)],
    "deleted slowly": [call("DELETE /shelves/1", 204, took=1.8), PUT, PUT],
    "another resource": [call("PUT /shelves", 201, sent={"id": 1}), call("PUT /shelves", 201, sent={"id": 2})],
    "perhaps another caller": [call("PUT /me", 201, headers={"authorization": MASK})] * 2,
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_rule_can_be_broken(kind):
    assert [each.kind for each in failures(*BROKEN[kind], only=[Check.HTTP_RULE])] == [kind]


@pytest.mark.parametrize("case", SOUND)
def test_what_breaks_no_rule(case):
    assert failures(*SOUND[case], only=[Check.HTTP_RULE]) == []
