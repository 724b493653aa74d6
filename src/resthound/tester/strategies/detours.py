"""For an operation that stays shut, goes through the possibilities one by one, so that reach does not hang on luck.

- A path that is not found gets a fresh parent, and each of its fields in turn.
- A lookup that is refused gets each field of whatever replies have shown under its name.
- A resource that is refused gives way to the others that a list has shown, the most unlike first.
- An action that meets a conflict is sent to a new resource, after each chain of other actions on it.
- An input that is refused takes the value of each field of the addressed resource in turn.
- An input whose value a refusal quotes takes the values that replies have shown under its name.
- A JSON body that is described as text is sent as an object: frameworks describe an unparsed document so.
- A body that is refused is sent with values that replies have shown, and then without each field or kind of field.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

from msgspec.structs import replace

from resthound.model.http import ABSENT, NOT_FOUND, is_json
from resthound.model.slots import BODY, Location, Slot, follow, value_at, walk
from resthound.model.steps import Intent
from resthound.spec.names import IDENTIFIERS, words
from resthound.spec.routes import Role, Route, Variable
from resthound.tester import tuning
from resthound.tester.compose.binding import Scene
from resthound.tester.compose.combinations import optional_inputs
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.compose.sources import fitting
from resthound.tester.description.forms import Form
from resthound.tester.description.keywords import type_of
from resthound.tester.graph.graph import Edge, Graph
from resthound.tester.policy import Policy
from resthound.tester.protections.scope import is_long
from resthound.tester.scheduler import Scheduler
from resthound.tester.scripts.building import Builder, may_be_its_key
from resthound.tester.scripts.least import Least
from resthound.tester.scripts.refreshing import Refresher
from resthound.tester.scripts.script import Script
from resthound.tester.strategies.strategy import Strategy, Tried
from resthound.tester.tuning import Mechanism, Tuning
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.operations import OperationState
from resthound.tester.world.pool import is_usable, usable_fields
from resthound.tester.world.resources import Pick
from resthound.tester.world.world import World

_SHUT_AFTER = 2  # fruitless attempts to reach it
_PER_TURN = 8  # requests
_MOST_LEFT_OUT = 12
_MOST_CHAINS = 6
_MOST_ITEMS = 200  # looked at in a list
_HOPELESS = frozenset({0, 401, 405, 415, 429, 501})  # statuses that no other value would change
_UNREAD = frozenset({400, 422, 500})
_DOCUMENT = {"type": "object", "properties": {"name": {"type": "string"}}}
_Way: TypeAlias = Callable[[OperationState, Done], Script[bool]]  # returns whether it has more to try


@dataclass
class Detours(Strategy):
    tuning: Tuning
    world: World
    graph: Graph
    composer: Composer
    policy: Policy
    scheduler: Scheduler
    builder: Builder
    refresher: Refresher
    least: Least

    def __post_init__(self) -> None:
        self._tried = Tried()
        self._turns: Counter[object] = Counter()

    def on_turn(self, state: OperationState) -> Script[None] | None:
        """It takes every other turn of the operation, until each way has given out."""
        nearest = state.nearest
        if state.recipes or state.stale < _SHUT_AFTER or nearest is None or nearest.exchange.status in _HOPELESS:
            return None
        if not self.tuning.uses(Mechanism.GRAPH):
            return None
        self._turns[state] += 1
        ways: list[_Way] = [self._leave_out_fields] if nearest.exchange.status in _UNREAD else []
        ways.append(self._replace_quoted)
        if state.route.variables:
            ways = [self._copy_fields, *ways, self._try_others]
            ways.insert(0 if nearest.exchange.status in NOT_FOUND else len(ways), self._try_parents_fields)
            ways += [self._try_namesakes] if state.route.role is Role.READ else []
        if nearest.exchange.status == 409 and nearest.draft.target and not state.route.is_item:
            ways.insert(0, self._follow_others)
        ways = [way for way in ways if (state, way, nearest.exchange.status) not in self._tried]
        return self._take(state, nearest, ways) if ways and self._turns[state] % 2 else None

    def on_reply(self, done: Done) -> Script[None] | None:
        form, state = done.draft.form, self.world.operations[done.route.key]
        refused = done.exchange.status in _UNREAD and done.draft.intent is Intent.VALID and not state.recipes
        if not (refused and isinstance(done.draft.values.get(BODY), str) and is_json(form.media_type or "")):
            return None
        self._turns[state, "document"] += 1
        return self._send_a_document(done.draft) if self._turns[state, "document"] <= _PER_TURN else None

    def _send_a_document(self, refused: Draft) -> Script[None]:
        for document, required in (({"name": "sample"}, ["name"]), ({}, [])):
            done = yield replace(refused.with_literal(BODY, document), choices=())
            if done and done.ok:
                self.composer.redescribe_body(refused.form, {**_DOCUMENT, "required": required})
                return

    def _take(self, state: OperationState, nearest: Done, ways: list[_Way]) -> Script[None]:
        for way in ways:
            if not state.recipes and not (yield from way(state, nearest)):
                self._tried.add((state, way, nearest.exchange.status))

    def _follow_others(self, state: OperationState, nearest: Done) -> Script[bool]:
        draft = yield from self.least.after_others(nearest)
        done = (yield draft) if draft else None
        self._turns[state, "following"] += 1
        return not (done and done.ok) and self._turns[state, "following"] < _MOST_CHAINS

    def _try_parents_fields(self, state: OperationState, nearest: Done) -> Script[bool]:
        route, form = state.route, nearest.draft.form
        opened = {each.place for key in self.world.reached for each in self.world.routes[key].variables}
        variable = next((each for each in route.variables if each.place not in opened), route.variables[-1])
        need, maker = self.graph.need(route, form.input_at(variable.slot)), self._maker_of(variable)
        is_shut = variable.place not in opened or nearest.exchange.status in NOT_FOUND
        if not (need and maker and is_shut) or nearest.draft.route is maker:
            return False
        made = yield from self.builder.attempt(
            maker, Wish(combination="plain" if self._tried.is_new(state, maker) else None)
        )
        fields = [each for each in _fields_shown(made) if fitting([each.value], form.schema_of(variable.slot))]
        fields = [each for each in fields if may_be_its_key(each, variable.context)]
        fields.sort(key=lambda each: -_likeness(each.name, variable))
        distinct = {str(each.value): each for each in reversed(fields)}.values()
        untried = (each for each in fields if each in distinct and self._tried.is_new(state, variable, each.name))
        count = 0
        for count, pick in enumerate(islice(untried, _PER_TURN), 1):  # noqa: B007
            done = yield from self.builder.send_with(nearest, variable.slot, pick)
            if done and (done.ok or (done.exchange.status not in NOT_FOUND and nearest.exchange.status in NOT_FOUND)):
                offer = self.graph.offer(pick.record.shape, pick.name, type_of(pick.value))
                edge = self.graph.connect(
                    need, offer, tuning.STATED_EDGE if done.ok else tuning.LIKELY_EDGE, "discovered"
                )
                if done.ok:
                    self.graph.weigh_in(edge, worked=True)
                    self._reopen(variable)
                    return False
        return count == _PER_TURN

    def _try_namesakes(self, state: OperationState, nearest: Done) -> Script[bool]:
        """As /blocs/{regionalbloc} may want the `acronym` of one of a country's `regionalBlocs`."""
        variable = state.route.variables[-1]
        name, schema = _letters(variable.slot.name), nearest.draft.form.schema_of(variable.slot)
        if name in IDENTIFIERS:
            return False
        shown = [
            Pick(record, field)
            for shape, records in self.world.pool.records.items()
            for record in records[-1:]
            for field in shape.offers
            if not shape.sent and name in _letters("".join((*shape.slot.tokens, field or "")))
            if isinstance(record.data, dict) == (field is not None)
        ]
        fresh = (each for each in shown if is_usable(each.value) and fitting([each.value], schema))
        untried = (each for each in fresh if self._tried.is_new(state, each.record.slot.inner[-2:], each.name))
        for pick in islice(untried, _PER_TURN):
            if (done := (yield from self.builder.send_with(nearest, variable.slot, pick))) and done.ok:
                return False
        self._turns[state, "namesakes"] += 1
        return self._turns[state, "namesakes"] < _PER_TURN  # later replies may show more

    def _replace_quoted(self, state: OperationState, nearest: Done) -> Script[bool]:
        """A `name` may look like that of what is to be made, until the server says that it knows no such thing."""
        draft, said = nearest.draft, nearest.exchange.response.text[:2000] if nearest.exchange.response else ""
        quoted = [
            slot
            for slot, value in walk(draft.values)
            if slot.location in (Location.BODY, Location.QUERY) and isinstance(value, str)
            if is_long(value) and value in said
        ]
        shown = (
            (slot, Pick(record, slot.name))
            for slot in quoted
            for shape, records in list(self.world.pool.records.items())
            for record in records[-1:]
            if not shape.sent and isinstance(record.data, dict) and is_usable(record.data.get(slot.name))
        )
        untried = (each for each in shown if self._tried.is_new(state, "quoted", each[0], each[1].value))
        for slot, pick in islice(untried, _PER_TURN):
            other = draft.with_literal(slot, pick.value)
            done = yield replace(other, picks={**other.picks, slot: pick}, choices=())
            if done and done.ok:
                return False
        self._turns[state, "quoted"] += 1
        return bool(quoted) and self._turns[state, "quoted"] < _PER_TURN

    def _maker_of(self, variable: Variable) -> Route | None:
        """What creates items in the nearest collection above, as POST /things does for /things/name/{name}."""
        makers = [
            each.route
            for each in self.world.operations.values()
            if each.recipes and each.route.role is Role.CREATE and self.policy.may_send(each.route)
            if variable.place.startswith(f"{each.route.home}/")
            and "{}" not in variable.collection[len(each.route.home) :]
        ]
        return max(makers, key=lambda each: len(each.home), default=None)

    def _reopen(self, variable: Variable) -> None:
        for state in self.world.operations.values():
            if not state.recipes and state.route.shape.startswith(variable.place):
                self.scheduler.revive(state)

    def _try_others(self, state: OperationState, nearest: Done) -> Script[bool]:
        route, variable = state.route, state.route.variables[-1]
        need = self.graph.need(route, nearest.draft.form.input_at(variable.slot))
        if need is None or self.policy.needs_ours(route):
            return False
        items = [item for edge in self.graph.edges(need)[:6] for item in self._listed(edge)]
        for _ in range(_PER_TURN):
            items = [each for each in items if (state, str(each[3][each[0].offer.name])) not in self._tried]
            if not items:
                return False
            edge, listing, slot, data = max(items, key=lambda each: len(_traits(state, each[3]) - self._tried))
            if not _traits(state, data) - self._tried and self._turns[state, "alike"] >= 3 * _PER_TURN:
                return False
            self._turns[state, "alike"] += 1
            self._tried |= {(state, str(data[edge.offer.name])), *_traits(state, data)}
            record = self.world.pool.take_in(listing, edge.offer.shape, slot, data)
            done = yield from self.builder.send_with(nearest, variable.slot, Pick(record, edge.offer.name))
            if done and done.ok:
                return False
        return True

    def _listed(self, edge: Edge) -> Iterator[tuple[Edge, Done, Slot, dict[Any, Any]]]:
        """Every item of the longest list that gave the edge values. The pool keeps only a few."""
        shape = edge.offer.shape
        if shape.sent or "0" not in shape.slot.tokens or edge.score < tuning.LIKELY_EDGE or edge.experience.dropped:
            return
        replies = [(each, each.exchange.response) for each in self.world.operations[shape.route.key].live_recipes()]
        listing, response = max(replies, key=lambda each: len(each[1].body) if each[1] else 0, default=(None, None))
        at = shape.slot.tokens.index("0")
        body = response.json() if response else None
        for index in range(_MOST_ITEMS):
            slot = Slot.of(Location.BODY, *shape.slot.tokens[:at], index, *shape.slot.tokens[at + 1 :])
            if listing and isinstance(data := follow(body, slot.tokens), dict) and is_usable(data.get(edge.offer.name)):
                yield edge, listing, slot, data

    def _leave_out_fields(self, state: OperationState, nearest: Done) -> Script[bool]:
        form = self.composer.form(state.route)
        optional = [slot for slot in optional_inputs(form) if slot.location is Location.BODY]
        names = [name for name in ("writable", "body") if name in self.composer.combinations(form)]
        plans = [
            *((name, ()) for name in names),
            *((name, slots) for name in names for slots in _alike(form, optional)),
            *((name, (slot,)) for name in names for slot in optional[:_MOST_LEFT_OUT]),
        ]
        count = 0
        for name, slots in islice((each for each in plans if self._tried.is_new(state, "without", *each)), _PER_TURN):
            focus = nearest.touched() if nearest.draft.is_live() else []
            draft = self.composer.compose(state.route, Wish(focus, combination=name, given=self._shown(form)))
            count += 1
            present = [slot for slot in slots if value_at(draft.values, slot) is not ABSENT]
            for slot in present:
                draft = replace(draft.with_literal(slot, ABSENT), choices=())
            if present or not slots:
                done = yield draft
                if done and done.ok:
                    return False
                if done and done.exchange.status in NOT_FOUND and self._tried.is_new(state, "lost", name, slots):
                    self._tried.discard((state, "without", name, slots))  # its body was not looked at
                    return True
        return count == _PER_TURN

    def _shown(self, form: Form) -> dict[Slot, Pick]:
        """For each field that another operation is likely to supply, one of its values."""
        binder, given = self.composer.supplies.binder, dict[Slot, Pick]()
        for slot, wanted in list(form.inputs.items()):
            need = self.graph.need(form.route, wanted) if slot.location is Location.BODY else None
            if need and not need.own and binder.promise(need) >= tuning.GOOD_ENOUGH_EDGE:
                found = binder.pick(need, slot, wanted.schema, Scene(form))
                given |= {slot: found[0]} if found else {}
        return given

    def _copy_fields(self, state: OperationState, nearest: Done) -> Script[bool]:
        route, carrier = state.route, self.composer.supplies.carrier
        if route.role is Role.READ or nearest.exchange.status in (403, *NOT_FOUND):
            return False
        everything = "body" if self._turns[state, "copy"] % 2 else "required"
        self._turns[state, "copy"] += 1
        draft = self.composer.compose(route, Wish(nearest.touched(), combination=everything))
        if not any(slot.location is not Location.PATH for slot in draft.form.inputs):
            return False
        yield from self.refresher.read(draft)
        untried = (ties for ties in self._ties(draft, nearest) if self._tried.is_new(state, everything, *ties.items()))
        count = 0
        for count, ties in enumerate(islice(untried, _PER_TURN), 1):  # noqa: B007
            tied = carrier.carry(draft)
            for slot, source in ties.items():
                tied = carrier.copying(self.composer.including(tied, slot), slot, source)
            done = yield replace(tied, choices=())
            if done and done.ok:
                carrier.tie(route, ties if len(ties) == 1 or route.role is not Role.WRITE else {})
                return False
        return count == _PER_TURN or self._turns[state, "copy"] < 2

    def _ties(self, draft: Draft, nearest: Done) -> Iterator[dict[Slot, Slot]]:
        """Each input with its namesake, then all at once, then each with every other field that fits it."""
        form, carrier, fields = draft.form, self.composer.supplies.carrier, self.world.latest.fields(draft)
        named = form.mentions(nearest.exchange.response.text[:500]) if nearest.exchange.response else []
        inputs = [
            slot
            for slot, wanted in form.inputs.items()
            if slot.location in (Location.BODY, Location.QUERY) and slot != BODY and "0" not in slot.tokens
            if wanted.kind in ("string", "integer", "number")
        ]
        inputs.sort(key=lambda slot: (slot not in named, bool(form.optional_holders(slot))))
        alike = {slot: source for slot in inputs if (source := carrier.namesake(draft, slot))}
        yield from ({slot: source} for slot, source in islice(alike.items(), 3))
        yield from [alike] if len(alike) > 1 else []
        for slot in [slot for slot in inputs if slot in named or value_at(draft.values, slot) is not ABSENT][:3]:
            is_text = form.inputs[slot].kind == "string"
            suited = [each for each, value in fields.items() if isinstance(value, str) == is_text]
            for source in suited[:_PER_TURN]:
                yield from [{slot: source}] if fitting([fields[source]], form.schema_of(slot)) else []


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name.lower()))


