"""The requests of an experiment by their roles, and what differs between two readings of one thing."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from resthound.checks.fields import body_of
from resthound.checks.seen import Seen
from resthound.model.faults import Beat
from resthound.model.http import ABSENT, Exchange, Message
from resthound.model.slots import BODY, Slot, value_at, walk
from resthound.model.steps import Step
from resthound.model.text import one_line

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:|\w{3}, \d\d \w{3} \d{4}")
_EPOCH = 10**9  # seconds, from which a number is taken for a time


class Call(NamedTuple):
    """One request of an experiment. A strategy judges its first look by the same function as the check."""

    role: str
    exchange: Exchange
    step: Step

    @property
    def ok(self) -> bool:
        return self.exchange.succeeded

    @property
    def status(self) -> int:
        return self.exchange.as_meant().status

    @property
    def body(self) -> Any:
        """ABSENT unless it is a success in whole JSON."""
        return body_of(self.exchange)

    @property
    def name(self) -> str:
        """Of its reply in an exported test."""
        return f"reply_{self.exchange.id}"

    @property
    def line(self) -> str:
        request = self.exchange.request
        return f"{request.method} {one_line(request.target.decode(errors='replace'), 120)}"

    def beat(self, label: str, text: str) -> Beat:
        return Beat(label, text, self.exchange.id)


def calls_of(seen: Seen, check: str) -> list[Call]:
    """At the last request of an experiment for this check, all of its requests."""
    part = seen.purpose.part if seen.purpose else None
    members = seen.experiment if part and part.kind.partition(":")[0] == check else ()
    return [Call(each.step.part.role, each.exchange, each.step) for each in members if each.step and each.step.part]


def in_role(calls: Iterable[Call], *roles: str) -> list[Call]:
    return [call for call in calls if call.role in roles]


def parts(body: Any) -> dict[Slot, Any]:
    """Every part of a JSON value, containers included."""
    return {} if body is ABSENT else dict(walk({BODY: body}))


def leaves(body: Any) -> dict[Slot, Any]:
    return {slot: value for slot, value in parts(body).items() if not isinstance(value, dict | list)}


def at(body: Any, slot: Slot) -> Any:
    return value_at({BODY: body}, slot)


def is_moment(value: Any) -> bool:
    return bool(_MOMENT.match(value)) if isinstance(value, str) else type(value) in (int, float) and value >= _EPOCH


def changes(before: Any, after: Any) -> Iterator[tuple[Slot, Any, Any]]:
    """The values, and the lengths of lists, that differ. A time that has only moved on is no change."""
    if before is ABSENT or after is ABSENT:
        return
    old, new, resized = parts(before), parts(after), list[Slot]()
    for slot in {**old, **new}:
        was, now = old.get(slot), new.get(slot)
        if was == now or any(map(slot.within, resized)) or (is_moment(was) and is_moment(now)):
            continue
        if isinstance(was, list) and isinstance(now, list) and len(was) != len(now):
            resized.append(slot)
            yield slot, was, now
        elif not isinstance(was, dict | list) and not isinstance(now, dict | list):
            yield slot, was, now


def field_name(slot: Slot) -> str:
    return ".".join(token for token in slot.tokens if not token.isdecimal()) or "the list"


def shown(value: Any) -> str:
    if isinstance(value, list):
        return f"{len(value)} item{'s' * (len(value) != 1)}"
    return one_line(json.dumps(value, ensure_ascii=False), 80)


def excerpt(message: Message | None) -> str:
    return one_line(message.text, 160) if message else ""
