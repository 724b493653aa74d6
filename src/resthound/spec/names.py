"""Names as lists of plain words, so that `repoIds`, `repository_id` and `REPOSITORY-ID` are the same.

Also what a name says of a resource: whether it identifies one, and of which kind.
"""

import re
from functools import lru_cache
from typing import TypeAlias

Words: TypeAlias = tuple[str, ...]

ABBREVIATIONS = {
    "acct": "account", "addr": "address", "amt": "amount", "app": "application", "attr": "attribute",
    "cat": "category", "cfg": "configuration", "config": "configuration", "cust": "customer", "db": "database",
    "dept": "department", "desc": "description", "dir": "directory", "doc": "document", "emp": "employee",
    "env": "environment", "grp": "group", "guid": "uuid", "ident": "id", "identifier": "id", "idx": "index",
    "img": "image", "lang": "language", "lat": "latitude", "lng": "longitude", "lon": "longitude", "mail": "email",
    "msg": "message", "nr": "number", "ns": "namespace", "num": "number", "org": "organization",
    "organisation": "organization", "pass": "password", "passwd": "password", "pk": "id", "pkg": "package",
    "prod": "product", "proj": "project", "pwd": "password", "qty": "quantity", "repo": "repository",
    "svc": "service", "tel": "phone", "telephone": "phone", "tx": "transaction", "txn": "transaction",
    "tz": "timezone", "uri": "url", "usr": "user", "ver": "version",
}  # fmt: skip
IRREGULAR_PLURALS = {
    "people": "person", "children": "child", "indices": "index", "statuses": "status", "aliases": "alias",
    "movies": "movie", "cookies": "cookie", "caches": "cache", "series": "series", "news": "news", "alias": "alias",
    "buses": "bus", "species": "species", "analyses": "analysis", "skus": "sku", "menus": "menu", "apis": "api",
    "uris": "uri",
}  # fmt: skip
# Words that only look like two, as `userid` is.
NOT_GLUED = frozenset({
    "rename", "invalid", "valid", "hybrid", "squid", "rapid", "humid", "surname", "android", "liquid", "unpaid",
    "prepaid",
})  # fmt: skip

# How surely a field of each name tells one resource from another.
IDENTIFIERS = {
    "id": 1.0, "uuid": 0.95, "key": 0.85, "slug": 0.9, "name": 0.88, "login": 0.9, "code": 0.85, "number": 0.8,
    "sku": 0.85, "index": 0.7, "handle": 0.8, "path": 0.7, "sha": 0.7, "hash": 0.7, "token": 0.7, "reference": 0.7,
    "ref": 0.65, "isbn": 0.8, "secret": 0.55, "email": 0.5, "title": 0.5, "value": 0.5,
}  # fmt: skip
# The words that a path's variable ends in when it names an item by one of its fields.
KEY_WORDS = ("uuid", "guid", "id", "name", "slug", "key", "code", "number")
# Words that a schema's or a field's name adds to the thing that it is about.
PACKAGING = frozenset({
    "dto", "vo", "model", "entity", "schema", "resource", "object", "request", "response", "result", "option", "list",
    "page", "paged", "data", "item", "body", "payload", "input", "output", "in", "out", "view", "detail", "info",
    "summary", "create", "created", "update", "edit", "new", "read", "base", "content", "embedded", "meta", "value",
    "record", "entry", "element", "row", "field", "metadata",
})  # fmt: skip

_NAMING = (*IDENTIFIERS.keys() - {"title", "value"}, "version", "tag", "location")
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[^\W_A-Z]+")
_GLUED = re.compile(r"(user|nick|file|host|secret|variable|first|last|full|team|group|\w{4,}?)(name|path|id)")


def singular(word: str) -> str:
    if word in IRREGULAR_PLURALS:
        return IRREGULAR_PLURALS[word]
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes")):
        return word[:-2]
    if word.endswith("s") and len(word) > 2 and not word.endswith(("ss", "us", "is")):
        return word[:-1]
    return word


@lru_cache(maxsize=65536)
def words(name: str) -> Words:
    return words_in(name)


def words_in(text: str) -> Words:
    """Not cached, as a reply's text seldom comes twice."""
    found: list[str] = []
    for raw in _WORD.findall(text):
        word = singular(raw.lower())
        glued = None if word in NOT_GLUED else _GLUED.fullmatch(word)
        found += [ABBREVIATIONS.get(part, part) for part in (glued.groups() if glued else (word,))]
    return tuple(found)


def is_plural(name: str) -> bool:
    last: str = (_WORD.findall(name) or [""])[-1].lower()
    return singular(last) != last


def head_noun(name: str) -> str | None:
    """What a schema or field is about: `pet` for `CreatePetRequest`; None for mere packaging such as `data`."""
    return next((word for word in reversed(words(name)) if word not in PACKAGING), None)


@lru_cache(maxsize=4096)
def squashed(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def may_identify(name: str) -> bool:
    """Whether a value of this name may stand for something on the server, as a price or a flag does not."""
    return "".join(words(name)).endswith(_NAMING)


def owner_of(name: str) -> str | None:
    """Whose id it is: `pet` for `petId` and `favourite_pet_ids`, empty for `id`, and None if it is no id."""
    found = words(name)
    return "".join(found[-2:-1]) if found[-1:] == ("id",) else None


@lru_cache(maxsize=4096)
def is_about(noun: str, collection: str) -> bool:
    """Whether the noun names an item of the collection: `repo` of `repositories`, `item` of `order-items`."""
    one, many = (re.sub("(fe?|ve)$", "", "".join(words(name))) for name in (noun, collection))  # shelf, shelves
    return min(len(one), len(many)) > 2 and (one.endswith(many) or many.endswith(one))
