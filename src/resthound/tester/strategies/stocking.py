"""Finds a missing producer by traces. A 404 that follows a query wants a row, which another operation inserts."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from resthound.model.http import NOT_FOUND
from resthound.model.slots import Location, Slot
from resthound.model.statements import Statement, statement_of
from resthound.model.steps import Intent
from resthound.spec.routes import Role, Route
from resthound.tester import tuning
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.compose.sources import fitting
from resthound.tester.description.keywords import type_of
from resthound.tester.graph.graph import Graph
from resthound.tester.policy import Policy
from resthound.tester.scripts.building import Builder, may_be_its_key
from resthound.tester.scripts.script import Script
from resthound.tester.span_watch import SpanWatch
from resthound.tester.strategies.strategy import Strategy, Tried
from resthound.tester.world.drafts import Done
from resthound.tester.world.operations import OperationState
from resthound.tester.world.pool import usable_fields
from resthound.tester.world.resources import Pick
from resthound.tester.world.world import World

_SHUT_AFTER = 4  # fruitless attempts to reach it; the cheaper ways come first
_KEPT = 12  # refusals of one operation, since the spans of the latest have not come yet
_LOOK_EVERY = 25  # requests
_TRIES = 2  # of one inserter for one operation
_MOST_VALUES = 8  # of one reply


@dataclass
class Stocking(Strategy):
    world: World
    graph: Graph
    watch: SpanWatch
    composer: Composer
    builder: Builder
    policy: Policy

    def __post_init__(self) -> None:
        self._refused: defaultdict[Route, deque[Done]] = defaultdict(lambda: deque(maxlen=_KEPT))
        self._inserters: defaultdict[str, dict[Route, None]] = defaultdict(dict)  # by table
        self._tries: Counter[tuple[OperationState, Route]] = Counter()  # of each inserter
        self._tried = Tried()
        self._since_look = _LOOK_EVERY

    def on_reply(self, done: Done) -> None:
        self._since_look += 1
        if self.world.operations[done.route.key].recipes:
            self._refused.pop(done.route, None)
        elif self.watch.has_spans and done.draft.intent is Intent.VALID and done.exchange.status in NOT_FOUND:
            self._refused[done.route].append(done)

    def on_turn(self, state: OperationState) -> Script[None] | None:
        if state.recipes or state.stale < _SHUT_AFTER or not (self.watch.has_spans and state.nearest):
            return None
        self._note_inserters()
        for refused in (*reversed(self._refused[state.route]), state.nearest):
            reads = [each for each in self._statements(refused) if each.reads and each.tables]
            for table in sorted(reads[-1].tables) if reads and refused.exchange.status in NOT_FOUND else ():
                for inserter in self._inserters[table]:
                    if self._tries[state, inserter] < _TRIES and self.policy.may_supply(inserter):
                        self._tries[state, inserter] += 1
                        return self._stock(refused, inserter)
        return None

    def _statements(self, done: Done) -> list[Statement]:
        spans = sorted(self.watch.spans(done.exchange.trace_id), key=lambda span: span.start)
        return list(filter(None, map(statement_of, spans)))

    def _note_inserters(self) -> None:
        if self._since_look < _LOOK_EVERY:
            return
        self._since_look = 0
        for state in self.world.operations.values():
            for recipe in state.recipes if state.route.role not in (Role.READ, Role.DELETE) else ():
                for statement in self._statements(recipe):
                    for table in statement.tables if statement.verb.startswith("insert") else ():
                        self._inserters[table][state.route] = None

    def _stock(self, refused: Done, inserter: Route) -> Script[None]:
        """The row may belong to what the request named, or be what it should have named."""
        focus = refused.touched() if refused.draft.is_live() else []
        stocked = yield from self.builder.attempt(inserter, Wish(focus, creating=True), above=[refused.route])
        if not (stocked and stocked.ok):
            return
        done = yield from self.builder.attempt(refused.route, Wish(stocked.touched(), combination="required"))
        if done and done.ok:
            return
        untried = (
            (slot, pick)
            for slot, pick in self._candidates(refused, stocked)
            if self._tried.is_new(refused.route, slot, pick.record.shape, pick.name)
        )
        for slot, pick in islice(untried, _MOST_VALUES):
            if (done := (yield from self.builder.send_with(refused, slot, pick))) and done.ok:
                if need := self.graph.need(refused.route, refused.draft.form.input_at(slot)):
                    offer = self.graph.offer(pick.record.shape, pick.name, type_of(pick.value))
                    self.graph.weigh_in(self.graph.connect(need, offer, tuning.STATED_EDGE, "discovered"), worked=True)
                return

    def _candidates(self, refused: Done, stocked: Done) -> Iterator[tuple[Slot, Pick]]:
        """Each field of the new row, for the innermost variable and each input that the request cannot do without."""
        form = refused.draft.form
        slots = [each.slot for each in refused.route.variables[-1:]]
        slots += [
            slot
            for slot, wanted in form.inputs.items()
            if slot.location in (Location.BODY, Location.QUERY) and not form.optional_holders(slot)
            if wanted.kind in ("string", "integer")
        ]
        picks = [
            pick
            for shape, records in self.world.pool.records.items()
            if shape.route is stocked.route and not shape.place
            for record in records
            if record.exchange == stocked.id
            for pick in usable_fields(record)
        ]
        distinct = {str(each.value): each for each in picks if may_be_its_key(each)}.values()
        return ((slot, pick) for slot in slots for pick in distinct if fitting([pick.value], form.schema_of(slot)))
