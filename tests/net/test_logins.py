"""A token from a command, and a login in several steps."""

import shlex
import sys
from urllib.parse import parse_qsl

import pytest

from resthound.model.auth import Call
from resthound.model.errors import UsageError
from resthound.net.auth_settings import parse_auth
from resthound.net.login_steps import Gathered
from resthound.settings.access import AccessSettings
from tests.support.library import body, document
from tests.support.servers import reply
from tests.support.shelves import run_against

SPEC = document({"/me": {"get": {"responses": {"200": {"description": ""}}}}})


def python(code, *arguments):
    return [sys.executable, "-IS", "-c", code, *map(str, arguments)]


def test_a_command_gives_the_token_and_runs_again_when_it_lapses(tmp_path):
    counting = python(
        "import sys; f = open(sys.argv[1], 'a'); f.write('x'); print(f'secret-{f.tell()};$HOME')", tmp_path / "n"
    )
    seen = []

    def server(request):
        seen.append(request.header("authorization"))
        return reply(200 if seen[-1] == f"Bearer secret-{1 + (len(seen) > 5)};$HOME" else 401, {})

    _, exchanges = run_against(
        server, SPEC, tmp_path, access=AccessSettings(token_command=shlex.join(counting)), budget=50
    )
    assert exchanges[0][0].status == 200
    assert "Bearer secret-2;$HOME" in seen
    assert not any("secret-" in repr(each.request.headers) for each, _ in exchanges)


def test_a_command_may_print_json(tmp_path):
    login = {"command": python("""print('{"status": {"key": "abcdefgh"}}')"""), "token": "status.key", "send": "X-Key"}
    handler = lambda request: reply(200 if request.header("x-key") == "abcdefgh" else 401, {})  # noqa: E731
    assert run_against(handler, SPEC, tmp_path, access=AccessSettings(auth={"login": login}), budget=2)[1][0][
        0
    ].succeeded


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (shlex.join(python("import sys; print('t0ken'); sys.exit('please log in')")), "exited with 1: please log in"),
        (shlex.join(python("print('Welcome!\\nt0ken')")), "more than a token"),
        ("no-such-program t0ken", "no-such-program could not be started"),
        ("vault read t0ken | jq .", "without a shell"),
    ],
)
def test_a_command_that_fails_is_explained_without_its_output(tmp_path, command, cause):
    with pytest.raises(UsageError, match=cause) as caught:
        run_against(lambda _: reply(200), SPEC, tmp_path, access=AccessSettings(token_command=command))
    assert "t0ken" not in str(caught.value)


def test_an_experiment_cannot_name_a_command():
    with pytest.raises(UsageError, match="cannot run a command here"):
        parse_auth({"login": {"command": "true"}}, "plan.yaml: auth")


FORM_LOGIN = {
    "headers": {"X-CSRF": "{csrf}"},
    "login": {
        "before": [{"url": "/login", "take": {"csrf": {"html": "_csrf"}, "xsrf": {"cookie": "XSRF"}}}],
        "url": "/login",
        "headers": {"X-XSRF": "{xsrf}"},
        "form": {"user": "ann", "password": "open sesame", "_csrf": "{csrf}"},
        "cookies": True,
    },
}


def form_server(page):
    state = {"in": False}

    def server(request):
        if (request.method, request.path) == ("GET", "/login"):
            return reply(200, page, [("Set-Cookie", "sid=session-1; Path=/"), ("Set-Cookie", "XSRF=x%3D")])
        has_session = "sid=session-1" in (request.header("cookie") or "")
        if request.path == "/login":
            proof = dict(parse_qsl(request.text)).get("_csrf"), request.header("x-xsrf")
            state["in"] = has_session and proof == ("a+b&c=d/token", "x=")
            return reply(302, b"", {"Location": "/"}) if state["in"] else reply(403)
        return reply(200 if state["in"] and has_session and request.header("x-csrf") == "a+b&c=d/token" else 401, {})

    return server


def test_a_login_takes_a_csrf_token_and_cookies_from_an_earlier_step(tmp_path):
    server = form_server('<form><input type=hidden value="a+b&amp;c=d/token" name="_csrf"></form>')
    _, exchanges = run_against(server, SPEC, tmp_path, access=AccessSettings(auth=FORM_LOGIN), budget=4)
    assert [each.status for each, _ in exchanges[:3]] == [200, 302, 200]
    assert not any("session-1" in repr(each) or b"sesame" in each.request.body for each, _ in exchanges)


def test_a_step_that_lacks_its_value_is_named(tmp_path):
    with pytest.raises(UsageError, match="GET /login answered 200, but its reply has no html '_csrf'"):
        run_against(form_server("<p>Down</p>"), SPEC, tmp_path, access=AccessSettings(auth=FORM_LOGIN))


def test_a_taken_value_stays_text_and_cannot_change_the_host():
    gathered = Gathered()
    gathered.values["v"] = '/x?"{v}'
    call = gathered.call(
        Call("POST", "https://{v}.test/{v}", ((b"Content-Type", b"application/json"),), b'{"a": "{v}"}')
    )
    assert (call.url, call.body) == ("https://{v}.test/%2Fx%3F%22%7Bv%7D", b'{"a": "/x?\\"{v}"}')


def taking(*names, media_type="application/json", **others):
    fields = {name: {"type": "string"} for name in names} | others
    content = body({"type": "object", "properties": fields, "required": list(names)}, media_type)
    return {"post": {"requestBody": content, "responses": {"200": {"description": ""}}}}


ACCOUNTS = {
    "/admin/users": taking("email", "password"),
    "/auth/sign-up": taking("email", "password", "confirmPassword", isAdmin={"type": "boolean"}),
    "/auth/token": taking("username", "password", "grant_type", media_type="application/x-www-form-urlencoded"),
}


def test_two_users_are_signed_up_by_the_operations_in_the_spec(tmp_path):
    users = {}

    def server(request):
        if request.path == "/auth/sign-up":
            sent = request.json()
            users[sent["email"]] = sent["password"]
            return reply(201 if sent["confirmPassword"] == sent["password"] and "isAdmin" not in sent else 400, {})
        sent = dict(parse_qsl(request.text))
        if request.path == "/auth/token" and (users[sent["username"]], "password") == (
            sent["password"],
            sent["grant_type"],
        ):
            return reply(200, {"access_token": f"token-of-{sent['username']}"})
        return reply(
            200 if (request.header("authorization") or "").removeprefix("Bearer token-of-") in users else 401, {}
        )

    spec, access = document(SPEC["paths"] | ACCOUNTS), AccessSettings(sign_up=2)
    _, exchanges = run_against(server, spec, tmp_path, access=access, budget=6, include=("/me",))
    assert [each.status for each, _ in exchanges[:5]] == [201, 200, 201, 200, 200]
    assert len(set(users.values())) == 2
    assert not any(password[4:].encode() in each.request.body for password in users.values() for each, _ in exchanges)


@pytest.mark.parametrize(
    ("paths", "settings", "cause"),
    [
        ({}, {}, "no sign-up"),
        (ACCOUNTS, {"read_only": True}, "leaves out"),
        (ACCOUNTS, {"exclude": ("/auth/*",)}, "leaves out"),
    ],
)
def test_no_user_is_made_where_that_cannot_or_may_not_be_done(tmp_path, paths, settings, cause):
    seen = []
    with pytest.raises(UsageError, match=cause):
        run_against(
            seen.append, document(SPEC["paths"] | paths), tmp_path, access=AccessSettings(sign_up=1), **settings
        )
    assert not seen
