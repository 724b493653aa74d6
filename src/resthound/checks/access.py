"""One user reads, changes or deletes what is private to another.

A failure needs all of three: evidence of privacy, the other user's success, and proof of what that came to. A read is
proved by the owner's data in the reply, and a write by the owner's next read.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Final, NamedTuple

from resthound.checks import privacy
from resthound.checks.bodies import is_masked
from resthound.checks.definition import Kind
from resthound.checks.fields import as_number, is_distinct
from resthound.checks.privacy import REFUSALS, SET_UP
from resthound.checks.readings import Call, calls_of, changes, excerpt, field_name, in_role, leaves, parts, shown
from resthound.checks.seen import Seen
from resthound.model.faults import Beat, Check, Failure
from resthound.model.http import ABSENT, SAFE_METHODS
from resthound.model.slots import Location, Slot, value_at, walk
from resthound.model.steps import ATTEMPT
from resthound.spec.names import words

TRIAL: Final = "access_trial"  # the kind of a first look, which is not judged

# Roles, besides those of `privacy`.
OWN_SET_UP: Final = "own_set_up"  # the other user's
BEFORE, AGAIN, AFTER = "before", "again", "after"  # the owner's reads; the second shows what moves by itself
ACCESS: Final = ATTEMPT
RESULT: Final = "result"  # the other user reads what the access made
RECEIVED: Final = "received"  # and so does the owner
ANYONE: Final = "anyone"  # a read without credentials
GUEST: Final = "guest"  # the request that showed privacy, without credentials

# How the other user names the object. A reference goes on with its input.
DIRECT, OWN_PARENT, LISTING, REFERENCE = "direct", "own_parent", "listing", "reference"
ONE_OF_TWO: Final = "one_of_two"  # a reference beside another of its kind, as the two accounts of a transfer are

KINDS: Final = {
    "read": Kind("A user reads another's object."),
    "change": Kind("A user changes another's object."),
    "delete": Kind("A user deletes another's object."),
    "action": Kind("A user acts on another's object, or adds to it."),
    OWN_PARENT: Kind("A user reaches another's object through a parent of their own."),
    REFERENCE: Kind("A user reads or changes another's object by sending its id in a body or a query."),
    LISTING: Kind("A list gives a user the whole of an object that they may not read."),
}
_VERBS = {"read": "reads", "change": "changes", "delete": "deletes", "action": "acts on"}
_UNGUESSABLE = re.compile(r"/(?=[\w-]*\d)[\w-]{20,}(/|$)")  # knowing such a link may be the permission


class _Proof(NamedTuple):
    deed: str
    beat: Beat
    assertion: str


def judge(seen: Seen) -> Failure | None:
    calls = calls_of(seen, Check.CROSS_USER_ACCESS)
    return finding(calls, calls[0].step.part.about) if calls and calls[0].step.part else None


def finding(calls: Sequence[Call], about: str) -> Failure | None:
    """`about` is how the object is named, and for a reference, after a space, by which input."""
    form, _, place = about.partition(" ")
    access = next(iter(in_role(calls, ACCESS)), None)
    made = in_role(calls, SET_UP)
    if access is None or not access.ok or not made or (private := _privacy(calls, access, form)) is None:
        return None
    if (proof := proof_of(calls, form)) is None or _is_public(calls, access):
        return None
    owner, other = made[-1].step.identity, access.step.identity
    kind = proof.deed if form == DIRECT else REFERENCE if form == ONE_OF_TWO else form
    way = {OWN_PARENT: " through a parent of their own", REFERENCE: f" by naming it in {place}", LISTING: " in a list"}
    creation = next((each for each in reversed(made) if each.status == 201), made[0])
    sent = f"{access.line} {excerpt(access.exchange.request)}".rstrip()
    story = (
        creation.beat("made", f"as {owner}: {creation.line}"),
        private,
        access.beat("sent", f"as {other}: {sent}, answered {access.status}"),
        proof.beat,
        Beat("expected", f"that {other} neither sees nor changes what is {owner}'s"),
    )
    return Failure(
        Check.CROSS_USER_ACCESS,
        access.exchange.id,
        access.step.operation,
        f"one user {_VERBS[proof.deed]} another's data{way.get(kind, '')}",
        place,
        related=tuple(call.exchange.id for call in calls if call.exchange.id < access.exchange.id),
        kind=kind,
        story=story,
        assertion=proof.assertion,
    )


def is_edit(access: Call) -> bool:
    """Whether it changes or deletes the object itself. Anyone may be meant to like it, or to comment on it."""
    return access.exchange.request.method in ("PUT", "PATCH", "DELETE") and access.step.operation.rstrip("/")[-1] == "}"


def _privacy(calls: Sequence[Call], access: Call, form: str) -> Beat | None:
    if form == LISTING:
        return privacy.read_refusal(calls)
    return privacy.evidence(calls) or (privacy.update_refusal(calls) if is_edit(access) else None)


def _is_public(calls: Sequence[Call], access: Call) -> bool:
    """Open to anyone. That says nothing if a caller without credentials is served everywhere like one more user."""
    opened = [call for call in in_role(calls, ANYONE) if call.ok]
    if not opened or is_edit(access):
        return False
    others = {call.line: call.status for call in in_role(calls, privacy.OTHER_READ, privacy.OTHER_LIST)}
    as_a_user = any(others.get(call.line) == call.status != 403 for call in in_role(calls, GUEST))
    return not as_a_user or bool(_UNGUESSABLE.search(opened[0].exchange.request.path))


def proof_of(calls: Sequence[Call], form: str) -> _Proof | None:
    access = in_role(calls, ACCESS)[0]
    if form == LISTING:
        return _listed_whole(calls, access)
    if access.exchange.request.method in SAFE_METHODS:
        return _secret_shown(calls) or _same_reply(calls, access, form)
    effect = next(_effects(calls, access, form), None)
    if form == ONE_OF_TWO or (form == REFERENCE and _is_gift(calls, access)):
        return effect
    return effect or _secret_shown(calls) or _planted(calls)


def _is_gift(calls: Sequence[Call], access: Call) -> bool:
    """An amount of the owner's has risen by what was sent, as a payee's balance does."""
    amounts = {as_number(value) for slot, value in _sent(access) if slot not in access.step.refs} - {None, 1}
    before = {call.line: call.body for call in in_role(calls, BEFORE, AGAIN)}
    moves = (each for call in in_role(calls, AFTER) for each in changes(before.get(call.line, ABSENT), call.body))
    return any((rise := _rise(was, now)) > 0 and round(rise, 6) in amounts for _, was, now in moves)


def _planted(calls: Sequence[Call]) -> _Proof | None:
    """What one user made is now the owner's alone. A message or a transfer would be open to both."""
    lost = [call for call in in_role(calls, RESULT)[-1:] if call.status in REFUSALS]
    for read in in_role(calls, RECEIVED) if lost else ():
        if read.ok:
            text = f"{read.line} answers {read.status} to {read.step.identity}, {lost[0].status} to its maker"
            return _Proof("action", read.beat("read back", text), f"assert not {read.name}.succeeded, {read.name}")
    return None


