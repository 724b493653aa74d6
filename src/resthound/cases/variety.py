"""Chooses which of a recording's requests to repeat, so that a budget buys as many different things as it can."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from resthound.cases.history import History
from resthound.model.slots import Slot, walk
from resthound.model.steps import ALONE, Intent, Step

_DEAREST = 12  # steps that one request may bring along
_FOR_WRITES = 0.65  # of the allowance; if all writes fit in it, every request meets the data that it met then
_WORD = 12  # characters of a text that may well be one of a few choices

_Features = Callable[[Step, int], Iterable[Hashable]]


def choose(history: History, passed: Sequence[tuple[int, int]], allowance: int, also: Iterable[int] = ()) -> list[int]:
    """`passed` are exchanges with their statuses. `also` is taken once each operation has had a turn. In order."""
    chosen: set[int] = set()

    def take(numbers: Iterable[int], most: float) -> bool:
        most = min(most, allowance - len(chosen))
        more = history.chain(numbers, after=True, without=chosen, limit=int(most))
        chosen.update(more if len(more) <= most else ())
        return len(more) <= most

    steps = {number: step for number, _ in passed if (step := history.step(number))}
    statuses = dict(passed)
    take([each for each in history.writes if not _is_cleaning(history.step(each))], _FOR_WRITES * allowance)
    for features in _TIERS:
        found = {
            number: {(step.operation, each) for each in features(step, statuses[number])}
            for number, step in steps.items()
        }
        covered = {each for number in chosen for each in found.get(number, ())}
        for number in _in_turns(steps, found):
            if len(chosen) < allowance and not found[number] <= covered and take([number], _DEAREST):
                covered |= found[number]
        if features is _success:
            for number in also:
                take([number], _DEAREST)
    return sorted(chosen)


def _is_cleaning(step: Step | None) -> bool:
    return step is None or step.intent is Intent.CLEAN_UP


def _in_turns(steps: dict[int, Step], features: dict[int, set[Any]]) -> Iterator[int]:
    """One of each operation in turn: the richest first, and among equals the earliest, which rests on least."""
    queues: defaultdict[str, list[int]] = defaultdict(list)
    seen: set[Any] = set()
    later: list[int] = []
    for number in sorted(steps, key=lambda each: -len(features[each])):
        (later if features[number] <= seen else queues[steps[number].operation]).append(number)
        seen |= features[number]
    return iter([*filter(None, (number for turn in zip_longest(*queues.values()) for number in turn)), *later])


def _place(slot: Slot) -> tuple[str, ...]:
    return slot.location, *(token for token in slot.tokens if not token.isdecimal())


def _sort_of(value: Any) -> Hashable:
    if isinstance(value, str):
        return "text", len(value).bit_length() // 2, value.isascii(), value.isalnum(), " " in value
    if type(value) in (int, float):
        return type(value).__name__, value < 0, len(str(value)) // 2 if value else None
    return (type(value).__name__, min(len(value), 2)) if isinstance(value, dict | list) else repr(value)


def _success(step: Step, status: int) -> Iterable[Hashable]:
    return [True] if status < 300 else []


def _inputs(step: Step, status: int) -> Iterable[Hashable]:
    """Each input once, and a request that does without the optional ones."""
    places = [_place(slot) for slot, _ in walk(step.values)] if status < 300 else []
    return [status, step.media_type, *places, ("size", min(len(places).bit_length(), 3))]


def _options(step: Step, status: int) -> Iterable[Hashable]:
    """Every option that was tried alone, since among others it may do nothing."""
    return [(step.note, *_words(step, status))] if step.note.endswith(ALONE) else []


def _moments(step: Step, status: int) -> Iterable[Hashable]:
    way = step.note.rpartition(": ")[2] if step.intent is not Intent.VALID else ""
    return [(step.intent, way, status), step.identity, step.part and step.part.kind, min(len(step.after), 3)]


def _sorts(step: Step, status: int) -> Iterable[Hashable]:
    sorts = ((_place(slot), _sort_of(value), status < 300) for slot, value in walk(step.values))
    return [step.note, *sorts]


def _words(step: Step, status: int) -> Iterable[Hashable]:
    made_up = {*step.refs, *step.invented}
    return [
        (_place(slot), repr(value))
        for slot, value in walk(step.values)
        if slot not in made_up and not isinstance(value, dict | list) and len(str(value)) <= _WORD
    ]


def _whole(step: Step, status: int) -> Iterable[Hashable]:
    return [hash((repr(step.values), step.raw_body, step.identity, step.after, status))]


_TIERS: tuple[_Features, ...] = (_success, _inputs, _options, _moments, _sorts, _words, _whole)
