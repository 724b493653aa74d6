"""Reads a reply as a list: where its items are, what tells them apart, and whether it says that more follow."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import parse_qsl

from resthound.checks.bodies import is_ambiguous
from resthound.checks.fields import Item, Path, body_of, is_distinct, leaves, pointer, scalars
from resthound.checks.findings import Observation, Observations
from resthound.model.http import ABSENT, Exchange
from resthound.model.slots import BODY, Location, Slot, follow
from resthound.spec.names import IDENTIFIERS, words

WHOLE, WHOLE_AGAIN = "whole", "whole_again"  # roles: the list before and after the requests in question

_HOLDERS = ("data", "items", "results", "content", "records", "value", "entries", "rows", "list")
_NEXT_LINK = re.compile(r'<([^>]*)>[^,<]*\brel="?next\b')
_ONWARD = frozenset({"next", "continuation", "continue"})
_BOOKMARKS = frozenset({"cursor", "token", "after", "marker", "bookmark"})
_BACKWARD = frozenset({"prev", "previous", "start", "before", "first", "last", "self", "current"})
_USUAL_CAP = 10  # no server's own page is shorter, and its length is a multiple of five
_SHOWN = 8


class Listing:
    """`like` is another reply of the same operation, whose items it names in the same way."""

    def __init__(self, exchange: Exchange, like: "Listing | None" = None) -> None:
        self.exchange, self.body = exchange, body_of(exchange)
        self.place: Path | None = like.place if like else _place_of(self.body)
        found = ABSENT if self.place is None else follow(self.body, self.place)
        left_out = like is not None and isinstance(self.body, dict) and found in (None, ABSENT)
        self._sound = isinstance(found, list) or left_out
        self.items: list[Any] = found if isinstance(found, list) else []
        self.key: Path = like.key if like else _key_of(self.items)
        self.keys = [str(follow(item, self.key)) for item in self.items]

    def __bool__(self) -> bool:
        return self._sound

    @property
    def is_distinct(self) -> bool:
        return len(set(self.keys)) == len(self.keys) and not (self.key and any(map(is_ambiguous, self.keys)))

    def column(self, field: Path) -> list[Any]:
        return [follow(item, field) for item in self.items]

    def in_test(self, reply: str, field: Path | None = None) -> str:
        """The expression for a column, by default for the keys, in an exported test."""
        return f"column({reply}, {pointer(self.place or ())!a}, {pointer(self.key if field is None else field)!a})"

    def made_by(self, creation: Observation) -> int | None:
        """The position of the item that a request created: by its key, else by a text that no other item has."""
        key = Item(creation.exchange).get(self.key) if self.key else ABSENT
        if key is not ABSENT:
            return self.keys.index(str(key)) if str(key) in self.keys else None
        for text in (value for _, value in scalars(creation.values.get(BODY)) if is_distinct(value)):
            holding = [at for at, item in enumerate(self.items) if any(text == part for _, part in scalars(item))]
            if len(holding) == 1:
                return holding[0]
        return None

    @property
    def more(self) -> bool | None:
        """Whether it says that further items follow. None if it does not say."""
        for path, value in self._envelope():
            if isinstance(value, bool) and {"more", "next"}.intersection(words(path[-1])):
                return value
        if any(self.links()) or any(self.bookmarks()):
            return True
        return False if any(_leads_on(path) for path, _ in self._envelope()) else None

    @property
    def is_whole(self) -> bool:
        """Whether nothing suggests that a page size, ours or the server's, has cut it short."""
        response, count = self.exchange.response, len(self.items)
        totals = [value for path, value in self._envelope() if {"total", "count"}.intersection(words(path[-1]))]
        totals.append(response.header("x-total-count") if response else None)
        if self.more or any(str(total).isdecimal() and int(total) > count for total in totals):
            return False
        return self.more is False or count < _USUAL_CAP or (count % 5 != 0 and count.bit_count() > 1)

    def links(self) -> Iterator[tuple[Slot, dict[str, str]]]:
        """The links to the next page, each with its parameters. Only those are used, never its address."""
        response = self.exchange.response
        found = [(Slot.of(Location.BODY, *path), value) for path, value in self._envelope() if _leads_on(path)]
        for name in ("Link", "Next-Page") if response else ():
            found.append((Slot.of(Location.HEADER, name), response and next_link(response.header(name) or "")))
        for slot, link in found:
            if isinstance(link, str) and "?" in link and (query := dict(parse_qsl(link.partition("?")[2]))):
                yield slot, query

    def bookmarks(self) -> Iterator[tuple[Slot, Any]]:
        """The values that may be what the next page is to be asked for with."""
        for path, value in self._envelope():
            if _leads_on(path) and type(value) in (str, int) and value and "?" not in str(value):
                yield Slot.of(Location.BODY, *path), value

    def _envelope(self) -> list[tuple[Path, Any]]:
        return [(path, value) for path, value in leaves(self.body) if path and not isinstance(value, list)]


def next_link(header: str) -> str:
    """The address in a `Link` header that leads on, or the header itself if it is one address."""
    if found := _NEXT_LINK.search(header):
        return found[1]
    return "" if header.startswith("<") else header


def _leads_on(path: Path) -> bool:
    named = {word for token in path for word in words(token)}
    return _BACKWARD.isdisjoint(named) and not (_ONWARD.isdisjoint(named) and _BOOKMARKS.isdisjoint(words(path[-1])))


def _place_of(body: Any) -> Path | None:
    if isinstance(body, list):
        return ()
    if not isinstance(body, dict) or "id" in body:  # one resource, whatever lists it holds
        return None
    lists = {path: value for path, value in leaves(body) if isinstance(value, list) and "link" not in path[-1].lower()}
    named = [path for path in lists if path[-1].lower() in _HOLDERS]
    filled = [path for path, value in lists.items() if value and isinstance(value[0], dict)]
    return next((found[0] for found in (named, filled, list(lists)) if len(found) == 1), None)


def _key_of(items: Sequence[Any]) -> Path:
    """The likeliest identifier that no two items share. With none, an item is its own key."""
    fields = [path for path, _ in leaves(items[0]) if len(path) == 1 or path[:1] == ("metadata",)] if items else []
    ranked = sorted(
        (
            (-IDENTIFIERS[name[-1]], len(name), path)
            for path in fields
            if (name := words(path[-1])) and name[-1] in IDENTIFIERS
        ),
        key=lambda each: (each[1] > 1, each[0]),
    )
    for *_, path in ranked:
        column = [follow(item, path) for item in items]
        if all(type(value) in (str, int) for value in column) and len(set(column)) == len(column):
            return path
    return ()


def at_rest(seen: Observations, field: Path | None = None) -> tuple[Observation, Listing] | None:
    """The whole list, if it was the same before and after the other requests."""
    if not (found := seen.last(WHOLE, WHOLE_AGAIN)):
        return None
    first = Listing(found[0].exchange)
    second = Listing(found[1].exchange, first)
    same = first.keys == second.keys and (field is None or first.column(field) == second.column(field))
    return (found[0], first) if first and second and same and first.is_distinct else None


def asked(request: Observation) -> str:
    query = request.exchange.request.query
    return f"{request.operation}{'?' * bool(query)}{query}"


def few(values: Sequence[Any]) -> str:
    rest = f" and {len(values) - _SHOWN} more" if len(values) > _SHOWN else ""
    return ", ".join(str(each)[:30] for each in values[:_SHOWN]) + rest if values else "no items"
