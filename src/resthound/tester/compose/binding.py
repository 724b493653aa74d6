"""Chooses live resources for one request's inputs, so that values which belong together stay together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, TypeAlias

from resthound.model.api import Schema
from resthound.model.slots import Slot
from resthound.spec.names import IDENTIFIERS, words
from resthound.spec.routes import Role, Route, Variable
from resthound.tester import tuning
from resthound.tester.agents import Choice, Team
from resthound.tester.compose.permissions import Permissions
from resthound.tester.description.forms import Form
from resthound.tester.description.keywords import coerced, fits
from resthound.tester.description.routes import is_destructive
from resthound.tester.graph.graph import Edge, Graph
from resthound.tester.graph.needs import Need
from resthound.tester.graph.offers import Shape
from resthound.tester.vocabulary import NAMES_OF_HOLDERS, PEOPLE, URL_WORDS
from resthound.tester.world.pool import Pool, is_usable
from resthound.tester.world.resources import Pick, Record, Resource

KNOWN = "known"  # the choice that stands for every edge that has worked
_MOST_CHOICES = 6
_SAMPLED = 7  # records of one shape weighed for one pick
_CONFLICT, _NEUTRAL, _IN_FOCUS = range(3)


@dataclass(slots=True)
class Scene:
    """What one request has chosen so far, and what its script wants."""

    form: Form
    focus: Sequence[Resource] = ()
    wants_deleted: bool = False
    places: dict[str, Any] = field(default_factory=dict)
    resources: set[Resource] = field(default_factory=set)
    used: list[Any] = field(default_factory=list)

    @property
    def route(self) -> Route:
        return self.form.route

    def is_target(self, slot: Slot) -> bool:
        return bool(self.route.variables) and slot == self.route.variables[-1].slot


@dataclass(frozen=True, slots=True)
class _Stock:
    """A need's edges that lead to records, best first, and the same as the dependency agent's choices."""

    version: int
    edges: list[Edge]
    arms: dict[str, list[Edge]]
    priors: dict[str, float]


_Candidate: TypeAlias = tuple[float, Record, Edge]


def _arms(need: Need, edges: list[Edge]) -> dict[str, list[Edge]]:
    arms: dict[str, list[Edge]] = {}
    surest = 0.0
    for edge in edges:
        known = bool(need.variable and edge.offer.shape.place == need.variable[0])
        if edge.experience.trusted and not known:
            surest = max(surest, edge.score)
            known = (
                edge.score > surest - tuning.COINCIDENCE_MARGIN
            )  # with small ids, a far weaker edge also works, by coincidence
        label = KNOWN if known else edge.experience.label
        if not edge.experience.dropped and (known or label in arms or len(arms) < _MOST_CHOICES):
            arms.setdefault(label, []).append(edge)
    return arms


class Binder:
    def __init__(self, graph: Graph, pool: Pool, team: Team, limits: Permissions, random: Random) -> None:
        self._graph = graph
        self._pool = pool
        self._team = team
        self._limits = limits
        self._random = random
        self._stocks: dict[Need, _Stock] = {}
        self._favourites: dict[Shape, Record] = {}

    def _stock(self, need: Need) -> _Stock:
        stock, buckets = self._stocks.get(need), self._pool.records
        if stock is None or stock.version != self._graph.version + len(buckets):
            edges = [edge for edge in self._graph.edges(need) if edge.offer.shape in buckets][:40]
            arms = _arms(need, edges)
            priors = {
                label: tuning.KNOWN_EDGE_PRIOR if label == KNOWN else alike[0].score * tuning.EDGE_PRIOR_SCALE
                for label, alike in arms.items()
            }
            stock = self._stocks[need] = _Stock(self._graph.version + len(buckets), edges, arms, priors)
        return stock

    def promise(self, need: Need) -> float:
        """How good the best edge that leads to a live record is."""
        for edge in self._stock(need).edges:
            for record in () if edge.experience.dropped else reversed(self._pool.records[edge.offer.shape]):
                if not (record.retired or record.resource.gone):
                    return max(edge.score, 1.0 if edge.experience.trusted else 0)
        return 0

    def has_spare(self, need: Need) -> bool:
        """Whether something that this run made, and that nothing depends on, is there to be used up."""
        return any(
            record.resource.birth and not (record.resource.dependants or record.resource.gone or record.retired)
            for edge in self._stock(need).edges[:8]
            if edge.score >= tuning.SURE_EDGE
            for record in self._pool.records[edge.offer.shape]
        )

    def has_ours(self, need: Need, form: Form, slot: Slot) -> bool:
        """Whether something that this run provably made is there to fill the input."""
        return any(
            not (record.resource.gone or record.retired) and self._limits.is_ours(form, slot, _held(record, edge))
            for edge in self._stock(need).edges
            if edge.score >= tuning.GOOD_ENOUGH_EDGE
            for record in self._pool.records[edge.offer.shape]
        )

    def pick(self, need: Need, slot: Slot, schema: Schema, scene: Scene) -> tuple[Pick, Choice] | None:
        stock, state = self._stock(need), (scene.route.key, slot)
        enough = _IN_FOCUS if scene.focus and need.variable else _NEUTRAL
        grade, best = -1, None
        for label in self._team.dependency.ranked(state, stock.priors):
            if best is None or stock.priors[label] > tuning.RIVAL_EDGE_PRIOR:
                graded = self._graded(stock.arms[label], slot, scene)
                for better in range(_IN_FOCUS, grade, -1):
                    if graded[better] and (pick := self._best_of(graded[better], need, slot, schema, scene)):
                        grade, best = better, (pick, Choice(self._team.dependency, state, label, slot))
                        break
            if grade >= enough:
                break
        return best

    def _graded(self, edges: list[Edge], slot: Slot, scene: Scene) -> tuple[list[_Candidate], ...]:
        """The records that may be used, by how they go with the scene."""
        target = scene.is_target(slot)
        ours = target and self._limits.needs_ours(scene.route)
        guarded = self._limits.is_guarded(scene.form, slot)
        thorough = ours or guarded or (target and is_destructive(scene.route))
        graded: tuple[list[_Candidate], ...] = [], [], []
        chosen, places, focus = scene.resources, scene.places, frozenset(scene.focus)
        for records, edge in self._candidates(edges, scene, thorough=thorough):
            for record in records:
                resource = record.resource
                gone = record.retired or resource.deleted or (resource.parent is not None and resource.parent.gone)
                if gone and not (scene.wants_deleted and resource in focus):
                    continue
                if ours and not resource.ours and not any(pick.resource.ours for pick in record.scope.values()):
                    continue
                if guarded and not self._limits.is_ours(scene.form, slot, _held(record, edge)):
                    continue
                grade, weight = _NEUTRAL, tuning.ALREADY_CHOSEN_PULL if resource in chosen else 1.0
                if (places and record.scope) or not focus.isdisjoint(resource.lineage):
                    grade, weight = _grade(record, scene, weight)
                graded[grade].append((weight * edge.score, record, edge))
        return graded

    def _best_of(self, found: list[_Candidate], need: Need, slot: Slot, schema: Schema, scene: Scene) -> Pick | None:
        if len(found) > 1:
            chance, route = self._random.random, scene.route
            if scene.is_target(slot) and is_destructive(route):
                found.sort(key=lambda each: each[0] * _spareness(each[1].resource) * chance(), reverse=True)
            else:
                key, writes = route.key, route.role is not Role.READ
                found.sort(
                    key=lambda each: each[0] * _fitness(each[1].resource, key, writes, need) * chance(), reverse=True
                )
        for _, record, edge in found[:12]:
            pick = Pick(record, edge.offer.name, edge)
            if self._suits(pick, need, schema, scene):
                return pick
        return None

    def _candidates(self, edges: list[Edge], scene: Scene, *, thorough: bool) -> list[tuple[list[Record], Edge]]:
        """The resources in focus, even if no longer on a bucket; else a sample of the buckets, with their best."""
        shapes = [edge.offer.shape for edge in edges] if scene.focus else []
        found = [
            ([record], edge)
            for resource in scene.focus
            for record in resource.records
            if record.shape in shapes and (scene.wants_deleted or not resource.gone)
            for edge in edges
            if edge.offer.shape is record.shape
        ]
        if found and not scene.places and found[0][0][0].resource is scene.focus[0]:
            return found
        chance = self._random.random
        for edge in edges if len(edges) <= 3 else [*edges[:2], self._random.choice(edges[2:])]:
            bucket = self._pool.records[edge.offer.shape]
            if (size := len(bucket)) > _SAMPLED and not (
                thorough or (bucket[0].scope and (scene.places or scene.focus))
            ):
                bucket = [
                    *[bucket[int(chance() * size)] for _ in range(_SAMPLED - 2)],
                    bucket[-1],
                    self._favourite(bucket),
                ]
            found.append((bucket, edge))
        return found

    def _favourite(self, bucket: list[Record]) -> Record:
        """The record of most merit. Merit changes slowly, so the bucket is searched only now and then."""
        record = self._favourites.get(bucket[0].shape)
        if (
            record is None
            or record.retired
            or record.resource.deleted
            or self._random.random() < tuning.FAVOURITE_REVIEW_CHANCE
        ):
            record = self._favourites[bucket[0].shape] = max(bucket, key=_merit)
        return record

    def _suits(self, pick: Pick, need: Need, schema: Schema, scene: Scene) -> bool:
        if isinstance(pick.record.data, dict) == (pick.name is None):
            return False
        value = pick.value
        if not is_usable(value) or not fits(schema, coerced(schema, value)):
            return False
        if isinstance(value, str) and "://" in value and not URL_WORDS.isdisjoint(need.words):
            return False  # the server might call it, and it is often the server's own private address
        repeated = value in scene.used and isinstance(value, str) and not need.own  # `from` and `to` usually differ
        return not (repeated and self._random.random() < tuning.DISTINCT_VALUE_CHANCE)

    def companion(self, pick: Pick, variable: Variable, need: Need) -> Pick | None:
        """The value of another path variable that goes with a picked record."""
        records = [pick.record, *pick.resource.records]
        for record in records:
            if variable.place in record.scope:
                return record.scope[variable.place]
        for record in records:
            if found := next(_fields_naming(record, need), None):
                return found
        others = [other for record in records for other in record.scope.values()] if need.nouns else []
        nouns = {noun for noun, weight in need.nouns if weight >= tuning.SURE_NOUN}
        same_kind = (other for other in others if not nouns.isdisjoint(other.resource.nouns))  # {owner} is a user
        return next((other for other in others if other.record.slot == variable.slot), None) or next(same_kind, None)

    def discover(self, need: Need, scene: Scene) -> None:
        """Adds an edge from some identifier that no name links to the need, for replies to confirm or drop."""
        shapes = list(self._pool.records)
        near = [shape for shape in shapes if not shape.route.vocabulary.isdisjoint(scene.route.subject)]
        for shape in self._random.sample(near or shapes, min(len(near or shapes), 4)):
            offers = [offer for offer in shape.offers.values() if not offer.words or offer.words[-1] in IDENTIFIERS]
            if offers := offers or list(shape.offers.values()):
                self._graph.connect(need, self._random.choice(offers), tuning.DISCOVERED_EDGE, "discovered")
                return


def _held(record: Record, edge: Edge) -> Any:
    return record.data.get(edge.offer.name) if isinstance(record.data, dict) else record.data


def _fields_naming(record: Record, need: Need) -> Iterator[Pick]:
    """A repository's `owner.login`, a feature's `project`: the parent is named inside the child."""
    if not isinstance(record.data, dict):
        return
    nouns = {noun for noun, weight in need.nouns if weight >= tuning.SURE_NOUN}
    if not nouns.isdisjoint(PEOPLE | {"organization"}):
        nouns.add("owner")
    for name, value in record.data.items():
        own = words(name)
        if own == need.words or (own[:1] and own[0] in nouns and all(word in IDENTIFIERS for word in own[1:])):
            holder, key, slot = record.data, name, record.slot
            if isinstance(value, dict):
                order = ("id",) if need.attribute == "id" or need.kind == "integer" else NAMES_OF_HOLDERS
                holder, key, slot = value, next((each for each in order if each in value), ""), slot.child(name)
            if is_usable(holder.get(key)) and not (holder is record.data and own == ("id",)):
                yield Pick(
                    Record(record.shape, holder, slot, record.exchange, Resource(frozenset(nouns), None), {}), key
                )


def _grade(record: Record, scene: Scene, weight: float) -> tuple[int, float]:
    """Whether the record goes with what the request has chosen, and with what its script is after."""
    if places := scene.places:
        for place, pick in record.scope.items():
            if place in places:
                if places[place] != pick.value:
                    return _CONFLICT, weight
                weight *= tuning.SAME_PARENT_PULL
    lineage = record.resource.lineage
    for resource in lineage:
        if resource in scene.focus:
            return _IN_FOCUS, weight * tuning.FOCUS_FALLOFF ** (lineage.index(resource) + scene.focus.index(resource))
    return _NEUTRAL, weight


def _merit(record: Record) -> float:
    resource = record.resource
    return (
        -1 if record.retired or resource.deleted else resource.merit + (resource.parent.merit if resource.parent else 0)
    )


def _fitness(resource: Resource, operation: str, writes: bool, need: Need) -> float:
    """Prefers resources on which much has worked, and those that have not yet refused this operation."""
    merit, parent = resource.merit, resource.parent
    doubt = resource.strikes + 2 * resource.refusals.get(operation, 0) if resource.refusals else resource.strikes
    if parent is not None:
        merit += parent.merit / 2
        doubt += parent.refusals.get(operation, 0)
    if resource.birth is None:
        doubt += 0 if resource.records else tuning.GUESS_DOUBT  # a guess that the server did not object to
        # What only looks like an item of the collection can pass for one, as lists under it are just empty.
        doubt += 0 if need.variable is None or need.variable[1] in resource.homes else 1 + resource.denials
    writable = 2 if writes and resource.birth else 1
    return float(
        (tuning.BASE_MERIT + (merit if merit < tuning.MOST_MERIT else tuning.MOST_MERIT)) ** tuning.MERIT_EXPONENT
        * tuning.DOUBT_FACTOR ** (doubt if doubt < tuning.MOST_DOUBTS_COUNTED else tuning.MOST_DOUBTS_COUNTED)
        * writable
    )


def _spareness(resource: Resource) -> float:
    return float(
        (tuning.OWN_SPARE_PULL if resource.birth else 1)
        * tuning.DOUBT_FACTOR ** min(resource.strikes, tuning.MOST_DOUBTS_COUNTED)
        / (1 + tuning.DEPENDANT_COST * resource.dependants + resource.merit)
    )
