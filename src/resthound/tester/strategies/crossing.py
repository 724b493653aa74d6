"""Tries each operation on another user's data.

A missing check lets either user at the other's data, and an administrator gets in only one way. So what works is
repeated with the users changed round, and only such a repeat is marked for the check.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from msgspec.structs import replace

from resthound.checks.access import ACCESS, BEFORE, DIRECT, LISTING, ONE_OF_TWO, OWN_PARENT, REFERENCE, TRIAL
from resthound.checks.privacy import REFUSALS
from resthound.model.faults import Check
from resthound.model.http import ABSENT
from resthound.model.slots import Location
from resthound.spec.routes import Role, Route
from resthound.tester import tuning
from resthound.tester.brief import Brief, Clock, Notes
from resthound.tester.description.forms import generic
from resthound.tester.policy import Policy
from resthound.tester.scripts.experiments import Experiments
from resthound.tester.scripts.intruding import Aim, Intrusion
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.staging import WAYS, Stager, Way
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.world.drafts import Done, Sent
from resthound.tester.world.operations import OperationState
from resthound.tester.world.resources import Resource
from resthound.tester.world.world import World

_Pair = tuple[str, str]
_Question = tuple[Route, str, _Pair]
_PER_TURN = 4  # most questions take a request or two, and the strategies below wait until it has had its share
_KIND = "peers"
_ATTEMPTS = len(WAYS)


@dataclass
class Crossing(Strategy):
    brief: Brief
    clock: Clock
    notes: Notes
    world: World
    policy: Policy
    stager: Stager
    experiments: Experiments

    def __post_init__(self) -> None:
        roles = self.brief.roles
        # The first identity is the likeliest to be an administrator, so its pairs come last.
        pairs = combinations(self.brief.identities, 2)
        self._pairs = [pair for pair in pairs if roles.get(pair[0]) == roles.get(pair[1])][::-1]
        self._attempts: Counter[_Question] = Counter()
        self._refused: set[_Question] = set()
        self._found: set[tuple[Route, str]] = set()
        self._shared: Counter[tuple[object, str, str]] = Counter()  # by what made it, its owner and the other user
        self._private: set[object] = set()
        self._agenda: list[tuple[_Question, Aim]] = []
        self._planned = -1.0

    def on_turn(self, state: OperationState) -> Script[None] | None:
        if not self._pairs or self.clock.progress < tuning.EXPERIMENTS_FROM:
            return None
        if not self._agenda and self.clock.progress >= self._planned + tuning.REPLANNING:
            self._agenda, self._planned = self._plan(), self.clock.progress
        due, self._agenda = self._agenda[:_PER_TURN], self._agenda[_PER_TURN:]
        return self._ask_all(due) if due else None

    def _ask_all(self, due: list[tuple[_Question, Aim]]) -> Script[None]:
        for question, aim in due:
            yield from self._ask(question, aim)

    def closing(self) -> Script[None] | None:
        identities, has_data = self.brief.identities, any(each.owner for each in self.world.pool.created)
        if has_data and not self._pairs:
            advice = "two identities of one role" if identities[1:] else "a second identity"
            self.notes.remarks.append(
                f"With {advice} in --auth, the run would also check that one user cannot read or change another's data."
            )
        return None

    def _plan(self) -> list[tuple[_Question, Aim]]:
        """The questions that have had the fewest attempts."""
        aims: dict[_Question, list[Aim]] = {}
        for route in filter(self.policy.may_send, self.world.routes.values()):
            for aim in (aim for recipe in self.stager.recipes(route) for aim in self._aims(recipe)):
                for pair in self._pairs if (route, aim.about) not in self._found else ():
                    ready = aim.form != OWN_PARENT or (route, DIRECT, pair) in self._refused
                    if ready and self._attempts[route, aim.about, pair] < _ATTEMPTS:
                        aims.setdefault((route, aim.about, pair), []).append(aim)
        rank = {each: 2 * self._attempts[each] + 3 * self._pairs.index(each[2]) for each in aims}
        due = sorted((each for each in aims if rank[each] == min(rank.values())), key=lambda each: each[1] != DIRECT)
        return [(each, aims[each][self._attempts[each] % len(aims[each])]) for each in due]

    def _aims(self, recipe: Done) -> Iterator[Aim]:
        draft, way = recipe.draft, WAYS[0]
        named = tuple(each for each in draft.path_resources() if each.birth and each is not recipe.made)
        if named:
            yield Aim(recipe, DIRECT, named, way)
        if named[1:]:
            yield Aim(recipe, OWN_PARENT, named[-1:], way)
        references = self.stager.references(draft)
        for slot, resource in references.items():
            if not any(resource in each.lineage for each in named):
                alike = [each for each in (*named, *references.values()) if each.nouns == resource.nouns]
                form = ONE_OF_TWO if alike[1:] and generic(slot) == slot and "0" not in slot.tokens else REFERENCE
                yield Aim(recipe, f"{form} {generic(slot)}", (resource,), way)
        if recipe.route.role is Role.READ and not recipe.route.variables and (shown := self._listed(recipe.route)):
            yield Aim(recipe, LISTING, (shown,), way)

    def _listed(self, route: Route) -> Resource | None:
        buckets = (bucket for shape, bucket in self.world.pool.records.items() if shape.route is route and shape.main)
        return next((record.resource for bucket in buckets for record in bucket if record.resource.birth), None)

    def _ask(self, question: _Question, aim: Aim) -> Script[None]:
        route, _, pair = question
        attempt = self._attempts[question]
        self._attempts[question] += 1
        if (route, aim.about) in self._found:
            return
        way = self.stager.ways.get(route, WAYS[0]) if attempt == 0 else WAYS[attempt]
        aim = aim._replace(way=way | Way.HISTORY if route.role is Role.READ and route.variables and route.tail else way)
        if route.role is Role.READ and attempt < 2:
            aim = aim._replace(recipe=self._unfiltered(aim))
        birth = aim.victims[-1].birth
        maker, edits = birth and birth.route, route.is_item and route.role is not Role.READ
        kind = (maker, edits and route)
        users = [each for each in (pair, pair[::-1]) if self._shared[kind, *each] < tuning.SHARED_AFTER]
        if users and attempt == 0 and aim.form != LISTING and (yield from self._is_refused(aim, pair)):
            self._settle(question)
        elif users:
            owner, other = users[attempt % len(users)]
            first = self._intrusion(aim, owner, other)
            yield from first.run(thorough=False)
            if first.is_private:
                self._private.add(kind)
            self._shared[kind, owner, other] += first.staged and aim.form != LISTING and kind not in self._private
            if first.access and first.access.exchange.status in REFUSALS:
                self._settle(question)
            elif first.finding:
                yield from self._repeat(question, aim, owner, other)
            elif first.is_private and first.is_public:
                self._attempts[question] = _ATTEMPTS
            elif first.is_private and aim.form == LISTING:
                self._settle(question)
            elif aim.form != DIRECT or not first.is_private:
                self._attempts[question] += 1

    def _unfiltered(self, aim: Aim) -> Sent:
        """Other filters, and paging, could keep the owner's data out of the reply."""
        recipe, draft = aim.recipe, aim.recipe.draft
        kept = [slot.root for slot, each in self.stager.references(draft).items() if each in aim.victims]
        for root in draft.form.roots:
            if root.location is Location.QUERY and not draft.form.inputs[root].required and root not in kept:
                draft = draft.with_literal(root, ABSENT)
        return Sent(recipe.id, draft, recipe.ok, recipe.ended)

    def _is_refused(self, aim: Aim, pair: _Pair) -> Script[bool]:
        """Most operations check, and one request on a resource that is there already shows it."""
        draft, owner = aim.recipe.draft, aim.victims[-1].owner
        if aim.form == DIRECT and draft.is_live() and owner in pair and not self.stager.references(draft):
            glance = self.experiments.begin(TRIAL, DIRECT)
            done = yield from glance.send(replace(draft, identity=pair[owner == pair[0]]), ACCESS)
            if done and done.exchange.status == 404:  # it may be gone
                own = yield from glance.send(self.stager.reading(aim.victims[-1], owner), BEFORE)
                return bool(own and own.ok)
        else:
            intrusion = self._intrusion(aim, *pair)
            yield from intrusion.glance()
            done = intrusion.access
        return done is not None and done.exchange.status in REFUSALS

    def _repeat(self, question: _Question, aim: Aim, owner: str, other: str) -> Script[None]:
        """Users to whom the same role was given are known to be peers."""
        back = self._suspected(aim, other, owner)
        yield from back.run(thorough=True)
        finding = back.finding
        if finding is None and not back.is_private:
            back = self._intrusion(aim, other, owner)
            yield from back.glance()
        if finding is None and (self.brief.roles.get(owner) or (back.access and back.access.ok)):
            again = self._suspected(aim, owner, other)
            yield from again.run(thorough=True)
            finding = again.finding
        if finding:
            self._found.add(question[:2])
        elif back.access and back.access.exchange.status in REFUSALS:
            self._settle(question)

    def _intrusion(self, aim: Aim, owner: str, other: str) -> Intrusion:
        return Intrusion(self.stager, self.experiments.begin(TRIAL, aim.about), aim, owner, other)

    def _suspected(self, aim: Aim, owner: str, other: str) -> Intrusion:
        experiment = self.experiments.suspect(
            Check.CROSS_USER_ACCESS, _KIND, aim.recipe.route.key, aim.about, aim.about
        )
        return Intrusion(self.stager, experiment, aim, owner, other)

    def _settle(self, question: _Question) -> None:
        self._attempts[question] = _ATTEMPTS
        self._refused.add(question)
        self.experiments.note_sound(Check.CROSS_USER_ACCESS, _KIND, question[0].key, question[1])
