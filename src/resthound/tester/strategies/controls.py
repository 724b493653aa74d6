"""Finds out by a control whether an operation creates, before the run takes what it answers with for its own."""

from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from resthound.model.slots import value_at
from resthound.model.steps import Intent
from resthound.spec.names import Words
from resthound.spec.routes import Route
from resthound.tester.brief import Notes
from resthound.tester.compose.composer import Composer
from resthound.tester.scheduler import Scheduler
from resthound.tester.scripts.script import Script
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.world.drafts import Done
from resthound.tester.world.resources import Claim
from resthound.tester.world.world import World

_CONTROLS = 4  # for one operation
_REFUSED_AS_DUPLICATE = (400, 409, 422)
_IDS: tuple[Words, ...] = ((), ("id",), ("uuid",))


@dataclass
class Controls(Strategy):
    world: World
    composer: Composer
    scheduler: Scheduler
    notes: Notes

    def __post_init__(self) -> None:
        self._controls: Counter[Route] = Counter()

    def on_reply(self, done: Done) -> Script[None] | None:
        route, ownership = done.route, self.world.pool.ownership
        if self._overwrote(done):
            self._drop(done)
        if not (done.claim and done.claim.keys) or done.draft.raw_body is not None or ownership.is_proved(route):
            return None
        return self._control(done, done.claim) if self._controls[route] < _CONTROLS else None

    def _control(self, first: Done, claim: Claim) -> Script[None]:
        """The same request, with only our made-up names changed. What was found or overwritten comes back again."""
        pool, route = self.world.pool, first.route
        self._controls[route] += 1
        draft = self.composer.again(first.draft)
        second = (
            yield draft if draft.mutated else replace(draft, intent=Intent.SEQUENCE, note="does it create each time?")
        )
        if second is None:
            return
        if second.claim and second.exchange.status == first.exchange.status:
            new = [name for name, value in claim.keys.items() if second.claim.keys.get(name, value) != value]
        elif first.exchange.status == 201 and second.exchange.status in _REFUSED_AS_DUPLICATE:
            new = [name for name in claim.keys if name[-1:] in _IDS]
        else:
            return
        if new and not pool.ownership.was_listed(first, claim):
            pool.ownership.prove(route, first.exchange.status, new)
            pool.adopt(first)
            pool.adopt(second)

    def _overwrote(self, done: Done) -> bool:
        """Whether a row that a read had listed now holds a name that we have just made up."""
        claim = done.claim or done.found
        if claim is None or not self.world.pool.ownership.was_listed(done, claim):
            return False
        return any(str(value_at(done.draft.values, slot)) in claim.keys.values() for slot in done.draft.made_up)

    def _drop(self, done: Done) -> None:
        self.scheduler.drop(done.route, "it overwrites a row that was there before")
        self.notes.remarks.append(
            f"Request {done.id}, {done.route.key}, looked like a creation but changed a row that was there before. "
            "The operation was not sent again."
        )
