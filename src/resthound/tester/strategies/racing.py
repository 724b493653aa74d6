"""Sends writes at the same moment, after the same ones in turn have shown what they should come to."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import copysign

from resthound.checks import races
from resthound.checks.races import AT_ONCE, IN_TURN, ONE_MORE
from resthound.checks.readings import in_role
from resthound.model.faults import Check
from resthound.model.http import ABSENT
from resthound.model.slots import Location, Slot, value_at, walk
from resthound.spec.routes import Role, Route
from resthound.tester import tuning
from resthound.tester.brief import Clock
from resthound.tester.compose.composer import Composer
from resthound.tester.description.keywords import choices_of
from resthound.tester.policy import Policy
from resthound.tester.scripts.experiments import Experiment, Experiments
from resthound.tester.scripts.script import Script, at_once
from resthound.tester.scripts.staging import Stage, Stager, Way, calls
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.world.drafts import Done, Draft, Sent
from resthound.tester.world.operations import OperationState
from resthound.tester.world.world import World

_WRITES = 3  # at once
_VISITS = 8  # to an operation that can be done only once, or that moves an amount
_DULL = 4  # what a visit to any other counts for
_REPEATS = 4  # of a finding, since a race is lost only by chance
# A race is new if an earlier build passed so many, and this one lost its first two.
_CLEAN, _STEADY = 3, "steady"
_OBSERVERS = 3
_SETTLING = 0.3  # seconds
_ROLES = (Role.ACT, Role.CREATE, Role.WRITE, Role.DELETE)  # the likeliest to race first

_Trial = Callable[[Experiment, Sent], Script[None]]


@dataclass
class Racing(Strategy):
    clock: Clock
    world: World
    composer: Composer
    policy: Policy
    stager: Stager
    experiments: Experiments

    def __post_init__(self) -> None:
        self._visits: Counter[Route] = Counter()
        self._turns: Counter[Route] = Counter()
        self._clean: Counter[tuple[Route, _Trial]] = Counter()
        self._resting_until = tuning.EXPERIMENTS_FROM
        self._once_only: dict[Route, Sent] = {}
        self._limits: dict[Route, Sent] = {}
        self._unwritable: set[tuple[Route, Slot]] = set()
        self._routes = [route for route in self.world.routes.values() if route.role in _ROLES]

    def on_turn(self, state: OperationState) -> Script[None] | None:
        if self.clock.progress < self._resting_until:
            return None
        self._routes = [route for route in self._routes if self._visits[route] < _VISITS]
        ready = (each for each in self._routes if self.world.operations[each.key].recipes and self._suits(each))
        route = min(
            ready,
            key=lambda each: (self._visits[each] + 2 * (each.role is Role.DELETE), _ROLES.index(each.role)),
            default=None,
        )
        if route is None:
            self._resting_until = self.clock.progress + tuning.REPLANNING
        return self._visit(route) if route else None

    def _suits(self, route: Route) -> bool:
        """It creates, or works on something that the run can make anew."""
        return self.policy.may_send(route) and any(map(self._is_own, self.world.operations[route.key].recipes))

    def _is_own(self, recipe: Done) -> bool:
        target = recipe.draft.target
        return bool(target.birth if target else recipe.made or self.stager.references(recipe.draft))

    def _visit(self, route: Route) -> Script[None]:
        recipes, turn = list(filter(self._is_own, self.stager.recipes(route))), self._turns[route]
        recipe = self._once_only.get(route) if turn % 3 != 2 else None
        self._turns[route] += 1
        trial: _Trial = self._fields if route.operation.method == "PATCH" and turn != 1 else self._same
        first = self.experiments.begin(races.TRIAL)
        if recipe:  # it has had its control
            trial, raced = self._same, (yield from self._race_afresh(first, recipe))
            suspect, telling = sum(done.ok for done in raced) > 1, bool(raced)
        else:
            recipe = self._limits.pop(route, recipes[turn % len(recipes)])
            yield from trial(first, recipe)
            suspect = races.finding(calls(first)) is not None
            telling = route in self._once_only or any(role == races.RACED for role, _ in first.sent)
        self._visits[route] += 1 if telling else _DULL if any(role == AT_ONCE for role, _ in first.sent) else 1 + turn
        self._clean[route, trial] += telling and not suspect
        if self._clean[route, trial] >= _CLEAN:
            self.experiments.note_sound(Check.RACE, trial.__name__.strip("_"), route.key, _STEADY)
        for repeat in range(_REPEATS if suspect else 0):
            steady = _STEADY if repeat == self._clean[route, trial] == 0 else "by chance"
            again = self.experiments.suspect(Check.RACE, trial.__name__.strip("_"), route.key, steady)
            yield from trial(again, recipe)
            if races.finding(calls(again)):
                self._visits[route] = _VISITS
                return

    def _stage(self, experiment: Experiment, recipe: Sent) -> Stage:
        return Stage(self.stager, experiment, recipe.draft.identity)

    def _same(self, experiment: Experiment, recipe: Sent) -> Script[None]:
        """The very same request, names and all."""
        stage, route = self._stage(experiment, recipe), recipe.route
        first = yield from stage.repeat(recipe, IN_TURN)
        if first is None:
            return
        adds = route.operation.method not in ("PUT", "DELETE") and self._once_only.get(route) is not recipe
        observers = list(self._observers(stage, recipe, first))[:_OBSERVERS] if adds else []
        observers = yield from self._read(experiment, observers, races.FIRST)
        second = yield from experiment.send(first.draft, IN_TURN)
        if second and races.can_be_done_once(calls(experiment)):
            if route.role is not Role.DELETE and not second.ok:
                self._once_only[route] = recipe
            raced = yield from self._race_afresh(experiment, recipe)
            if sum(done.ok for done in raced) > 1 or _crashed(raced):
                yield from experiment.send(raced[0].draft, ONE_MORE)
        elif second:
            yield from self._count(experiment, first.draft, observers)
            self._note_limit(experiment, recipe)

    def _race_afresh(self, experiment: Experiment, recipe: Sent) -> Script[list[Done]]:
        draft = yield from self._stage(experiment, recipe).prepare(recipe, self.stager.ways[recipe.route])
        if draft is None:
            return []
        read = self.stager.reading(draft.target, draft.identity) if draft.target else None
        read = read or self.stager.along(draft, draft.route.home, draft.identity)
        return (yield from self._race(experiment, [draft] * _WRITES, read))

    def _note_limit(self, experiment: Experiment, recipe: Sent) -> None:
        """A request that takes from an amount is next to take all of it, which should work only once."""
        numbers = [each for each in walk(recipe.draft.values) if type(each[1]) in (int, float) and each[1]]
        for step, whole in races.drains(calls(experiment)) if recipe.route not in self._once_only else ():
            for slot, value in numbers:
                if abs(value) == step and slot.location is Location.BODY and not self.stager.refers(recipe.draft, slot):
                    draft = recipe.draft.with_literal(slot, type(value)(copysign(whole, value)))
                    self._limits[recipe.route] = Sent(recipe.id, draft, recipe.ok, recipe.ended, recipe.made)

    def _count(self, experiment: Experiment, draft: Draft, observers: list[Draft]) -> Script[None]:
        """For a request that may be repeated. The controls are sent only if something seems to be lost."""
        yield from self._read(experiment, observers, races.SECOND)
        firsts, seconds = (in_role(calls(experiment), role) for role in races.READS[:2])
        moving = [bool(races.steps_between(*pair)) for pair in zip(firsts, seconds, strict=False)]
        watched = [observer for observer, moves in zip(observers, moving, strict=False) if moves]
        raced = yield from self._race(experiment, [draft] * (_WRITES + 1))  # no read leads, as it may count
        yield from self._read(experiment, watched if raced else [], races.RACED)
        lost = races.seems_lost(calls(experiment))
        if lost or _crashed(raced):
            yield from experiment.send(draft, ONE_MORE)
        if lost:
            yield from self._read(experiment, watched, races.CONTROL)
            yield from self._read(experiment, watched, races.SETTLED, _SETTLING)

    def _fields(self, experiment: Experiment, recipe: Sent) -> Script[None]:
        """Each request updates another field of one resource."""
        slots = self._writable(recipe)[:_WRITES]
        draft = (yield from self._stage(experiment, recipe).prepare(recipe, Way.PLAIN)) if slots[1:] else None
        read = draft and self.stager.along(draft, draft.route.shape, draft.identity)
        if draft is None or read is None:
            return
        serial = []
        for slot in slots:
            done = yield from experiment.send(self._only(draft, slot), IN_TURN)
            if done and done.ok:
                serial.append(slot)
            elif done:
                self._unwritable.add((draft.route, slot))
        if len(serial) == len(slots) and (yield from self._read(experiment, [read], races.SECOND)):
            raced = yield from self._race(experiment, [self._only(draft, slot) for slot in serial], read)
            yield from self._read(experiment, [read] if raced else [], races.RACED)
            if races.seems_lost(calls(experiment)):
                yield from self._read(experiment, [read], races.SETTLED, _SETTLING)
                for done in raced:
                    yield from experiment.send(done.draft, ONE_MORE)
                yield from self._read(experiment, [read], races.CONTROL)
            elif _crashed(raced):
                yield from experiment.send(raced[0].draft, ONE_MORE)

    def _writable(self, recipe: Sent) -> list[Slot]:
        """Optional fields that take any text or number, so that each write can have a new value. Texts first."""
        form = recipe.draft.form
        fields = [
            each
            for slot, each in form.inputs.items()
            if slot.location is Location.BODY and slot.tokens and "0" not in slot.tokens and not each.required
            if each.kind in ("string", "integer", "number") and not choices_of(each.schema)
            if (recipe.route, slot) not in self._unwritable and not self.stager.refers(recipe.draft, slot)
        ]
        depth = min((len(each.slot.tokens) for each in fields), default=1)
        fields.sort(key=lambda each: (each.kind != "string", "format" in each.schema))
        return [each.slot for each in fields if len(each.slot.tokens) == depth]

    def _only(self, draft: Draft, slot: Slot) -> Draft:
        for other, field in list(draft.form.inputs.items()):
            if other.location is Location.BODY and other.tokens and not field.required:
                draft = draft.with_literal(other, ABSENT)
        draft = self.stager.with_new_texts(self.composer.including(draft, slot))
        return draft.with_literal(slot, value_at(draft.values, slot))

    def _observers(self, stage: Stage, recipe: Sent, first: Done) -> Iterator[Draft]:
        """Reads of what the request names, of its own path, and of the parts of what it names."""
        stager, identity = self.stager, first.draft.identity
        twins = [stage.twins[each] for each in stage.supports(recipe)[::-1] if each in stage.twins]
        reads = [stager.reading(twin, identity) for twin in twins]
        reads.append(stager.along(first.draft, first.route.shape, identity) if first.route.variables else None)
        reads += [part for twin in twins for part in stager.parts_of(twin, identity)]
        yield from {(each.route, each.target): each for each in reads if each}.values()

    def _read(self, experiment: Experiment, reads: Sequence[Draft], role: str, pause: float = 0) -> Script[list[Draft]]:
        """Gives those that worked."""
        worked = []
        for position, read in enumerate(reads):
            done = yield from experiment.send(read, role, pause=0 if position else pause)
            worked += [read] if done and done.ok else []
        return worked

    def _race(self, experiment: Experiment, drafts: Sequence[Draft], lead: Draft | None = None) -> Script[list[Done]]:
        """A server on our own busy machine takes the processor to serve the first request, so a read is to lead."""
        leading = [experiment.marked(lead, races.LEAD)] if lead else []
        results = yield from at_once([*leading, *(experiment.marked(draft, AT_ONCE) for draft in drafts)])
        raced = results[len(leading) :]
        experiment.sent += [(AT_ONCE, done) for done in raced]
        return raced


def _crashed(raced: Sequence[Done]) -> bool:
    return any(done.exchange.status >= 500 for done in raced)
