"""Requests aimed at what coverage still lacks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from resthound.coverage.criteria import ERRONEOUS, INPUTS, Criterion, Item
from resthound.model.slots import Location, Slot
from resthound.model.steps import ANONYMOUS, Intent
from resthound.spec.routes import Role, Route
from resthound.tester import tuning
from resthound.tester.compose.composer import ACCEPT, Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.compose.mutations import UNKNOWN, mutate
from resthound.tester.compose.values.scalars import Chance
from resthound.tester.description.routes import first_pass_order
from resthound.tester.policy import Policy
from resthound.tester.scripts.building import Builder
from resthound.tester.scripts.script import Script
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.operations import OperationState
from resthound.tester.world.world import World

_TRIES = 2  # for each uncovered item
_WEIGHED = 200  # uncovered items on one turn: an enum may have thousands
# Conditional requests are how HTTP itself says that these statuses come about.
_CONDITIONS = {"304": ("If-None-Match", "*"), "412": ("If-Match", '"1"'), "406": ("Accept", "application/x-unknown")}


@dataclass
class Aiming(Strategy):
    world: World
    composer: Composer
    policy: Policy
    builder: Builder
    random: Random
    chance: Chance

    def __post_init__(self) -> None:
        self._aimed: Counter[tuple[OperationState, Item]] = Counter()

    def on_turn(self, state: OperationState) -> Script[None] | None:
        wanted = self.random.random() < (
            tuning.AIM_CHANCE
            if state.recipes
            else tuning.AIM_CHANCE_PER_FAILURE * min(state.stale, tuning.AIM_FAILURES_COUNTED)
        )
        items = self._uncovered(state) if wanted else None
        return self._aim(state, items) if items else None

    def on_late(self, postponed: Sequence[Route]) -> list[Script[None]]:
        return [self._catch_up(route) for route in sorted(postponed, key=first_pass_order)]

    def _uncovered(self, state: OperationState) -> list[Item]:
        criteria = [each for each in Criterion if each is not Criterion.RESPONSE_PROPERTY]
        items = self.world.meter.missing(state.route.key, criteria)
        items = self.random.sample(items, _WEIGHED) if len(items) > _WEIGHED else items
        return [item for item in items if self._aimed[state, item] < _TRIES]

    def _catch_up(self, route: Route) -> Script[None]:
        """For an operation that had to wait until little budget is left: each of its inputs, then a success."""
        state = self.world.operations[route.key]
        for _ in range(4):
            if items := [item for item in self._uncovered(state) if item.criterion in INPUTS]:
                yield from self._aim(state, items)
        if not state.recipes and self.policy.may_send(route):
            yield from self.builder.attempt(route, Wish())

    def _aim(self, state: OperationState, items: list[Item]) -> Script[None]:
        item = min(
            items,
            key=lambda each: (
                self._aimed[state, each] + tuning.STATUS_AIM_COST * (each.status is not None) + self.random.random()
            ),
        )
        self._aimed[state, item] += 1
        composer, route = self.composer, state.route
        if item.flow is not None:
            done: Done | None = None
            for key in item.flow.steps:
                if self.policy.may_send(step := self.world.routes[key]):
                    wish = Wish(done.touched() if done else (), creating=key != item.flow.steps[-1])
                    done = yield from self.builder.attempt(step, wish)
        elif item.criterion is Criterion.INPUT_CONTENT_TYPE:
            yield from self.builder.attempt(route, Wish(media_type=item.media_type))
        elif item.slot is not None:
            yield self._with_inputs(state, item, items)
        elif item.criterion is Criterion.OUTPUT_CONTENT_TYPE:
            yield composer.compose(route).with_literal(ACCEPT, item.media_type)
        else:
            yield from self._aim_at_status(state, item.status or "")

    def _with_inputs(self, state: OperationState, item: Item, items: list[Item]) -> Draft:
        """One request covers several parameters and values at once."""
        others = [each for each in items if each.criterion in (Criterion.PARAMETER, Criterion.PARAMETER_VALUE)]
        wanted = {each.slot: each for each in [*self.random.sample(others, min(len(others), 5)), item] if each.slot}
        draft = self.composer.compose(state.route, Wish(combination="required", insist=frozenset(wanted)))
        for slot, each in wanted.items():
            if each.criterion is Criterion.PARAMETER_VALUE:
                draft = draft.with_literal(slot, each.value)
        return self.composer.keeping_rules(draft)

    def _aim_at_status(self, state: OperationState, status: str) -> Script[None]:
        route = state.route
        recipe = next(reversed(state.live_recipes()), None)
        base = self.composer.again(recipe.draft) if recipe else self.composer.compose(route)
        spoiled = replace(base, intent=Intent.INVALID, note=f"aimed at status {status}")
        if status == "401" or (status == ERRONEOUS and not route.variables):
            yield replace(spoiled, identity=ANONYMOUS, intent=Intent.CREDENTIALS)
        elif status in ("403", "404", "4XX", ERRONEOUS) and route.variables:
            variable = route.variables[-1] if state.sent % 2 else self.random.choice(route.variables)
            if draft := mutate(base, variable.slot, UNKNOWN, self.chance):
                yield draft
        elif status in _CONDITIONS:
            yield spoiled.with_literal(Slot.of(Location.HEADER, _CONDITIONS[status][0]), _CONDITIONS[status][1])
        elif status in ("400", "415", "422") and route.role is not Role.READ:
            yield replace(spoiled, raw_body=b"{", media_type="text/x-unknown" if status == "415" else base.media_type)
        elif (
            status in ("200", "409")
            and route.role is not Role.READ
            and (done := (yield from self.builder.produce(route)))
        ):
            yield replace(done.draft, intent=Intent.SEQUENCE, note="sent twice", after=(done.id,), choices=())
        elif status.startswith("2"):
            yield from self.builder.attempt(route, Wish(creating=True))
