"""The effect of one request, as the difference between reads before and after it. It knows nothing of verdicts."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from resthound.checks.bodies import is_whole
from resthound.checks.readings import Call
from resthound.model.http import ABSENT, NOT_FOUND, Exchange
from resthound.spec.names import words

BEFORE, CONTROL, TRIAL, AFTER = "before", "control", "trial", "after"
IDLE = "idle"  # reads ahead of those before, to see what changes with no write, as a count of views does

# Fields that move with every attempt, or that differ between any two items.
_BOOKKEEPING = frozenset({
    "id", "uuid", "at", "time", "timestamp", "date", "created", "updated", "modified", "version", "revision", "etag",
    "attempt", "retry", "sequence",
})  # fmt: skip
_DECIMAL = re.compile(r"-?\d{1,15}(\.\d{1,9})?")

Read: TypeAlias = tuple[str, int]  # an operation, and which of a phase's reads of it
Traits: TypeAlias = frozenset[tuple[str, Any]]


class Place(NamedTuple):
    read: Read
    field: str

    def __str__(self) -> str:
        return f"{self.field or 'the reply'} of {self.read[0]}"


@dataclass(frozen=True, slots=True)
class Change:
    told: str
    amount: float | None = None  # by which a number rose, or a list grew
    value: Any = None  # that anything else took
    items: tuple[Traits, ...] = ()  # that a list gained

    @property
    def traits(self) -> Traits:
        return frozenset.intersection(*self.items) if self.items else frozenset()


@dataclass(slots=True)
class Round:
    """One request on resources of its own, between reads."""

    call: Call
    earlier: list[Call]  # that set it up
    before: dict[Read, Exchange]
    after: dict[Read, Exchange] = field(default_factory=dict)
    idle: dict[Read, Exchange] = field(default_factory=dict)

    def restless(self) -> set[Place]:
        both = {read: self.before[read] for read in self.idle if read in self.before}
        return set(Round(self.call, [], self.idle, both).effect())

    def effect(self) -> dict[Place, Change]:
        changes = ((read, self._changes(read)) for read in self.after if self.could_read(read))
        return {Place(read, name): change for read, found in changes for name, change in found}

    def could_read(self, read: Read) -> bool:
        both = [phase[read] for phase in (self.before, self.after) if read in phase]
        return read in self.after and all(_body(each) is not ABSENT or each.status in NOT_FOUND for each in both)

    def _changes(self, read: Read) -> Iterator[tuple[str, Change]]:
        old, new = _body(self.before[read]) if read in self.before else ABSENT, _body(self.after[read])
        if new is not ABSENT:
            yield from _differences(old, new, "")
        elif old is not ABSENT:
            yield "", Change("is gone", value=ABSENT)


def rounds_of(calls: Iterable[Call]) -> list[Round]:
    rounds, earlier = list[Round](), list[Call]()
    ahead: dict[str, dict[Read, Exchange]] = {IDLE: {}, BEFORE: {}}
    for call in calls:
        if call.role in (CONTROL, TRIAL):
            rounds.append(Round(call, earlier, ahead[BEFORE], idle=ahead[IDLE]))
            earlier, ahead = [], {IDLE: {}, BEFORE: {}}
        elif call.role in ahead or (call.role == AFTER and rounds):
            phase, key = ahead[call.role] if call.role in ahead else rounds[-1].after, call.step.operation
            phase[key, sum(read[0] == key for read in phase)] = call.exchange
        else:
            earlier.append(call)
    return rounds


class Norm:
    """What the request does when nothing fails: the changes on which all the controls agree."""

    def __init__(self, controls: Sequence[Round]) -> None:
        first, *others = effects = [each.effect() for each in controls]
        restless = {place for each in controls for place in each.restless()}
        self.touched = {place for effect in effects for place in effect} | restless
        self.changes = {
            place: Change(change.told, change.amount, change.value, (_common(each[place].traits for each in effects),))
            for place, change in first.items()
            if place not in restless
            if all(
                place in each and (each[place].amount, each[place].value) == (change.amount, change.value)
                for each in others
            )
        }
        self.reply = _common(traits(_body(each.call.exchange)) for each in controls)

    def is_answered_alike(self, trial: Round) -> bool:
        return self.reply <= traits(_body(trial.call.exchange))

    def fell_back(self, trial: Round) -> bool:
        """Whether the reply is blank where it usually is not, and so tells of neither success nor failure."""
        response = trial.call.exchange.response
        is_blank = response is not None and (not response.body or _is_blank(_body(trial.call.exchange)))
        return is_blank and not self.is_answered_alike(trial)

    def missing(self, trial: Round, effect: Mapping[Place, Change]) -> list[Place]:
        return [place for place in self.changes if place not in effect and trial.could_read(place.read)]

    def owned_up(self, effect: Mapping[Place, Change]) -> set[Read]:
        """The reads that show another outcome than the controls', such as an order that is marked as failed."""
        return {place.read for place, change in effect.items() if self._is_unlike(place, change)}

    def _is_unlike(self, place: Place, change: Change) -> bool:
        usual = self.changes.get(place)
        if usual is None:
            return place not in self.touched and change.amount is None
        return usual.value != change.value or any(not _labels(usual.traits) <= item for item in change.items)


