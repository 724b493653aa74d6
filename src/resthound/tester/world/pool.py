"""The live resources: what successful exchanges showed, kept by shape and retired on delete."""

import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Set
from itertools import islice
from random import Random
from typing import Any
from urllib.parse import parse_qsl, unquote

from resthound.model.api import Schema
from resthound.model.http import ABSENT, Response
from resthound.model.slots import BODY, Location, Slot, follow, walk
from resthound.model.steps import ANONYMOUS, IMPOSTOR, Intent
from resthound.spec.decoding import decode_body
from resthound.spec.names import IDENTIFIERS
from resthound.spec.routes import Role, Route
from resthound.spec.schemas import ANYTHING, Schemas
from resthound.tester import tuning
from resthound.tester.description.forms import generic
from resthound.tester.description.keywords import type_of
from resthound.tester.description.routes import disrupts, only_asks
from resthound.tester.graph.graph import Graph
from resthound.tester.graph.offers import HEADERS, LOCATION, Shape
from resthound.tester.world.drafts import Done
from resthound.tester.world.history import History
from resthound.tester.world.links import Address, Addresses, own_links, related_links, segments_of
from resthound.tester.world.ownership import Ownership, claim_of, keys_in
from resthound.tester.world.resources import Birth, Claim, Pick, Record, Resource

_PER_SHAPE = 24
_PER_LIST = 4
_PER_REPLY = 24
_PER_OBJECT = 12
_PER_RESOURCE = 4
_CHANGES_KEPT = 12
_DEEPEST = 4
_MOST_FIELDS = 200  # of one shape: a map keyed by ids has no end of them
_LARGEST_READ = 1 << 20
_LONGEST_QUERY = 2000
_JOB_HEADERS = ("Operation-Location", "Azure-AsyncOperation", "Location", "Content-Location")


def located(location: str) -> str:
    return unquote(location.partition("?")[0].rstrip("/").rpartition("/")[2])


def query_of(link: str) -> dict[str, str]:
    """The parameters of a link, each name after a "?", so that a pointer can lead on into the link."""
    query = link.partition("#")[0].partition("?")[2] if link.startswith(("http://", "https://", "/", "?")) else ""
    return {f"?{name}": value for name, value in parse_qsl(query[:_LONGEST_QUERY])}


def part_of(body: Any, tokens: tuple[str, ...]) -> Any:
    """What the tokens lead to in a body, or in a link that stands in it."""
    holder = follow(body, tokens[:-1])
    return follow(query_of(holder) | segments_of(holder) if tokens and isinstance(holder, str) else holder, tokens[-1:])


def value_of(response: Response, schema: Schema, schemas: Schemas) -> Any:
    """The body as a JSON value. One word of plain text may be an id."""
    body = decode_body(response, schema, schemas)
    return response.text.strip() if body is ABSENT and len(response.body.split()) == 1 else body


def is_usable(value: Any) -> bool:
    return type(value) in (int, float) or (type(value) is str and 0 < len(value) <= 500)


def usable_fields(record: Record) -> Iterator[Pick]:
    names = list(record.data) if isinstance(record.data, dict) else [None]
    return (pick for name in names if is_usable((pick := Pick(record, name)).value))


