"""`partial_write`: a request is refused or fails, and yet part of it took effect.

A server may well note a failure, so a change counts only if it carries something that the request sent.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from resthound.checks.definition import Kind
from resthound.checks.fields import (
    Item,
    Path,
    alike,
    as_number,
    body_of,
    dotted,
    is_distinct,
    leaves,
    pointer,
    scalars,
    written,
)
from resthound.checks.findings import Finding, Observation, Observations, Verdicts, shown
from resthound.checks.writes.roles import AGAIN, BEFORE, CONTROL, WRITE
from resthound.model.faults import Beat, Check
from resthound.model.http import ABSENT, Exchange
from resthound.model.slots import BODY, Values, follow
from resthound.spec.names import owner_of, squashed

KEPT = "kept"
KINDS = {KEPT: Kind("A read shows part of a request that was refused or failed.")}

_UNSETTLED = (408, 502, 503, 504)  # nobody claims to know what became of the request
_NOTES_FAILURE = re.compile(r"fail|error|declin|reject|denied|refus|invalid|cancel|abort", re.IGNORECASE)
_LEAST_AMOUNT = 2  # any counter moves by one


class Effect(NamedTuple):
    place: Path
    words: str
    mark: str | None = None  # a text by which a new item is known


def is_refused(write: Exchange) -> bool:
    status = write.as_meant().status
    return status >= 400 and status not in _UNSETTLED


def effects(sent: Values, before: Exchange, after: Exchange) -> Iterator[Effect]:
    old, new = Item(before), Item(after)
    if new.body is ABSENT or old.body is ABSENT:
        if before.as_meant().status == 404 and new.body is not ABSENT and (mark := _mark(sent, new.body, None)):
            yield Effect((), "the resource now exists", mark)
        return
    for path, value in written(sent).items():
        place = new.place(path)
        if place and new.at(place) != old.at(place) and alike(value, new.at(place)) and not alike(value, old.at(place)):
            yield Effect(place, f"{dotted(place)} went from {shown(old.at(place))} to {shown(new.at(place))}")
    numbers = (as_number(value) for name, value in scalars(sent.get(BODY)) if owner_of(name) is None)
    amounts = {round(abs(each), 2) for each in numbers if each and abs(each) >= _LEAST_AMOUNT}
    for place, value in leaves(new.body):
        was = old.at(place)
        if isinstance(value, list) and isinstance(was, list):
            yield from _additions(sent, place, was, value)
        elif _distance(was, value) in amounts and not _NOTES_FAILURE.search(dotted(place)):
            yield Effect(place, f"{dotted(place)} went from {shown(was)} to {shown(value)}, by the amount sent")


def _distance(old: Any, new: Any) -> float | None:
    first, second = as_number(old), as_number(new)
    return None if first is None or second is None else round(abs(first - second), 2)


def _additions(sent: Values, place: Path, old: list[Any], new: list[Any]) -> Iterator[Effect]:
    known = set(map(repr, old))
    given = {
        (squashed(name), str(value)) for name, value in scalars(sent.get(BODY)) if type(value) in (str, int, float)
    }
    for item in [each for each in new if repr(each) not in known][:20]:
        parts = list(scalars(item))
        notes = (f"{name} {value}" for name, value in parts if value and (squashed(name), str(value)) not in given)
        if any(map(_NOTES_FAILURE.search, notes)) or _NOTES_FAILURE.search("".join(place)):
            continue
        shared = given & {(squashed(name), str(value)) for name, value in parts}
        if (mark := _mark(sent, item, old)) or (len(new) > len(old) and len(shared) >= min(2, len(given) or 2)):
            yield Effect(place, f"{dotted(place) if place else 'the list'} has gained {shown(item)}", mark)


def _mark(sent: Values, item: Any, old: Any) -> str | None:
    """A text that the request sent, that the item holds, and that was not there before."""
    held, earlier = {value for _, value in scalars(item)}, {value for _, value in scalars(old)}
    texts = (value for _, value in scalars(sent.get(BODY)) if is_distinct(value))
    return next((text for text in texts if text in held and text not in earlier), None)


def kept(seen: Observations) -> Finding | None:
    if not (found := seen.last(CONTROL, BEFORE, WRITE, AGAIN)) or not is_refused(found[2].exchange):
        return None
    control, before, write, read = found
    for effect in effects(write.values, before.exchange, read.exchange):
        steady = follow(body_of(control.exchange), effect.place) == follow(body_of(before.exchange), effect.place)
        if steady or effect.mark:
            body = shown(write.values.get(BODY, ABSENT))
            story = (
                write.beat("sent", f"{write.operation} with {body}; answered {write.exchange.as_meant().status}"),
                read.beat("read back", f"{read.operation}: {effect.words}"),
                Beat("expected", "no change"),
            )
            test = f"assert {write.reply}.succeeded or {_unchanged(effect, before, read)}, 'it took effect in part'"
            return Finding(write.operation, "a request is refused or fails, yet takes effect", "", story, (test,))
    return None


def _unchanged(effect: Effect, before: Observation, read: Observation) -> str:
    if effect.mark:
        return f"{json.dumps(effect.mark)!a} not in jsonlib.dumps({read.reply}.at(''))"
    old, new = (f"{each.reply}.at({pointer(effect.place)!a})" for each in (before, read))
    return f"{new} == {old}"


VERDICTS = Verdicts(Check.PARTIAL_WRITE, {KEPT: kept})
