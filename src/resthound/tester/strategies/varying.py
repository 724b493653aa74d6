"""Valid requests to an operation that already works, each with other inputs."""

from collections import Counter
from dataclasses import dataclass
from random import Random

from resthound.spec.routes import Role
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.scripts.building import Builder
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.walking import Walker
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.tuning import Mechanism, Tuning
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
        if done and done.ok and done.route.role is not Role.READ and self.tuning.uses(Mechanism.SEQUENCES):
            yield from self.walker.follow_up(done)
