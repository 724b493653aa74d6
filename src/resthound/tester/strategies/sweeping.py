"""Tries each option of an operation that works, alone on its least request, so that no option is left to luck.

Among other inputs an option may do nothing, or the request may be refused for one of them. And since every run
sweeps the same options, a gate finds them in the earlier build's recording.
"""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from resthound.model.http import ABSENT
from resthound.model.slots import BODY, Location, Slot, value_at, walk
from resthound.model.steps import ALONE
from resthound.spec.names import may_identify
from resthound.spec.routes import Role
from resthound.tester import tuning
from resthound.tester.agents import Team
from resthound.tester.brief import Clock
from resthound.tester.compose.combinations import optional_inputs
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.compose.values.scalars import Chance
from resthound.tester.description.forms import Form, Input, family
from resthound.tester.description.keywords import bounds_of, choices_of, coerced, fits
from resthound.tester.policy import Policy
from resthound.tester.scripts.building import Builder
from resthound.tester.scripts.chains import Chains
from resthound.tester.scripts.listings.parameters import page_size
from resthound.tester.scripts.refreshing import Refresher
from resthound.tester.scripts.rerun import Rerun
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.walking import out_of_turn
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.operations import OperationState
from resthound.tester.world.resources import Pick
from resthound.tester.world.world import World

_PER_TURN = 4  # options
_MOST_CHOICES = 6  # of one enum
_MOST_PAIRED = 16  # pairs of two switches' values, in one operation
_ELSEWHERE = 2  # operations on which an option that many share is tried
_MOST_NAMES = 2  # fields of an update that take another resource's value


class _Option(NamedTuple):
    slot: Slot
    value: Any = ABSENT  # any valid one
    combination: str = "required"
    beside: tuple[Slot, Any] | None = None  # a second input and its value


