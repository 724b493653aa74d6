"""The least request that an operation takes, with one option in it, on a resource that was made for it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from resthound.model.http import ABSENT
from resthound.model.slots import BODY, Location, Slot, value_at, walk
from resthound.model.steps import ALONE
from resthound.spec.routes import Role
from resthound.tester.agents import Team
from resthound.tester.compose.combinations import optional_inputs
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.compose.values.scalars import Chance
from resthound.tester.scripts.building import Builder
from resthound.tester.scripts.chains import Chains
from resthound.tester.scripts.rerun import Rerun
from resthound.tester.scripts.script import Script
from resthound.tester.world.drafts import Draft
from resthound.tester.world.operations import OperationState


class Option(NamedTuple):
    slot: Slot
    value: Any = ABSENT  # any valid one
    combination: str = "required"
    beside: tuple[Slot, Any] | None = None  # a second input and its value
    padded: bool = False  # with the optional inputs of a request that worked, as the server needs one of them


@dataclass
class Least:
    team: Team
    composer: Composer
    builder: Builder
    chains: Chains
    chance: Chance

    def stage(self, state: OperationState) -> Script[Draft]:
        """A request whose path leads somewhere. A write gets a new resource, which has no more than it needs."""
        route, live = state.route, state.live_recipes()
        recipe = (live or state.recipes)[-1]
        steps = self.chains.chain_of(recipe)[:-1] if route.role is not Role.READ else []
        if steps and steps[0].made is recipe.draft.target and route.role is Role.WRITE and route.is_item:
            wish = Wish(steps[0].touched()[1:], combination="required", creating=True, identity=recipe.draft.identity)
            made = yield from self.builder.attempt(steps[0].route, wish)
            if made and made.made and steps[0].made and made.made.parent is steps[0].made.parent:
                return self.composer.again(recipe.draft, {steps[0].made: made.made})
        rerun = Rerun(self.composer)
        if steps and steps[0].draft.is_live() and (yield from rerun.steps(steps)):
            return rerun.draft(recipe.draft)
        if live:
            return recipe.draft
        return self.composer.compose(route, Wish((yield from self.builder.provide(route))))

    def draft(self, stage: Draft, option: Option) -> Draft:
        self.team.epsilon = 0  # until the next request: exploring would change more than the option
        slot, composer = option.slot, self.composer
        wish = Wish(
            [pick.resource for pick in stage.picks.values()],
            combination=option.combination,
            media_type=stage.form.media_type,
            insist=frozenset([slot, *(_optional_in(stage) if option.padded else ())]),
            given={each: pick for each, pick in stage.picks.items() if each.location is Location.PATH},
            identity=stage.identity,
        )
        draft = composer.including(composer.compose(stage.route, wish), slot)
        for each in (variable.slot for variable in stage.route.variables):
            if each in stage.values and each not in stage.picks and each not in stage.invented:
                draft = draft.with_literal(each, stage.values[each])
        if option.value is not ABSENT:
            draft = draft.with_literal(slot, option.value)
        if option.beside:
            draft = composer.including(draft, option.beside[0]).with_literal(*option.beside)
        return replace(composer.keeping_rules(self._with_free_fields(draft)), note=f"{slot}{ALONE}", after=stage.after)

    def _with_free_fields(self, draft: Draft) -> Draft:
        """An object that may hold anything gets a field, since an empty one changes nothing."""
        for slot, value in list(walk(draft.values)):
            schema = draft.form.schema_of(slot) if value == {} and slot.inner and slot.within(BODY) else None
            if schema is not None and schema.get("additionalProperties", True) in (True, {}):
                draft = draft.with_literal(slot, {self.chance.word(6): self.chance.word(6)})
        return draft


def _optional_in(draft: Draft) -> list[Slot]:
    return [slot for slot in optional_inputs(draft.form) if value_at(draft.values, slot) is not ABSENT]
