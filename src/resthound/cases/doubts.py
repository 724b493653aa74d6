"""Why a request that was sent again, and broke no check, may not have got as far as it did then."""

from collections.abc import Sequence
from typing import Any

from resthound.cases.history import path_slots
from resthound.cases.plans import Resent
from resthound.checks.calls.repetition import ENOUGH_ITEMS, list_sizes
from resthound.model.faults import Check
from resthound.model.http import NOT_FOUND, REDIRECTS, Exchange, NoResponse, Request, Silence
from resthound.model.steps import ANONYMOUS, IMPOSTOR
from resthound.store.secrets import MASK_BYTES

_CURED_BY_REFUSAL = (Check.IGNORED_AUTH, Check.CROSS_USER_ACCESS)
_CURED_BY_ABSENCE = (*_CURED_BY_REFUSAL, Check.USE_AFTER_DELETE, Check.INVALID_ACCEPTED, Check.RACE)


def doubt(case: Sequence[Resent], check: Check, *, logged_in: bool = True, controlled: bool = False) -> str | None:
    """The request in question comes last. `controlled`: it is known that no redirect stands before the whole API."""
    for position, each in enumerate(case[:-1], 1):
        if each.is_refused_attempt:
            return None
        if each.then.needed and each.then.exchange.succeeded and not (each.now and each.now.succeeded):
            what = f"now answers {each.now.status or 'nothing'}" if each.now else f"was not sent: {each.obstacle}"
            return f"step {position} of its set-up {what}"
    last = case[-1]
    then, now = last.then.exchange, last.now and last.now.as_meant()
    if now is None:
        return f"the request was not sent: {last.obstacle}"
    if isinstance(now.outcome, NoResponse):
        if now.outcome.reason is Silence.UNREACHABLE:
            return "the server could not be reached"
        return f"the request now gets no response: {now.outcome.reason}"
    if check is Check.REPEATED_CALL and _longest(now) < min(_longest(then), ENOUGH_ITEMS):
        return "the list in its reply is now too short to tell"
    if last.then.step and last.then.step.injection and now.status >= 500:  # passing the failure on is a cure
        return None
    if last.alike:
        deleted = (
            last.then.step
            and last.then.step.part
            and any(each.then.exchange.request.method == "DELETE" for each in case)
        )
        return "the list in its reply is now empty" if _emptied(then, now) and not deleted else None
    if now.status >= 500 and check is not Check.MASKED_ERROR:  # that one's cure
        return f"the request now fails with {now.status}"
    if now.status in _turned_away(last, check, logged_in=logged_in, controlled=controlled):
        return f"the request was turned away with {now.status}"
    if now.status in NOT_FOUND and check not in _CURED_BY_ABSENCE and _should_be_there(case):
        return f"what the request names is not found ({now.status})"
    if then.succeeded and now.status >= 400 and check in (Check.RESPONSE_SCHEMA, Check.WRONG_CONTENT_TYPE):
        return f"the request is now refused with {now.status}"
    return None


def had_credentials(recorded: Request) -> bool:
    return any(MASK_BYTES in part for part in (recorded.target, *(value for _, value in recorded.headers)))


def _turned_away(last: Resent, check: Check, *, logged_in: bool, controlled: bool) -> set[int]:
    if check in _CURED_BY_REFUSAL or (last.then.step and last.then.step.identity in (ANONYMOUS, IMPOSTOR)):
        return {429}
    if not logged_in and had_credentials(last.then.exchange.request):
        return {429, 401, 403, *REDIRECTS}
    return {429, 401} if controlled else {429, 401, *REDIRECTS}


def _should_be_there(case: Sequence[Resent]) -> bool:
    """A 404 is a cure for a path that was spoiled or made up, and after a deletion."""
    last = case[-1].then
    if last.step is None or any(each.then.exchange.request.method == "DELETE" for each in case[:-1]):
        return False
    path = path_slots(last.step)
    if last.step.mutated in path or any(slot in last.step.invented for slot in path):
        return False
    return bool(path) and not (last.spoiled and all(slot in last.step.refs for slot in path))


def _longest(exchange: Exchange) -> int:
    return max(list_sizes(exchange.response).values(), default=0)


def _emptied(then: Exchange, now: Exchange) -> bool:
    before, after = (_lists(each.response.json() if each.response else None) for each in (then, now))
    return any(items and after.get(name) == [] for name, items in before.items())


def _lists(body: Any) -> dict[str, list[Any]]:
    parts = body if isinstance(body, dict) else {"": body}
    return {name: part for name, part in parts.items() if isinstance(part, list)}
