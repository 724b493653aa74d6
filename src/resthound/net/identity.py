"""What a credential gives away: its secrets, so that they can be masked, and who the user is."""

import json
import re
from base64 import b64decode, urlsafe_b64decode
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote_plus

from resthound.model.auth import Call, Credential
from resthound.model.http import ABSENT, Headers, Request
from resthound.model.secret_names import may_be_credential
from resthound.model.slots import BODY, walk

_USER_NAME = re.compile(r"(user|login|account|preferred_?user)([-_]?(name|id))?|e?-?mail|username_?or_?email", re.I)
_USER_CLAIMS = ("sub", "uid", "id", "name", "upn", "unique_name", "nameid")
_JWT = re.compile(r"eyJ[\w-]+\.([\w-]+)\.[\w-]*", re.ASCII)
_XML_FIELD = re.compile(r"<([\w:.-]+)[^<>]*>([^<]+)</")


def looks_secret(name: str) -> bool:
    """Among what the user gave as a credential, any kind of key is one."""
    return may_be_credential(name) or "key" in name.lower()


def spellings(text: str) -> tuple[str, str, str, str]:
    """As it is, inside a JSON string, in a form, and in a URL."""
    return text, json.dumps(text)[1:-1], quote_plus(text, errors="replace"), quote(text, "", errors="replace")


def split_cookies(header: str) -> list[tuple[str, str]]:
    pairs = (part.strip().partition("=") for part in header.split(";"))
    return [(name, value) for name, _, value in pairs if name]


def claims_of(text: str) -> dict[str, Any]:
    """The claims of a JSON Web Token in the text, unverified; empty if there is none."""
    try:
        claims = json.loads(urlsafe_b64decode(found[1] + "==")) if (found := _JWT.search(text)) else None
    except (ValueError, RecursionError):
        return {}
    return claims if isinstance(claims, dict) else {}


def users_in_token(text: str) -> Iterator[str]:
    for claim, value in claims_of(text).items():
        if (claim in _USER_CLAIMS or _USER_NAME.fullmatch(claim)) and type(value) in (str, int):
            yield str(value)


def users_of(credential: Credential) -> frozenset[str]:
    users: set[str] = set()
    for name, value in _fields(credential):
        users.update(users_in_token(value))
        if basic := _basic(value):
            users.add(basic.partition(":")[0])
        elif _USER_NAME.fullmatch(name):
            users.add(value)
    return frozenset(users - {""})


def secrets_of(credential: Credential) -> frozenset[str]:
    """Values such as a tenant's name are left out: masking them wherever they occur would spoil the recording."""
    secrets = {value for _, value in credential.query}
    for name, value in _fields(credential):
        if looks_secret(name):
            secrets.add(re.sub(r"^[A-Za-z]+ +", "", value) if name.lower().endswith("authorization") else value)
        if basic := _basic(value):
            user, _, password = basic.partition(":")
            secrets.update((password or user, unquote_plus(password)))  # an API key may stand as the user
    for call in _login_calls(credential):
        secrets.update(_possible_passwords(call))
    return frozenset(secrets - {""})


def calls_of(credential: Credential) -> tuple[Call, ...]:
    calls = _login_calls(credential)
    return (*calls, credential.signup) if credential.signup else calls


def _login_calls(credential: Credential) -> tuple[Call, ...]:
    login = credential.login
    return (*(step.call for step in login.before), *login.calls) if login else ()


def _possible_passwords(login: Call) -> list[str]:
    """A login proves who the user is. Where no name tells with what (`pw`, `senha`), any of its values may."""
    fields = list(_call_fields(login))
    if any(looks_secret(name) or name == "grant_type" for name, _ in fields):
        return []
    if any(name.lower() == b"authorization" for name, _ in login.headers):
        return []
    return [value for name, value in fields if not _USER_NAME.fullmatch(name)]


def _fields(credential: Credential) -> Iterator[tuple[str, str]]:
    yield from (*credential.query, *credential.cookies, *_header_fields(credential.headers))
    for call in calls_of(credential):
        yield from (*_header_fields(call.headers), *_call_fields(call))


def _call_fields(call: Call) -> Iterator[tuple[str, str]]:
    yield from parse_qsl(call.url.partition("?")[2])
    message = Request(call.method, b"", call.headers, call.body)
    if (body := message.json()) is ABSENT:
        yield from _XML_FIELD.findall(message.text) or parse_qsl(message.text)
    else:
        yield from ((slot.name, str(value)) for slot, value in walk({BODY: body}) if type(value) in (str, int))


def _header_fields(headers: Headers) -> Iterator[tuple[str, str]]:
    for name, value in headers:
        text = value.decode(errors="replace")
        yield from split_cookies(text) if name.lower() == b"cookie" else [(name.decode("latin-1"), text)]


def _basic(value: str) -> str | None:
    try:
        return b64decode(value[6:]).decode(errors="replace") if value.lower().startswith("basic ") else None
    except ValueError:
        return None
