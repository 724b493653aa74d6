"""Tells whether inputs keep a rule, and changes as little as it can to make them keep or break it."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, assert_never

from resthound.model.api import Schema
from resthound.model.constraints import Arithmetic, Compare, Fits, Moment, Not, Present, Rule, Tally, Term
from resthound.model.http import ABSENT
from resthound.model.slots import Slot, Values, value_at, with_value
from resthound.tester.compose.values.scalars import Chance, timestamp
from resthound.tester.description.keywords import fits

# Gives the slot a new value that fits its schema and these further keywords, with whatever must surround it.
Fill = Callable[[Values, Slot, Schema], Values]

_COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne
}  # fmt: skip
_CALCULATE = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_DAY = 86400


def slots_of(part: Rule | Term) -> Iterator[Slot]:
    match part:
        case Slot():
            yield part
        case Present(slot) | Fits(slot):
            yield slot
        case Compare(left, _, right) | Arithmetic(left, _, right):
            yield from slots_of(left)
            yield from slots_of(right)
        case Not(rule):
            yield from slots_of(rule)
        case Tally(rules):
            for rule in rules:
                yield from slots_of(rule)


def _magnitude(value: Any) -> float | None:
    """A number as itself, a date or time as seconds."""
    if isinstance(value, str):
        if re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]+)?", value):
            return float(value)
        try:
            moment = datetime.fromisoformat(value)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return None
    return value if type(value) in (int, float) else None


def _spelled_like(model: Any, magnitude: float) -> Any:
    if not isinstance(model, str):
        return round(magnitude) if isinstance(model, int) else magnitude
    if not _is_moment(model):
        return str(round(magnitude))
    moment = datetime.fromtimestamp(min(max(magnitude, 0), 250e9), UTC)
    return timestamp(moment)[: 10 if len(model) == 10 else 19 if len(model) == 19 else None]


def _is_moment(value: Any) -> bool:
    return isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d", value) is not None


class Solver:
    def __init__(self, chance: Chance, fill: Fill, schema_of: Callable[[Slot], Schema]) -> None:
        self.chance = chance
        self.fill = fill
        self.schema_of = schema_of

    def holds(self, rule: Rule, values: Values) -> bool:
        match rule:
            case Present(slot):
                return value_at(values, slot) is not ABSENT
            case Fits(slot, schema):
                return (value := value_at(values, slot)) is ABSENT or fits(schema, value)
            case Compare(left, comparator, right):
                if isinstance(left, Slot) and isinstance(right, Slot) and comparator in ("==", "!="):
                    pair = [None if (each := value_at(values, side)) is ABSENT else each for side in (left, right)]
                else:
                    pair = [self._evaluate(left, values), self._evaluate(right, values)]
                return None in pair or bool(_COMPARE[comparator](*pair))
            case Not(inner):
                return not self.holds(inner, values)
            case Tally(rules, allowed):
                return sum(self.holds(inner, values) for inner in rules) in allowed
        assert_never(rule)

    def satisfy(self, rules: Iterable[Rule], values: Values, *, but: Rule | None = None) -> Values:
        """Inputs that keep all the rules, and break `but`, as far as a few rounds of mending get."""
        goals = [(rule, True) for rule in rules if rule is not but] + ([(but, False)] if but else [])
        for _ in range(8):
            unmet = [(rule, wanted) for rule, wanted in goals if self.holds(rule, values) != wanted]
            if not unmet:
                break
            for rule, wanted in unmet:
                values = self._force(rule, wanted, values)
        return values

    def _evaluate(self, term: Term, values: Values) -> float | None:
        if isinstance(term, Arithmetic):
            left, right = self._evaluate(term.left, values), self._evaluate(term.right, values)
            try:
                return None if left is None or right is None else _CALCULATE[term.operator](left, right)
            except ArithmeticError:
                return None
        if isinstance(term, Moment):
            return self.chance.today.timestamp() + _DAY / 2
        return _magnitude(value_at(values, term)) if isinstance(term, Slot) else term

    def _force(self, rule: Rule, wanted: bool, values: Values) -> Values:
        if self.holds(rule, values) == wanted:
            return values
        match rule:
            case Present(slot):
                return self.fill(values, slot, {}) if wanted else with_value(values, slot, ABSENT)
            case Fits(slot, schema):
                return self.fill(values, slot, schema) if wanted else self._misfit(rule, values)
            case Compare():
                return self._force_comparison(rule, wanted, values)
            case Not(inner):
                return self._force(inner, not wanted, values)
            case Tally():
                return self._force_tally(rule, wanted, values)
        assert_never(rule)

    def _misfit(self, rule: Fits, values: Values) -> Values:
        for _ in range(6):
            values = self.fill(values, rule.slot, {})
            if not self.holds(rule, values):
                return values
        value = value_at(values, rule.slot)
        others = (not value,) if isinstance(value, bool) else ("", "x" * 300) if isinstance(value, str) else (-1, 10**9)
        return with_value(values, rule.slot, next((each for each in others if not fits(rule.schema, each)), value))

    def _force_tally(self, rule: Tally, wanted: bool, values: Values) -> Values:
        holding = [inner for inner in rule.rules if self.holds(inner, values)]
        counts = [count for count in range(len(rule.rules) + 1) if (count in rule.allowed) == wanted]
        if not counts:
            return values
        random = self.chance.random
        change = min(counts, key=lambda count: abs(count - len(holding)) + random.random() * 1.5) - len(holding)
        movable = holding if change < 0 else [inner for inner in rule.rules if inner not in holding]
        for inner in random.sample(movable, min(abs(change), len(movable))):
            values = self._force(inner, change > 0, values)
        return values

    def _force_comparison(self, rule: Compare, wanted: bool, values: Values) -> Values:
        slots = list(slots_of(rule))
        for slot in slots:
            if value_at(values, slot) is ABSENT:
                values = self.fill(values, slot, {})
        fallback = values
        for changed, slot in self._moves(rule, slots, values):
            if self.holds(rule, changed) == wanted:
                if fits(self.schema_of(slot), value_at(changed, slot)):
                    return changed
                fallback = changed
        return fallback

    def _moves(self, rule: Compare, slots: list[Slot], values: Values) -> Iterator[tuple[Values, Slot]]:
        """Inputs that differ in one slot: moved to where the two sides meet, and a little past it either way."""
        random = self.chance.random
        for slot in random.sample(slots, len(slots)):
            for other in slots:
                if other != slot and rule.comparator == "==":
                    yield with_value(values, slot, value_at(values, other)), slot
            current = value_at(values, slot)
            meeting = self._meeting_point(rule, slot, values)
            if meeting is not None:
                unit = _DAY if _is_moment(current) or meeting > 1e9 else 1
                for offset in (distance := random.randint(2, 5), -distance, 1, -1, 0):
                    yield with_value(values, slot, _spelled_like(current, meeting + offset * unit)), slot
            yield self.fill(values, slot, {}), slot

    def _meeting_point(self, rule: Compare, slot: Slot, values: Values) -> float | None:
        """The slot's value at which both sides are equal, taking their difference to be linear in it."""
        difference = Arithmetic(rule.left, "-", rule.right)
        at_one, at_two = (self._evaluate(difference, with_value(values, slot, probe)) for probe in (1, 2))
        if at_one is None or at_two is None or at_one == at_two or _magnitude(value_at(values, slot)) is None:
            return None
        return 1 - at_one / (at_two - at_one) if abs(at_one) < 1e18 else None
