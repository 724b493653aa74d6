"""Goes through the values of dictionaries and constants. The value agent alone would stay with the first that works."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from typing import Any

from msgspec.structs import replace

from resthound.model.hints import ANY_INPUT, Hints
from resthound.model.slots import Location, Slot
from resthound.spec.names import words
from resthound.spec.routes import Role, Route
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.compose.sources import NamedValues, fitting
from resthound.tester.description.forms import Form, Input
from resthound.tester.scripts.building import Builder
from resthound.tester.scripts.script import Script
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.world.drafts import Done
from resthound.tester.world.operations import OperationState

_PER_TURN = 6  # requests
_MOST_INPUTS = 30  # of one operation
_MOST_CHANGED = 4  # in one request
_FAR_VALUES = 150  # for one input, from files that are not named like the operation
_ROUNDS = 4  # through the values, where several inputs can be combined
_NUMBERS = re.compile(r"\d{2,}(\.\d+)?|\w{20,}")
_MOST_LEADS = 20


@dataclass(slots=True)
class _Search:
    """How far the values of one operation have been gone through."""

    values: dict[Slot, list[Any]]
    named: set[Slot]  # the inputs for which the user wrote them
    left: int
    decks: defaultdict[Slot, list[Any]] = field(default_factory=lambda: defaultdict(list))
    answers: Counter[tuple[int, str]] = field(default_factory=Counter)
    leads: dict[tuple[int, str], dict[Slot, Any]] = field(default_factory=dict)  # what first got each kind of answer


@dataclass
class Drawing(Strategy):
    composer: Composer
    builder: Builder
    random: Random

    def __post_init__(self) -> None:
        self._dictionary = NamedValues()
        self._anywhere: list[Any] = []
        self._constants: dict[str, tuple[Any, ...]] = {}
        self._searches: dict[Route, _Search] = {}
        self._has_values = False

    def add(self, hints: Hints) -> None:
        self._dictionary.extend(each for each in hints.dictionary if each.name != ANY_INPUT)
        self._anywhere += [value for each in hints.dictionary if each.name == ANY_INPUT for value in each.values]
        self._constants |= hints.constants
        self._has_values |= bool(hints.dictionary or hints.constants)

    def on_turn(self, state: OperationState) -> Script[None] | None:
        route = state.route
        if not self._has_values or route.role is Role.DELETE or not (state.recipes or state.stale):
            return None
        if route not in self._searches:
            self._searches[route] = self._plan(self.composer.form(route))
        has_turn = self._searches[route].left > 0 and (state.recipes or self.random.random() < 0.5)
        return self._draw(state, self._searches[route]) if has_turn else None

    def _plan(self, form: Form) -> _Search:
        route, values, named = form.route, {}, set()
        own_words = {*route.vocabulary, *words(route.operation.operation_id or "")}
        near = [each for name, held in self._constants.items() if own_words.intersection(words(name)) for each in held]
        far = [each for held in self._constants.values() for each in held]
        for wanted in islice(self._open_inputs(form), _MOST_INPUTS):
            if given := fitting(self._dictionary.lookup(form, wanted), wanted.schema):
                named.add(wanted.slot)
            if wanted.slot.location in (Location.PATH, Location.QUERY, Location.BODY) and "enum" not in wanted.schema:
                close = _suiting([*self._anywhere, *near], wanted)
                others = _suiting(far, wanted)
                wanted_far = max(len(close) // 4, 1) if len(close) > _PER_TURN else _FAR_VALUES
                given += close + self.random.sample(others, min(len(others), wanted_far))
            if given:
                values[wanted.slot] = list({repr(each): each for each in given}.values())
        sizes = sorted(map(len, values.values()), reverse=True)
        return _Search(values, named, sum(sizes) * (_ROUNDS if len(sizes) > 1 else 1))

    def _open_inputs(self, form: Form) -> Iterator[Input]:
        for wanted in list(form.inputs.values()):
            is_plain = wanted.kind in ("string", "integer", "number") and wanted.schema.get("format") != "binary"
            if is_plain and not self.composer.supplies.pinned.lookup(form, wanted):
                yield wanted

    def _draw(self, state: OperationState, search: _Search) -> Script[None]:
        made = yield from self.builder.provide(state.route)
        for _ in range(min(_PER_TURN, search.left)):
            search.left -= 1
            wish = Wish(made, combination="required", media_type=self.composer.form(state.route).media_type)
            live = state.live_recipes()
            draft = self.composer.again(live[0].draft) if live else self.composer.compose(state.route, wish)
            slots = [slot for slot in search.values if slot in search.named or draft.is_free(slot)]
            if not slots:
                return
            drawn = self._next(search, slots)
            for slot, value in drawn.items():
                draft = self.composer.including(draft, slot).with_literal(slot, value)
            done = yield replace(self.composer.keeping_rules(draft), choices=())
            if done:
                self._note(search, done, drawn)

    def _next(self, search: _Search, slots: list[Slot]) -> dict[Slot, Any]:
        """Half the time, values that got a rare answer with one of them changed: a branch often hides another."""
        random, drawn = self.random, {}
        count = min(len(slots), _MOST_CHANGED) if random.random() < 0.75 else 1
        if len(slots) > 1 and len(search.leads) > 1 and random.random() < 0.5:
            answer = min(search.leads, key=lambda each: search.answers[each] * random.uniform(1, 3))
            search.answers[answer] += 1
            drawn, count = dict(search.leads[answer]), 1
        for slot in random.sample(slots, count):
            deck = search.decks[slot]
            deck += [] if deck else random.sample(search.values[slot], len(search.values[slot]))
            drawn[slot] = deck.pop()
        return drawn

    def _note(self, search: _Search, done: Done, drawn: dict[Slot, Any]) -> None:
        text = done.exchange.response.text[:200] if done.exchange.response else ""
        for value in drawn.values():
            text = text.replace(value, "") if isinstance(value, str) and len(value) > 2 else text
        answer = done.exchange.status, _NUMBERS.sub("", text)
        if done.ok and answer not in search.leads and len(search.leads) < _MOST_LEADS:
            search.leads[answer] = drawn
        search.answers[answer] += answer in search.leads


def _suiting(values: list[Any], wanted: Input) -> list[Any]:
    """A number comes with its neighbours, since it is often a limit."""
    if wanted.kind == "string":
        texts = [each for each in values if isinstance(each, str) or len(values) < _FAR_VALUES]
        in_path = wanted.slot.location is Location.PATH
        return fitting(dict.fromkeys(each for each in texts if not (in_path and "/" in str(each))), wanted.schema)
    numbers = [each for each in fitting(values, {"type": wanted.kind}) if type(each) in (int, float)]
    return fitting(dict.fromkeys(each + step for each in numbers for step in (0, 1, -1)), wanted.schema)