class Pool:
    def __init__(
        self,
        graph: Graph,
        schemas: Schemas,
        history: History,
        random: Random,
        *,
        identity: str | None,
        wary: Callable[[Route], bool],
    ) -> None:
        """`identity` sends what names no other. What a `wary` operation seems to create is ours only with proof."""
        self.ownership = Ownership()
        self._history = history
        self._identity = identity
        self._wary = wary
        self._graph = graph
        self._schemas = schemas
        self._random = random
        self.records: dict[Shape, list[Record]] = {}
        self.created: list[Resource] = []
        self._known: defaultdict[tuple[str, str, Any], list[Resource]] = defaultdict(list)
        self._keys: dict[Shape, list[str]] = {}
        self._links = Addresses(graph.routes.values())

    def learn(self, done: Done) -> None:
        """Takes in a successful exchange."""
        route = done.route
        scope = self._addresses(done)
        innermost = next(reversed(scope.values()), None)
        target = innermost.resource if innermost else None
        if route.role is Role.DELETE:
            self._retire(done, innermost)
        else:
            self._harvest(done, scope, target)
        if target and route.role is Role.WRITE and route.is_item and target is not done.made:
            self.ownership.rename(done, target)
        if done.claim:
            done.claim = claim_of(done, done.claim.resource, self._graph.item_variables[route.home])
            self.adopt(done)
        if route.role is not Role.READ:
            self._note_change(done, target)

    def adopt(self, done: Done) -> None:
        """Takes what the exchange claims for the run's own, if there is proof by now."""
        if done.claim and self.ownership.take(done, done.claim):
            self._record_birth(done.claim.resource, done)
            done.claim = None
            self._history.add(done)

    def in_use(self) -> set[Resource]:
        """Those that the next request may be given, and their parents."""
        return {each for bucket in self.records.values() for record in bucket for each in record.resource.lineage}

    def take_in(self, listing: Done, shape: Shape, slot: Slot, data: Any) -> Record:
        """Stores an item of a list that was passed over when the list came."""
        self._add(shape, data, slot, listing, self._addresses(listing), None, listing.draft.target)
        return self.records[shape][-1]

    def recognise_only(self, resources: Set[Resource]) -> None:
        """Any other that a reply shows is taken for a new one."""
        kept = ((key, [each for each in known if each in resources]) for key, known in self._known.items())
        self._known = defaultdict(list, {key: known for key, known in kept if known})
        self.ownership.keep_only({*resources, *self.created})

    def _addresses(self, done: Done) -> dict[str, Pick]:
        """Remembers that the path's values work together."""
        draft, scope = done.draft, dict[str, Pick]()
        parent: Resource | None = None
        for variable in draft.route.variables:
            value, pick = draft.values.get(variable.slot), draft.picks.get(variable.slot)
            need = self._graph.need(draft.route, draft.form.input_at(variable.slot))
            last = variable is draft.route.variables[-1] and draft.route.is_item
            if need is None or not is_usable(value):
                continue
            shape = self._graph.place(draft.route, variable.slot, need)
            record = self._stored(shape, value, scope)
            if record is None:
                resource = pick.resource if pick else Resource(shape.nouns, parent)
                origin = pick and (pick.record.origin or pick)
                record = Record(shape, value, variable.slot, done.id, resource, dict(scope), origin)
                if last and not pick and draft.route.role in (Role.CREATE, Role.WRITE):
                    resource.records.append(record)
                    if variable.slot in draft.invented or done.exchange.status == 201:
                        self._born(resource, done)
                # A list under a made-up parent is often just empty, which says nothing about that parent.
                guessed_well = draft.intent is Intent.VALID and (last or variable.slot not in draft.invented)
                if pick or resource.records or guessed_well:
                    self._graph.offer(shape, None, type_of(value))
                    self._store(record)
            scope[variable.place] = Pick(record, None)
            parent = record.resource
        return scope

    def _stored(self, shape: Shape, value: Any, scope: Mapping[str, Pick]) -> Record | None:
        for each in self.records.get(shape, ()):
            if each.data == value and not each.retired and each.scope == scope and not each.resource.gone:
                return each
        return None

    def _harvest(self, done: Done, scope: Mapping[str, Pick], target: Resource | None) -> None:
        route, response = done.route, done.exchange.response
        assert response is not None
        own = self._own_resource(done, target)
        reply = route.operation.reply_for(response.status)
        schema = reply.contents[0].schema if reply and reply.contents else ANYTHING
        body = response.json() if len(response.body) < _LARGEST_READ else ABSENT
        if body is ABSENT and response.body and len(response.body) < _LARGEST_READ:
            body = value_of(response, schema, self._schemas)
        if route.role is Role.READ and self._wary(route):
            self.ownership.note_existing(done, body)
        sources = [(body, False)]
        if route.role is not Role.READ:
            sources.append((done.draft.values.get(BODY), True))
        for value, sent in sources:
            for slot, data in self._objects(value):
                if isinstance(data, dict) or slot != BODY or (route.role is Role.CREATE and not sent):
                    shape = self._graph.shape(route, generic(slot), sent=sent)
                    single = shape.main and "0" not in shape.slot.tokens
                    resource = self._add(shape, data, slot, done, scope, own if single else None, target)
                    if isinstance(data, dict) and not sent:
                        resource = self._take_links(self.records[shape][-1], done, single) or resource
                    own = resource if single else own
        self._take_headers(done, response, scope, own or target)
        if response.status == 202:
            self._take_job_link(done, response, body, scope)
        elsewhere = done.linked and done.linked[0].subject != route.subject
        if route.role is Role.CREATE and not elsewhere and (name := located(response.header("location") or "")):
            self._add(self._graph.shape(route, LOCATION, sent=False), name, LOCATION, done, scope, own, target)

    def _take_headers(self, done: Done, response: Response, scope: Mapping[str, Pick], about: Resource | None) -> None:
        names = (name.decode("latin-1").lower() for name, _ in response.headers)
        wanted = {name: response.header(name) for name in names if self._graph.wants_header(done.route, name)}
        # A header that is only echoed, such as an idempotency key, is nothing that the server has given.
        if data := {name: value for name, value in wanted.items() if value != done.exchange.request.header(name)}:
            shape = self._graph.shape(done.route, HEADERS, sent=False)
            self._register(shape, data)
            self._store(Record(shape, data, HEADERS, done.id, about or Resource(frozenset(), None), scope))

    def _take_links(self, record: Record, done: Done, single: bool) -> Resource | None:
        """Takes ids that stand only in an object's links. Returns its resource, if a link names that."""
        links = [(*each, record.resource) for each in own_links(record.data)]
        named = None
        for way, link, resource in [*links, *((*each, None) for each in related_links(record.data))]:
            address = self._links.find(link)
            if address is None or not address.route.is_item or (resource and named):
                continue
            if not any(str(value) == address.values[-1][2] for value in record.data.values() if is_usable(value)):
                slot = Slot.of(Location.BODY, *record.slot.tokens, *way)
                # A bookmark's `url` is not the bookmark's own address.
                alike = address.route.home == done.route.home or not record.shape.nouns.isdisjoint(
                    address.route.subject
                )
                self._take_address(address, slot, done, record.scope, resource if alike else None)
                named = named or (resource if alike else None)
        if named and single and done.route.role is Role.CREATE and named.records[0] is record:
            self._born(named, done)
        return named

    def _take_job_link(self, done: Done, response: Response, body: Any, scope: Mapping[str, Pick]) -> None:
        links = [(Slot.of(Location.HEADER, name), response.header(name)) for name in _JOB_HEADERS]
        links += [(slot, value) for slot, value in islice(walk({BODY: body}), _MOST_FIELDS) if "/" in str(value)]
        for slot, link in links:
            if isinstance(link, str) and (address := self._links.find(link)):
                done.linked = address.route, self._take_address(address, slot, done, scope, None)
                return

    def _take_address(
        self, address: Address, slot: Slot, done: Done, known: Mapping[str, Pick], own: Resource | None
    ) -> dict[Slot, Pick]:
        """Stores the value that a link gives each variable. `own` is the resource that it names, if that is known."""
        scope: dict[str, Pick] = {}
        parent = None
        for variable, segment, value in address.values:
            pick = known.get(variable.place)
            if pick is None or str(pick.value) != value:
                shape = self._graph.linked(done.route, generic(slot.child(segment)), variable)
                resource = own if variable is address.route.variables[-1] else None
                record = self._stored(shape, value, scope)
                if record is None:
                    resource = resource or Resource(shape.nouns, parent)
                    record = Record(shape, value, slot.child(segment), done.id, resource, dict(scope))
                    resource.records += [record] if len(resource.records) <= _PER_RESOURCE else []
                    self._store(record)
                pick = Pick(record, None)
            scope[variable.place], parent = pick, pick.resource
        return {variable.slot: scope[variable.place] for variable in address.route.variables}

    def _own_resource(self, done: Done, target: Resource | None) -> Resource | None:
        """The resource that a request to an item's path is about."""
        return (
            target
            if done.route.is_item and target and _is_home_of(done.route, target)
            else done.made or (done.claim.resource if done.claim else None)
        )

    def _objects(self, body: Any) -> Iterator[tuple[Slot, Any]]:
        pending, count = [(BODY, body, 0)], 0
        for slot, value, depth in pending:
            if isinstance(value, list):
                # The ends of a list hold its oldest and newest items.
                middle = range(1, len(value) - 1)
                ends = (
                    {0, len(value) - 1, *self._random.sample(middle, min(len(middle), _PER_LIST - 2))} if value else ()
                )
                pending += [(slot.child(index), value[index], depth) for index in sorted(ends) if len(pending) < 200]
            elif isinstance(value, dict) or is_usable(value):
                if (count := count + 1) > _PER_REPLY:
                    return
                yield slot, value
                if isinstance(value, dict) and depth < _DEEPEST:
                    pending += [(slot.child(name), part, depth + 1) for name, part in _inner(value)[:_PER_OBJECT]]

    def _add(
        self,
        shape: Shape,
        data: Any,
        slot: Slot,
        done: Done,
        scope: Mapping[str, Pick],
        own: Resource | None,
        target: Resource | None,
    ) -> Resource | None:
        """Stores a record. Returns its resource, if it has anything to tell one by."""
        self._register(shape, data)
        keys = [("", data)] if not isinstance(data, dict) else [(key, data.get(key)) for key in self._keys[shape]]
        keys = [(name, value) for name, value in keys if is_usable(value)]
        single = shape.main and "0" not in shape.slot.tokens
        resource = self._renamed(own, data, done) if own else self._recognise(shape, keys, target)
        if resource is None:
            under = target.parent if target and single and done.route.is_item else target
            resource = Resource(shape.nouns, under if shape.main else None)
            if len(scope) < len(done.route.variables):
                others = (each for each in done.route.variables if each.place not in scope)
                resource.found_under = tuple((each.place, done.draft.values.get(each.slot)) for each in others)
            if single and keys and (done.route.role is Role.CREATE or done.exchange.status == 201):
                self._born(resource, done)
        elif single and keys and own is None and done.route.role is Role.CREATE and not resource.birth:
            done.found = Claim(resource, keys_in(data, done.route, set())) if isinstance(data, dict) else None
        if single and done.exchange.status == 201 and self._was_overtaken(done, resource):
            self._born(resource, done)
        if shape.main and shape.route.home not in resource.homes:
            resource.homes += (shape.route.home,)
        record = Record(shape, data, slot, done.id, resource, scope)
        if len(resource.records) < _PER_RESOURCE:
            resource.records.append(record)
            for noun in shape.nouns:
                for name, value in keys:
                    known = self._known[noun, name, value]
                    del known[:-8]
                    if resource in known:
                        known.remove(resource)
                    known.append(resource)
        self._store(record)
        return resource if keys or own else None

    def _register(self, shape: Shape, data: Any) -> None:
        before = len(shape.offers)
        if not isinstance(data, dict):
            self._graph.offer(shape, None, type_of(data))
        elif before < _MOST_FIELDS:
            for name in [name for name in data if name not in shape.offers][:_MOST_FIELDS]:
                if is_usable(data[name]):
                    self._graph.offer(shape, name, type_of(data[name]))
        if shape not in self._keys or len(shape.offers) > before:
            ranked = [
                (IDENTIFIERS[offer.words[-1]], name)
                for name, offer in shape.offers.items()
                if name and offer.words and offer.words[-1] in IDENTIFIERS and shape.nouns.issuperset(offer.words[:-1])
            ]
            self._keys[shape] = [name for _, name in sorted(ranked, reverse=True)[:3]]

    def _recognise(self, shape: Shape, keys: list[tuple[str, Any]], target: Resource | None) -> Resource | None:
        for noun in sorted(shape.nouns):
            for name, value in keys[:1]:
                for resource in reversed(self._known.get((noun, name, value), ())):
                    parent = resource.parent
                    elsewhere = target and parent and parent.nouns == target.nouns and parent is not target
                    if not resource.gone and (resource is target or not elsewhere):
                        return resource
        return None

    def _renamed(self, resource: Resource, data: Any, done: Done) -> Resource:
        """After an update that changed the very field by which the path names it, the old name leads nowhere."""
        pick = done.draft.picks.get(done.route.variables[-1].slot) if done.route.variables else None
        if pick and done.route.role is Role.WRITE and isinstance(data, dict) and not done.made:
            old = pick.earliest()
            if old.name and old.resource is resource and data.get(old.name, old.value) != old.value:
                resource.strikes += 1
        return resource

    def _born(self, resource: Resource, done: Done) -> None:
        route = done.route
        if done.made or done.claim:
            return
        if not self._wary(route):
            self._record_birth(resource, done)
        elif route.role in (Role.CREATE, Role.WRITE) and not only_asks(route) and not disrupts(route):
            done.claim = Claim(resource, {})

    def _record_birth(self, resource: Resource, done: Done) -> None:
        identity = done.draft.identity or self._identity
        resource.birth = Birth(done.id, done.route, None if identity in (ANONYMOUS, IMPOSTOR) else identity)
        done.made = resource
        self.created.append(resource)
        for other in done.touched()[1:]:
            other.dependants += 1

    def _was_overtaken(self, creation: Done, resource: Resource) -> bool:
        """With several workers, a list can show a new resource before the reply to its creation has come."""
        first = self._history.get(resource.records[0].exchange) if resource.records and not resource.birth else None
        return first is not None and first.ended > creation.exchange.started

    def _store(self, record: Record) -> None:
        bucket = self.records.setdefault(record.shape, [])
        resource = record.resource
        if not record.shape.place and resource.records != [record]:
            bucket[:] = [each for each in bucket if each.resource is not resource or each.scope != record.scope]
        if len(bucket) >= _PER_SHAPE:
            for worst in sorted(bucket[: _PER_SHAPE // 2 + 4], key=_worth)[:4]:  # several, to weigh them less often
                bucket.remove(worst)
        bucket.append(record)

    def _retire(self, done: Done, innermost: Pick | None) -> None:
        route, target = done.route, innermost.resource if innermost else None
        if route.is_item and innermost and target:
            innermost.record.retired = True
            target.deleted = _is_home_of(route, target)
        elif route.has_items:  # the whole collection
            for shape, bucket in self.records.items():
                if (shape.main and shape.route.home == route.home) or shape.place == f"{route.home}/{{}}":
                    for record in bucket:
                        record.resource.deleted |= record.resource.parent is target

    def _note_change(self, done: Done, target: Resource | None) -> None:
        for resource in target.lineage[:2] if target else ():
            if resource is not done.made and (resource is target or resource.birth):
                resource.changes = [*resource.changes[1 - _CHANGES_KEPT :], done.id]
        if target and target.deleted:  # what referred to it now dangles
            for dependant in filter(None, (each() for each in target.referrers)):
                dependant.changes = [*dependant.changes[1 - _CHANGES_KEPT :], done.id]
        for pick in done.draft.picks.values():
            if pick.resource is not target and (referrer := done.made or target):
                pick.resource.referrers = [*pick.resource.referrers[-3:], weakref.ref(referrer)]


def _inner(fields: dict[str, Any]) -> list[tuple[str, Any]]:
    """The containers in an object. A link's query is one: an invitation's token often stands nowhere else."""
    parts = ((name, query_of(part) if type(part) is str and "?" in part else part) for name, part in fields.items())
    return [(name, part) for name, part in parts if part and type(part) in (dict, list)]


def _is_home_of(route: Route, resource: Resource) -> bool:
    """Whether the path names the resource itself, not a tie to it such as /teams/{id}/members/{user}."""
    first = resource.records[0].shape if resource.records else None
    if first is None or first.route.home == route.home:
        return True
    depth = len({variable.collection for variable in route.variables})
    made_at = len(
        {variable.collection for variable in first.route.variables if variable.collection != first.route.home}
    )
    return not resource.nouns.isdisjoint(route.subject[-1:]) and depth <= made_at + 1


def _worth(record: Record) -> float:
    resource = record.resource
    if record.retired or resource.gone:
        return -100
    worth: float = resource.dependants + bool(resource.birth) - tuning.STRIKE_COST * resource.strikes
    for each in resource.lineage:
        worth += each.merit
    return worth
