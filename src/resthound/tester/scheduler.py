"""The operation agent's choice of which operation to work on next."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate

from resthound.spec.routes import Role, Route
from resthound.tester import tuning
from resthound.tester.agents import Choice, Team
from resthound.tester.brief import Clock
from resthound.tester.compose.composer import Composer
from resthound.tester.description.forms import family
from resthound.tester.world.operations import OperationState


class Scheduler:
    def __init__(self, operations: Mapping[str, OperationState], team: Team, composer: Composer, clock: Clock) -> None:
        self._operations = operations
        self._states = list(operations.values())
        self._position = {state: index for index, state in enumerate(self._states)}
        self._team = team
        self._composer = composer
        self._clock = clock
        self._turns: Counter[OperationState] = Counter()
        self._families: Counter[object] = Counter()
        self._breadth: dict[OperationState, float] = {}  # how much there is to mutate that others do not also have
        self._favoured: set[int] = set()
        self._favour = 0.0
        self._weights = [self._weight(state) for state in self._states]

    def _weight(self, state: OperationState) -> float:
        if state.avoided:
            return 0
        promise, breadth = (
            max(self._team.operation.value(None, state.route.key), -tuning.WORST_PROMISE),
            self._breadth.get(state, 1.0),
        )
        weight = (
            (tuning.BASE_PROMISE + promise) * breadth / (1 + self._turns[state] / (tuning.TURNS_TO_HALVE * breadth))
        )
        if state.starved:
            weight *= tuning.STARVED
        elif not state.recipes:
            weight = weight / 2 + tuning.UNREACHED / (1 + state.stale / tuning.UNREACHED_PATIENCE) ** 2
        return float(weight / (1 + state.slow) ** 2)

    def update(self, state: OperationState) -> None:
        self._weights[self._position[state]] = self._weight(state)

    def drop(self, route: Route, reason: str) -> None:
        """The operation is sent no more."""
        state = self._operations[route.key]
        state.avoided, state.supplies = reason, False
        self.update(state)

    def revive(self, state: OperationState) -> None:
        """There is new hope of reaching the operation."""
        state.stale, state.starved = 0, False
        self.update(state)

    def favour(self, keys: Iterable[str], share: float) -> None:
        """These operations get that share of the turns to themselves."""
        self._favoured, self._favour = {self._position[self._operations[key]] for key in keys}, share

    def next(self) -> tuple[OperationState, Choice] | None:
        team, weights = self._team, self._weights
        if self._favoured and team.random.random() < self._favour and any(weights[each] for each in self._favoured):
            weights = [weight * (index in self._favoured) for index, weight in enumerate(weights)]
        totals = list(accumulate(weights))
        if not totals or totals[-1] <= 0:
            return None
        if team.tuning.rewards_novelty:  # in proportion to value, as what is new runs out where one keeps looking
            state = team.random.choices(self._states, cum_weights=totals)[0]
        else:
            open_ones = {each.route.key: each for each in self._states if not each.avoided}
            state = open_ones[team.operation.ranked(None, dict.fromkeys(open_ones, 0.0))[0]]
        self._turns[state] += 1
        return state, Choice(team.operation, None, state.route.key)

    def weigh(self, state: OperationState) -> None:
        """Works out an operation's breadth, on its first turn."""
        if state in self._breadth:
            return
        if not self._families:
            for form in (self._composer.form(each.route) for each in self._states if each.sent):
                self._families.update(family(form, slot) for slot in form.inputs)
        route, form, means = (
            state.route,
            self._composer.form(state.route),
            min(self._clock.per_operation / tuning.AMPLE_BUDGET, 1),
        )
        own = sum(
            1 / max(self._families[family(form, slot)], 1) ** tuning.SHARED_INPUT_DISCOUNT for slot in form.inputs
        )
        own += tuning.SEQUENCE_BREADTH * bool(route.variables) * means  # for its sequences
        self._breadth[state] = (tuning.LEAST_BREADTH + min(own, tuning.MOST_BREADTH)) ** tuning.BREADTH_EXPONENT
        if route.role is Role.READ and not route.variables:  # a turn of it costs a single request
            self._breadth[state] *= 1 + means * (own > 1)
