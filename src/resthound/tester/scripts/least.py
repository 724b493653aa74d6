"""The least request that an operation takes, with one option in it, on a resource that was made for it."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from resthound.model.http import ABSENT
from resthound.model.slots import BODY, Location, Slot, value_at, walk
from resthound.model.steps import ALONE
from resthound.spec.routes import Role, Route
from resthound.tester.agents import Team
from resthound.tester.compose.combinations import optional_inputs
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.compose.values.scalars import Chance
from resthound.tester.scripts.building import Builder
from resthound.tester.scripts.chains import Chains
from resthound.tester.scripts.rerun import Rerun
from resthound.tester.scripts.script import Script
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.operations import OperationState
from resthound.tester.world.world import World


class Option(NamedTuple):
    slot: Slot
    value: Any = ABSENT  # any valid one
    combination: str = "required"
    beside: tuple[Slot, Any] | None = None  # a second input and its value
    padded: bool = False  # with the optional inputs of a request that worked, as the server needs one of them


@dataclass
class Least:
    world: World
    team: Team
    composer: Composer
    builder: Builder
    chains: Chains
    chance: Chance

    def __post_init__(self) -> None:
        self._followed: Counter[tuple[Route, Route]] = Counter()

    def stage(self, state: OperationState) -> Script[Draft]:
        """A request whose path leads somewhere. A write gets a new resource, which has no more than it needs."""
        route, live = state.route, state.live_recipes()
        recipe = next((each for each in reversed(live or state.recipes) if _is_own(each)), (live or state.recipes)[-1])
        acts_on_anothers = recipe.draft.target and not _is_own(recipe) and route.role is not Role.READ
        if acts_on_anothers and not route.is_item and (draft := (yield from self.after_others(recipe))):
            return draft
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

    def after_others(self, recipe: Done) -> Script[Draft | None]:
        """The request on a new resource, which another action may have brought into the state that it needs."""
        target = recipe.draft.target
        assert target is not None
        latest = {
            each.route: each
            for state in self.world.operations.values()
            for each in state.recipes
            if each.route.role not in (Role.READ, Role.DELETE) and _is_own(each)
            if each.draft.target and each.draft.target.nouns == target.nouns
        }
        chains = [chain for each in latest.values() if (chain := self.chains.chain_of(each))[0].draft.is_live()]
        steps = max(chains, key=lambda each: (-self._followed[recipe.route, each[-1].route], len(each)), default=None)
        if steps is None:
            return None
        self._followed[recipe.route, steps[-1].route] += 1
        rerun = Rerun(self.composer)
        if (yield from rerun.steps(steps)) and (twin := rerun.sent[-1].draft.target):
            draft = self.composer.again(recipe.draft, {target: twin})
            return replace(draft, identity=rerun.sent[-1].draft.identity, after=tuple(each.id for each in rerun.sent))
        return None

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

    def with_plain_reference(self, draft: Draft, slot: Slot) -> Script[Draft | None]:
        """The input names a new resource, made with nothing optional: an option may be what keeps one from serving."""
        borrowed = draft.picks[slot].resource
        if (creation := self.world.history.creation(borrowed)) is None:
            return None
        named = [pick.resource for pick in draft.picks.values() if pick.resource is not borrowed]  # may have to own it
        wish = Wish([*named, *creation.touched()[1:]], combination="required", creating=True, identity=draft.identity)
        done = yield from self.builder.attempt(creation.route, wish)
        if done is None or done.made is None:
            return None
        return replace(self.composer.again(draft, {borrowed: done.made}), note=draft.note, after=draft.after)

    def _with_free_fields(self, draft: Draft) -> Draft:
        """An object that may hold anything gets a field, since an empty one changes nothing."""
        for slot, value in list(walk(draft.values)):
            schema = draft.form.schema_of(slot) if value == {} and slot.inner and slot.within(BODY) else None
            if schema is not None and schema.get("additionalProperties", True) in (True, {}):
                draft = draft.with_literal(slot, {self.chance.word(6): self.chance.word(6)})
        return draft


def _is_own(recipe: Done) -> bool:
    return bool(recipe.draft.target and recipe.draft.target.birth)


def _optional_in(draft: Draft) -> list[Slot]:
    return [slot for slot in optional_inputs(draft.form) if value_at(draft.values, slot) is not ABSENT]
