"""A filter gives the items that match, and no others.

A description seldom says what a filter means. So a list is wrong only if no usual meaning explains it: a flag may
add items, a level may be a threshold, a text may match in part, and a bound may be in another unit.
"""

import operator
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from resthound.checks.bodies import is_masked
from resthound.checks.fields import Path, as_moment, as_number, dotted, scalars
from resthound.checks.findings import Finding, Observation, Observations, shown
from resthound.checks.listings.lists import Listing, asked, at_rest, few
from resthound.model.faults import Beat
from resthound.model.http import ABSENT
from resthound.model.slots import Location, Slot, tokens_of, value_at
from resthound.spec.names import squashed

FILTERED = "filtered"
# How a field may relate to a filter's value. `above` and `below` leave open whether the bound itself is in.
EQUAL, HOLDS, AT_LEAST, AT_MOST, ABOVE, BELOW = "==", "holds", ">=", "<=", ">", "<"
_BOUNDS: dict[str, Callable[[Any, Any], bool]] = {
    AT_LEAST: operator.gt, ABOVE: operator.gt, AT_MOST: operator.lt, BELOW: operator.lt,
}  # fmt: skip
_UNITS = (100, 0.01, 1000, 0.001)
_UNSURE = timedelta(days=2)  # a date may stand for its start or its end, in any time zone


class Filter(NamedTuple):
    slot: Slot
    relation: str
    field: Path

    @staticmethod
    def of(about: str) -> "Filter":
        relation, field, slot = about.split("\n")
        return Filter(Slot(Location.QUERY, slot), relation, tokens_of(field))

    @property
    def about(self) -> str:
        return "\n".join((self.relation, Slot.of(Location.BODY, *self.field).pointer, self.slot.pointer))

    @property
    def name(self) -> str:
        return dotted(self.slot.tokens)

    def matches(self, held: Any, value: Any) -> bool | None:
        """None if that depends on what the filter means."""
        if held is None or held is ABSENT or isinstance(held, dict) or is_masked(held) or is_masked(value):
            return None
        if self.relation in (EQUAL, HOLDS):
            parts = [str(part) for _, part in scalars(held)]
            if str(value) in parts:
                return True
            ours = squashed(str(value))
            near = isinstance(value, str) and any(ours in squashed(each) or squashed(each) in ours for each in parts)
            return None if near or (as_number(value) is not None and as_number(value) == as_number(held)) else False
        if (then := as_moment(held)) and (bound := as_moment(value)):
            return None if abs(then - bound) < _UNSURE else _BOUNDS[self.relation](then, bound)
        number, limit = as_number(held), as_number(value)
        if number is None or limit is None:
            return None
        return (
            _BOUNDS[self.relation](number, limit) if number != limit else self.relation in (AT_LEAST, AT_MOST) or None
        )


class _Probe(NamedTuple):
    request: Observation
    value: Any
    listing: Listing


def filtering(seen: Observations) -> Finding | None:
    rule = Filter.of(seen.about)
    if not (rest := at_rest(seen, rule.field)):
        return None
    first, whole = rest
    probes = [_Probe(each, _value(each, rule), Listing(each.exchange, whole)) for each in seen.all(FILTERED)]
    if not probes or not all(each.listing for each in probes) or _in_other_units(rule, whole, probes):
        return None
    name = dotted(rule.field)
    for probe in probes:
        column, wanted = whole.in_test(probe.request.reply, rule.field), f"{name} {rule.relation} {shown(probe.value)}"
        if strays := _strays(rule, whole, probe, probes):
            problem, expected = "lets through items that do not match", f"only items with {wanted}"
            told = f"gives items with {name} {few(strays)}"
            test = f"assert {strays[0]!a} not in {column}"
        elif dropped := _dropped(rule, whole, probe, probes):
            held = whole.column(rule.field)[whole.keys.index(dropped[0])]
            problem, expected = "leaves out items that match", f"every item with {wanted}, such as {few(dropped[:1])}"
            told = f"gives {few(probe.listing.keys)}, without {few(dropped)}"
            test = f"assert {column}.count({held!a}) >= {whole.in_test(first.reply, rule.field)}.count({held!a}) > 0"
        else:
            continue
        pairs = [f"{key} ({held})" for key, held in zip(whole.keys, whole.column(rule.field), strict=True)]
        story = (
            first.beat("whole list", f"{asked(first)} gives, with their {name}: {few(pairs)}"),
            probe.request.beat("filtered", f"{asked(probe.request)} {told}"),
            Beat("expected", expected),
        )
        return Finding(first.operation, f"the filter {rule.name} {problem}", rule.name, story, (test,))
    return None


def _value(request: Observation, rule: Filter) -> Any:
    value = value_at(request.values, rule.slot)
    return value[0] if isinstance(value, list) and value else value


def _strays(rule: Filter, whole: Listing, probe: _Probe, probes: Sequence[_Probe]) -> list[Any]:
    strays = [held for held in probe.listing.column(rule.field) if rule.matches(held, probe.value) is False]
    if rule.relation in _BOUNDS:
        return strays
    others = [each for each in probes if each.value != probe.value]
    if not others or (rule.relation == HOLDS and any(each.listing.keys != whole.keys for each in probes)):
        return []
    # No threshold, and no flag that adds items, gives each of two values the other's items.
    return _crossing(rule, probe, others[0]) if _crossing(rule, others[0], probe) else []


def _crossing(rule: Filter, probe: _Probe, other: _Probe) -> list[Any]:
    column = probe.listing.column(rule.field)
    return [held for held in column if rule.matches(held, probe.value) is False and rule.matches(held, other.value)]


def _dropped(rule: Filter, whole: Listing, probe: _Probe, probes: Sequence[_Probe]) -> list[str]:
    """A filter that never finds anything may want another kind of value, such as an id for a name."""
    listing = probe.listing
    works = any(rule.matches(held, each.value) for each in probes for held in each.listing.column(rule.field))
    is_uncut = not listing.more and (len(listing.items) < len(whole.items) or listing.is_whole)
    if rule.relation == HOLDS or not works or not is_uncut:
        return []
    matching = (
        key for key, held in zip(whole.keys, whole.column(rule.field), strict=True) if rule.matches(held, probe.value)
    )
    return [key for key in matching if key not in listing.keys]


def _in_other_units(rule: Filter, whole: Listing, probes: Sequence[_Probe]) -> bool:
    """As `min_price` may be for `price_cents`."""
    if rule.relation not in _BOUNDS or squashed(rule.field[-1]) in squashed(rule.name):
        return False

    def explains(unit: float, probe: _Probe) -> bool:
        bound = (as_number(probe.value) or 0) * unit
        pairs = zip(whole.keys, whole.column(rule.field), strict=True)
        return all(rule.matches(held, bound) in (None, key in probe.listing.keys) for key, held in pairs)

    numeric = all(as_number(probe.value) is not None for probe in probes)
    return numeric and any(all(explains(unit, probe) for probe in probes) for unit in _UNITS)
