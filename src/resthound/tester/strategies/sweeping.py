"""Tries each option of an operation that works, alone on its least request, so that no option is left to luck.

Among other inputs an option may do nothing, or the request may be refused for one of them. And since every run
sweeps the same options, a gate finds them in the earlier build's recording.
"""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice
from typing import Any

from resthound.model.http import ABSENT
from resthound.model.slots import BODY, Location
from resthound.spec.names import may_identify
from resthound.spec.routes import Role
from resthound.tester import tuning
from resthound.tester.brief import Clock
from resthound.tester.compose.combinations import optional_inputs
from resthound.tester.compose.composer import Composer
from resthound.tester.description.forms import Form, Input, family
from resthound.tester.description.keywords import bounds_of, choices_of, coerced, fits
from resthound.tester.policy import Policy
from resthound.tester.scripts.least import Least, Option
from resthound.tester.scripts.listings.parameters import page_size
from resthound.tester.scripts.refreshing import Refresher
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.staging import Stager
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.operations import OperationState
from resthound.tester.world.world import World

_PER_TURN = 4  # options
_MOST_CHOICES = 6  # of one enum
_MOST_PAIRED = 16  # pairs of two switches' values, in one operation
_SLOW = 5  # an operation whose slow replies have cost this much is left out
_ELSEWHERE = 2  # operations on which an option that many share is tried


@dataclass
class Sweeping(Strategy):
    clock: Clock
    world: World
    composer: Composer
    policy: Policy
    refresher: Refresher
    stager: Stager
    least: Least

    def __post_init__(self) -> None:
        self._met: set[str] = set()
        self._queue: deque[tuple[OperationState, Iterator[Option]]] = deque()
        self._tried: Counter[object] = Counter()
        self._needs_more: dict[OperationState, bool] = {}  # than the inputs that the spec requires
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
        while self._queue:
            state, left = self._queue.popleft()
            if self.policy.may_send(state.route) and state.slow < _SLOW and (options := list(islice(left, _PER_TURN))):
                self._queue.append((state, left))
                return self._sweep(state, options)
        return None

    def _is_wanted(self, state: OperationState, option: Option) -> bool:
        kind = family(_form(state), option.slot), repr(option[1:]), state.route.operation.method
        self._tried[kind] += 1
        return self._tried[kind] <= _ELSEWHERE or option.slot == BODY

    def _options(self, recipe: Draft) -> Iterator[Option]:
        """Switches come first, while the resource is still as bare as it was made."""
        form, pinned = recipe.form, self.composer.supplies.pinned
        optional = optional_inputs(form)
        inputs = [
            wanted
            for slot, wanted in form.inputs.items()
            if "0" not in slot.inner and not pinned.lookup(form, wanted) and not self.policy.is_guarded(form, slot)
            if not (slot.location is Location.PATH and recipe.target)  # another value would lead away from it
        ]
        switches = [Option(each.slot, value) for each in inputs for value in _choices(each)]
        if any(slot.within(BODY) for slot in optional):
            yield Option(BODY)  # with nothing optional in it
        yield from switches
        if "body" in self.composer.combinations(form):
            yield from (each._replace(combination="body") for each in switches if not each.slot.within(BODY))
        size = page_size(form) if form.route.role is Role.READ else None
        for each in (each for each in inputs if each.slot in optional and not _choices(each)):
            yield Option(each.slot, _least(each) if each is size or each.slot.within(BODY) else ABSENT)
            if size and size is not each and each.slot.location is Location.QUERY:
                # There is a next page then, whose token or link must hold the option.
                yield Option(each.slot, beside=(size.slot, coerced(size.schema, 1)))
        for each in (each for each in inputs if each.slot.location is not Location.PATH and not _choices(each)):
            yield from (Option(each.slot, each.schema[end]) for end in ("maximum", "minimum") if end in each.schema)
        pairs = ((one, other) for one, other in combinations(switches[:_MOST_PAIRED], 2) if one.slot != other.slot)
        yield from (one._replace(beside=(other.slot, other.value)) for one, other in islice(pairs, _MOST_PAIRED))

    def _sweep(self, state: OperationState, options: Sequence[Option]) -> Script[None]:
        stage, used = None, False
        for option in options:
            if stage is None or (used and (self._uses_up.get(state) or not stage.is_live())):
                stage, used = (yield from self.least.stage(state)), False
            option = option._replace(padded=self._needs_more.get(state, False))
            done = yield from self.refresher.send(self.least.draft(stage, option))
            if done and self._is_refused_reference(done, option):
                other = yield from self.least.with_plain_reference(done.draft, option.slot)
                done = (yield from self.refresher.send(other)) if other else done
            if done and done.exchange.status in (400, 422) and not used and state not in self._needs_more:
                done = yield from self.refresher.send(self.least.draft(stage, option._replace(padded=True)))
                self._needs_more[state] = bool(done and done.ok)
            if done and not done.ok and used and state not in self._uses_up:
                stage = yield from self.least.stage(state)
                done = yield from self.refresher.send(self.least.draft(stage, option))
                self._uses_up[state] = bool(done and done.ok)
            used |= bool(done and done.ok and state.route.role is not Role.READ)

    def _is_refused_reference(self, done: Done, option: Option) -> bool:
        return 400 <= done.exchange.status < 500 and option.slot in self.stager.references(done.draft)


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
