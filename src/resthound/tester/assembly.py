"""Makes the parts of a tester, and hands each strategy those that its fields ask for."""

from random import Random
from typing import TypeVar, cast, get_type_hints

from resthound.coverage.meter import CoverageMeter
from resthound.model.api import Schema
from resthound.model.errors import UsageError
from resthound.spec.limits import sizes_of
from resthound.spec.routes import Route, routes_of
from resthound.spec.schemas import schemas_of
from resthound.spec.validation import Validator
from resthound.tester.agents import Team
from resthound.tester.brief import Brief, Clock, Notes
from resthound.tester.compose.binding import Binder
from resthound.tester.compose.carrying import Carrier
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Supplies
from resthound.tester.compose.promises import Promises
from resthound.tester.compose.sources import Accepted, NamedValues
from resthound.tester.compose.telling import Teller
from resthound.tester.compose.uploads import Files
from resthound.tester.compose.values.generator import Generator
from resthound.tester.compose.values.scalars import Chance
from resthound.tester.description.forms import Form, Input
from resthound.tester.description.routes import is_about_accounts
from resthound.tester.feedback import Feedback
from resthound.tester.graph.embeddings import load_similarity
from resthound.tester.graph.graph import Graph
from resthound.tester.graph.semantic import Meanings
from resthound.tester.policy import Policy
from resthound.tester.rebinding import Rebinder
from resthound.tester.refusals import Refusals
from resthound.tester.scheduler import Scheduler
from resthound.tester.scripts.building import Builder
from resthound.tester.scripts.chains import Chains
from resthound.tester.scripts.experiments import Experiments
from resthound.tester.scripts.least import Least
from resthound.tester.scripts.listings.stages import Stages
from resthound.tester.scripts.refreshing import Refresher
from resthound.tester.scripts.rounds import Rounds
from resthound.tester.scripts.specimens import Specimens
from resthound.tester.scripts.staging import Stager
from resthound.tester.scripts.walking import Walker
from resthound.tester.span_watch import SpanWatch
from resthound.tester.tuning import Mechanism, Tuning
from resthound.tester.world.history import History
from resthound.tester.world.latest import Latest
from resthound.tester.world.pool import Pool
from resthound.tester.world.world import World

_Part = TypeVar("_Part")


class Parts:
    """One of each type."""

    def __init__(self, *parts: object) -> None:
        self._by_type = {type(part): part for part in parts}

    def get(self, kind: type[_Part]) -> _Part:
        return cast(_Part, self._by_type[kind])

    def build(self, kind: type[_Part], *own: object) -> _Part:
        """`own` are parts for this one alone."""
        known = self._by_type | {type(part): part for part in own}
        return kind(**{name: known[wanted] for name, wanted in get_type_hints(kind).items()})

    def add(self, *kinds: type) -> None:
        for kind in kinds:
            self._by_type[kind] = self.build(kind)


def _meanings(tuning: Tuning, notes: Notes) -> Meanings | None:
    if tuning.similarity_threshold is None or not tuning.uses(Mechanism.NAMES):
        return None
    try:
        return Meanings(load_similarity(), tuning.similarity_threshold)
    except UsageError:
        notes.remarks.append(
            "This preset's semantic graph needs Resthound's [embeddings] extra, so names were matched by their words."
        )
        return None


def assemble(brief: Brief) -> Parts:
    random, chance = Random(f"{brief.seed}/choices"), Chance(Random(f"{brief.seed}/values"), brief.today)
    routes, schemas, history, clock = routes_of(brief.api), schemas_of(brief.api), History(), Clock()
    notes = Notes()
    meanings = _meanings(brief.tuning, notes)
    graph = Graph(routes, schemas, brief.ranker, by_name=brief.tuning.uses(Mechanism.NAMES), meanings=meanings)
    first = next(iter(brief.identities), None)
    protects_login = brief.protect_login and bool(brief.identities)

    def wary(route: Route) -> bool:
        return brief.protect_existing or (protects_login and is_about_accounts(route))

    def refine(form: Form, wanted: Input) -> Schema:
        return composer.rulebook(form).refine(wanted.slot, wanted.schema)

    pool = Pool(graph, schemas, history, Random(f"{brief.seed}/pool"), identity=first, wary=wary)
    world = World(routes, pool, history, CoverageMeter(brief.api), Latest(graph))
    pinned = NamedValues()
    policy = Policy(brief, world, graph, clock, pinned, refine)
    for state in world.operations.values():
        state.avoided = state.avoided or sizes_of(schemas).obstacle(state.route.operation)
    clock.per_operation = brief.expected_requests / max(sum(not each.avoided for each in world.operations.values()), 1)
    team = Team(brief.tuning, random)
    binder = Binder(graph, pool, team, policy, random)
    generator = Generator(schemas, Validator(brief.api), chance)
    supplies = Supplies(
        graph, binder, team, policy, generator, pinned, NamedValues(), Accepted(), Carrier(world.latest), Files()
    )
    composer: Composer = Composer(supplies, brief.taken, brief.identities)
    scheduler = Scheduler(world.operations, team, composer, clock)
    shared = (brief.tuning, clock, notes, random, chance, world, graph, binder, composer, policy, team, scheduler)
    parts = Parts(brief, *shared, Rebinder(graph, pool, schemas))
    parts.add(Refresher, Builder, Walker, Experiments, Stager, Chains, Refusals, Feedback)
    parts.add(Teller, Promises, Specimens, Stages)
    parts.add(SpanWatch, Rounds, Least)
    return parts
