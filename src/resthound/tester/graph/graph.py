"""Edges from offers to needs. They start from the description, and replies confirm, drop and add them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from resthound.model.api import Link, Schema
from resthound.model.hints import Dependency
from resthound.model.http import is_json, is_xml
from resthound.model.slots import BODY, Location, Slot, tokens_of
from resthound.spec.names import IDENTIFIERS, Words, words
from resthound.spec.routes import Role, Route, Variable
from resthound.spec.schemas import Schemas
from resthound.tester import tuning
from resthound.tester.description.forms import Input, generic
from resthound.tester.description.keywords import main_type
from resthound.tester.graph.affinity import affinity, is_ambiguous
from resthound.tester.graph.needs import Need, need_of
from resthound.tester.graph.offers import HEADERS, LOCATION, Offer, Shape, may_be_sent_back, offer_of, shape_of
from resthound.tester.graph.semantic import Meanings

# The candidates nearest in meaning to a word, nearest first.
Ranker = Callable[[str, Sequence[str]], Sequence[str]]

_DROPPED_AFTER = 12  # refusals blamed on an edge that never worked
_DOCUMENTED_FIELDS = 150


@dataclass(slots=True)
class Experience:
    """How one field of one kind of resource has served one input, over all operations that have them."""

    label: str
    confirmed: int = 0
    refuted: int = 0

    @property
    def trusted(self) -> bool:
        return self.confirmed * 2 > self.refuted

    @property
    def dropped(self) -> bool:
        return not self.confirmed and self.refuted >= _DROPPED_AFTER


@dataclass(slots=True, eq=False)
class Edge:
    offer: Offer
    score: float
    source: str  # "names", "link", "embedding", "discovered", or whoever gave the hint
    experience: Experience


@dataclass(slots=True)
class _Edges:
    by_offer: dict[Offer, Edge | None] = field(default_factory=dict)  # None: weighed, and too weak
    best_first: list[Edge] = field(default_factory=list)
    read: dict[str, int] = field(default_factory=dict)  # how far into each index list it has looked


class Graph:
    def __init__(
        self,
        routes: Mapping[str, Route],
        schemas: Schemas,
        ranker: Ranker | None = None,
        *,
        by_name: bool = True,
        meanings: Meanings | None = None,
    ) -> None:
        """With `meanings`, edges are guessed by those alone, and not by resources and words."""
        self.version = 0  # grows whenever any need's edges, or the trust in them, may have changed
        self._by_name = by_name
        self.routes = routes
        self._schemas = schemas
        self._ranker = ranker
        self._meanings = meanings
        self.resources = frozenset(
            word for route in routes.values() if route.has_items or route.role is Role.CREATE for word in route.subject
        )
        self.item_variables: defaultdict[str, set[Words]] = defaultdict(set)  # how paths name each collection's items
        for variable in (each for route in routes.values() for each in route.variables if each.context):
            self.item_variables[variable.collection].add(words(variable.slot.name))
        self._parameters = {words(each.name) for route in routes.values() for each in route.operation.parameters}
        self._shapes: dict[tuple[str, Slot, bool], Shape] = {}
        self._index: defaultdict[str, list[Offer]] = defaultdict(list)
        self._edges: defaultdict[Need, _Edges] = defaultdict(_Edges)
        self._experience: dict[tuple[Need | str, str], Experience] = {}
        self._needs: dict[Input, Need | None] = {}
        self._stated: defaultdict[tuple[str, str], list[tuple[Offer, str]]] = defaultdict(list)
        self._documented: dict[int, list[tuple[Slot, str | None, str | None, str | None]]] = {}
        for route in routes.values():
            self._read(route)

    def shape(self, route: Route, slot: Slot, *, sent: bool, schema_name: str | None = None) -> Shape:
        key = (route.key, slot, sent)
        if key not in self._shapes:
            self._shapes[key] = shape_of(route, slot, sent=sent, schema_name=schema_name)
        return self._shapes[key]

    def place(self, route: Route, slot: Slot, need: Need) -> Shape:
        """The shape of the values known to work for a path variable, which all operations below it share."""
        assert need.variable is not None
        key = (need.variable[0], BODY, True)
        if key not in self._shapes:
            nouns = frozenset(noun for noun, weight in need.nouns if weight >= tuning.SURE_NOUN)
            self._shapes[key] = Shape(route, slot, True, nouns, False, need.variable[0])
        return self._shapes[key]

    def linked(self, route: Route, slot: Slot, variable: Variable) -> Shape:
        """The shape of the values that links at one position of a reply give a path variable."""
        key = (f"{route.key} {variable.place}", slot, False)
        if key not in self._shapes:
            self._shapes[key] = Shape(route, slot, False, frozenset(variable.context[-1:]), False, variable.place)
            self.offer(self._shapes[key], None, "string")
        return self._shapes[key]

    def wants_header(self, route: Route, name: str) -> bool:
        """Whether a reply's header is documented, or ends in the name of some parameter."""
        if name in self.shape(route, HEADERS, sent=False).offers:
            return True
        own = words(name)
        return any(own[start:] in self._parameters for start in range(len(own))) and may_be_sent_back(name)

    def offer(self, shape: Shape, name: str | None, kind: str | None) -> Offer:
        """Registers a field, documented or just seen."""
        if name not in shape.offers:
            offer = shape.offers[name] = offer_of(shape, name, kind)
            self.version += 1
            keys = {shape.place or "", f"={' '.join(offer.words)}"}
            if not offer.words or offer.words[-1] in IDENTIFIERS:
                keys |= {*shape.nouns, *offer.words[-2:-1], shape.route.home if shape.main else ""}
            else:
                keys.add(offer.words[-1])
            for key in keys - {""}:
                self._index[key].append(offer)
            if self._meanings:
                self._meanings.add(offer.words)
        return shape.offers[name]

    def need(self, route: Route, wanted: Input) -> Need | None:
        if wanted not in self._needs:
            need = self._needs[wanted] = need_of(route, wanted, self.resources)
            if need is not None:
                for offer, source in self._stated.get((route.key, wanted.slot.name), ()):
                    self.connect(need, offer, tuning.STATED_EDGE, source)
        return self._needs[wanted]

    def edges(self, need: Need) -> list[Edge]:
        """Best first, dropped ones included."""
        known = self._edges[need]
        if self._meanings and self._by_name:
            self._weigh_meanings(need, known, self._meanings)
            return known.best_first
        first_look = not known.read
        self._weigh(need, known, need, discount=1 if self._by_name else 0)
        if (
            first_look
            and self._ranker
            and need.identifying
            and not any(e.score > tuning.GOOD_ENOUGH_EDGE for e in known.best_first)
        ):
            self._connect_by_meaning(need, self._ranker)
        return known.best_first

    def connect(self, need: Need, offer: Offer, score: float, source: str) -> Edge:
        known = self._edges[need]
        edge = known.by_offer.get(offer)
        if edge is None:
            edge = known.by_offer[offer] = self._edge(need, offer, score, source)
            known.best_first.append(edge)
        elif score > edge.score:
            edge.score, edge.source = score, source
        known.best_first.sort(key=lambda each: -each.score)
        self.version += 1
        return edge

    def weigh_in(self, edge: Edge, *, worked: bool) -> None:
        """Counts a success with the edge's value, or a refusal blamed on it."""
        known = edge.experience
        before = known.trusted, known.dropped
        known.confirmed += worked
        known.refuted += not worked
        self.version += before != (known.trusted, known.dropped)

    def add_hint(self, hint: Dependency) -> None:
        if hint.producer in self.routes:
            self._state(self.routes[hint.producer], hint.field, False, hint.consumer, hint.slot.name, hint.source)
            self._needs = {wanted: need for wanted, need in self._needs.items() if wanted.slot != generic(hint.slot)}

    def producers(self, need: Need, weakest: float = tuning.PRODUCER_EDGE) -> list[tuple[Route, Edge]]:
        """Operations that give the value without needing it themselves, creators first."""
        found: dict[Route, Edge] = {}
        for edge in self.edges(need):
            shape = edge.offer.shape
            circular = need.variable and any(each.place == need.variable[0] for each in shape.route.variables)
            usable = not (edge.experience.dropped or shape.place or circular or shape.route.role is Role.DELETE)
            if usable and edge.score >= weakest:
                found.setdefault(shape.route, edge)

        def promise(route: Route) -> float:
            edge = found[route]
            creates = route.role is Role.CREATE and edge.offer.shape.main
            return (
                edge.score
                + tuning.CREATOR_BONUS * creates
                + tuning.MAIN_OBJECT_BONUS * edge.offer.shape.main
                - tuning.PATH_VARIABLE_COST * len(route.variables)
            )

        return [(route, found[route]) for route in sorted(found, key=promise, reverse=True)]

    def _edge(self, need: Need, offer: Offer, score: float, source: str) -> Edge:
        label = offer.shape.place or f"{'/'.join(sorted(offer.shape.nouns))}.{'_'.join(offer.words)}"
        key = (need.variable[0] if need.variable else need, label)
        if key not in self._experience:
            self._experience[key] = Experience(label)
        return Edge(offer, score, source, self._experience[key])

    def _weigh(self, need: Need, known: _Edges, seen_as: Need, discount: float = 1, source: str = "names") -> None:
        keys = [noun for noun, _ in seen_as.nouns] + [place for place in seen_as.variable or () if place]
        before = len(known.best_first)
        for key in keys if is_ambiguous(seen_as.words) else (*keys, f"={' '.join(seen_as.words)}"):
            offers = self._index.get(key, ())
            for offer in offers[known.read.get(key, 0) :]:
                if offer not in known.by_offer:
                    score = affinity(seen_as, offer) * discount
                    edge = self._edge(need, offer, score, source) if score >= tuning.WEAKEST_EDGE else None
                    known.by_offer[offer] = edge
                    known.best_first += [edge] if edge else []
            known.read[key] = len(offers)
        if len(known.best_first) > before:
            known.best_first.sort(key=lambda each: -each.score)

    def _weigh_meanings(self, need: Need, known: _Edges, meanings: Meanings) -> None:
        keys = {f"={' '.join(name)}": similarity for name, similarity in meanings.alike(need.words)}
        if need.variable:  # what worked for this very variable in another operation
            keys[need.variable[0]] = tuning.SAME_PLACE
        before = len(known.best_first)
        for key, similarity in keys.items():
            offers = self._index.get(key, ())
            for offer in offers[known.read.get(key, 0) :]:
                if offer not in known.by_offer:
                    score = similarity + tuning.TIE_BREAK * affinity(need, offer)
                    edge = known.by_offer[offer] = self._edge(need, offer, score, "embedding")
                    known.best_first.append(edge)
            known.read[key] = len(offers)
        if len(known.best_first) > before:
            known.best_first.sort(key=lambda each: -each.score)

    def _connect_by_meaning(self, need: Need, ranker: Ranker) -> None:
        wanted = " ".join(need.words[:-1] if need.attribute else need.words)
        for rank, noun in enumerate(ranker(wanted, sorted(self.resources))[:2] if wanted else ()):
            alike = Need(need.words, ((noun, 1.0),), need.attribute, need.kind, need.variable)
            self._weigh(
                need, self._edges[need], alike, tuning.EMBEDDING_EDGE - tuning.EMBEDDING_RANK_COST * rank, "embedding"
            )

    def _read(self, route: Route) -> None:
        operation = route.operation
        for reply in operation.replies:
            if reply.status.startswith("2") or (reply.status == "default" and len(operation.replies) == 1):
                readable = (
                    c for c in reply.contents if is_json(c.media_type) or is_xml(c.media_type) or "*" in c.media_type
                )
                for content in islice(readable, 1):
                    self._read_schema(route, content.schema, sent=False)
                self._read_links(route, reply.links)
                for name in filter(may_be_sent_back, (header.name.lower() for header in reply.headers)):
                    self.offer(self.shape(route, HEADERS, sent=False), name, None)
        if route.role is Role.CREATE:
            for content in operation.bodies[:1]:
                self._read_schema(route, content.schema, sent=True)
            self.offer(self.shape(route, LOCATION, sent=False), None, "string")

    def _read_schema(self, route: Route, schema: Schema, *, sent: bool) -> None:
        for holder, owner, name, kind in self._scalar_fields(schema):
            shape = self.shape(route, holder, sent=sent, schema_name=owner)
            # The other fields matter only once they hold values, and are registered then.
            if name is None or (words(name) or ("",))[-1] in IDENTIFIERS or shape.main:
                self.offer(shape, name, kind)

    def _scalar_fields(self, schema: Schema) -> list[tuple[Slot, str | None, str | None, str | None]]:
        flat = self._schemas.flatten(schema)
        if id(flat) not in self._documented:
            found = self._documented[id(flat)] = []
            item_kind = main_type(self._schemas.flatten(flat.get("items", {})))
            if item_kind in ("string", "integer"):
                found.append((BODY.child(0), None, None, item_kind))
            for each in islice(self._schemas.fields(schema, direction="response", depth=2), _DOCUMENTED_FIELDS):
                kind = main_type(self._schemas.shape(each.schema))
                if kind in ("string", "integer", "number", None):
                    found.append((Slot.of(Location.BODY, *each.tokens[:-1]), each.owner, each.tokens[-1], kind))
        return self._documented[id(flat)]

    def _read_links(self, route: Route, links: Iterable[Link]) -> None:
        for link in links:
            for name, expression in link.parameters.items():
                source, _, pointer = str(expression).partition("#")
                plain = name.split(".", 1)[-1] if name.split(".")[0] in tuple(Location) else name
                if source.startswith("$response.header.") and may_be_sent_back(header := source.split(".", 2)[2]):
                    offer = self.offer(self.shape(route, HEADERS, sent=False), header.lower(), None)
                    self._stated[link.operation, plain].append((offer, "link"))
                elif source in ("$response.body", "$request.body") and pointer:
                    self._state(route, tokens_of(pointer), source == "$request.body", link.operation, plain, "link")

    def _state(self, producer: Route, way: tuple[str, ...], sent: bool, consumer: str, name: str, source: str) -> None:
        bare = not way or way[-1].isdecimal()
        shape = self.shape(producer, generic(Slot.of(Location.BODY, *(way if bare else way[:-1]))), sent=sent)
        self._stated[consumer, name].append((self.offer(shape, None if bare else way[-1], None), source))
