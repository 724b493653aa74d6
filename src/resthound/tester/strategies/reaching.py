"""Gets a first success from each operation: all in turn at the start, and later by ever more roundabout ways."""

from collections import Counter, deque
from dataclasses import dataclass
from random import Random
from typing import Any

from resthound.model.slots import BODY, Location, Slot
from resthound.spec.names import words_in
from resthound.spec.routes import Role, Route
from resthound.tester import tuning
from resthound.tester.brief import Clock
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.compose.sources import defused
from resthound.tester.description.routes import first_pass_order
from resthound.tester.graph.graph import Graph
from resthound.tester.policy import Policy
from resthound.tester.scheduler import Scheduler
from resthound.tester.scripts.building import Builder
from resthound.tester.scripts.script import Script
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.tuning import Mechanism, Tuning
from resthound.tester.world.drafts import Done
from resthound.tester.world.operations import OperationState
from resthound.tester.world.pool import is_usable
from resthound.tester.world.resources import Pick, Resource
from resthound.tester.world.world import World

_VARIANTS = ("flags", "plain", "example")

_REVIEW_EVERY = 50  # requests


@dataclass
class Reaching(Strategy):
    tuning: Tuning
    clock: Clock
    world: World
    graph: Graph
    composer: Composer
    policy: Policy
    scheduler: Scheduler
    builder: Builder
    random: Random

    def __post_init__(self) -> None:
        self._tried: Counter[object] = Counter()
        self._first_pass = deque(sorted(self.world.routes.values(), key=first_pass_order))

    def opening(self) -> Script[None] | None:
        while self._first_pass:
            state = self.world.operations[self._first_pass.popleft().key]
            if self.policy.may_send(state.route) and not state.recipes:
                return self._reach(state.route)
        return None

    def on_turn(self, state: OperationState) -> Script[None] | None:
        return None if state.recipes else self._reach(state.route)

    def on_reply(self, done: Done) -> None:
        for state in self.world.operations.values() if done.id % _REVIEW_EVERY == 0 else ():
            if state.starved and not self.builder.is_starved(state.route):
                self.scheduler.revive(state)

    def _reach(self, route: Route) -> Script[None]:
        state = self.world.operations[route.key]
        focus: list[Resource] = []
        template = {}
        if (state.stale and self.random.random() < tuning.WARM_UP_CHANCE) or (
            route.role is Role.DELETE and not route.is_item
        ):
            before = yield from self._warm_up(route)
            focus = before.touched() if before else []
            template = dict(before.draft.values) if before and before.route.shape == route.shape else {}
        elif state.stale % 2 and route.role in (Role.CREATE, Role.WRITE):
            template = self._as_read(route)
        given: dict[Slot, Pick] = {}
        if (
            state.stale
            and not focus
            and self.tuning.uses(Mechanism.GRAPH)
            and self.random.random() < tuning.FRESH_VALUE_CHANCE
        ):
            given = (yield from self._make_to_match(route)) if route.role is Role.ACT else {}
            given = given or (yield from self._make_afresh(route))
        discovering = (
            self.tuning.uses(Mechanism.NAMES)
            and state.stale >= tuning.DISCOVER_AFTER
            and self.random.random() < tuning.DISCOVERY_CHANCE
        )
        done = yield from self.builder.attempt(
            route, Wish(focus, template=template, given=given, discovering=discovering)
        )
        if done and done.ok:
            yield from self._make_variants(done)
        else:
            state.stale += 1
            state.starved = self.tuning.uses(Mechanism.GRAPH) and self.builder.is_starved(route)
        self.scheduler.update(state)

    def _as_read(self, route: Route) -> dict[Slot, Any]:
        """What a GET gave for one of the collection's items is often just what a PUT or POST wants."""
        for reader in self.world.by_shape.get(f"{route.home}/{{}}") or self.world.by_shape[route.shape]:
            for recipe in self.world.operations[reader.key].recipes[-1:] if reader.role is Role.READ else ():
                if recipe.exchange.response and isinstance(body := recipe.exchange.response.json(), dict):
                    return {BODY: defused(body)}
        return {}

    def _make_to_match(self, route: Route) -> Script[dict[Slot, Pick]]:
        """Creates a resource with every field that the operation requires, as a login needs a user's password."""
        form = self.composer.form(route)
        wanted = frozenset(slot for slot in form.inputs if len(slot.inner) == 1 and not form.optional_holders(slot))
        makers = [
            each.route
            for each in self.world.operations.values()
            if each.recipes and each.route.role is Role.CREATE and self.policy.may_send(each.route)
            if len(wanted) > 1 and wanted <= self.composer.form(each.route).inputs.keys()
        ]
        if not makers:
            return {}
        done = yield from self.builder.attempt(self.random.choice(makers), Wish(combination="required", insist=wanted))
        sent = (
            [each for each in done.made.records if each.shape.sent and each.slot == BODY] if done and done.made else []
        )
        return {slot: Pick(sent[0], slot.name) for slot in wanted if sent and is_usable(sent[0].data.get(slot.name))}

    def _make_afresh(self, route: Route) -> Script[dict[Slot, Pick]]:
        """A new value from each likely producer in turn: the pool's may be used up, stale or of the wrong kind."""
        form = self.composer.form(route)
        slots = [slot for slot in form.inputs if slot.location is not Location.PATH and not form.optional_holders(slot)]
        options = [
            (slot, producer, edge)
            for slot in [each.slot for each in route.variables[-1:]] + slots
            if (need := self.graph.need(route, form.input_at(slot))) and need.identifying and not need.own
            for producer, edge in self.graph.producers(need, tuning.LIKELY_EDGE)[:4]
            if producer.role is not Role.READ and producer is not route
            if self.world.operations[producer.key].recipes and self.policy.may_send(producer)
        ]
        if not options:
            return {}
        slot, producer, edge = min(options, key=lambda each: self._tried["afresh", route, each[2]] - each[2].score)
        self._tried["afresh", route, edge] += 1
        done = yield from self.builder.produce(producer)
        shown = [
            record
            for record in self.world.pool.records.get(edge.offer.shape, ())
            if done and record.exchange == done.id
        ]
        name = edge.offer.name
        usable = [
            each for each in shown if (is_usable(each.data.get(name)) if isinstance(each.data, dict) else name is None)
        ]
        return {slot: Pick(usable[0], name, edge)} if usable else {}

    def _make_variants(self, done: Done) -> Script[None]:
        """What can be done with a resource often depends on how it was made, so a parent is made in several ways."""
        nouns = done.made.nouns if done.made else frozenset()
        below = sum(not nouns.isdisjoint(each.parents) for each in self.world.routes.values()) if nouns else 0
        if below >= tuning.VARIANTS_FROM and not self._tried["variants", done.route]:
            self._tried["variants", done.route] += 1
            for combination in _VARIANTS:
                if combination in self.composer.combinations(done.draft.form):
                    yield self.composer.compose(done.route, Wish(done.touched()[1:2], combination=combination))

    def _warm_up(self, route: Route) -> Script[Done | None]:
        """Changes a resource by a neighbour, since the operation may need a state that nothing is in yet."""
        state, done = self.world.operations[route.key], None
        response = state.nearest.exchange.response if state.nearest else None
        said = {word[:3] for word in words_in(response.text[:300])} if response else set()
        conflict = response is not None and response.status == 409  # then what is in the way may have to go first
        parent = route.variables[-1].place if route.variables else route.home
        neighbours = [
            each.route
            for each in self.world.operations.values()
            if each.recipes and each.route is not route and each.route.role is not Role.READ
            if each.route.role is not Role.DELETE or (conflict and each.route.home == route.home)
            if each.route.shape.startswith((parent, route.home)) and self.policy.may_send(each.route)
        ]

        def closeness(other: Route) -> float:
            shared = len(other.vocabulary & route.vocabulary) - tuning.FOREIGN_WORD_COST * len(
                other.vocabulary - route.vocabulary
            )
            named = any(word[:3] in said for word in other.tail if word not in route.vocabulary)
            return (
                shared
                + 2 * (other.shape == route.shape or other.role is Role.DELETE)
                + named
                - tuning.TRIED_NEIGHBOUR_COST * self._tried[route, other]
                + self.random.random()
            )

        for other in sorted(neighbours, key=closeness, reverse=True)[
            : 1
            + (state.stale > tuning.TWO_NEIGHBOURS_AFTER and self.clock.per_operation > tuning.TWO_NEIGHBOURS_BUDGET)
        ]:
            self._tried[route, other] += 1
            result = yield from self.builder.produce(other, done.touched() if done else ())
            done = result if result and result.ok else done
        return done