def traits(value: Any, name: str = "") -> Traits:
    """The texts, numbers and flags of an object that say what it is, leaving out ids and times."""
    if isinstance(value, dict):
        inner = (traits(each, f"{name}.{key}") for key, each in value.items() if not _is_bookkeeping(key))
        return frozenset().union(*inner)
    return frozenset() if value is ABSENT or isinstance(value, list) else frozenset({(name, value)})


def _labels(found: Traits) -> Traits:
    return frozenset((name, value) for name, value in found if _number(value) is None)


def _common(sets: Iterable[Traits]) -> Traits:
    return frozenset.intersection(*sets)


def _body(exchange: Exchange) -> Any:
    response = exchange.response
    return response.json() if response and exchange.succeeded and is_whole(response) else ABSENT


def _is_blank(value: Any) -> bool:
    return all(map(_is_blank, value.values())) if isinstance(value, dict) else value in (None, "", [])


def _is_bookkeeping(name: str) -> bool:
    return not _BOOKKEEPING.isdisjoint(words(name)) or name.endswith(("_at", "At"))


def _number(value: Any) -> float | None:
    is_number = type(value) in (int, float) or (isinstance(value, str) and _DECIMAL.fullmatch(value))
    return float(value) if is_number and abs(float(str(value)[:300])) < 1e15 else None


def _differences(old: Any, new: Any, name: str) -> Iterator[tuple[str, Change]]:
    if old == new:
        return
    if isinstance(new, dict):
        for key, each in new.items():
            if not _is_bookkeeping(key):
                was = old.get(key, ABSENT) if isinstance(old, dict) else ABSENT
                yield from _differences(was, each, f"{name}.{key}".lstrip("."))
    elif isinstance(new, list):
        yield from _list_differences(old if isinstance(old, list) else [], new, name)
    elif (now := _number(new)) is not None and (was := 0 if old in (ABSENT, None) else _number(old)) is not None:
        if now != was:
            yield name, Change(f"went from {was:.15g} to {now:.15g}", round(now - was, 6))
    else:
        yield name, Change(f"became {new!r}", value=new)


def _list_differences(old: list[Any], new: list[Any], name: str) -> Iterator[tuple[str, Change]]:
    gained, lost = _beyond(new, old), _beyond(old, new)
    if len(old) != len(new):
        told = f"went from {len(old)} to {len(new)} items"
        yield name, Change(told, len(new) - len(old), items=() if lost else tuple(map(traits, gained)))
    elif len(gained) == 1 and _is_one_item(lost[0], gained[0]):
        yield from _differences(lost[0], gained[0], f"{name}[]")
    elif gained and not any(_is_one_item(was, now) for was in lost for now in gained):
        yield name, Change(f"has {len(gained)} new on its page", len(gained), items=tuple(map(traits, gained)))


def _beyond(items: list[Any], others: list[Any]) -> list[Any]:
    left = Counter(map(repr, others))
    found = []
    for item in items:
        left[repr(item)] -= 1
        found += [item] if left[repr(item)] < 0 else []
    return found


def _is_one_item(old: Any, new: Any) -> bool:
    """As opposed to a full page on which a new item pushed out another."""
    if not isinstance(old, dict) or not isinstance(new, dict):
        return True
    ids = [key for key in new if key.lower().endswith("id")]
    return all(old.get(key) == new[key] for key in ids or list(new)[:1])
