"""Finds a short case for a new fault. A smaller case counts only if it fails with the same cause."""

from msgspec.structs import replace

from resthound.model.http import ABSENT
from resthound.model.slots import Location, Slot, value_at, walk
from resthound.model.steps import Intent
from resthound.tester.campaign import Campaign, Script
from resthound.tester.drafts import Done, Draft
from resthound.tester.forms import generic
from resthound.tester.routes import Role
from resthound.tester.scripts.twins import Rerun


def shrink(campaign: Campaign, failure: Done, allowance: int) -> Script[None]:
    """Spends about `allowance` requests at most."""
    best = failure
    pending = [removable] if (removable := _removable(failure.draft)) else []
    while pending and allowance > 0:
        slots = pending.pop()
        allowance -= 1
        done = yield _without(campaign, best.draft, slots)
        if done and done.cause == failure.cause:
            best = done
        elif len(slots) > 1 and not (done and done.ok and done.route.role is Role.DELETE):
            pending += [slots[: len(slots) // 2], slots[len(slots) // 2 :]]
    case = best.case()
    needed = best.case(changes=False, after=False)
    case = [done for done in case if done in needed or done.route.role is not Role.READ]
    campaign.notes.cases[failure.id] = [done.id for done in case]
    extras = [done for done in case if done not in needed and done.route.role is not Role.READ]
    # First without any of the steps that supply no value, then without each in turn.
    for left_out in ([extras] if extras else []) + [[each] for each in extras if len(extras) > 1]:
        trial = [done for done in case if done not in left_out]
        cost = sum(done.route.role is not Role.READ for done in trial[:-1]) + 1
        if cost > allowance or len(trial) == len(case):
            continue
        allowance -= cost
        rerun = Rerun(campaign, Intent.SHRINK)
        last = (yield from rerun.step(best)) if (yield from rerun.steps(trial[:-1])) else None
        if last and last.cause == failure.cause:
            case = trial
            campaign.notes.cases[failure.id] = [done.id for done in last.case(changes=False)]


def _removable(draft: Draft) -> list[Slot]:
    """The outermost optional inputs that do not hold the mutation."""
    found: list[Slot] = []
    for slot, _ in walk(draft.values) if draft.raw_body is None else ():
        field = draft.form.inputs.get(generic(slot))
        optional = field is not None and not field.required and bool(slot.tokens) and slot.location is not Location.PATH
        spoiled = draft.mutated is not None and (draft.mutated.within(slot) or slot.within(draft.mutated))
        if optional and not spoiled and not any(slot.within(outer) for outer in found):
            found.append(slot)
    return found


def _without(campaign: Campaign, draft: Draft, slots: list[Slot]) -> Draft:
    smaller = (
        replace(campaign.composer.again(draft), after=draft.after) if draft.intent is not Intent.SEQUENCE else draft
    )
    for slot in slots:
        if value_at(smaller.values, slot) is not ABSENT:
            smaller = smaller.with_literal(slot, ABSENT)
    return replace(smaller, intent=Intent.SHRINK, choices=())
