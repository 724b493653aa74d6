"""Resource identity: which kinds of resource an API has, and which exchange made which one under which parents."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote

from resthound.model.api import Api, Match
from resthound.model.http import ABSENT, Exchange, Message, is_xml
from resthound.spec.names import KEY_WORDS, is_about, squashed
from resthound.spec.routes import Role, Route, routes_of, says_created
from resthound.spec.templates import VARIABLE
from resthound.spec.xml_bodies import parse_xml

# A path as decoded segments, without the base path. In a template's shape, each variable is "{}".
Address: TypeAlias = tuple[str, ...]


class Action(StrEnum):
    CREATE = "create"
    READ = "read"
    LIST = "list"
    UPDATE = "update"
    DELETE = "delete"


@dataclass(frozen=True, slots=True, eq=False)
class Kind:
    """A collection path and the item path below it."""

    collection: Address  # a shape
    variable: str | None  # that names an item; None when items have no path of their own
    operations: Mapping[Action, tuple[str, ...]]  # keys; a PUT may both create and update
    parents: tuple["Kind", ...]  # outermost first

    @property
    def creatable(self) -> bool:
        return Action.CREATE in self.operations


class Touch(NamedTuple):
    """What one exchange asked of a resource."""

    kind: Kind
    action: Action
    collection: Address
    names: tuple[str, ...] = ()  # what the item may be called, likeliest first
    certain: bool = True  # the first name is known, not guessed

    @property
    def address(self) -> Address:
        return (*self.collection, *self.names[:1])

    def parent_addresses(self) -> list[Address]:
        """Of the parents that the API can create."""
        return [self.collection[: len(kind.collection) + 1] for kind in self.kind.parents if kind.creatable]


def segments(path: str) -> Address:
    parts = tuple(filter(None, path.split("/")))
    return tuple(map(unquote, parts)) if "%" in path else parts


class Resources:
    def __init__(self, api: Api) -> None:
        by_shape: dict[Address, dict[str, Route]] = {}
        for route in routes_of(api).values():
            operation = route.operation
            by_shape.setdefault(segments(VARIABLE.sub("{}", operation.path)), {})[operation.method] = route
        collections = dict.fromkeys(shape[:-1] if shape[-1:] == ("{}",) else shape for shape in by_shape)
        kinds: dict[Address, Kind] = {}
        for shape in sorted(collections, key=len):
            many = {} if shape[-1:] == ("{}",) else by_shape.get(shape, {})
            one = by_shape.get((*shape, "{}"), {})
            actions = _actions(many, one)
            if one or Action.CREATE in actions:
                variable = VARIABLE.findall(next(iter(one.values())).operation.path)[-1] if one else None
                above = (shape[:end] for end, part in enumerate(shape) if part == "{}")
                kinds[shape] = Kind(shape, variable, actions, tuple(kinds[at] for at in above if at in kinds))
        self.kinds = tuple(kinds.values())
        self._roles = {
            key: (kind, action) for kind in self.kinds for action, keys in kind.operations.items() for key in keys
        }

    def kind_of(self, operation_key: str) -> Kind | None:
        role = self._roles.get(operation_key)
        return role[0] if role else None

    def touch(self, exchange: Exchange, match: Match) -> Touch | None:
        """None for an operation that is no plain creation, reading, update or deletion."""
        operation = match.operation
        if operation.key not in self._roles:
            return None
        kind, action = self._roles[operation.key]
        address = _address(match)
        if len(address) > len(kind.collection):
            created = action is Action.UPDATE and exchange.status == 201
            return Touch(kind, Action.CREATE if created else action, address[:-1], address[-1:])
        if action is Action.CREATE and exchange.succeeded and kind.variable is not None:
            return Touch(kind, action, address, *_new_names(exchange, address, kind.variable))
        return Touch(kind, action, address)


def _address(match: Match) -> Address:
    literals, variables = _parts(match.operation.path)
    address, values = list(literals), match.path_values
    for position, name in variables:
        if name is None:
            address[position] = VARIABLE.sub(lambda found: values.get(found[1], ""), address[position])
        else:
            address[position] = values.get(name, "")
    return tuple(address)


@lru_cache(maxsize=8192)
def _parts(template: str) -> tuple[Address, list[tuple[int, str | None]]]:
    """The segments, and the place of each that has variables, with the name of one that is a variable alone."""
    parts = [part for part in template.split("/") if part]
    variables = [(at, alone[1] if (alone := VARIABLE.fullmatch(part)) else None) for at, part in enumerate(parts)]
    literals = tuple(part if "{" in part else unquote(part) for part in parts)
    return literals, [(at, name) for at, name in variables if "{" in parts[at]]


def _actions(many: Mapping[str, Route], one: Mapping[str, Route]) -> dict[Action, tuple[str, ...]]:
    """UPDATE comes after CREATE, so that a PUT that does both is an update until it answers 201."""

    post = many.get("POST")
    creators = [post] if post and post.role is Role.CREATE and (one or says_created(post.operation)) else []
    if "POST" in one and (not creators or one["POST"].role is Role.CREATE):
        creators.append(one["POST"])
    if "PUT" in one and says_created(one["PUT"].operation):
        creators.append(one["PUT"])
    updaters = [one[method] for method in ("PUT", "PATCH", "POST") if method in one]
    found: dict[Action, Sequence[Route | None]] = {
        Action.CREATE: creators,
        Action.READ: [one.get("GET")],
        Action.LIST: [many.get("GET")],
        Action.UPDATE: [each for each in updaters if each is not one.get("POST") or each not in creators],
        Action.DELETE: [one.get("DELETE")],
    }
    return {action: tuple(each.key for each in listed if each) for action, listed in found.items() if any(listed)}


def _new_names(exchange: Exchange, collection: Address, variable: str) -> tuple[tuple[str, ...], bool]:
    """What a POST's new item may be called: by `Location`, else by a field like the path's variable."""
    response = exchange.response
    assert response is not None
    location = segments((response.header("location") or "").partition("?")[0].partition("#")[0])
    located = location[-1:] if collection and location[-2:-1] == collection[-1:] else ()
    wanted = squashed(variable)
    keys = _keys_for(wanted)
    answered = _scalars(response, keys)
    if located or answered:
        certain = bool(located) or wanted in answered or _is_own_key(wanted, collection[-1:])
        return tuple(dict.fromkeys((*located, *filter(None, map(answered.get, keys))))), certain
    answered, sent, noun = _scalars(response), _scalars(exchange.request), squashed("".join(collection[-1:]))
    guessed = [value for key, value in answered.items() if key.endswith("id") and noun.startswith(key[:-3])]
    guessed += [fields[key] for fields in (answered, sent) for key in (wanted, *KEY_WORDS, "") if key in fields]
    return tuple(dict.fromkeys((*guessed, *location[-1:]))), False


@lru_cache(maxsize=4096)
def _keys_for(variable: str) -> tuple[str, ...]:
    return variable, *[word for word in KEY_WORDS if variable.endswith(word)][:1]


@lru_cache(maxsize=4096)
def _is_own_key(variable: str, collection: Address) -> bool:
    """Under /pets, `petId` is the item's `id`. `ownerId` and `pet_uid` are not, nor is a `username` a `name`."""
    return variable != "username" and is_about(variable.removesuffix(_keys_for(variable)[-1]), "".join(collection))


def _scalars(message: Message, only: tuple[str, ...] = ()) -> dict[str, str]:
    """The body's own short values by plain name. A bare value has the empty name."""
    fields: dict[str, str] = {}
    for name, value in _fields(message):
        key = squashed(name)
        if (not only or key in only) and type(value) in (str, int) and 0 < len(str(value)) <= 256:
            fields.setdefault(key, str(value))
    return fields


def _fields(message: Message) -> Iterator[tuple[str, Any]]:
    if is_xml(message.media_type):
        if (root := parse_xml(message.content)) is None:
            return
        yield from root.attrib.items()
        yield from ((child.tag.rpartition("}")[2], (child.text or "").strip()) for child in root)
        return
    body = message.json()
    if not isinstance(body, dict):
        yield "", message.text.strip() if body is ABSENT else body
        return
    yield from body.items()
    # An envelope such as {"data": {...}}. In an item that has a key of its own, an object is another resource.
    if {"id", "uuid", "name"}.isdisjoint(map(squashed, body)):
        inner = [(name, value) for name, value in body.items() if isinstance(value, dict)]
        for name, value in inner:
            if len(inner) == 1 or name in ("data", "result", "metadata"):
                yield from value.items()
