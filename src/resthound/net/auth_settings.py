"""Credentials as users write them: our short form, or a Web Fuzzing Commons document."""

import json
import re
import shlex
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote_plus, urlencode

from resthound.model.auth import Call, Credential, Login, LoginStep, Placeholder, Taking, TokenRule
from resthound.model.errors import UsageError
from resthound.model.http import Headers
from resthound.model.slots import Location
from resthound.net import wfc
from resthound.net.calls import FORM, JSON, METHODS, call_with, pointer_of, token_rule
from resthound.net.fields import Fields, checked_header, to_bytes

_IDENTITY = ("name", "headers", "query", "cookies", "basic", "bearer", "oauth2", "login", "signup", "role")
_CALL = ("url", "method", "headers", "basic", "json", "form", "body")
_TOKEN_SOURCES = {"token": Location.BODY, "token_header": Location.HEADER, "token_cookie": Location.COOKIE}
_LOGIN = (*_CALL, *_TOKEN_SOURCES, "cookies", "send", "send_query", "send_cookie", "before", "command")
_TAKEN_FROM = ("json", "header", "cookie", "html")
_OAUTH2 = ("token_url", "client_id", "client_secret", "scope", "form")
# Twelve characters fit the usual limits on user names.
_RANDOM = Placeholder("{random}", min_length=12, max_length=12)


def parse_auth(data: Any, where: str, *, with_commands: bool = False) -> tuple[Credential, ...]:
    """One identity or a list of them, bare or under `auth`. The first is the main one.

    `with_commands` is only for what the user of this machine gave, never for an experiment, which may be an upload.
    """
    if wfc.is_document(data):
        credentials = wfc.credentials(data, where)
    else:
        if isinstance(data, Mapping) and list(data) == ["auth"]:
            data = data["auth"]
        entries = {f"{where}[{n}]": entry for n, entry in enumerate(data)} if isinstance(data, list) else {where: data}
        credentials = tuple(
            _identity(Fields(entry, place, _IDENTITY), f"user{number}" if number > 1 else "default")
            for number, (place, entry) in enumerate(entries.items() if data else (), 1)
        )
    if not credentials:
        raise UsageError(f"{where} holds no credentials", hint="write, for example, `bearer: ${TOKEN}`")
    if not with_commands and any(each.login and each.login.command for each in credentials):
        raise UsageError(f"{where}: a login cannot run a command here", hint="give the token itself, as `bearer`")
    names = [credential.name for credential in credentials]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise UsageError(f"{where}: two identities are named {repeated!r}")
    return credentials


def parse_header(line: str) -> tuple[bytes, bytes]:
    name, colon, value = line.partition(":")
    return checked_header(name if colon else "", value)


def basic_header(user_and_password: str) -> tuple[bytes, bytes]:
    if ":" not in user_and_password:
        raise UsageError("basic credentials have no colon", hint="write them as USER:PASSWORD")
    return b"Authorization", b"Basic " + b64encode(to_bytes(user_and_password))


def bearer_header(token: str) -> tuple[bytes, bytes]:
    words = token.strip()
    if not words:
        raise UsageError("the bearer token is empty", hint="is the variable that holds it set?")
    return checked_header("Authorization", words if words.lower().startswith("bearer ") else f"Bearer {words}")


def oauth2_login(token_url: str, client_id: str, secret: str, fields: Mapping[str, str]) -> Login:
    """RFC 6749, 4.4. Servers must take the client by basic authentication, but some take it only in the body."""
    form = {"grant_type": "client_credentials", **fields}
    accept = (b"Accept", JSON.encode())
    basic = basic_header(f"{quote_plus(to_bytes(client_id))}:{quote_plus(to_bytes(secret))}")
    in_body = {**form, "client_id": client_id, "client_secret": secret}
    calls = (
        call_with("POST", token_url, (accept, basic), FORM, urlencode(form, errors="replace")),
        call_with("POST", token_url, (accept,), FORM, urlencode(in_body, errors="replace")),
    )
    return Login(calls, TokenRule(selector="/access_token"))


def command_login(command: Any, where: str) -> Login:
    """A list of words, or a line that is split as a shell would split it."""
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise UsageError(f"{where}: {str(error).lower()}") from None
    if not isinstance(words, list | tuple) or not words or any(type(word) not in (str, int) for word in words):
        raise UsageError(f"{where} must be a command line, or a list of its words")
    if isinstance(command, str) and not {"|", "&&", "||", ";", ">"}.isdisjoint(words):
        raise UsageError(f"{where} is run without a shell", hint="put a pipeline in a script, or write sh -c '...'")
    return Login((), command=tuple(map(str, words)))


