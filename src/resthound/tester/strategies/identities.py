"""Tries a forbidden operation as each of the other identities, since one may be an administrator."""

from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from resthound.model.steps import Intent
from resthound.spec.routes import Route
from resthound.tester.brief import Brief
from resthound.tester.compose.composer import Composer
from resthound.tester.scripts.script import Script
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.world import World

_ROUNDS = 3  # for one operation


@dataclass
class Identities(Strategy):
    brief: Brief
    world: World
    composer: Composer

    def __post_init__(self) -> None:
        self._rounds: Counter[Route] = Counter()
        self._under_way: set[Route] = set()

    def on_reply(self, done: Done) -> Script[None] | None:
        route = done.route
        if done.exchange.status != 403 or done.draft.intent is not Intent.VALID or done.draft.part:
            return None
        if route in self._under_way or self._rounds[route] >= _ROUNDS or self.world.operations[route.key].recipes:
            return None
        return self._as_others(done.draft)

    def _as_others(self, forbidden: Draft) -> Script[None]:
        identities = self.brief.identities
        self._rounds[forbidden.route] += 1
        self._under_way.add(forbidden.route)
        for name in [each for each in identities if each != (forbidden.identity or identities[0])]:
            done = yield replace(forbidden, identity=name, choices=())
            if done and done.exchange.status not in (0, 401, 403, 404):  # a 400 has got past the check
                self.composer.let_in[forbidden.route] = name
                break
        self._under_way.remove(forbidden.route)
