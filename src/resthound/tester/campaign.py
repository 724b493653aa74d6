"""All that one run knows, as its scripts see it."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Generator
from dataclasses import dataclass, field
from datetime import datetime
from random import Random
from typing import TypeAlias, TypeVar

from resthound.coverage.meter import CoverageMeter
from resthound.model.api import Api
from resthound.model.hints import Hints, Mismatch, Trial
from resthound.model.slots import Slot, Values
from resthound.spec.schemas import schemas_of
from resthound.spec.validation import Validator
from resthound.tester.agents import Team
from resthound.tester.binding import Binder
from resthound.tester.composer import Composer
from resthound.tester.drafts import Done, Draft, Entity
from resthound.tester.filling import Supplies
from resthound.tester.graph.graph import Graph, Ranker
from resthound.tester.guard import Guard
from resthound.tester.pool import Pool
from resthound.tester.routes import Role, Route, routes_of
from resthound.tester.settings import Mechanism, Tuning
from resthound.tester.sources import Accepted, NamedValues
from resthound.tester.standings import Schedule, Standing
from resthound.tester.values.generator import Generator as ValueGenerator
from resthound.tester.values.scalars import Chance

_Result = TypeVar("_Result")
# A script yields each request and is sent its result, or None if the guard would not let it go.
Script: TypeAlias = Generator[Draft, Done | None, _Result]


@dataclass(frozen=True, slots=True)
class Brief:
    """What a run is to do. With the replies, it decides every request."""

    api: Api
    seed: int
    today: datetime
    expected_requests: int  # the budget, or a guess when there is only a time limit
    tuning: Tuning = field(default_factory=Tuning)
    selected: Collection[str] | None = None  # the keys of the operations to test; None for all
    identities: tuple[str, ...] = ()
    taken: frozenset[Slot] = frozenset()  # what the credentials fill
    own_names: frozenset[str] = frozenset()
    protect_existing: bool = False
    protect_login: bool = True
    clean_up: bool = True
    ranker: Ranker | None = None


@dataclass(slots=True)
class Notes:
    """What the user should hear, and what the recording keeps besides exchanges."""

    remarks: list[str] = field(default_factory=list)
    cases: dict[int, list[int]] = field(default_factory=dict)  # by an exchange of the fault
    crashes: list[int] = field(default_factory=list)
    casualties: list[int] = field(default_factory=list)  # refused only because of damage that was then undone
    mismatches: list[Mismatch] = field(default_factory=list)
    stopped: str | None = None  # why the run cannot go on


class Campaign:
    def __init__(self, brief: Brief) -> None:
        self.brief = brief
        self.uses = brief.tuning.uses
        self.random = Random(f"{brief.seed}/choices")
        self.chance = Chance(Random(f"{brief.seed}/values"), brief.today)
        self.routes = routes_of(brief.api)
        self.by_shape: defaultdict[str, list[Route]] = defaultdict(list)
        for route in self.routes.values():
            self.by_shape[route.shape].append(route)
        self._deleters: dict[tuple[str | None, frozenset[str]], list[Route]] = {}
        schemas = schemas_of(brief.api)
        self.graph = Graph(self.routes, schemas, brief.ranker, by_name=self.uses(Mechanism.NAMES))
        self.pool = Pool(self.graph, schemas, Random(f"{brief.seed}/pool"), wary=brief.protect_existing)
        self.team = Team(brief.tuning, self.random)
        self.guard = Guard(
            protect_existing=brief.protect_existing,
            protect_login=brief.protect_login and bool(brief.identities),
            own_names=brief.own_names,
        )
        self.binder = Binder(self.graph, self.pool, self.team, self.guard, self.random)
        generator = ValueGenerator(schemas, Validator(brief.api), self.chance)
        supplies = Supplies(
            self.graph, self.binder, self.team, self.guard, generator, NamedValues(), NamedValues(), Accepted()
        )
        self.composer = Composer(supplies, brief.taken, brief.identities)
        self.meter = CoverageMeter(brief.api)
        self.standings = {key: Standing(route, avoided=self._refusal(route)) for key, route in self.routes.items()}
        self.schedule = Schedule(self.standings, self.team)
        self.notes = Notes()
        self.causes: set[str] = set()
        self.reached: set[str] = set()  # the operations that have answered 2xx
        self.templates: defaultdict[str, deque[Values]] = defaultdict(deque)  # hinted requests not yet tried
        self.trials: defaultdict[str, list[Trial]] = defaultdict(list)  # not yet sent
        self.users: defaultdict[str, dict[Route, None]] = defaultdict(dict)  # operations that work on each noun
        self.tried: Counter[object] = Counter()  # how often each kind of probe has been made, over all operations
        chosen = sum(not standing.avoided for standing in self.standings.values())
        self.allowance = brief.expected_requests / max(chosen, 1)  # requests per operation

    def _refusal(self, route: Route) -> str | None:
        if self.brief.selected is not None and route.key not in self.brief.selected:
            return "it was filtered out"
        return self.guard.refusal(route)

    def may_send(self, route: Route) -> bool:
        return not self.standings[route.key].avoided and not self.guard.must_wait(route)

    def deleters(self, entity: Entity) -> list[Route]:
        """The operations that may delete the resource, the likeliest first."""
        key = home, nouns = entity.birth.route.home if entity.birth else None, entity.nouns
        if key not in self._deleters:
            items = [route for route in self.routes.values() if route.role is Role.DELETE and route.is_item]
            found = [route for route in items if route.home == home or not nouns.isdisjoint(route.subject[-1:])]
            self._deleters[key] = sorted(found, key=lambda route: (route.home != home, len(route.variables)))
        return [route for route in self._deleters[key] if not self.standings[route.key].avoided]

    def avoid(self, route: Route, reason: str) -> None:
        standing = self.standings[route.key]
        standing.avoided = reason
        self.schedule.update(standing)

    def advise(self, hints: Hints) -> None:
        """Takes hints, before the run or during it."""
        self.composer.advise(hints)
        for dependency in hints.dependencies:
            self.graph.add_hint(dependency)
        for key, requests in hints.requests.items():
            self.templates[key].extend(requests)
        for key, trials in hints.trials.items():
            self.trials[key] += trials
        named = {each.operation for each in hints.suggested} | {each.consumer for each in hints.dependencies}
        for key, standing in self.standings.items():
            if key in named or key in hints.requests or key in hints.rules:
                standing.stale, standing.starved = 0, False
                self.schedule.update(standing)
