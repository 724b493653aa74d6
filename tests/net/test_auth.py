import asyncio
import json
import time
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import parse_qsl

import pytest

from resthound.model.errors import UsageError
from resthound.model.http import Request
from resthound.model.slots import Location, Slot
from resthound.net.auth import Authenticator
from resthound.net.auth_settings import parse_auth
from resthound.net.client import HttpClient
from resthound.net.urls import BaseUrl
from tests.support.servers import reply, serving

GET = Request("GET", b"/v1/things")
LOGIN = {"url": "/login", "json": {"username": "ada", "password": "hush-hush"}}


def jwt(**claims):
    return f"eyJhbGciOiJub25lIn0.{urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.x"


def logged_in(data, handler, *, callers=1, **options):
    with serving(handler) as address:
        url = BaseUrl.parse(f"{address}/v1")
        authenticator = Authenticator(parse_auth(data, "auth")[0], url, **{"on_secret": len, **options})

        async def log_in():
            async with HttpClient(url, timeout=60) as client:
                await asyncio.gather(*(authenticator.login(client) for _ in range(callers)))

        assert authenticator.needs_login
        asyncio.run(log_in())
    return authenticator


def test_the_users_values_win_over_generated_ones():
    data = {"basic": "ada:pw", "headers": {"Cookie": "sid=1"}, "query": {"key": "a b"}}
    authenticator = Authenticator(parse_auth(data, "auth")[0], BaseUrl.parse("http://h.test"), on_secret=len)
    sent = authenticator.apply(Request("GET", b"/?key=x&q=%zz", ((b"authorization", b"x"), (b"cookie", b"sid=x; b=2"))))
    assert sent.target == b"/?q=%zz&key=a%20b"
    assert sent.headers == ((b"Authorization", b"Basic YWRhOnB3"), (b"Cookie", b"b=2; sid=1"))
    assert authenticator.names == {"ada"} and Slot.of(Location.COOKIE, "sid") in authenticator.slots
    authenticator.rejected()
    assert not authenticator.needs_login


@pytest.mark.parametrize(
    ("rule", "answer", "header", "value"),
    [
        ({}, reply(200, {"data": {"accessToken": "t0k"}}), "authorization", "Bearer t0k"),
        ({"token": "a.b", "send": "X-Auth: JWT {token}"}, reply(200, {"a": {"b": "t0k"}}), "x-auth", "JWT t0k"),
        ({"token_header": "X-T"}, reply(200, headers={"X-T": "Bearer t0k"}), "authorization", "Bearer t0k"),
        ({"token": ""}, reply(200, "t0k\n"), "authorization", "Bearer t0k"),
        ({"cookies": True}, reply(302, headers={"Set-Cookie": "s=t0k; Path=/", "Location": "/"}), "cookie", "s=t0k"),
    ],
)
def test_a_login_is_shared_and_its_secrets_reported(rule, answer, header, value):
    secrets, seen = [], []
    data = {"login": LOGIN | rule}
    authenticator = logged_in(data, lambda it: seen.append(it) or answer, callers=3, on_secret=secrets.append)
    assert authenticator.apply(GET).header(header) == value
    assert [(it.path, it.json()) for it in seen] == [("/login", LOGIN["json"])]
    assert set(secrets) == {"hush-hush", "t0k"} and not authenticator.needs_login
    authenticator.rejected()
    assert authenticator.needs_login


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ({"json": {"user": "ada", "pw": "hush-hush"}}, {"hush-hush"}),
        ({"form": {"email": "ada@x.test", "senha": "hush-hush"}, "headers": {"X-Key": "k3y"}}, {"hush-hush", "k3y"}),
        ({"url": "/login?login=ada&p=hush-hush"}, {"hush-hush"}),
        ({"json": {"tenant": "acme", "password": "hush-hush"}}, {"hush-hush"}),
        ({"json": {"tenant": "acme"}, "basic": "ada:pw"}, {"pw", "YWRhOnB3"}),
        ({"form": {"grant_type": "client_credentials", "client_id": "by-certificate"}}, set()),
    ],
)
def test_a_password_is_a_secret_under_any_name(call, expected):
    secrets = []
    logged_in({"login": {"url": "/login"} | call}, lambda _: reply(200, {"token": "t0k"}), on_secret=secrets.append)
    assert set(secrets) == expected | {"t0k"}


def test_the_other_tokens_of_a_login_are_secrets_too():
    secrets = []
    body = {"access": "t0k", "refresh": "0paque-and-long-enough", "user": {"name": "Ada", "proof": jwt(sub=7)}}
    body |= {"refreshExpiresAt": "2031-03-10T00:00:00Z"}
    logged_in({"login": LOGIN}, lambda _: reply(200, body), on_secret=secrets.append)
    assert set(secrets) == {"hush-hush", "t0k", "0paque-and-long-enough", jwt(sub=7)}