def _alike(form: Form, slots: list[Slot]) -> list[tuple[Slot, ...]]:
    """Fields of one format or one kind of container: a server that cannot read one date cannot read the other."""
    groups: defaultdict[object, list[Slot]] = defaultdict(list)
    for slot in slots:
        wanted = form.inputs[slot]
        if wanted.kind in ("array", "object") or (wanted.kind == "string" and "format" in wanted.schema):
            groups[wanted.kind, str(wanted.schema.get("format"))].append(slot)
    return [tuple(group) for group in groups.values() if len(group) > 1]


def _fields_shown(done: Done | None) -> Iterator[Pick]:
    """Of the resource that the request made, as replied and as sent."""
    for record in done.made.records if done and done.made else ():
        yield from usable_fields(record)


def _likeness(field: str | None, variable: Variable) -> float:
    name = words(field or "id") or ("",)
    return len({*words(variable.slot.name), *variable.context}.intersection(name)) + IDENTIFIERS.get(name[-1], 0)


def _traits(state: OperationState, data: dict[Any, Any]) -> set[object]:
    """What may set an item apart: its flags, its states, and which of its fields are empty."""
    return {
        (state, name, value if isinstance(value, str) and _is_a_state(name, value) else bool(value))
        for name, value in data.items()
    }


def _is_a_state(name: str, value: str) -> bool:
    return len(value) <= 20 and value.replace("_", "").isalpha() and (words(name) or ("",))[-1] not in IDENTIFIERS
