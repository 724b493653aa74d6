"""Web Fuzzing Commons auth files (schema 0.12, and the token form from before 0.2)."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from resthound.model.auth import Call, Credential, Login, Placeholder, TokenRule
from resthound.model.errors import UsageError
from resthound.model.http import essence, is_json
from resthound.model.slots import Location
from resthound.net.calls import FORM, JSON, METHODS, call_with, pointer_of, token_rule
from resthound.net.fields import Fields
from resthound.net.urls import is_url

_CALL = ("endpoint", "externalEndpointURL", "verb", "contentType", "payloadRaw")
_OLD_TOKEN = ("extractFromField", "httpHeaderName", "headerPrefix")

# The keys of each object, under the schema's names for them.
KEYS = {
    "document": ("auth", "authTemplate", "schemaVersion", "configs", "$schema"),
    "AuthenticationInfo": ("name", "fixedHeaders", "loginEndpointAuth", "createUsers", "requireMockHandling"),
    "LoginEndpoint": (*_CALL, "payloadUserPwd", "headers", "token", "expectCookies"),
    "CreateUsers": (*_CALL, "generators"),
    "Generator": ("placeHolder", "minLength", "maxLength", "prefix", "postfix"),
    "TokenHandling": ("extractFrom", "extractSelector", "sendIn", "sendName", "sendTemplate", *_OLD_TOKEN),
    "PayloadUsernamePassword": ("username", "password", "usernameField", "passwordField"),
}
# An entry that sets one of a pair takes neither from the template.
_RIVALS = ({"endpoint", "externalEndpointURL"}, {"payloadRaw", "payloadUserPwd"})


def is_document(data: Any) -> bool:
    if not isinstance(data, Mapping):
        return False
    entries = data["auth"] if isinstance(data.get("auth"), list) else []
    keys = {*data, *(key for entry in entries if isinstance(entry, Mapping) for key in entry)}
    return not keys.isdisjoint({*KEYS["document"], *KEYS["AuthenticationInfo"]} - {"auth", "name"})


def credentials(data: Mapping[str, Any], where: str) -> tuple[Credential, ...]:
    if "auth" not in data:
        raise UsageError(f"{where}: 'auth' is missing", hint="a Web Fuzzing Commons file lists its users under it")
    document = Fields(data, where, KEYS["document"])
    known = KEYS["AuthenticationInfo"]
    template = document.inner("authTemplate", known).values if "authTemplate" in document else {}
    entries = document.each("auth", known)
    return tuple(_identity(Fields(_filled(entry.values, template), entry.where, known)) for entry in entries)


def with_login_server(data: Any, server: str) -> Any:
    """The document with each `externalEndpointURL` moved to this origin, or to this HOST:PORT."""
    if isinstance(data, list):
        return [with_login_server(each, server) for each in data]
    if not isinstance(data, Mapping):
        return data
    moved = {key: with_login_server(value, server) for key, value in data.items()}
    if found := re.fullmatch(r"(\w+://)[^/?#]*(.*)", str(data.get("externalEndpointURL"))):
        moved["externalEndpointURL"] = ("" if "://" in server else found[1]) + server.rstrip("/") + found[2]
    return moved


def _filled(entry: Any, template: Any) -> Any:
    if not (isinstance(entry, Mapping) and isinstance(template, Mapping)):
        return template if entry is None else entry
    given = {key for key, value in entry.items() if value is not None}
    barred = {key for pair in _RIVALS if pair & given for key in pair - given}
    return {key: _filled(entry.get(key), template.get(key)) for key in (*template, *entry) if key not in barred}


def _identity(fields: Fields) -> Credential:
    login = fields.inner("loginEndpointAuth", KEYS["LoginEndpoint"]) if "loginEndpointAuth" in fields else None
    signup = fields.inner("createUsers", KEYS["CreateUsers"]) if "createUsers" in fields else None
    return Credential(
        name=fields.text("name"),
        headers=fields.headers("fixedHeaders"),
        login=_login(login) if login else None,
        signup=_call(signup) if signup else None,
        placeholders=tuple(map(_placeholder, signup.each("generators", KEYS["Generator"]))) if signup else (),
    )


def _login(fields: Fields) -> Login:
    cookies = fields.flag("expectCookies")
    if "token" in fields:
        return Login((_call(fields),), _token(fields.inner("token", KEYS["TokenHandling"])), cookies)
    return Login((_call(fields),), None if cookies else TokenRule(), cookies)


def _call(fields: Fields) -> Call:
    if fields.one_of("endpoint", "externalEndpointURL", required=True) == "endpoint":
        url = fields.url("endpoint")
        url = url if is_url(url) else "/" + url.removeprefix("/")
    elif not is_url(url := fields.url("externalEndpointURL")):
        raise UsageError(f"{fields.where}.externalEndpointURL must start with http:// or https://")
    media_type, body = fields.text("contentType", ""), fields.text("payloadRaw", "")
    if fields.one_of("payloadRaw", "payloadUserPwd") == "payloadUserPwd":
        media_type = media_type or JSON
        body = _payload(fields.inner("payloadUserPwd", KEYS["PayloadUsernamePassword"]), media_type)
    return call_with(fields.choice("verb", METHODS), url, fields.headers("headers"), media_type, body)


def _payload(fields: Fields, media_type: str) -> str:
    payload = {fields.text(f"{part}Field"): fields.text(part) for part in ("username", "password")}
    if is_json(media_type):
        return json.dumps(payload)
    if essence(media_type) == FORM:
        return urlencode(payload, errors="replace")
    raise UsageError(f"{fields.where} can be sent only as JSON or as a form", hint="write the body as payloadRaw")


def _token(fields: Fields) -> TokenRule:
    if any(key in fields for key in _OLD_TOKEN) and "extractFrom" not in fields:
        prefix = fields.text("headerPrefix", "")
        rule = TokenRule(
            selector=pointer_of(fields.text("extractFromField")),
            name=fields.text("httpHeaderName", "Authorization"),
            template=f"{prefix} {{token}}" if prefix.isalpha() else f"{prefix}{{token}}",
        )
    else:
        source, selector = Location(fields.choice("extractFrom", ("body", "header"))), fields.text("extractSelector")
        rule = TokenRule(
            source,
            pointer_of(selector) if source is Location.BODY else selector,
            Location(fields.choice("sendIn", ("header", "query"))),
            fields.text("sendName"),
            fields.text("sendTemplate", "{token}"),
        )
    return token_rule(rule, fields.where)


def _placeholder(fields: Fields) -> Placeholder:
    text, prefix, postfix = fields.text("placeHolder"), fields.text("prefix", ""), fields.text("postfix", "")
    shortest, longest = fields.count("minLength") or 0, fields.count("maxLength")
    if not text:
        raise UsageError(f"{fields.where}.placeHolder is empty")
    if longest is not None and longest < max(shortest, len(prefix + postfix) + 1):
        raise UsageError(f"{fields.where}: maxLength leaves no room for minLength, the prefix and the postfix")
    return Placeholder(text, shortest, longest, prefix, postfix)