def test_the_fresh_name_goes_into_basic_credentials():
    seen, basic = [], {"basic": "{random}:hush-hush"}
    data = {
        "signup": {"url": "/users", "json": {"user": "{random}"}},
        "login": {"url": "/login", "cookies": True} | basic,
    }
    authenticator = logged_in(data | basic, lambda it: seen.append(it) or reply(200, headers={"Set-Cookie": "s=1"}))
    name = seen[0].json()["user"]
    expected = "Basic " + b64encode(f"{name}:hush-hush".encode()).decode()
    assert seen[1].header("authorization") == authenticator.apply(GET).header("authorization") == expected


@pytest.mark.parametrize("by_claim", [False, True])
def test_a_token_is_renewed_before_it_expires(by_claim):
    now = [0]
    body = {"token": jwt(sub=7, exp=time.time() + 1000)} if by_claim else {"token": jwt(sub=7), "expires_in": "1000"}
    authenticator = logged_in({"login": LOGIN}, lambda _: reply(200, body), clock=lambda: now[0])
    assert authenticator.names == {"ada", "7"}
    now[0] = 800
    assert not authenticator.needs_login
    now[0] = 990
    assert authenticator.needs_login


def test_oauth2_at_another_origin_that_takes_the_client_only_in_the_body():
    wanted = {"grant_type": "client_credentials", "scope": "a b", "client_id": "app", "client_secret": "s&t"}

    def issuer(request):
        assert request.header("x-key") is None
        return reply(200, {"access_token": "t0k"}) if dict(parse_qsl(request.text)) == wanted else reply(401)

    with serving(issuer) as url:
        oauth2 = {"token_url": url, "client_id": "app", "client_secret": "s&t", "scope": ["a", "b"]}
        authenticator = logged_in({"oauth2": oauth2, "headers": {"X-Key": "1"}}, lambda _: reply(500))
    assert authenticator.apply(GET).header("authorization") == "Bearer t0k"


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (reply(401, "hush-hush is wrong"), r"401: \*\*\* is wrong; check the user name"),
        (reply(404), "try /v1/login"),
        (reply(200, {"data": {"ticket": "hush-hush"}}), "has text at /data/ticket; set `token`"),
        (reply(302, headers={"Location": "/login?error", "Set-Cookie": "s=1"}), "answered 302"),
        (None, "got no response"),
    ],
)
def test_a_failed_login_says_why_without_secrets(answer, words):
    with pytest.raises(UsageError, match=words) as caught:
        logged_in({"login": LOGIN}, lambda _: answer)
    assert "hush" not in str(caught.value) + repr(parse_auth({"login": LOGIN, "bearer": "hush"}, "auth"))


@pytest.mark.parametrize(
    ("token", "target", "authorization"),
    [
        ({"extractFromField": "/t", "httpHeaderName": "Authorization", "headerPrefix": "JWT "}, GET.target, "JWT t0k"),
        (
            {"extractFrom": "body", "extractSelector": "/t", "sendIn": "query", "sendName": "k"},
            b"/v1/things?k=t0k",
            None,
        ),
    ],
)
def test_a_wfc_file_with_a_template_and_created_users(token, target, authorization):
    users = []
    generator = {"placeHolder": "{$name}", "maxLength": 14, "prefix": "u_", "postfix": "@x.test"}
    call = {"verb": "POST", "contentType": "application/x-www-form-urlencoded"}
    payload = {"username": "{$name}", "password": "pw"}
    document = {
        "auth": [
            {
                "name": "fresh",
                "loginEndpointAuth": {"payloadUserPwd": payload},
                "createUsers": call | {"endpoint": "/users", "payloadRaw": "user={$name}", "generators": [generator]},
            }
        ],
        "authTemplate": {
            "loginEndpointAuth": call
            | {"endpoint": "/in", "token": token, "payloadUserPwd": {"usernameField": "user", "passwordField": "p"}}
        },
    }

    def handler(request):
        user = dict(parse_qsl(request.text))["user"]
        if request.path == "/users":
            users.append(user)
        return reply(200, {"t": "t0k"}) if user in users else reply(401)

    authenticator = logged_in(document, handler)
    sent = authenticator.apply(GET)
    assert (sent.target, sent.header("authorization")) == (target, authorization)
    [user] = users
    assert (len(user), user[:2], user[-7:]) == (14, "u_", "@x.test") and authenticator.names == {user}


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (None, "no credentials"),
        ("text", "must be a mapping"),
        ({"barer": "x"}, "did you mean 'bearer'"),
        ({"basic": "nocolon"}, "USER:PASSWORD"),
        ({"headers": {"A": "1\nB: 2"}}, "line break"),
        ({"login": {"json": {}}}, "'url' is missing"),
        ({"login": LOGIN | {"send": "A: b"}}, "lacks {token}"),
        ([{"name": "a"}, {"name": "a"}], "two identities"),
        ({"auth": [{"fixedHeaders": []}]}, "'name' is missing"),
        ({"auth": [{"name": "a", "loginEndpointAuth": {"verb": "POST"}}]}, "exactly one of endpoint"),
    ],
)
def test_bad_settings(data, words):
    with pytest.raises(UsageError, match=words):
        parse_auth(data, "auth.yaml")
