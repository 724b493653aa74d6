"""Reads the path values out of links and resource names. Only the values are used: no link is ever requested."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from resthound.model.slots import follow
from resthound.spec.routes import Route, Variable

# Where HAL, JSON:API, JSON-LD, Django REST framework and Google's APIs put an object's own address.
_SELF = (
    ("_links", "self", "href"), ("links", "self", "href"), ("links", "self"), ("self",), ("href",), ("@id",), ("url",),
    ("uri",), ("selfLink",), ("resource_uri",), ("name",),
)  # fmt: skip
_AROUND_PATH = re.compile(r"^https?://[^/]*|[?#{].*")
_LONGEST = 1000
_MOST_RELATED = 8


@dataclass(frozen=True, slots=True)
class Address:
    """A link, read as a path of the API."""

    route: Route  # one with that path, a GET if there is one
    values: tuple[tuple[Variable, str, str], ...]  # each variable, with its segment's name and its value


def segments_of(link: str) -> dict[str, str]:
    """The segments of a link's path, named "#1" for the last, "#2" for the one before, so that a pointer leads on."""
    parts = _AROUND_PATH.sub("", link[:_LONGEST]).strip("/").split("/")
    return {f"#{number}": unquote(part) for number, part in enumerate(reversed(parts), 1)}


def own_links(fields: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], str]]:
    """What may be the object's own address, with the way to it."""
    for way in _SELF:
        if way[0] in fields and type(link := follow(fields, way)) is str and "/" in link:
            yield way, link
    yield from ((way, link) for way, relation, link in _listed_links(fields) if relation == "self")


def related_links(fields: dict[str, Any]) -> list[tuple[tuple[str, ...], str]]:
    return [(way, link) for way, relation, link in _listed_links(fields) if relation != "self"][:_MOST_RELATED]


def _listed_links(fields: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], Any, str]]:
    for holder in ("_links", "links"):
        links = fields.get(holder)
        for name, entry in links.items() if type(links) is dict else enumerate(links) if type(links) is list else ():
            if type(entry) is dict and type(entry.get("href")) is str:
                yield (holder, str(name), "href"), entry.get("rel", name), entry["href"]


class Addresses:
    def __init__(self, routes: Iterable[Route]) -> None:
        self._by_literal: defaultdict[tuple[int, str], list[tuple[list[str], Route]]] = defaultdict(list)
        by_shape = {each.shape: each for each in sorted(routes, key=lambda each: each.operation.method == "GET")}
        for route in sorted(by_shape.values(), key=lambda each: -each.shape.count("/")):
            backwards = route.shape.split("/")[:0:-1]
            last_literal = next((each for each in enumerate(backwards) if each[1] != "{}"), None)
            if last_literal and 0 < len(route.variables) == backwards.count("{}"):
                self._by_literal[last_literal].append((backwards, route))

    def find(self, link: str) -> Address | None:
        """Paths are compared from the end, since a link has a base path before and a resource name lacks `/v1`."""
        segments = list(segments_of(link).values())
        for key in enumerate(segments[:3]):
            for backwards, route in self._by_literal.get(key, ()):
                pairs = zip(backwards, segments, strict=False)
                if "{}" not in backwards[len(segments) :] and all(has and part in ("{}", has) for part, has in pairs):
                    positions = [at for at, part in enumerate(backwards) if part == "{}"]
                    named = zip(route.variables, reversed(positions), strict=True)
                    return Address(route, tuple((variable, f"#{at + 1}", segments[at]) for variable, at in named))
        return None
