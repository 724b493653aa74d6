"""Judges a write that spans services by reading back: did its effect come twice, in part, or not at all?

The tester asks `finding` of a first look, and the check asks it again of the repeat on fresh resources.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from resthound.checks.calls import retries
from resthound.checks.calls.effects import CONTROL, TRIAL, Change, Norm, Place, Round, rounds_of
from resthound.checks.calls.injected import injected
from resthound.checks.calls.work import call_name, has_one_call_twice, left_midway, repeated_write, went_well, writes
from resthound.checks.definition import Kind
from resthound.checks.readings import Call
from resthound.checks.seen import Seen
from resthound.model.faults import Beat, Check, Failure
from resthound.model.http import SAFE_METHODS
from resthound.model.injections import InjectedFailure, Injection
from resthound.model.slots import walk
from resthound.model.traces import Span
from resthound.model.trees import Tree, is_served

KIND = "side_effects"
NOT_ACCEPTABLE = 406  # frameworks choose the reply's format only after the work is done, so this undoes nothing
LOST_KINDS = {"swallowed": Kind("A call that writes failed, and the client was told that all went well.")}
PARTIAL_KINDS = {"across_services": Kind("A request failed in one service, and what it did in another stayed.")}
DUPLICATE_KINDS = {
    "retried": Kind("A call was made again after it had taken effect.", judge=retries.duplicate),
    "repeated": Kind("One request stored the same item twice, though nothing failed."),
}


class Finding(NamedTuple):
    check: Check
    kind: str
    place: Place
    found: str
    expected: str
    by_number: bool = False  # it rests on a number alone, so the trace must have the very same call twice


def finding(rounds: Sequence[Round]) -> Finding | None:
    """The controls come first. Without a trial after them, they are searched for items that were stored twice."""
    controls = [each for each in rounds if each.call.role == CONTROL]
    if len(controls) < 2 or not all(each.call.exchange.succeeded for each in controls):
        return None
    norm, trial = Norm(controls), rounds[-1]
    if trial.call.role != TRIAL:
        return _stored_twice(norm, controls)
    effect, injection, exchange = trial.effect(), trial.call.step.injection, trial.call.exchange
    if injection and (twice := _doubled(norm, effect)):
        return twice
    if exchange.succeeded:
        usual = controls[0].call.exchange.status
        if not injection or 202 in (usual, exchange.status):
            return None
        fell_back = norm.fell_back(trial)
        if _stops_a_write(injection):
            is_hidden = fell_back or (exchange.status == usual and norm.is_answered_alike(trial))
            return _lost(norm, trial, effect) if is_hidden else None
        return _partial(norm, trial, effect, injection) if fell_back else None
    is_judged = exchange.response and exchange.status != NOT_ACCEPTABLE
    return _partial(norm, trial, effect, injection) if is_judged else None


def _stops_a_write(injection: Injection) -> bool:
    return not injection.kind.arrives and injection.method not in SAFE_METHODS


def _doubled(norm: Norm, effect: dict[Place, Change]) -> Finding | None:
    owned_up = norm.owned_up(effect)
    for place, usual in norm.changes.items():
        change = effect.get(place)
        if change and change.amount and usual.amount and place.read not in owned_up:
            times = round(change.amount / usual.amount, 4)
            if times >= 2 and times % 1 == 0:
                return Finding(Check.DUPLICATE_WRITE, "retried", place, change.told, f"a change of {usual.amount:+g}")
    return None


def _lost(norm: Norm, trial: Round, effect: dict[Place, Change]) -> Finding | None:
    for place in () if norm.owned_up(effect) else norm.missing(trial, effect):
        return Finding(
            Check.LOST_WRITE,
            "swallowed",
            place,
            "did not change",
            f"as without the failure, where it {norm.changes[place].told}",
        )
    return None


def _partial(norm: Norm, trial: Round, effect: dict[Place, Change], injection: Injection | None) -> Finding | None:
    """If all of it took effect, only the reply was lost, which no service can help."""
    if injection and not _stops_a_write(injection) and not norm.missing(trial, effect):
        return None
    owned_up = norm.owned_up(effect)
    for place, usual in norm.changes.items():
        change = effect.get(place)
        if change and place.read not in owned_up and (change.amount or 0) * (usual.amount or 0) >= 0:
            return Finding(Check.PARTIAL_WRITE, "across_services", place, change.told, "no change")
    return None


def _stored_twice(norm: Norm, controls: Sequence[Round]) -> Finding | None:
    """Unless a request asked for that many, by a quantity or a list."""
    sent = [pair for call in (*controls[0].earlier, controls[0].call) for pair in walk(call.step.values)]
    counts = [len(value) if isinstance(value, list) else value for _, value in sent]
    for place, usual in norm.changes.items():
        gains = [each.effect()[place].items for each in controls]
        are_copies = all(len(items) > 1 and len(set(items)) == 1 and items[0] for items in gains)
        if are_copies and usual.amount not in counts and not any("1" in slot.tokens for slot, _ in sent):
            return Finding(Check.DUPLICATE_WRITE, "repeated", place, f"{usual.told}, all alike", "one new item")
    if any(len(set(change.items)) > 1 for each in controls for change in each.effect().values()):
        return None
    calls = (*controls[0].earlier, controls[0].call)
    numbers = {
        value
        for call in calls
        for slot, value in walk(call.step.values)
        if type(value) in (int, float) and slot not in call.step.refs
    }
    for place, usual in norm.changes.items():
        size, is_list = abs(usual.amount or 0), bool(controls[0].effect()[place].items)
        if size and size / 2 in numbers and size not in numbers and place.read in controls[0].before and not is_list:
            expected = f"a change by the {size / 2:g} that was sent"
            return Finding(Check.DUPLICATE_WRITE, "repeated", place, usual.told, expected, by_number=True)
    return None


def judge(seen: Seen) -> Iterator[Failure]:
    if not (seen.experiment and seen.purpose and seen.purpose.part and seen.purpose.part.kind == KIND):
        return
    calls = [
        Call(each.step.part.role, each.exchange, each.step) for each in seen.experiment if each.step and each.step.part
    ]
    rounds = rounds_of(calls)
    if not (found := finding(rounds)):
        return
    trial, last = rounds[-1], seen.traffic.seen(rounds[-1].call.exchange.id)
    hits = injected(last)
    blamed = _blame_injected(found, last, hits) if hits else _blame(found, last.tree)
    if blamed is None or (trial.call.step.injection and not hits):
        return
    span, message, detail = blamed
    story = (
        *(Beat("injected", str(hit.injection)) for hit in hits[:1]),
        Beat("answered", str(last.status or "nothing"), last.exchange.id),
        Beat("read back", f"{found.place} {found.found}", trial.after[found.place.read].id),
        Beat("expected", found.expected),
    )
    yield last.failure(
        found.check,
        message,
        detail,
        kind=found.kind,
        story=story,
        related=tuple(call.exchange.id for call in calls if call is not trial.call),
        service=span.service if span else None,
        span_id=span.span_id if span else None,
    )


def _blame(found: Finding, tree: Tree) -> tuple[Span | None, str, str] | None:
    if found.check is Check.PARTIAL_WRITE:
        return left_midway(tree), f"it fails, and yet {found.place} has changed", str(found.place)
    if (repeated := repeated_write(tree)) and (not found.by_number or has_one_call_twice(tree)):
        return repeated[0], f"{repeated[0].service} makes one write twice: {repeated[1]}", repeated[1]
    return None


def _blame_injected(found: Finding, seen: Seen, hits: Sequence[InjectedFailure]) -> tuple[Span | None, str, str]:
    """The service that retried, that kept the failure to itself, or that did not undo its work."""
    tree = seen.tree
    injection, call = hits[0].injection, tree.get(hits[0].span_id)
    callers = list(filter(is_served, tree.above(call))) if call else []
    name = call_name(tree, call) if call and tree.children(call) else injection.call
    if found.check is Check.LOST_WRITE:
        return next(filter(went_well, callers), call), f"it succeeds though {name} failed, whose write is lost", name
    if found.check is Check.PARTIAL_WRITE:
        span = call if injection.kind.arrives else next((each for each in callers if writes(tree, each)), call)
        how = f"it falls back when {name} fails" if seen.exchange.succeeded else f"it fails when {name} does"
        return span, f"{how}, and yet {found.place} has changed", str(found.place)
    span, name = repeated_write(tree) or (call, name)
    return span, f"{span.service if span else 'its caller'} retries {name}, which then takes effect twice", name
