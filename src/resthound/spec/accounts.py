"""Finds how a description lets someone sign up and log in, and writes that down as an auth file would."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from resthound.model.api import Api, Content, Operation, Schema
from resthound.model.errors import UsageError
from resthound.model.http import essence, is_json
from resthound.model.slots import Location
from resthound.spec.media import FORM
from resthound.spec.names import words
from resthound.spec.schemas import Schemas, schemas_of, types_of

# The last words of a path, run together, the likeliest first.
_SIGN_UP = ("signup", "register", "registration", "user", "account", "customer", "member")
_LOG_IN = ("login", "signin", "authenticate", "token", "session", "jwtcreate", "auth")
_CONSENT = frozenset({"accept", "accepted", "agree", "agreed", "consent", "term", "active", "enabled"})
_DEEPEST = 2
_BY_WORD = {"phone": "+12025550142", "url": "https://example.test/", "birth": "1990-01-01", "date": "1990-01-01"}
_BY_TYPE: dict[str, Any] = {"integer": 21, "number": 21, "array": [], "object": {}}
_HINT = "write `signup` and `login` in a file for --auth"


@dataclass(frozen=True, slots=True)
class Entrance:
    """An operation that takes a password."""

    operation: Operation
    content: Content


def find_entrances(api: Api) -> tuple[Entrance, Entrance]:
    """The sign-up and the login."""
    found = list(_taking_passwords(api))
    sign_up, log_in = _likeliest(found, _SIGN_UP), _likeliest(found, _LOG_IN)
    if sign_up is None or log_in is None:
        lacking = "sign-up, such as POST /register" if sign_up is None else "login, such as POST /login"
        raise UsageError(f"--sign-up: the spec has no {lacking}, that takes a password", hint=_HINT)
    return sign_up, log_in


def identity_for(api: Api, name: str, password: str) -> dict[str, Any]:
    """`{random}` stands for the user's name. The user asks for no role or right that is not required."""
    schemas, (sign_up, log_in) = schemas_of(api), find_entrances(api)
    has_name = any(_kind_of(field) == "name" for field in _names(schemas, sign_up.content.schema))
    email = "{random}@example.com"
    known = {"password": password, "email": email, "name": "{random}" if has_name else email}
    calls = [
        {
            "url": each.operation.path.lstrip("/"),
            "json" if is_json(each.content.media_type) else "form": _filled(schemas, each.content.schema, known),
        }
        for each in (sign_up, log_in)
    ]
    return {"name": name, "signup": calls[0], "login": calls[1] | _sending(api)}


def _taking_passwords(api: Api) -> Iterator[Entrance]:
    for operation in api.operations.values():
        usable = [each for each in operation.bodies if is_json(each.media_type) or essence(each.media_type) == FORM]
        for content in usable[:1] if operation.method == "POST" and "{" not in operation.path else ():
            kinds = set(map(_kind_of, _names(schemas_of(api), content.schema)))
            if "password" in kinds and kinds & {"email", "name"}:
                yield Entrance(operation, content)


def _likeliest(entrances: list[Entrance], endings: tuple[str, ...]) -> Entrance | None:
    ranked = [
        ((rank, any(each.operation.security), len(each.operation.path)), each)
        for each in entrances
        for rank, ending in enumerate(endings)
        if "".join(words(each.operation.path)).endswith(ending) and "admin" not in words(each.operation.path)
    ]
    return min(ranked, key=lambda each: each[0])[1] if ranked else None


def _names(schemas: Schemas, schema: Schema) -> list[str]:
    return [each.tokens[-1] for each in schemas.fields(schema, direction="request", depth=_DEEPEST) if each.tokens]


def _kind_of(field: str) -> str | None:
    name = tuple(word.rstrip("12") for word in words(field))
    if "password" in name:
        return "password"
    if name in (("user", "name"), ("login",), ("user",), ("nick", "name")):
        return "name"
    return "email" if "email" in name and name[-1] in ("email", "address") else None


def _filled(schemas: Schemas, schema: Schema, known: dict[str, str], depth: int = 0) -> dict[str, Any]:
    shape, values = schemas.shape(schema), dict[str, Any]()
    for name, part in shape.get("properties", {}).items():
        inner, required = schemas.shape(part), name in shape.get("required", ())
        if inner.get("readOnly"):
            continue
        if "properties" in inner and depth < _DEEPEST:
            if required or "password" in map(_kind_of, inner["properties"]):
                values[name] = _filled(schemas, part, known, depth + 1)
        elif (kind := _kind_of(name)) and "boolean" not in types_of(inner):
            values[name] = known[kind]
        elif required or words(name)[-1:] == ("name",):
            values[name] = _plain(name, inner)
    return values


def _plain(name: str, schema: Schema) -> Any:
    if name == "grant_type":
        return "password"
    given = [*([schema["default"]] if "default" in schema else []), *schema.get("enum", ())]
    if given:
        return min(given, key=lambda each: "admin" in str(each).lower())
    if "boolean" in types_of(schema):
        return not _CONSENT.isdisjoint(words(name))
    if kind := next((each for each in _BY_TYPE if each in types_of(schema)), None):
        return schema.get("minimum", _BY_TYPE[kind])
    return next((_BY_WORD[word] for word in words(name) if word in _BY_WORD), "{random}")


def _sending(api: Api) -> dict[str, str]:
    """As a bearer token, unless the only schemes are API keys with places of their own."""
    schemes = list(api.security_schemes.values())
    keys = [each for each in schemes if each.kind == "apiKey" and each.parameter.lower() != "authorization"]
    if not keys or len(keys) < len(schemes):
        return {}
    return {"send" if keys[0].location is Location.HEADER else f"send_{keys[0].location}": keys[0].parameter}
