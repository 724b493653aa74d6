import json
from urllib.parse import quote

import pytest

from resthound.model.secret_names import may_be_credential
from resthound.model.slots import BODY, Location, Slot
from resthound.model.steps import Ref, Step
from resthound.store import returned
from resthound.store.redaction import Redactor
from tests.support.traffic import exchange, span

SECRET = "q7Zx/hidden+4Lm9Tt0pQ2"
XML = {"Content-Type": "application/xml"}


@pytest.mark.parametrize(
    "leaky",
    [
        *(exchange(reply={"data": [{name: SECRET}]}) for name in ("api_key", "secret", "token", "password", "API-KEY")),
        exchange(reply={"webhookSecret": SECRET, "text": f"keep {SECRET} safe"}),
        exchange(reply={"api_keys": [SECRET]}),
        exchange(reply={"link": f"http://a.test/reset?user=1&token={quote(SECRET, safe='')}"}),
        exchange(reply=json.dumps({"secret": SECRET}).replace("/", "\\/")),
        exchange(reply=f'data: {{"token": "{SECRET}"}}\n\ndata: {{"cut'),
        exchange(reply=f"<user><a:password>{SECRET}</a:password></user>", reply_headers=XML),
        exchange(reply=f'<user apiKey="{SECRET}"/>', reply_headers=XML),
        exchange(1, "POST /hooks", 500, {"config": {"secret": SECRET}}),
        exchange(1, "POST /login", 200, {"sessionId": SECRET}),
        exchange(1, "POST /api-keys", 201, {"key": SECRET}),
        exchange(1, "POST /users/ann/tokens", 201, {"sha1": SECRET}),
        exchange(1, "POST /token", 200, SECRET + "\n"),
        exchange(1, "POST /login", 200, json.dumps(SECRET)),
        exchange(reply={"token": {"value": SECRET, "expires": "2030-01-01"}}),
        exchange(reply={"secrets": {"db": SECRET}}),
        exchange(reply={"authorization": f"Bearer {SECRET}"}),
        exchange(reply={"data": json.dumps({"token": SECRET})}),
        exchange(1, "GET /", 500, {"detail": f"cannot connect: password={SECRET}"}),
        exchange(
            1, "GET /", 500, f"&#39;password&#39;: &#39;{SECRET}&#39;", reply_headers={"Content-Type": "text/html"}
        ),
    ],
)
def test_a_returned_secret_is_masked_there_and_wherever_it_goes_next(leaky):
    redactor = Redactor()
    later = exchange(
        2,
        f"PUT /a/{quote(SECRET, safe='')}?q={quote(SECRET)}",
        500,
        f"no\\n{SECRET}",
        body=[SECRET],
        headers={"A": SECRET},
    )
    masked = [redactor.exchange(leaky), redactor.exchange(later), redactor.span(span(message=f"x%3D{SECRET}"))]
    assert "hidden" not in repr([*masked, redactor.text(f"issued {SECRET}.")])


@pytest.mark.parametrize(
    "ordinary",
    [
        exchange(reply=dict.fromkeys(("nextPageToken", "next_token", "continuationToken", "syncToken"), SECRET)),
        exchange(reply={"token_type": "Bearer", "tokens": ["some", "words"], "secret": True, "max_token": 12345}),
        exchange(reply={"password": "********", "token": "ETH", "key": SECRET, "author": SECRET}),
        exchange(1, "GET /talks/1", 200, {"sessionId": SECRET}),
        exchange(1, "POST /users", 400, {"password": "Needs 8 characters.", "token": "errors.invalid_token"}),
        exchange(1, "GET /", 500, "User(password=form.password, token=make_token(), key=a1b2c3d4)"),
        exchange(reply={"token": {"id": SECRET}, "contact": "https://a.test:8080/to/ann@a.test"}),
    ],
)
def test_paging_tokens_messages_and_ordinary_data_stay(ordinary):
    assert Redactor().exchange(ordinary) is ordinary


def test_the_password_in_a_returned_address_is_masked():
    masked = Redactor().exchange(exchange(reply={"dsn": "postgres://shop:hunter2-Xy@db/shop"}))
    assert masked.response.json() == {"dsn": "postgres://shop:REDACTED-1@db/shop"}


def test_equal_secrets_stay_equal_and_others_apart():
    redactor, reply = Redactor(), [{"token": "invite-1"}, {"token": "invite-12"}, {"password": "swordfish"}]
    masked = redactor.exchange(exchange(reply=reply)).response.json()
    assert masked == [{"token": "REDACTED-1"}, {"token": "REDACTED-2"}, {"password": "REDACTED-3"}]
    body = {"password": "swordfish", "dish": "swordfish"}
    later = redactor.exchange(exchange(2, "PUT /invite-12/invite-1/invite-13", body=body)).request
    assert later.path == "/REDACTED-2/REDACTED-1/invite-13"
    assert later.json() == {"password": "REDACTED-3", "dish": "swordfish"}


def test_what_our_tester_made_up_stays_when_it_comes_back():
    redactor, user = Redactor(), {"password": SECRET}
    for each in (exchange(1, "POST /users", 201, {}, body=user), exchange(2, "GET /users/1", 200, user)):
        assert redactor.exchange(each, generated=True) is each


def test_a_step_that_carries_a_returned_secret_refers_to_its_reply():
    redactor, code = Redactor(), Slot.of(Location.PATH, "code")
    redactor.exchange(exchange(4, reply={"new": {"token": SECRET, "password": "swordfish"}}), generated=True)
    step = redactor.step(Step("PUT /a/{code}", {code: SECRET, BODY: {"password": "swordfish", "dish": "swordfish"}}))
    assert step.values == {code: "REDACTED-1", BODY: {"password": "REDACTED-2", "dish": "swordfish"}}
    assert step.refs == {
        code: Ref(4, Slot(Location.BODY, "/new/token")),
        BODY.child("password"): Ref(4, Slot(Location.BODY, "/new/password")),
    }


def test_only_the_secrets_seen_longest_ago_are_forgotten(monkeypatch):
    monkeypatch.setattr(returned, "_KEPT", 3)
    redactor = Redactor()
    for number in (1, 2, 3, 1, 4):
        redactor.exchange(exchange(reply={"token": f"key1key1-{number}"}))
    assert redactor.text("key1key1-1 key1key1-2 key1key1-4") == "REDACTED-1 key1key1-2 REDACTED-4"


def test_a_name_that_only_resembles_a_credentials_is_none():
    assert all(map(may_be_credential, ["Authorization", "x-auth", "api_key", "key", "JSESSIONID", "X-Hub-Signature"]))
    assert not any(map(may_be_credential, ["author", ":authority", "keyword", "page_token", "Idempotency-Key"]))
