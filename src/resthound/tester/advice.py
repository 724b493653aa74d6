"""Stands between advice and the tester: says what to ask about, and lets through only what is sound and safe."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from resthound.model.advice import Advice, Sample, Subject, Supply, Wanted
from resthound.model.constraints import Compare, Fits, Not, Present, Rule, Tally
from resthound.model.hints import Dependency, Hints, Named, Trial
from resthound.model.http import ABSENT
from resthound.model.slots import Location, Slot, Values, tokens_of, with_value
from resthound.spec.names import squashed
from resthound.spec.routes import Route
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.constraints.idl import parse_idl
from resthound.tester.compose.constraints.solver import slots_of
from resthound.tester.compose.sources import defused
from resthound.tester.description.forms import Form, Input
from resthound.tester.description.keywords import coerced, fits

_Item = TypeVar("_Item")

_MOST_INPUTS = 40  # in a question
# Inputs by which one operation can be made to act as another, which the filters may exclude.
_REDIRECTING = re.compile(r"x?(http)?methodoverride|xhttpmethod|x(original|rewrite)ur[il]")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_UNSAFE_SEGMENT = re.compile(r"\A[.\s]*\Z|[/\\%;?#]")


class Desk:
    """Advice on one operation. `kept` is all that has been let through, and `dropped` says why the rest was not."""

    def __init__(
        self, route: Route, routes: Mapping[str, Route], composer: Composer, advise: Callable[[Hints], None]
    ) -> None:
        self._routes = routes
        self._composer = composer
        self._advise = advise
        self._route = route
        self._form = composer.form(route)
        self._names = _names(self._form)
        self._inputs = {str(each.slot): each for each in self._names.values()} | self._names
        self._rules: list[Rule] = []
        self._seen: list[object] = []
        self.kept = Advice()
        self.dropped: list[str] = []

    def subject(self) -> Subject:
        form = self._form
        holders = {each.slot.pointer.rpartition("/")[0] for each in form.inputs.values()}
        leaves = [
            Wanted(name, each.slot.location, each.schema, self._is_required(each.slot), each.description, each.owner)
            for name, each in self._names.items()
            if each.slot.pointer not in holders and each.schema.get("format") != "binary"
        ]
        return Subject(self._route.operation, tuple(sorted(leaves, key=lambda each: not each.required)[:_MOST_INPUTS]))

    def take(self, advice: Advice, source: str) -> None:
        """Advice that was given before changes nothing."""
        key, before = self._route.key, self.kept
        supplies = self._sift(advice.dependencies, lambda supply: self._dependency(supply, source))
        rules = self._sift(advice.rules, self._rules_in)
        new_rules = tuple(rule for _, parts in rules for rule in parts)
        self._rules += new_rules
        valid = self._sift((_defused(each, 2) for each in advice.valid), self._valid)
        invalid = self._sift((_defused(each, 4) for each in advice.invalid), self._invalid)
        self.kept = Advice(
            (*before.dependencies, *(item for item, _ in supplies)),
            (*before.rules, *(item for item, _ in rules)),
            (*filter(self._is_still_valid, before.valid), *(item for item, _ in valid)),
            (*before.invalid, *(item for item, _ in invalid)),
        )
        if self.kept != before:
            hints = Hints(
                suggested=tuple(self._suggestions()) if valid else (),
                dependencies=tuple(dependency for _, dependency in supplies),
                rules={key: new_rules},
                trials={key: tuple(trial for _, trial in (*valid, *invalid))},
            )
            self._advise(hints)

    def _sift(self, items: Iterable[_Item], read: Callable[[_Item], Any]) -> list[tuple[_Item, Any]]:
        sound = []
        for item in items:
            if item not in self._seen:
                self._seen.append(item)
                try:
                    sound.append((item, read(item)))
                except ValueError as error:
                    what = f"the rule {item!r}" if isinstance(item, str) else "an item"
                    self.dropped.append(f"{self._route.key}: dropped {what}: {error}")
        return sound

    def _input(self, name: str) -> Input:
        if name not in self._inputs:
            raise ValueError(f"{name!r} is no input of the operation")
        return self._inputs[name]

    def _is_required(self, slot: Slot) -> bool:
        return not self._form.optional_holders(slot)

    def _dependency(self, supply: Supply, source: str) -> Dependency:
        if supply.producer not in self._routes:
            raise ValueError(f"no operation is named {supply.producer!r}")
        if supply.field[:1] not in ("", "/"):
            raise ValueError(f"{supply.field!r} is not a JSON pointer such as /0/id")
        slot = self._input(supply.input).slot
        return Dependency(supply.producer, self._route.key, slot, tokens_of(supply.field), source)

    def _rules_in(self, text: str) -> list[Rule]:
        rule = parse_idl(text, lambda name: self._inputs[name].slot if name in self._inputs else None)
        literals = [first or second for first, second in _QUOTED.findall(text)]
        in_path = any(slot.location is Location.PATH for slot in slots_of(rule))
        if defused(literals) != literals or (literals and in_path):
            raise ValueError("it dictates a host or a part of the path")
        parts = [part for part in _conjuncts(rule) if self._outcomes(part) != {True}]
        if not parts or any(True not in self._outcomes(part) for part in parts):
            raise ValueError("no request can keep it" if parts else "no request can break it")
        return parts

    def _outcomes(self, rule: Rule) -> set[bool]:
        """Whether the rule can hold, and fail, in a request that has all required inputs."""
        match rule:
            case Present(slot) if self._is_required(slot):
                return {True}
            case Compare(left, comparator, right) if left == right or not any(slots_of(rule)):
                return {left == right and comparator in ("==", "<=", ">=")}
            case Not(inner):
                return {not each for each in self._outcomes(inner)}
            case Tally(rules, allowed):
                inside = [self._outcomes(each) for each in rules]
                return {count in allowed for count in range(sum(map(min, inside)), sum(map(max, inside)) + 1)}
        return {True, False}

    def _settings(self, sample: Sample) -> Iterator[tuple[Slot, Any]]:
        for name, value in sample.values.items():
            slot = self._input(name).slot
            if slot.location is Location.PATH and not self._stays_on_path(value):
                raise ValueError(f"{name} could lead to another path")
            yield slot, value

    def _stays_on_path(self, value: Any) -> bool:
        segments = {each.lower() for route in self._routes.values() for each in route.operation.path.split("/")}
        text = str(value).lower()
        return type(value) in (str, int, float) and not _UNSAFE_SEGMENT.search(text) and text not in segments

    def _valid(self, sample: Sample) -> Trial:
        composer = self._composer
        values: Values = {}
        for slot, given in self._settings(sample):
            schema = self._form.schema_of(slot)
            value = coerced(schema, given)
            if fits(schema, value) and composer.supplies.generator.is_valid(schema, value):
                values = with_value(values, slot, value)
            elif given is not None:  # null is how many models leave an input out
                raise ValueError(f"{slot} does not fit its schema")
        if not values:
            raise ValueError("it has no values")
        solver = composer.solver(self._form)
        if not all(solver.holds(rule, values) for rule in self._rules if not isinstance(rule, Present)):
            raise ValueError("it is meant to be valid, and breaks a rule")
        return Trial(values, True, sample.status, sample.reason)

    def _is_still_valid(self, sample: Sample) -> bool:
        """A later rule may rule out an earlier item."""
        try:
            return bool(self._valid(sample))
        except ValueError:
            return False

    def _invalid(self, sample: Sample) -> Trial:
        changes = dict(self._settings(sample)) | {self._input(name).slot: ABSENT for name in sample.omit}
        if not changes or any(slot.location is Location.PATH and changes[slot] is ABSENT for slot in changes):
            raise ValueError("it changes nothing that a request can do without")
        return Trial(changes, False, sample.status, sample.reason)

    def _suggestions(self) -> Iterator[Named]:
        found: dict[Slot, list[Any]] = {}
        for sample in self.kept.valid:
            for slot, value in self._settings(sample):
                found.setdefault(slot, []).append(value)
        for slot, values in found.items():
            name = ".".join((slot.location, *(token for token in slot.tokens if token != "0")))
            yield Named(name, tuple(values), self._route.key)


def _names(form: Form) -> dict[str, Input]:
    """Each input by its shortest name that is its alone."""
    inputs = [
        each
        for each in form.inputs.values()
        if each.slot.name != "_method" and not _REDIRECTING.fullmatch(squashed(each.slot.name))
    ]
    uses = Counter(each.slot.tokens for each in inputs)
    return {
        ".".join(each.slot.tokens) if each.slot.inner[:1] != ("0",) and each.slot.tokens and uses[each.slot.tokens] == 1
        else str(each.slot): each
        for each in inputs
    }  # fmt: skip


def _defused(sample: Sample, status_class: int) -> Sample:
    """With reserved hosts only, and an expected status that suits its kind."""
    status = sample.status if sample.status and sample.status // 100 == status_class else None
    return replace(sample, values=defused(dict(sample.values)), status=status)


def _conjuncts(rule: Rule) -> Iterator[Rule]:
    """The parts of an AND, to be broken one at a time. On its own, `age > 0` does not demand that an age is sent."""
    match rule:
        case Tally((Present(slot), Compare() | Fits() as limit), allowed) if allowed == {2} and slot in slots_of(limit):
            yield limit
        case Tally(rules, allowed) if allowed == {len(rules)}:
            for each in rules:
                yield from _conjuncts(each)
        case _:
            yield rule
