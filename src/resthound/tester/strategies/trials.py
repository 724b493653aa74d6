"""Sends items of advised test data, and notes where the status is not the one expected."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from resthound.model.hints import Mismatch, Trial
from resthound.model.http import ABSENT, is_json
from resthound.model.slots import Location, Slot, value_at
from resthound.model.steps import Intent
from resthound.model.text import one_line
from resthound.spec.routes import Route
from resthound.tester.brief import Notes
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.constraints.solver import slots_of
from resthound.tester.compose.filling import Wish
from resthound.tester.description.keywords import coerced, fits
from resthound.tester.policy import Policy
from resthound.tester.scripts.building import Builder
from resthound.tester.scripts.script import Script
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.world.drafts import Draft
from resthound.tester.world.operations import OperationState


@dataclass
class Trials(Strategy):
    composer: Composer
    policy: Policy
    builder: Builder
    notes: Notes

    def __post_init__(self) -> None:
        self._waiting: defaultdict[str, list[Trial]] = defaultdict(list)
        self._under_way: Counter[Route] = Counter()
        self.sent = 0

    def add(self, trials: Mapping[str, Sequence[Trial]]) -> None:
        for key, more in trials.items():
            self._waiting[key] += more

    def awaits_valid(self, route: Route) -> bool:
        return self._under_way[route] > 0 or any(trial.valid for trial in self._waiting.get(route.key, ()))

    def on_turn(self, state: OperationState) -> Script[None] | None:
        """An invalid one waits for a request that worked, or its refusal would prove nothing."""
        waiting = self._waiting.get(state.route.key, [])
        index = next((index for index, trial in enumerate(waiting) if trial.valid or state.recipes), None)
        return None if index is None else self._try_out(state, waiting.pop(index))

    def _try_out(self, state: OperationState, trial: Trial) -> Script[None]:
        route, composer = state.route, self.composer
        self._under_way[route] += 1
        made = yield from self.builder.provide(route)
        if trial.valid:
            draft: Draft | None = composer.compose(route, Wish(made, template=trial.values))
        else:
            live = [each.draft for each in state.live_recipes()]
            draft = self._spoiled(composer.again(live[-1]) if live else composer.compose(route, Wish(made)), trial)
        done = (yield draft) if draft else None
        self._under_way[route] -= 1
        if done is None or not (status := done.exchange.status):
            return
        self.sent += 1
        expected = str(trial.status or ("2xx" if trial.valid else "4xx"))
        if expected not in (str(status), f"{status // 100}xx"):
            self.notes.mismatches.append(Mismatch(done.exchange, route.key, expected, one_line(trial.reason, 100)))

    def _spoiled(self, base: Draft, trial: Trial) -> Draft | None:
        """Only the changes that provably break the schema or a rule are made. None if there are none."""
        composer, changed = self.composer, base
        changes = {slot: value for slot, value in trial.values.items() if self._may_change(base, slot)}
        for slot in changes:
            base = changed = base if changes[slot] is ABSENT else composer.including(base, slot)
        for slot, value in changes.items():
            changed = changed.with_literal(slot, value)
        culprits = [slot for slot in dict.fromkeys(self._culprits(base, changed)) if slot in changes]
        for slot in culprits:
            base = base.with_literal(slot, changes[slot])
        if not culprits:
            return None
        note = f"advised: {one_line(trial.reason, 100) or culprits[0]}"
        return replace(base, intent=Intent.INVALID, mutated=culprits[0], note=note, choices=())

    def _may_change(self, base: Draft, slot: Slot) -> bool:
        wanted = base.form.input_at(slot)
        return not self.policy.is_guarded(base.form, slot) and not self.composer.supplies.pinned.lookup(
            base.form, wanted
        )

    def _culprits(self, base: Draft, changed: Draft) -> Iterator[Slot]:
        form, solver = base.form, self.composer.solver(base.form)
        for slot, wanted in form.inputs.items():
            before, value = value_at(base.values, slot), value_at(changed.values, slot)
            if value is ABSENT:
                yield from [slot] if wanted.required and before is not ABSENT else []
            elif value is not before:
                typed = slot.location is Location.BODY and is_json(
                    base.media_type or ""
                )  # elsewhere, 7 and "7" are one
                yield from [] if fits(wanted.schema, value if typed else coerced(wanted.schema, value)) else [slot]
        for rule in self.composer.rulebook(form).rules():
            if solver.holds(rule, base.values) and not solver.holds(rule, changed.values):
                yield from slots_of(rule)