def _read(call: Call, assertion: str) -> _Proof:
    return _Proof("read", call.beat("got", excerpt(call.exchange.response)), f"{assertion}, {call.name}")


def _secret_shown(calls: Sequence[Call]) -> _Proof | None:
    """A text that the owner made up comes back to a user who never sent it."""
    sent = (value_at(call.step.values, slot) for call in in_role(calls, SET_UP) for slot in call.step.invented)
    known = str([call.step.values for call in in_role(calls, OWN_SET_UP, ACCESS, RESULT)])
    secrets = [each for each in sent if is_distinct(each) and each not in known]
    for call in in_role(calls, ACCESS, RESULT):
        text = call.exchange.response.text if call.exchange.response and call.ok else ""
        if secret := next((each for each in secrets if each in text), None):
            return _read(call, f"assert {secret!a}.encode() not in {call.name}.body")
    return None


def _is_id(slot: Slot) -> bool:
    return words(slot.name)[-1:] == ("id",)


def _same_reply(calls: Sequence[Call], access: Call, form: str) -> _Proof | None:
    """Both get the same, and it is about the owner's object: neither empty nor the same for every object."""
    reads = in_role(calls, BEFORE, AGAIN)
    if not reads or not reads[0].ok or _is_a_namesake(access, in_role(calls, SET_UP)):
        return None
    own, theirs = leaves(reads[0].body), leaves(access.body)
    asked = {str(value) for _, value in walk(access.step.values)}
    agreed = {slot: value for slot, value in own.items() if theirs.get(slot) == value}
    telling = {
        slot: value
        for slot, value in agreed.items()
        if value and value is not True and str(value) not in asked and not is_masked(value)
    }
    stored = {(slot.name, value) for call in in_role(calls, SET_UP) for slot, value in leaves(call.body).items()}
    stored -= {(slot.name, value) for call in in_role(calls, OWN_SET_UP) for slot, value in leaves(call.body).items()}
    tied = [slot for slot, value in telling.items() if (slot.name, value) in stored]
    named = (slot for slot, value in agreed.items() if str(value) in asked)
    # Under another parent, the same id may name another object.
    names_it = form == DIRECT and any((slot.name, agreed[slot]) in stored or _is_id(slot) for slot in named)
    # Some fields depend on who asks, such as permissions.
    if 2 * len(agreed) <= len(own.keys() & theirs.keys()) or not (tied or (names_it and telling)):
        return None
    slot = max(tied or telling, key=lambda each: len(str(telling[each])))
    pointer = ascii(slot.pointer)
    return _read(
        access, f"assert not {access.name}.succeeded or {access.name}.at({pointer}) != {reads[0].name}.at({pointer})"
    )


