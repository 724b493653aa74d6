"""Sends a recorded case again, taking ids from the new replies in place of the recorded ones."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from resthound.model.http import ABSENT, SAFE_METHODS, Exchange, Request
from resthound.model.slots import Location, value_at, with_value
from resthound.model.steps import Ref, Step
from resthound.net.context import CONTEXT_HEADERS
from resthound.spec.schemas import ANYTHING, Schemas
from resthound.store.secrets import MASK_BYTES
from resthound.tester.compose.values.hosts import is_address
from resthound.tester.sending import Sender
from resthound.tester.world.pool import is_usable, located, part_of, value_of

_OF_ONE_SENDING = CONTEXT_HEADERS | {b"host", b"content-length", b"transfer-encoding", b"connection"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?![\da-f-])")
_UUID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")


async def replay_case(
    case: Sequence[tuple[Exchange, Step | None]], sender: Sender, schemas: Schemas, base_paths: tuple[str, str]
) -> tuple[Exchange, ...]:
    """The new exchanges, one for each recorded one. `base_paths` are the recorded one and the new one."""
    sent: dict[int, tuple[Exchange, Step | None]] = {}
    renamed: dict[Any, Any] = {}
    for recorded, step in case:
        if step is None:
            request = recorded.request
            masked = had_credentials(request)
            sent[recorded.id] = await sender.send_as_is(_moved(request, *base_paths), with_credentials=masked), None
        else:
            writes = recorded.request.method not in SAFE_METHODS
            step = _rebound(_renamed(step, renamed, writes=writes), sent, schemas)
            sent[recorded.id] = await sender.send_step(step), step
    return tuple(exchange for exchange, _ in sent.values())


def had_credentials(recorded: Request) -> bool:
    return any(MASK_BYTES in part for part in (recorded.target, *(value for _, value in recorded.headers)))


def _renamed(step: Step, renamed: dict[Any, Any], *, writes: bool) -> Step:
    """Cases share their set-up, and the database may not be fresh, so made-up names are made up anew for each."""
    values = step.values
    for slot in step.invented:
        old = value_at(values, slot)
        if type(old) in (str, int) and (writes or old in renamed):  # a read may have guessed a real name, such as USD
            values = with_value(values, slot, renamed.setdefault(old, _another(old)))
    return replace(step, values=values)


def _another(old: str | int) -> str | int:
    """The same characters in another order, which keeps to nearly any pattern that the old value kept to."""
    if isinstance(old, int):
        return old - secrets.randbelow(10**6) if old >= 10**8 else old
    if _DATE.match(old) or is_address(old):  # shuffled, a date is invalid and an address is somebody's
        return old
    characters = list(old)
    start = old.index("://") + 3 if "://" in old else 1
    fixed = (14, 19) if _UUID.fullmatch(old) else ()  # its version and variant
    end = min((old.index(mark) for mark in "@." if mark in old), default=len(old))
    for belongs in (str.islower, str.isupper, str.isdecimal):
        places = [index for index in range(start, end) if belongs(old[index]) and index not in fixed]
        for index, other in zip(places, secrets.SystemRandom().sample(places, len(places)), strict=True):
            characters[index] = old[other]
    return "".join(characters)


def _rebound(step: Step, sent: dict[int, tuple[Exchange, Step | None]], schemas: Schemas) -> Step:
    values, refs = step.values, {}
    for slot, ref in step.refs.items():
        if ref.exchange in sent:
            refs[slot] = replace(ref, exchange=sent[ref.exchange][0].id)
            if is_usable(value := _resolve(ref, *sent[ref.exchange], schemas)):
                values = with_value(values, slot, _like(value_at(values, slot), value))
    after = tuple(sent[number][0].id for number in step.after if number in sent)
    return replace(step, values=values, refs=refs, after=after)


def _resolve(ref: Ref, exchange: Exchange, step: Step | None, schemas: Schemas) -> Any:
    if ref.sent:
        return value_at(step.values, ref.slot) if step else ABSENT
    if exchange.response is None or not exchange.succeeded:
        return ABSENT
    if ref.slot.location is Location.HEADER:
        return located(exchange.response.header(ref.slot.name) or "")
    return part_of(value_of(exchange.response, ANYTHING, schemas), ref.slot.tokens)


def _like(old: Any, new: Any) -> Any:
    if isinstance(old, str):
        return str(new)
    return int(new) if isinstance(old, int) and isinstance(new, str) and new.isascii() and new.isdecimal() else new


def _moved(request: Request, old_base: str, new_base: str) -> Request:
    headers = [(name, value) for name, value in request.headers if name.lower() not in _OF_ONE_SENDING]
    target = request.target
    if target.startswith(old_base.encode()):
        target = new_base.encode() + target.removeprefix(old_base.encode())
    return replace(request, target=target, headers=tuple(each for each in headers if MASK_BYTES not in each[1]))
