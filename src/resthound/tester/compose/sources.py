"""The value agent's sources that need no other operation: the user, examples, names, and what worked before."""

from collections import defaultdict, deque
from collections.abc import Iterable
from datetime import UTC, datetime
from random import Random
from typing import Any

from resthound.model.api import Schema
from resthound.model.hints import Named
from resthound.model.http import ABSENT
from resthound.model.slots import Slot
from resthound.spec.names import Words, squashed
from resthound.tester.compose.values.hosts import with_reserved_hosts
from resthound.tester.compose.values.scalars import Chance, random_string
from resthound.tester.description.forms import Form, Input
from resthound.tester.description.keywords import coerced, fits, main_type

_UNGUESSABLE = 8  # characters


def defused(value: Any) -> Any:
    """An example with its hosts replaced by reserved ones, since the server may call or write to them."""
    if isinstance(value, dict):
        return {name: defused(part) for name, part in value.items()}
    if isinstance(value, list):
        return [defused(part) for part in value]
    return with_reserved_hosts(value) if isinstance(value, str) else value


def fitting(candidates: Iterable[Any], schema: Schema) -> list[Any]:
    return [value for each in candidates if each is not None and fits(schema, value := coerced(schema, each))]


def invent(schema: Schema, chance: Chance) -> Any:
    """A name or number that nothing on the server has yet, or ABSENT if the schema has no room for one."""
    number = chance.random.randint(10**8, 2 * 10**9)
    if main_type(schema) in ("integer", "number"):
        return number if fits(schema, number) else ABSENT
    if main_type(schema) not in ("string", None):
        return ABSENT
    text = random_string(schema, chance)
    if len(text) < _UNGUESSABLE:
        longer = str(number) if text.isdecimal() else random_string({**schema, "minLength": _UNGUESSABLE}, chance)
        return longer if fits(schema, longer) else text
    return text


def has_few_names(schema: Schema) -> bool:
    """Whether what `invent` gives may well exist already, as a date or one of a pattern's alternatives may."""
    chance = Chance(Random(0), datetime.fromtimestamp(0, UTC))
    names = [name for _ in range(200) if (name := invent(schema, chance)) is not ABSENT]
    return len(set(names)) < len(names)


def spellings(slot: Slot) -> list[str]:
    """The squashed names by which a user may mean the input, longest first: body.address.city, address.city, city."""
    names = [slot.location.value, *(token for token in slot.tokens if token != "0")]
    return [squashed("".join(names[start:])) for start in range(len(names))]


class NamedValues:
    """Values that apply to inputs by name."""

    def __init__(self, entries: Iterable[Named] = ()) -> None:
        self._by_name: defaultdict[str, list[Named]] = defaultdict(list)
        self.extend(entries)

    def extend(self, entries: Iterable[Named]) -> None:
        for entry in entries:
            self._by_name[squashed(entry.name)].insert(0, entry)

    def entry(self, form: Form, field: Input) -> Named | None:
        """The one given for the input most exactly: for its operation, then under its longest name."""
        if not self._by_name or not field.slot.tokens:
            return None
        operation = form.route.operation
        entries = [each for name in spellings(field.slot) for each in self._by_name.get(name, ())]
        own = [each for each in entries if each.operation and each.operation in (operation.key, operation.operation_id)]
        return next(iter(own or [each for each in entries if each.operation is None]), None)

    def lookup(self, form: Form, field: Input) -> list[Any]:
        entry = self.entry(form, field)
        return [value for value in entry.values if isinstance(value, list) == (field.kind == "array")] if entry else []


class Accepted:
    """Values that the server took, by the input's name: what one operation accepts, its neighbours often do."""

    def __init__(self) -> None:
        self._values: defaultdict[Words, deque[Any]] = defaultdict(lambda: deque(maxlen=6))

    def add(self, name: Words, value: Any) -> None:
        if value not in self._values[name]:
            self._values[name].append(value)

    def lookup(self, name: Words) -> Iterable[Any]:
        return self._values.get(name, ())