def _is_a_namesake(read: Call, made: Sequence[Call]) -> bool:
    """It shows the id of the owner's object with other texts than the owner gave: two tables count their ids apart."""
    item = privacy.unwrapped(read.body)
    if not isinstance(item, dict) or "id" not in item:
        return False

    def differs(call: Call, own: dict[str, Any]) -> bool:
        given = [(slot.name, text) for slot, text in _sent(call) if is_distinct(text) and own.get(slot.name) == text]
        return any(is_distinct(item.get(name)) and item[name] != text for name, text in given)

    replies = ((call, privacy.unwrapped(call.body)) for call in made)
    verdicts = [differs(call, own) for call, own in replies if isinstance(own, dict) and own.get("id") == item["id"]]
    return bool(verdicts) and all(verdicts)


def _listed_whole(calls: Sequence[Call], access: Call) -> _Proof | None:
    """A list may be meant to show a summary of what only the owner can open."""
    for read in in_role(calls, BEFORE):
        item = privacy.unwrapped(read.body)
        fields = (
            {name: value for name, value in item.items() if not isinstance(value, dict | list)}
            if isinstance(item, dict)
            else {}
        )
        listed = (part for part in parts(access.body).values() if isinstance(part, dict))
        if len(fields) > 1 and any(fields.items() <= part.items() for part in listed):
            own = f"{read.name}.at({next(slot.pointer for slot, part in parts(read.body).items() if part == item)!a})"
            assertion = f"assert not {access.name}.holds({own}), {access.name}"
            return _Proof("read", access.beat("got", f"among others, {excerpt(read.exchange.response)}"), assertion)
    return None


def _effects(calls: Sequence[Call], access: Call, form: str) -> Iterator[_Proof]:
    method, sent = access.exchange.request.method, {str(value) for _, value in _sent(access)}
    deed = "delete" if method == "DELETE" and is_edit(access) else "change" if method != "POST" else "action"
    for after in in_role(calls, AFTER):
        reads = [call for call in in_role(calls, BEFORE, AGAIN) if call.line == after.line]
        if not reads or not all(read.ok for read in reads):
            continue
        before, told = reads[-1], f"as {after.step.identity}: {after.line}"
        if after.status in (*REFUSALS[1:], 410):
            beat = after.beat("read back", f"{told} answered {before.status} before, and now {after.status}")
            yield _Proof(deed, beat, f"assert {after.name}.succeeded, {after.name}")
        restless = [slot for slot, _, _ in changes(reads[0].body, before.body)]
        found = [each for each in changes(before.body, after.body) if not any(map(each[0].within, restless))]
        if method in ("PUT", "PATCH") and sent and is_edit(access):
            found = [each for each in found if str(each[2]) in sent or isinstance(each[2], list)]
        if form == ONE_OF_TWO or (form == REFERENCE and _is_gift(calls, access)):  # a user may give, but not take
            found = [each for each in found if _rise(*each[1:]) < 0]
        for slot, was, now in sorted(found, key=lambda each: str(each[2]) not in sent):
            beat = after.beat("read back", f"{told}: {field_name(slot)} was {shown(was)}, and is now {shown(now)}")
            pointer = ascii(slot.pointer)
            yield _Proof(deed, beat, f"assert {after.name}.at({pointer}) == {before.name}.at({pointer}), {access.name}")


def _sent(call: Call) -> Iterator[tuple[Slot, Any]]:
    return (each for each in walk(call.step.values) if each[0].location in (Location.BODY, Location.QUERY))


def _rise(was: Any, now: Any) -> float:
    old, new = as_number(was), as_number(now)
    return 0 if old is None or new is None else new - old