@dataclass
class Sweeping(Strategy):
    clock: Clock
    world: World
    team: Team
    composer: Composer
    policy: Policy
    builder: Builder
    chains: Chains
    refresher: Refresher
    chance: Chance

    def __post_init__(self) -> None:
        self._met: set[str] = set()
        self._queue: deque[tuple[OperationState, Iterator[_Option]]] = deque()
        self._tried: Counter[object] = Counter()
        self._uses_up: dict[OperationState, bool] = {}  # whether a success spoils the resource for the next request

    def opening(self) -> Script[None] | None:
        """The operations take turns, so that a small budget is spread over all of them."""
        if self.clock.progress < tuning.EXPERIMENTS_FROM:
            return None
        for key in sorted(self.world.reached - self._met) if len(self._met) < len(self.world.reached) else ():
            if (state := self.world.operations[key]).recipes:
                self._met.add(key)
                every = self._options(state.recipes[0].draft)
                self._queue.append((state, filter(partial(self._is_wanted, state), every)))
                if state.route.role is Role.WRITE and state.route.is_item and self.policy.may_send(state.route):
                    return self._take_names(state)
        while self._queue:
            state, left = self._queue.popleft()
            if self.policy.may_send(state.route) and not state.slow and (options := list(islice(left, _PER_TURN))):
                self._queue.append((state, left))
                return self._sweep(state, options)
        return None

    def _is_wanted(self, state: OperationState, option: _Option) -> bool:
        kind = family(_form(state), option.slot), repr(option[1:]), state.route.operation.method
        self._tried[kind] += 1
        return self._tried[kind] <= _ELSEWHERE

    def _options(self, recipe: Draft) -> Iterator[_Option]:
        """Switches come first, while the resource is still as bare as it was made."""
        form, pinned = recipe.form, self.composer.supplies.pinned
        optional = optional_inputs(form)
        inputs = [
            wanted
            for slot, wanted in form.inputs.items()
            if "0" not in slot.inner and not pinned.lookup(form, wanted) and not self.policy.is_guarded(form, slot)
            if not (slot.location is Location.PATH and recipe.target)  # another value would lead away from it
        ]
        switches = [_Option(each.slot, value) for each in inputs for value in _choices(each)]
        yield from switches
        if "body" in self.composer.combinations(form):
            yield from (each._replace(combination="body") for each in switches if not each.slot.within(BODY))
        size = page_size(form) if form.route.role is Role.READ else None
        for each in (each for each in inputs if each.slot in optional and not _choices(each)):
            yield _Option(each.slot, _least(each) if each is size or each.slot.within(BODY) else ABSENT)
            if size and size is not each and each.slot.location is Location.QUERY:
                # There is a next page then, whose token or link must hold the option.
                yield _Option(each.slot, beside=(size.slot, coerced(size.schema, 1)))
        for each in (each for each in inputs if each.slot.location is not Location.PATH and not _choices(each)):
            yield from (_Option(each.slot, each.schema[end]) for end in ("maximum", "minimum") if end in each.schema)
        pairs = ((one, other) for one, other in combinations(switches[:_MOST_PAIRED], 2) if one.slot != other.slot)
        yield from (one._replace(beside=(other.slot, other.value)) for one, other in islice(pairs, _MOST_PAIRED))

    def _sweep(self, state: OperationState, options: Sequence[_Option]) -> Script[None]:
        stage, used = None, False
        for option in options:
            if stage is None or (used and (self._uses_up.get(state) or not stage.is_live())):
                stage, used = (yield from self._stage(state)), False
            done = yield from self.refresher.send(self._draft(stage, option))
            if done and not done.ok and used and state not in self._uses_up:
                stage = yield from self._stage(state)
                done = yield from self.refresher.send(self._draft(stage, option))
                self._uses_up[state] = bool(done and done.ok)
            used |= bool(done and done.ok and state.route.role is not Role.READ)

    def _stage(self, state: OperationState) -> Script[Draft]:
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

    def _draft(self, stage: Draft, option: _Option) -> Draft:
        self.team.epsilon = 0  # until the next request: exploring would change more than the option
        slot, composer = option.slot, self.composer
        wish = Wish(
            [pick.resource for pick in stage.picks.values()],
            combination=option.combination,
            media_type=stage.form.media_type,
            insist=frozenset([slot]),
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

    def _take_names(self, state: OperationState) -> Script[None]:
        """An update gives a resource the name that another has. Both are made for it."""
        creation = self.world.history.creation(state.recipes[-1].draft.target)
        if creation is None or not any(slot.inner and slot.within(BODY) for slot in _form(state).inputs):
            return
        other = yield from self.builder.produce(creation.route)
        if other and (names := _names(other, _form(state))[:_MOST_NAMES]):
            stage = yield from self._stage(state)
            for slot, pick in names if stage.target and stage.target.ours and stage.target is not other.made else ():
                draft = self._draft(stage, _Option(slot, pick.value))
                draft = replace(draft, picks={**draft.picks, slot: pick})
                yield from self.refresher.send(out_of_turn(draft, f"{slot}: what another resource has", [other]))


def _form(state: OperationState) -> Form:
    return state.recipes[0].draft.form


def _choices(wanted: Input) -> Sequence[Any]:
    return (True, False) if wanted.kind == "boolean" else choices_of(wanted.schema)[:_MOST_CHOICES]


def _least(wanted: Input) -> Any:
    """The least positive amount, which a balance, a stock or a list is sure to exceed."""
    if wanted.kind not in ("integer", "number") or may_identify(wanted.slot.name):
        return ABSENT
    least = max(bounds_of(wanted.schema, integer=True)[0] or 1, 1)
    return least if fits(wanted.schema, least) else ABSENT


def _names(creation: Done, form: Form) -> list[tuple[Slot, Pick]]:
    """The fields of an update that the created resource has too, with a text that its creation chose."""
    draft = creation.draft
    texts = [value for _, value in walk(draft.values) if isinstance(value, str)]
    texts.sort(key=lambda text: all(value_at(draft.values, slot) != text for slot in draft.invented))
    found = {
        slot: Pick(record, slot.name)
        for record in reversed(creation.made.records if creation.made else ())
        for slot, wanted in form.inputs.items()
        if slot.inner and slot.within(BODY) and "0" not in slot.inner and not _choices(wanted)
        if isinstance(record.data, dict) and record.data.get(slot.name) in texts
    }
    return sorted(found.items(), key=lambda each: texts.index(each[1].value))
