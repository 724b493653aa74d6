"""Valid requests to an operation that already works, each with other inputs."""

from collections import Counter
from dataclasses import dataclass
from random import Random
from typing import Any

from msgspec.structs import replace

from resthound.model.api import Schema
from resthound.spec.routes import Role
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.compose.values.generator import Guide
from resthound.tester.description.keywords import fits
from resthound.tester.scripts.building import Builder
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.walking import Walker
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.tuning import Mechanism, Tuning
from resthound.tester.world.drafts import Draft
from resthound.tester.world.operations import OperationState


@dataclass
class Varying(Strategy):
    tuning: Tuning
    composer: Composer
    builder: Builder
    walker: Walker
    random: Random

    def __post_init__(self) -> None:
        self._tried: Counter[object] = Counter()

    def on_turn(self, state: OperationState) -> Script[None]:
        """The combination tried least, so that the parameter agent's favourite does not crowd out the rest."""
        names = self.composer.combinations(self.composer.form(state.route))
        name = min(names, key=lambda each: self._tried[state, each] + self.random.random())
        self._tried[state, name] += 1
        done = yield from self.builder.attempt(state.route, Wish(combination=name))
        if done is None and state.route.role is Role.READ and self.tuning.uses(Mechanism.VARIETY):
            yield self._redrawn(self.composer.compose(state.route, Wish(combination=name)))
        if done and done.ok and done.route.role is not Role.READ and self.tuning.uses(Mechanism.SEQUENCES):
            yield from self.walker.follow_up(done)

    def _redrawn(self, draft: Draft) -> Draft:
        """In place of a repeat: the value agent keeps to what has worked, which is soon all that it knows."""
        free = [slot for slot in draft.values if slot in draft.form.roots and draft.is_free(slot)]
        for slot in self.random.sample(free, self.random.randint(1, len(free))) if free else ():
            schema = self.composer.rulebook(draft.form).refine(slot, draft.form.schema_of(slot))
            value = self.composer.supplies.generator.value(schema, slot, Guide())
            draft = draft.with_literal(slot, self._spread(value, schema))
        return replace(self.composer.keeping_rules(draft), choices=())

    def _spread(self, value: Any, schema: Schema) -> Any:
        """The generator's numbers are small and positive, and a mutation changes only one at a time."""
        if type(value) not in (int, float):
            return value
        size = self.random.choice((-1, 1, 1)) * 10 ** self.random.uniform(-0.5, self.random.choice((1, 3)))
        other = round(size) if type(value) is int else round(size, 2)
        return other if fits(schema, other) else value
