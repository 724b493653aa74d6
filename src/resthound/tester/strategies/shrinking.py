"""Leaves optional inputs out of a new failure. A smaller request counts only if it fails with the same cause."""

from dataclasses import dataclass

from msgspec.structs import replace

from resthound.model.http import ABSENT
from resthound.model.slots import Location, Slot, value_at, walk
from resthound.model.steps import Intent
from resthound.spec.routes import Role
from resthound.tester.compose.composer import Composer
from resthound.tester.description.forms import generic
from resthound.tester.scripts.script import Script
from resthound.tester.strategies.strategy import Share, Strategy
from resthound.tester.world.drafts import Done, Draft


@dataclass
class Shrinking(Strategy):
    composer: Composer
    share: Share

    def on_reply(self, done: Done) -> Script[None] | None:
        left = self.share.left + 10
        if not done.fresh or done.draft.intent is Intent.UPKEEP or left <= 0:
            return None
        quick = done.exchange.response is not None and done.exchange.seconds < 2
        return self._shrink(done, min(left, max(4, min(left // 12, 25)))) if quick else None

    def _shrink(self, failure: Done, allowance: int) -> Script[None]:
        """Spends about `allowance` requests at most."""
        best = failure
        pending = [removable] if (removable := _removable(failure.draft)) else []
        while pending and allowance > 0:
            slots = pending.pop()
            allowance -= 1
            done = yield self._without(best.draft, slots)
            if done and done.cause == failure.cause:
                best = done
            elif len(slots) > 1 and not (done and done.ok and done.route.role is Role.DELETE):
                pending += [slots[: len(slots) // 2], slots[len(slots) // 2 :]]

    def _without(self, draft: Draft, slots: list[Slot]) -> Draft:
        smaller = (
            replace(self.composer.again(draft), after=draft.after) if draft.intent is not Intent.SEQUENCE else draft
        )
        for slot in slots:
            if value_at(smaller.values, slot) is not ABSENT:
                smaller = smaller.with_literal(slot, ABSENT)
        return replace(smaller, intent=Intent.SHRINK, choices=(), part=None)


def _removable(draft: Draft) -> list[Slot]:
    """The outermost optional inputs that do not hold the mutation."""
    found: list[Slot] = []
    for slot, _ in walk(draft.values) if draft.raw_body is None else ():
        wanted = draft.form.inputs.get(generic(slot))
        optional = (
            wanted is not None and not wanted.required and bool(slot.tokens) and slot.location is not Location.PATH
        )
        spoiled = draft.mutated is not None and (draft.mutated.within(slot) or slot.within(draft.mutated))
        if optional and not spoiled and not any(slot.within(outer) for outer in found):
            found.append(slot)
    return found
