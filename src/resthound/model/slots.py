"""One address for every input of an operation, parameter or body field alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any, Final, TypeAlias

from resthound.model.cached import cached
from resthound.model.http import ABSENT


class Location(StrEnum):
    PATH = "path"
    QUERY = "query"
    HEADER = "header"
    COOKIE = "cookie"
    BODY = "body"


def escape(token: str | int) -> str:
    return str(token).replace("~", "~0").replace("/", "~1")


@lru_cache(maxsize=65536)
def tokens_of(pointer: str) -> tuple[str, ...]:
    return tuple(token.replace("~1", "/").replace("~0", "~") for token in pointer.split("/")[1:])


def follow(value: Any, tokens: tuple[str, ...]) -> Any:
    """The part of a JSON value that the tokens lead to, or ABSENT."""
    for token in tokens:
        if isinstance(value, dict) and token in value:
            value = value[token]
        elif isinstance(value, list) and token.isdecimal() and int(token) < len(value):
            value = value[int(token)]
        else:
            return ABSENT
    return value


@dataclass(frozen=True, order=True)
class Slot:
    """A location and a JSON pointer. A parameter's pointer starts with its name; the whole body's is empty."""

    location: Location
    pointer: str = ""

    def __hash__(self) -> int:
        return hash(self.pointer)

    @staticmethod
    def of(location: Location, *tokens: str | int) -> "Slot":
        if len(tokens) == 1:
            return _child(location, "", tokens[0])
        return Slot(location, "".join([f"/{escape(token)}" for token in tokens]))

    @cached
    def tokens(self) -> tuple[str, ...]:
        return tokens_of(self.pointer)

    @cached
    def name(self) -> str:
        """The last token that is no array index."""
        return next((token for token in reversed(self.tokens) if not token.isdecimal()), "")

    @cached
    def root(self) -> "Slot":
        """The parameter, or the whole body, that this slot is part of."""
        return BODY if self.location is Location.BODY else Slot.of(self.location, *self.tokens[:1])

    @cached
    def inner(self) -> tuple[str, ...]:
        """The way from the root's value to this slot."""
        return self.tokens if self.location is Location.BODY else self.tokens[1:]

    def child(self, token: str | int) -> "Slot":
        return _child(self.location, self.pointer, token)

    def within(self, other: "Slot") -> bool:
        return self.location is other.location and f"{self.pointer}/".startswith(f"{other.pointer}/")

    def __str__(self) -> str:
        return ".".join((self.location, *self.tokens))


@lru_cache(maxsize=16384)
def _child(location: Location, pointer: str, token: str | int) -> Slot:
    """The same object each time, which keeps what it has worked out and is quick to compare."""
    return Slot(location, f"{pointer}/{escape(token)}")


BODY: Final = Slot(Location.BODY)

# A request's inputs: JSON values by root slot. A file's content is a string. Never edited in place.
Values: TypeAlias = Mapping[Slot, Any]


def value_at(values: Values, slot: Slot) -> Any:
    """The slot's value, or ABSENT."""
    return follow(values.get(slot.root, ABSENT), slot.inner)


def with_value(values: Values, slot: Slot, value: Any) -> dict[Slot, Any]:
    """A copy with the slot set, containers made as needed; ABSENT removes the slot."""
    changed, root = dict(values), slot.root
    if (whole := _replaced(values.get(root, ABSENT), slot.inner, value)) is ABSENT:
        changed.pop(root, None)
    else:
        changed[root] = whole
    return changed


def _replaced(container: Any, tokens: tuple[str, ...], value: Any) -> Any:
    if not tokens:
        return value
    if value is ABSENT and follow(container, tokens) is ABSENT:
        return container
    head = tokens[0]
    inner = _replaced(follow(container, (head,)), tokens[1:], value)
    if head.isdecimal() and not isinstance(container, dict):
        items = list(container) if isinstance(container, list) else []
        items[int(head) : int(head) + 1] = [] if inner is ABSENT else [inner]
        return items
    fields = {**container, head: inner} if isinstance(container, dict) else {head: inner}
    if inner is ABSENT:
        del fields[head]
    return fields


def walk(values: Values) -> Iterator[tuple[Slot, Any]]:
    """Every slot that holds a value, each container before what it holds."""
    pending = list(reversed(list(values.items())))
    while pending:
        slot, value = pending.pop()
        yield slot, value
        if isinstance(value, dict):
            pending += [(slot.child(name), value[name]) for name in reversed(value)]
        elif isinstance(value, list):
            pending += [(slot.child(index), value[index]) for index in reversed(range(len(value)))]
