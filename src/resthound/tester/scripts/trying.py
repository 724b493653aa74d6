"""Sends items of advised test data, and notes where the status is not the one expected."""

from collections.abc import Iterator

from msgspec.structs import replace

from resthound.model.hints import Mismatch, Trial
from resthound.model.http import ABSENT, is_json
from resthound.model.slots import Location, Slot, value_at
from resthound.model.steps import Intent
from resthound.model.text import one_line
from resthound.tester.campaign import Campaign, Script
from resthound.tester.constraints.solver import slots_of
from resthound.tester.drafts import Draft
from resthound.tester.filling import Wish
from resthound.tester.routes import Route
from resthound.tester.scripts.reaching import is_live, provide
from resthound.tester.standings import Standing
from resthound.tester.values.keywords import coerced, fits

_UNDER_WAY = "trials under way"


def awaits_valid_trials(campaign: Campaign, route: Route) -> bool:
    return campaign.tried[route, _UNDER_WAY] > 0 or any(trial.valid for trial in campaign.trials.get(route.key, ()))


def next_trial(campaign: Campaign, standing: Standing) -> Trial | None:
    """Takes one off the queue. An invalid one waits for a request that worked, or its refusal would prove nothing."""
    waiting = campaign.trials.get(standing.route.key, [])
    ready = (index for index, trial in enumerate(waiting) if trial.valid or standing.recipes)
    return None if (index := next(ready, None)) is None else waiting.pop(index)


def try_out(campaign: Campaign, standing: Standing, trial: Trial) -> Script[None]:
    route, composer = standing.route, campaign.composer
    campaign.tried[route, _UNDER_WAY] += 1
    made = yield from provide(campaign, route)
    if trial.valid:
        draft: Draft | None = composer.compose(route, Wish(made, template=trial.values))
    else:
        live = [each.draft for each in standing.recipes if is_live(each.draft)]
        draft = _spoiled(campaign, composer.again(live[-1]) if live else composer.compose(route, Wish(made)), trial)
    done = (yield draft) if draft else None
    campaign.tried[route, _UNDER_WAY] -= 1
    if done is None or not (status := done.exchange.status):
        return
    campaign.tried["trials"] += 1
    expected = str(trial.status or ("2xx" if trial.valid else "4xx"))
    if expected not in (str(status), f"{status // 100}xx"):
        campaign.notes.mismatches.append(Mismatch(done.exchange, route.key, expected, one_line(trial.reason, 100)))


def _spoiled(campaign: Campaign, base: Draft, trial: Trial) -> Draft | None:
    """Only the changes that provably break the schema or a rule are made. None if there are none."""
    composer, changed = campaign.composer, base
    changes = {slot: value for slot, value in trial.values.items() if _may_change(campaign, base, slot)}
    for slot in changes:
        base = changed = base if changes[slot] is ABSENT else composer.including(base, slot)
    for slot, value in changes.items():
        changed = changed.with_literal(slot, value)
    culprits = [slot for slot in dict.fromkeys(_culprits(campaign, base, changed)) if slot in changes]
    for slot in culprits:
        base = base.with_literal(slot, changes[slot])
    if not culprits:
        return None
    note = f"advised: {one_line(trial.reason, 100) or culprits[0]}"
    return replace(base, intent=Intent.INVALID, mutated=culprits[0], note=note, choices=())


def _may_change(campaign: Campaign, base: Draft, slot: Slot) -> bool:
    wanted = base.form.input_at(slot)
    need = campaign.graph.need(base.route, wanted) if campaign.guard.protect_existing else None
    return not (need and need.own) and not campaign.composer.supplies.pinned.lookup(base.form, wanted)


def _culprits(campaign: Campaign, base: Draft, changed: Draft) -> Iterator[Slot]:
    form, solver = base.form, campaign.composer.solver(base.form)
    for slot, wanted in form.inputs.items():
        before, value = value_at(base.values, slot), value_at(changed.values, slot)
        if value is ABSENT:
            yield from [slot] if wanted.required and before is not ABSENT else []
        elif value is not before:
            typed = slot.location is Location.BODY and is_json(base.media_type or "")  # elsewhere, 7 and "7" are one
            yield from [] if fits(wanted.schema, value if typed else coerced(wanted.schema, value)) else [slot]
    for rule in campaign.composer.rulebook(form).rules():
        if solver.holds(rule, base.values) and not solver.holds(rule, changed.values):
            yield from slots_of(rule)
