"""Finds, in a new reply, the id that a recorded reference took from the old one."""

from collections.abc import Iterator
from typing import Any

from resthound.checks.listings.lists import next_link
from resthound.model.http import ABSENT, Exchange
from resthound.model.slots import Location, Slot, follow, value_at
from resthound.model.steps import Ref
from resthound.spec.names import may_identify, words
from resthound.spec.schemas import ANYTHING, Schemas
from resthound.tester.description.forms import generic
from resthound.tester.graph.graph import Graph
from resthound.tester.graph.offers import LOCATION
from resthound.tester.world.drafts import Done
from resthound.tester.world.pool import Pool, is_usable, located, part_of, value_of
from resthound.tester.world.resources import Pick, Record, Resource

_GUESSES = 2


class _Kept(Pick, frozen=True):
    """It goes on naming its own exchange, so that a case holds all that it refers to."""

    def earliest(self) -> Pick:
        return self


class Rebinder:
    def __init__(self, graph: Graph, pool: Pool, schemas: Schemas) -> None:
        self._graph, self._pool, self._schemas = graph, pool, schemas

    def pick(self, ref: Ref, old: Any, then: Exchange | None, done: Done) -> Pick | None:
        """With `then`, the recorded exchange, an item is taken by its position only from a list of the same length."""
        slot, value = self._find(ref, old, then, done)
        if not is_usable(value):
            return None
        name = slot.tokens[-1] if slot.location is Location.BODY and slot.tokens else None
        name = None if name and name.isdecimal() else name
        holder = Slot.of(slot.location, *slot.tokens[:-1]) if name else slot
        shape = self._graph.shape(done.route, generic(holder), sent=ref.sent)
        given = done.draft.picks.get(slot) if ref.sent else None
        known = (*(done.made.records if done.made else ()), *reversed(self._pool.records.get(shape, ())))
        showing = (each for each in known if (follow(each.data, (name,)) if name else each.data) == value)
        resource = given.resource if given else next((each.resource for each in showing), None)
        if resource is None:
            resource = done.made if done.made and len(holder.tokens) <= 1 else Resource(shape.nouns, None)
        return _Kept(Record(shape, {name: value} if name else value, holder, done.id, resource, {}), name)

    def _find(self, ref: Ref, old: Any, then: Exchange | None, done: Done) -> tuple[Slot, Any]:
        response = done.exchange.response
        if ref.sent:
            return ref.slot, value_at(done.draft.values, ref.slot)
        if response is None or not done.ok:
            return ref.slot, ABSENT
        if ref.slot.location is Location.HEADER:
            name, *inner = ref.slot.tokens
            header = response.header(name) or ""
            header = next_link(header) if inner else header
            return ref.slot, located(header) if ref.slot == LOCATION else part_of(header, tuple(inner))
        body, tokens = value_of(response, ANYTHING, self._schemas), ref.slot.tokens
        if not isinstance(items := follow(body, _list_of(tokens)), list):
            return ref.slot, part_of(body, tokens)
        for other in _in_each_item(tokens, len(items)):
            if str(value := part_of(body, other)) == str(old):
                return Slot.of(Location.BODY, *other), value
        if then is None:  # the list was longer on the server of the run
            last = next(_in_each_item(tokens, len(items), start=len(items) - 1), tokens)
            tokens = last if items and part_of(body, tokens) is ABSENT else tokens
            return Slot.of(Location.BODY, *tokens), part_of(body, tokens)
        before = follow(then.response.json(), _list_of(tokens)) if then.response else items
        return ref.slot, part_of(body, tokens) if not isinstance(before, list) or len(before) == len(items) else ABSENT


def look_alikes(ref: Ref, then: Exchange, now: Exchange) -> list[Slot]:
    """The item's other identifiers, which had its value then and have another now."""
    if ref.sent or ref.slot.location is not Location.BODY or not (ref.slot.tokens and then.response and now.response):
        return []
    *holder, name = ref.slot.tokens
    before, after = (follow(each.json(), tuple(holder)) for each in (then.response, now.response))
    if not (isinstance(before, dict) and isinstance(after, dict) and is_usable(before.get(name))):
        return []
    alike = (
        key for key, value in before.items() if value == before[name] and may_identify(key) and len(words(key)) == 1
    )
    return [Slot.of(Location.BODY, *holder, key) for key in alike if after.get(key) != after.get(name)][:_GUESSES]


def _list_of(tokens: tuple[str, ...]) -> tuple[str, ...]:
    return tokens[: next((at for at, token in enumerate(tokens) if token.isdecimal()), len(tokens))]


def _in_each_item(tokens: tuple[str, ...], count: int, start: int = 0) -> Iterator[tuple[str, ...]]:
    at = len(_list_of(tokens))
    return ((*tokens[:at], str(index), *tokens[at + 1 :]) for index in range(start, count))
