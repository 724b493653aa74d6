"""What replies last showed of each resource: its fields, its ETag and when it was modified."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from resthound.model.slots import BODY, Location, Slot
from resthound.spec.routes import Role
from resthound.tester.graph.graph import Graph
from resthound.tester.vocabulary import ENVELOPES
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.resources import Pick, Record, Resource

ETAG = Slot.of(Location.HEADER, "ETag")
LAST_MODIFIED = Slot.of(Location.HEADER, "Last-Modified")
_MOST_KEPT = 500
_MOST_FIELDS = 60
_LARGEST_READ = 1 << 16
_LONGEST_TEXT = 500


class Carried(Pick, frozen=True):
    """A value that is to follow the addressed resource as it changes."""


@dataclass(slots=True)
class _Shown:
    exchange: int
    values: dict[Slot, Any]  # by their place in the reply
    source: tuple[Any, Resource] = field(repr=False)  # the route that showed them, and whose they are


class Latest:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._fields: dict[Hashable, _Shown] = {}
        self._validators: dict[Hashable, _Shown] = {}

    def learn(self, done: Done) -> None:
        """Takes in a successful exchange."""
        route, draft, response = done.route, done.draft, done.exchange.response
        assert response is not None
        made = done.made or (done.claim.resource if done.claim else None)
        about = made or (draft.target if route.is_item else None)
        keys: list[Hashable] = [about] if about else []
        keys += [_address(draft)] if route.is_item or route.role in (Role.READ, Role.WRITE) else []
        if route.role is not Role.READ:  # a tag that the reply does not renew is stale
            for key in (*keys, _address(draft), draft.target):
                self._validators.pop(key, None)
        source = route, about or draft.target or Resource(frozenset(), None)
        validators = {slot: value for slot in (ETAG, LAST_MODIFIED) if (value := response.header(slot.name))}
        fields = _fields_of(response.json()) if keys and len(response.body) < _LARGEST_READ else {}
        for kept, values in ((self._validators, validators), (self._fields, fields)):
            for key in keys if values else ():
                kept.pop(key, None)
                kept[key] = _Shown(done.id, values, source)
                if len(kept) > _MOST_KEPT:
                    del kept[next(iter(kept))]

    def fields(self, draft: Draft) -> dict[Slot, Any]:
        """Of what the request's path names, by their place in the reply."""
        shown = self._shown(self._fields, draft)
        return shown.values if shown else {}

    def pick(self, draft: Draft, slot: Slot) -> Carried | None:
        in_body = slot.location is Location.BODY
        shown = self._shown(self._fields if in_body else self._validators, draft)
        if shown is None or slot not in shown.values:
            return None
        (route, resource), holder = shown.source, Slot.of(slot.location, *slot.tokens[:-1])
        shape, name = self._graph.shape(route, holder, sent=False), slot.tokens[-1]
        return Carried(Record(shape, {name: shown.values[slot]}, holder, shown.exchange, resource, {}), name)

    def _shown(self, kept: dict[Hashable, _Shown], draft: Draft) -> _Shown | None:
        """Below an item, as in /orders/{id}/address, what that very path showed goes first."""
        found = [kept[key] for key in (_address(draft), draft.target) if key in kept]
        return max(found if draft.route.is_item else found[:1], key=lambda each: each.exchange, default=None)


def _address(draft: Draft) -> Hashable:
    return draft.route.shape, *(str(draft.values.get(each.slot)) for each in draft.route.variables)


def _fields_of(body: Any) -> dict[Slot, Any]:
    """The scalars of an object and of the objects in it, the outer ones first."""
    found: dict[Slot, Any] = {}
    pending = [(BODY, body)] if isinstance(body, dict) else []
    for holder, fields in pending:
        for name, value in list(fields.items())[:_MOST_FIELDS]:
            if isinstance(value, dict) and all(token in ENVELOPES for token in holder.tokens) and len(pending) < 8:
                pending.append((holder.child(name), value))
            elif type(value) in (int, float) or (type(value) is str and 0 < len(value) <= _LONGEST_TEXT):
                found[holder.child(name)] = value
    return found
