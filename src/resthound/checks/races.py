"""Requests sent at once end as no order of them could. The same requests, one after another, are the control."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile
from math import isclose
from typing import Any, Final

from resthound.checks.definition import Kind
from resthound.checks.privacy import unwrapped
from resthound.checks.readings import Call, at, calls_of, excerpt, field_name, in_role, is_moment, leaves, parts, shown
from resthound.checks.seen import Seen
from resthound.model.faults import Beat, Check, Failure
from resthound.model.http import ABSENT
from resthound.model.slots import BODY, Slot
from resthound.spec.names import words

TRIAL: Final = "race_trial"  # the kind of a first look, which is not judged

# Roles
IN_TURN: Final = "in_turn"
LEAD: Final = "lead"  # a read that is sent with them
AT_ONCE: Final = "at_once"
ONE_MORE: Final = "one_more"  # shows that the rule of the control still held after the race
# Reads: before and after the last request in turn, after those at once, after one more, and a little later.
FIRST, SECOND, RACED, CONTROL, SETTLED = READS = ("first", "second", "raced", "control", "settled")

KINDS: Final = {
    "lost_update": Kind("Writes that were all accepted did not all take effect."),
    "done_twice": Kind("What can be done only once was done more often."),
    "duplicate": Kind("What can exist only once, such as a unique name, was created more often."),
    "crash": Kind("A request fails only when it is sent at the same time as another."),
}
_LOST = "requests at once lose an update"
_DELIBERATE = (429, 501, 503)


def judge(seen: Seen) -> Failure | None:
    return finding(calls_of(seen, Check.RACE))


def finding(calls: Sequence[Call]) -> Failure | None:
    """Requests in turn count from the first that worked."""
    serial, raced = list(dropwhile(lambda call: not call.ok, in_role(calls, IN_TURN))), in_role(calls, AT_ONCE)
    calls = [call for call in calls if call.role != IN_TURN or call in serial]
    if len(serial) < 2 or len(raced) < 2:
        return None
    if any(call.status in (0, *_DELIBERATE) for call in serial):
        return None
    found = _done_twice(calls) or next(_lost_steps(calls), None) or next(_lost_fields(calls), None) or _crash(calls)
    related = tuple(call.exchange.id for call in calls if found and call.exchange.id < found.exchange)
    return found and replace(found, related=related)


def can_be_done_once(calls: Sequence[Call]) -> bool:
    """Of two equal requests in turn, the second is refused, or is given what the first one made."""
    serial = in_role(calls, IN_TURN)[-2:]
    if len(serial) < 2 or not serial[0].ok or serial[0].step.values != serial[1].step.values:
        return False
    first, second = serial
    return not second.ok or (first.status == 201 and _id(first) is not None and _id(first) == _id(second))


def _id(call: Call) -> Any:
    item = unwrapped(call.body)
    names = [name for name in item if words(name) in (("id",), ("uuid",))] if isinstance(item, dict) else []
    return str(item[names[0]]) if names else None


def _id_pointer(call: Call) -> str:
    named = (slot for slot, value in leaves(call.body).items() if words(slot.name) in (("id",), ("uuid",)))
    return min(named, key=lambda slot: len(slot.tokens)).pointer


def _statuses(calls: Sequence[Call]) -> str:
    return ", ".join(str(call.status or "nothing") for call in calls)


def _replies(calls: Sequence[Call]) -> str:
    return f"({', '.join(call.name for call in calls)})"


def _failure(
    calls: Sequence[Call], blamed: Call, kind: str, message: str, ending: Sequence[Beat], test: str
) -> Failure:
    serial, raced = in_role(calls, IN_TURN), in_role(calls, AT_ONCE)
    bodies = dict.fromkeys(excerpt(call.exchange.request) for call in raced)
    sent = f"{len(raced)} at once: {raced[0].line} {' and '.join(bodies)}".rstrip()
    story = (
        serial[0].beat("control", f"{len(serial)} one after another were answered {_statuses(serial)}"),
        raced[0].beat("sent", f"{sent}, answered {_statuses(raced)}"),
        *ending,
    )
    return Failure(
        Check.RACE, blamed.exchange.id, blamed.step.operation, message, kind=kind, story=story, assertion=test
    )


def _done_twice(calls: Sequence[Call]) -> Failure | None:
    """Two deletions or two equal updates that both succeed leave what one would, so they do not count."""
    serial, raced, more = in_role(calls, IN_TURN), in_role(calls, AT_ONCE), in_role(calls, ONE_MORE)
    # A 202 promises nothing, and another status than the first one's may say that the work was under way already.
    status, method = serial[0].status, raced[0].exchange.request.method
    won = [call for call in raced if call.ok and call.status == status != 202]
    if method == "DELETE" or len(won) < 2 or not can_be_done_once(calls) or not more:
        return None
    ids = {_id(call) for call in won}
    if serial[1].ok:
        if len(ids - {None}) < 2 or _id(more[0]) not in ids:
            return None
        test = (
            f"assert len({{each.at({_id_pointer(serial[0])!a}) for each in {_replies(raced)} if each.succeeded}}) <= 1"
        )
    elif more[0].ok or more[0].status in _DELIBERATE:
        return None
    else:
        test = f"assert sum(each.status == {status} for each in {_replies(raced)}) <= 1"
    expected = Beat("expected", "one success, as in any order")
    if len(ids - {None}) > 1 or won[0].status == 201:
        made = [won[0].beat("got", f"the ids {', '.join(sorted(ids - {None}))}")] if ids - {None} else []
        return _failure(
            calls, raced[0], "duplicate", "requests at once create what can exist only once", [*made, expected], test
        )
    return _failure(
        calls, raced[0], "done_twice", "requests at once do twice what can be done only once", [expected], test
    )


def _readings(calls: Sequence[Call], *roles: str) -> Iterator[list[Call]]:
    """For each thing that was read in all of these roles, those reads."""
    by_role = [{call.line: call for call in in_role(calls, role) if call.body is not ABSENT} for role in roles]
    return ([each[line] for each in by_role] for line in by_role[0] if all(line in each for each in by_role))


def seems_lost(calls: Sequence[Call]) -> bool:
    """Right after the race, before the controls."""
    won = sum(call.ok for call in in_role(calls, AT_ONCE))
    return any(any(_shortfalls(reads, won)) for reads in _readings(calls, FIRST, SECOND, RACED)) or any(
        at(raced.body, place) == at(second.body, place)
        for second, raced in _readings(calls, SECOND, RACED)
        for _, place, _ in _written(calls, second)
    )


def _amount(value: Any) -> float | None:
    """A number, also in a string as money often is, or the length of a list."""
    if isinstance(value, list):
        return len(value)
    if type(value) not in (int, float, str) or len(str(value)) > 20:
        return None
    try:
        return None if is_moment(abs(float(value))) else float(value)
    except ValueError:
        return None


def steps_between(first: Call, second: Call) -> dict[Slot, float]:
    """By how much each amount has moved. An id is none, nor is what stands where another item of a list stood."""
    old, new = parts(first.body), parts(second.body)
    replaced = [
        Slot.of(slot.location, *slot.tokens[:-1]) if any(map(str.isdecimal, slot.tokens)) else slot
        for slot, value in old.items()
        if words(slot.name)[-1:] in (("id",), ("uuid",)) and not isinstance(value, list) and new.get(slot) != value
    ]
    kept = (slot for slot in old if old[slot] != new.get(slot) and not any(map(slot.within, replaced)))
    pairs = ((slot, _amount(old[slot]), _amount(new.get(slot))) for slot in kept)
    return {slot: now - was for slot, was, now in pairs if was is not None and now is not None and abs(now - was) > 0}


def drains(calls: Sequence[Call]) -> Iterator[tuple[float, float]]:
    """For each amount that a request lowers: by how much, and how much there was at the start."""
    for first, second in _readings(calls, FIRST, SECOND):
        for slot, step in steps_between(first, second).items():
            if step < 0 < (left := _amount(at(first.body, slot)) or 0):
                yield -step, left - step


def _shortfalls(reads: Sequence[Call], won: int) -> Iterator[tuple[Slot, float]]:
    """The amounts that moved by fewer steps than there were successes, each with its step."""
    first, second, raced = reads
    moved = steps_between(second, raced)
    for slot, step in steps_between(first, second).items():
        taken = moved.get(slot, 0) / step
        if 1 <= round(taken) < won and isclose(taken, round(taken), abs_tol=1e-6):
            yield slot, step


def _lost_steps(calls: Sequence[Call]) -> Iterator[Failure]:
    """Each request moves an amount by one step, before the race and after it, and reading it moves nothing."""
    raced, in_turn = in_role(calls, AT_ONCE), in_role(calls, IN_TURN, ONE_MORE)
    won = sum(call.ok for call in raced)
    sent = {_amount(value) for value in leaves(raced[0].step.values.get(BODY, ABSENT)).values()}
    for first, second, after, control, settled in _readings(calls, *READS) if all(c.ok for c in in_turn) else ():
        for slot, step in _shortfalls([first, second, after], won):
            steady = isclose(steps_between(after, control).get(slot, 0), step, abs_tol=1e-6)
            # Equal updates leave the same data, whatever becomes of the count of its versions.
            matters = raced[0].exchange.request.method == "POST" or (abs(step) in sent and abs(step) != 1)
            if steady and matters and slot not in steps_between(control, settled):
                old, new, name = at(second.body, slot), at(after.body, slot), field_name(slot)
                due = f"{(_amount(old) or 0) + won * step:.10g}"
                ending = [
                    after.beat("read back", f"{after.line}: {name} went from {shown(old)} to {shown(new)}"),
                    Beat("expected", f"{due}, since each request alone moves it by {step:+.10g}"),
                ]
                one, two, three = (f"{each.name}.amount({slot.pointer!a})" for each in (first, second, after))
                test = (
                    f"accepted = sum(each.succeeded for each in {_replies(raced)})\n"
                    f"assert {three} - {two} == pytest.approx(accepted * ({two} - {one}))"
                )
                yield _failure(calls, raced[0], "lost_update", _LOST, ending, test)


def _lost_fields(calls: Sequence[Call]) -> Iterator[Failure]:
    """Each request writes a field of its own. In turn all are stored; at once, one keeps its old value."""
    for before, settled, control in _readings(calls, SECOND, SETTLED, CONTROL):
        stored = [each for each in _written(calls, before) if at(control.body, each[1]) == each[2]]
        test = "\n".join(
            f"assert not {call.name}.succeeded or {settled.name}.at({place.pointer!a}) == {value!a}, {settled.name}"
            for call, place, value in stored
        )
        for _, place, value in stored:
            if (now := at(settled.body, place)) == at(before.body, place):
                ending = [
                    settled.beat("read back", f"{settled.line}: {field_name(place)} is still {shown(now)}"),
                    Beat("expected", f"{shown(value)}, as when they are sent one after another"),
                ]
                yield _failure(calls, in_role(calls, AT_ONCE)[0], "lost_update", _LOST, ending, test)


def _written(calls: Sequence[Call], read: Call) -> Iterator[tuple[Call, Slot, Any]]:
    """The new values that only one of the accepted requests sent, each with its place in the read."""
    bodies = [(call, leaves(call.step.values.get(BODY, ABSENT))) for call in in_role(calls, AT_ONCE)]
    senders, shown_now = Counter(slot for _, fields in bodies for slot in fields), leaves(read.body)
    for call, fields in bodies:
        for slot in (each for each in fields if call.ok and senders[each] == 1 and each.tokens):
            places = (each for each in shown_now if each.pointer.endswith(slot.pointer))
            place = min(places, key=lambda each: len(each.tokens), default=None)
            if place and shown_now[place] != fields[slot]:
                yield call, place, fields[slot]


def _crash(calls: Sequence[Call]) -> Failure | None:
    raced, in_turn = in_role(calls, AT_ONCE), in_role(calls, IN_TURN, ONE_MORE)
    crashed = [call for call in raced if call.status >= 500 and call.status not in _DELIBERATE]
    if not crashed or not in_role(calls, ONE_MORE) or not all(0 < call.status < 500 for call in in_turn):
        return None
    ending = [crashed[0].beat("got", excerpt(crashed[0].exchange.response)), Beat("expected", "no server error")]
    test = f"assert all(0 < each.status < 500 for each in {_replies(raced)})"
    return _failure(calls, crashed[0], "crash", "requests at once make the server fail", ending, test)
