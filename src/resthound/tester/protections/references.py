"""Which inputs of a write name a resource, and whether a value there names one of the run's own."""

import re
from collections import defaultdict
from collections.abc import Mapping
from enum import Enum
from typing import Any

from resthound.model.api import Schema
from resthound.model.slots import Location, Slot, Values
from resthound.spec.names import IDENTIFIERS, Words, head_noun, words
from resthound.spec.routes import Role, Route
from resthound.tester.description.keywords import main_type
from resthound.tester.description.routes import is_about_accounts
from resthound.tester.graph.graph import Graph
from resthound.tester.vocabulary import NATURAL_KEYS, NOT_REFERENCES, OWN_NAME, PEOPLE, QUANTITIES, REFERRING
from resthound.tester.world.ownership import Key, Ownership

_SMALL_RANGE = 10**6  # a number that must stay below this is a measure, as ids have no such end
_NOT_NAMES = frozenset({"date", "date-time", "time", "duration", "binary", "byte", "password"})
_SAYS_ID = re.compile(r"\b(?:ids?|identifiers?|pk|primary key|uuids?)\b", re.I)
_SAYS_QUANTITY = re.compile(r"\b(?:number of|how (?:many|much|long))\b", re.I)
_IDS: tuple[Words, ...] = ((), ("id",), ("uuid",))
_COUNTERS: tuple[Words, ...] = (("number",), ("index",))


class Naming(Enum):
    KEY = "key"  # of the row that is written. One that exists may be overwritten
    REFERENCE = "reference"  # to another row


class References:
    def __init__(self, routes: Mapping[str, Route], graph: Graph, ownership: Ownership) -> None:
        self._graph = graph
        self._ownership = ownership
        self._collections: defaultdict[str, set[str]] = defaultdict(set)  # by noun
        for route in routes.values():
            for variable in route.variables:
                self._collections["".join(variable.context[-1:])].add(variable.collection)
        self._collections.pop("", None)
        self._nouns = graph.resources | PEOPLE | REFERRING

    def naming(self, route: Route, slot: Slot, schema: Schema, description: str) -> Naming | None:
        """A whole number counts as an id unless something says that it is a measure."""
        if slot.location is Location.PATH:
            return Naming.REFERENCE
        name, kind = words(slot.name) or route.subject or ("id",), main_type(schema)
        if kind not in ("string", "integer", "number", None) or schema.get("format") in _NOT_NAMES:
            return None
        if self._is_key(route, slot, name):
            return Naming.KEY
        if "enum" in schema or "const" in schema:
            return None
        last = name[-1]
        if last in ("id", "uuid") or schema.get("format") == "uuid" or _SAYS_ID.search(description[:60]):
            return Naming.REFERENCE
        if last in IDENTIFIERS:
            holders = [noun for token in slot.tokens[:-1] if not token.isdecimal() and (noun := head_noun(token))]
            about = name[-2] if len(name) > 1 else holders[-1] if holders else None
            if about in self._nouns or (about is None and last in NATURAL_KEYS):
                return Naming.REFERENCE
        measures = not QUANTITIES.isdisjoint((name[0], last)) or bool(_SAYS_QUANTITY.search(description))
        if last in self._nouns and last not in NOT_REFERENCES and not (measures and kind != "string"):
            return Naming.REFERENCE
        bounded = schema.get("maximum", schema.get("exclusiveMaximum", _SMALL_RANGE)) < _SMALL_RANGE
        return Naming.REFERENCE if kind == "integer" and not measures and not bounded else None

    def _is_key(self, route: Route, slot: Slot, name: Words) -> bool:
        holders = [head_noun(token) for token in slot.tokens if not token.isdecimal()][:-1]
        if route.role is Role.DELETE or slot.location not in (Location.BODY, Location.QUERY):
            return False
        if any(holder not in (None, "attribute", *route.subject) for holder in holders) or route.role is Role.ACT:
            return False
        own = name[-1] in NATURAL_KEYS and {*route.subject, "new", "external", "login"}.issuperset(name[:-1])
        return own or (name in OWN_NAME and is_about_accounts(route)) or name in self._graph.item_variables[route.home]

    def own_key(self, route: Route, slot: Slot, value: Any, values: Values | None = None) -> Key | None:
        """The key that the value is, if it means that resource here. Our order 3 is not user 3, nor another shop's."""
        places = {each.place: str(values.get(each.slot)) for each in route.variables} if values is not None else {}
        for key in reversed(self._ownership.keys(value)):
            if key.unique:
                return key
            same_parents = all(places.get(place, held) == held for place, held in key.scope.items())
            counted_within = values is None or key.field[-1:] not in _COUNTERS or key.scope.keys() <= places.keys()
            if same_parents and counted_within and self._fits(route, slot, key):
                return key
        return None

    def _fits(self, route: Route, slot: Slot, key: Key) -> bool:
        name = words(slot.name)
        asked, given = name[-1:] if name[-1:] and name[-1] in IDENTIFIERS else (), key.field[-1:]
        in_path = slot.location is Location.PATH
        alike = any(asked in group and given in group for group in (_IDS, _COUNTERS))
        if not (name == key.field or asked == given or alike or (in_path and not given)):
            return False
        variable = next((each for each in route.variables if each.slot == slot.root), None)
        home = self._home(key.route)
        if variable:
            return variable.collection == home or _literals(variable.collection) == _literals(key.route.home)
        noun = self._noun(route, slot, name[: len(name) - len(asked)])
        return noun in key.route.subject[-1:] and self._nearest(route, noun) in (home, None)

    def _noun(self, route: Route, slot: Slot, qualifier: Words) -> str:
        """What kind of resource an input outside the path asks for."""
        holders = [head_noun(token) or "" for token in slot.tokens if not token.isdecimal()][:-1]
        bare = (
            [*reversed(holders), *reversed(words(route.shape))] if not qualifier or qualifier[-1] in REFERRING else []
        )
        for noun in [*qualifier[-1:], *bare]:
            if noun in self._graph.resources:
                return noun
            if noun in PEOPLE:
                return "user"
        return ""

    def _home(self, creator: Route) -> str:
        """Where the items that it creates are found: POST /projects/{id}/tasks may fill /tasks."""
        others = self._collections.get("".join(creator.subject[-1:]), set())
        others = {each for each in others if creator.home.endswith(each)} or others
        return next(iter(others)) if not creator.has_items and len(others) == 1 else creator.home

    def _nearest(self, route: Route, noun: str) -> str | None:
        """Of the collections of one noun, that which shares the most of the route's path. Empty if none stands out."""
        shared = {each: _shared_segments(each, route.shape) for each in self._collections.get(noun, ())}
        best = [each for each in shared if shared[each] == max(shared.values())]
        return None if not best else best[0] if len(best) == 1 else ""


def _literals(collection: str) -> str:
    """The same for /issues/{number}/comments and /issues/comments, which hold the same rows."""
    return collection.replace("/{}", "")


def _shared_segments(one: str, other: str) -> int:
    pairs = list(zip(one.split("/"), other.split("/"), strict=False))
    return next((index for index, (left, right) in enumerate(pairs) if left != right), len(pairs))