def _identity(fields: Fields, default_name: str) -> Credential:
    fields.one_of("basic", "bearer", "oauth2")
    fields.one_of("oauth2", "login")
    login = None
    if "oauth2" in fields:
        login = _oauth2(fields.inner("oauth2", _OAUTH2))
    elif "login" in fields:
        login = _login(fields.inner("login", _LOGIN))
    return Credential(
        name=fields.text("name", default_name),
        headers=_headers(fields),
        query=fields.pairs("query"),
        cookies=fields.pairs("cookies"),
        login=login,
        signup=_call(fields.inner("signup", _CALL)) if "signup" in fields else None,
        placeholders=(_RANDOM,) if "signup" in fields else (),
        role=fields.text("role") if "role" in fields else None,
    )


def _headers(fields: Fields) -> Headers:
    headers = fields.headers("headers")
    if isinstance(fields.values.get("basic"), Mapping):
        basic = fields.inner("basic", ("username", "password"))
        headers += (basic_header(f"{basic.text('username')}:{basic.text('password', '')}"),)
    elif "basic" in fields:
        headers += (basic_header(fields.text("basic")),)
    return (*headers, bearer_header(fields.text("bearer"))) if "bearer" in fields else headers


def _oauth2(fields: Fields) -> Login:
    extra = dict(fields.pairs("form"))
    if scope := fields.values.get("scope"):
        extra["scope"] = " ".join(map(str, scope)) if isinstance(scope, list) else fields.text("scope")
    return oauth2_login(fields.url("token_url"), fields.text("client_id"), fields.text("client_secret"), extra)


def _call(fields: Fields, method: str = "POST") -> Call:
    match fields.one_of("json", "form", "body"):
        case "json":
            value = fields.values["json"]
            media_type, body = JSON, value if isinstance(value, str) else json.dumps(value, default=str)
        case "form":
            media_type, body = FORM, urlencode(fields.pairs("form"), errors="replace")
        case _:
            media_type, body = "", fields.text("body", "")
    return call_with(fields.choice("method", METHODS, method), fields.url("url"), _headers(fields), media_type, body)


def _step(fields: Fields) -> LoginStep:
    wanted, takings = fields.values.get("take", {}), []
    if not isinstance(wanted, Mapping) or not all(
        re.fullmatch(r"[A-Za-z_]\w*", str(name), re.ASCII) for name in wanted
    ):
        raise UsageError(
            f"{fields.where}.take must map plain names to places", hint="write `csrf: {cookie: csrftoken}`"
        )
    for name, entry in wanted.items():
        place = Fields(entry, f"{fields.where}.take.{name}", _TAKEN_FROM)
        source = place.one_of(*_TAKEN_FROM, required=True) or ""
        takings.append(Taking(name, source, pointer_of(place.text(source)) if source == "json" else place.text(source)))
    return LoginStep(_call(fields, "POST" if fields.one_of("json", "form", "body") else "GET"), tuple(takings))


def _asking(fields: Fields) -> Login:
    """How the login asks: by a command, or by calls."""
    if "command" not in fields:
        return Login((_call(fields),), before=tuple(map(_step, fields.each("before", (*_CALL, "take")))))
    for key in (*_CALL, "before", "cookies", "token_header", "token_cookie"):
        fields.one_of("command", key)
    return command_login(fields.values["command"], f"{fields.where}.command")


def _login(fields: Fields) -> Login:
    source = fields.one_of(*_TOKEN_SOURCES)
    sending = fields.one_of("send", "send_query", "send_cookie")
    if fields.flag("cookies") and not source and not sending:
        return replace(_asking(fields), token=None, cookies=True)
    selector = fields.text(source) if source else None
    if source == "token" and selector is not None:
        selector = pointer_of(selector)
    if sending in ("send_query", "send_cookie"):
        location, name, template = Location(sending.removeprefix("send_")), fields.text(sending), "{token}"
    else:
        name, _, template = fields.text("send", "Authorization: Bearer {token}").partition(":")
        location, template = Location.HEADER, template.strip() or "{token}"
    rule = TokenRule(_TOKEN_SOURCES[source or "token"], selector, location, name.strip(), template)
    return replace(_asking(fields), token=token_rule(rule, fields.where), cookies=fields.flag("cookies"))
