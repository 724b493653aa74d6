"""Finds which input takes a list's cursor, whatever either is called: the one that makes the next page come."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from resthound.model.slots import BODY, Location, Slot
from resthound.model.steps import Intent
from resthound.spec.names import words
from resthound.spec.routes import Role, Route
from resthound.tester import tuning
from resthound.tester.compose.sources import fitting
from resthound.tester.graph.graph import Graph
from resthound.tester.scripts.script import Script
from resthound.tester.strategies.strategy import Share, Strategy
from resthound.tester.vocabulary import CURSORS
from resthound.tester.world.drafts import Done
from resthound.tester.world.pool import query_of
from resthound.tester.world.resources import Pick, Record, Resource

_TRIES = 5  # for each operation
_NEXT_LINK = re.compile(r'<([^<>]*)>[^,<]*rel="?next')
_LARGEST_READ = 1 << 20


@dataclass
class Paging(Strategy):
    graph: Graph
    share: Share

    def __post_init__(self) -> None:
        self._tries: Counter[Route] = Counter()

    def on_reply(self, done: Done) -> Script[None] | None:
        route, draft = done.route, done.draft
        if not done.ok or route.role not in (Role.READ, Role.ACT) or draft.intent is not Intent.VALID or draft.part:
            return None
        if self._tries[route] or not self.share.has_room(self.share.budget) or not (inputs := _open_inputs(done)):
            return None
        pairs = [
            (slot, pick, value)
            for pick in self._cursors(done)
            for slot in inputs
            for value in fitting([pick.value], draft.form.schema_of(slot))
            if not (pick.name or "").startswith("?") or pick.name == f"?{slot.name}"
        ]
        pairs.sort(key=lambda each: -len({*words(each[1].name or ""), *CURSORS}.intersection(words(each[0].name))))
        self._tries[route] += bool(pairs)
        return self._turn_page(done, pairs[:_TRIES]) if pairs else None

    def _turn_page(self, first: Done, pairs: list[tuple[Slot, Pick, object]]) -> Script[None]:
        for slot, pick, value in pairs:
            draft = first.draft.with_literal(slot, value)
            picks = {**draft.picks, slot: pick} if pick.record.slot.name != "Link" else draft.picks
            done = yield replace(draft, picks=picks, choices=(), intent=Intent.SEQUENCE, note="the next page")
            before, after = first.exchange.response, done and done.exchange.response
            # A filter that matches nothing gives another reply too, but one with no items.
            if done and done.ok and before and after and after.body != before.body and _has_items(after.json()):
                if need := self.graph.need(first.route, draft.form.input_at(slot)):
                    offer = self.graph.offer(pick.record.shape, pick.name, "string")
                    self.graph.connect(need, offer, tuning.STATED_EDGE, "discovered")
                return

    def _cursors(self, done: Done) -> Iterator[Pick]:
        response = done.exchange.response
        if response is None or len(response.body) > _LARGEST_READ or not _has_items(body := response.json()):
            return
        holders = [(BODY, body)] if isinstance(body, dict) else []
        holders += [
            (BODY.child(name), part) for _, each in holders for name, part in each.items() if type(part) is dict
        ]
        holders.append(
            (
                Slot(Location.HEADER),
                {name.decode("latin-1"): response.header(name.decode("latin-1")) for name, _ in response.headers},
            )
        )
        found = [
            (slot.child(name), query) if (query := query_of(value)) else (slot, {name: value})
            for slot, fields in holders
            for name, value in fields.items()
            if isinstance(value, str) and value and not CURSORS.isdisjoint(words(name))
        ]
        found += [
            (Slot.of(Location.HEADER, "Link"), query_of(each))
            for each in _NEXT_LINK.findall(response.header("link") or "")
        ]
        for slot, fields in found:
            shape = self.graph.shape(done.route, slot, sent=False)
            record = Record(shape, fields, slot, done.id, Resource(frozenset(), None), {})
            yield from (Pick(record, name) for name in fields)


def _open_inputs(done: Done) -> list[Slot]:
    """Optional texts, of which a cursor is one. A POST counts only if one is named like that."""
    inputs = [
        slot
        for slot, wanted in done.draft.form.inputs.items()
        if slot.location is not Location.PATH
        and slot != BODY
        and len(slot.tokens) == 1
        and slot not in done.draft.picks
        if wanted.kind == "string" and not wanted.required and "enum" not in wanted.schema
    ]
    return [slot for slot in inputs if done.route.role is Role.READ or not CURSORS.isdisjoint(words(slot.name))]


def _has_items(body: object) -> bool:
    parts = [body, *body.values()] if isinstance(body, dict) else [body]
    parts += [inner for part in parts[1:] if isinstance(part, dict) for inner in part.values()]
    return any(isinstance(part, list) and part for part in parts)
