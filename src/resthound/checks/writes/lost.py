"""`lost_write`: an accepted value is not stored, or not whole, or the write changes a field that it did not name."""

from typing import Any

from resthound.checks.bodies import is_masked
from resthound.checks.definition import Category, Kind
from resthound.checks.fields import Item, Path, alike, dotted, is_distinct, leaves, may_be_stale, written
from resthound.checks.findings import Finding, Observation, Observations, Verdicts, shown
from resthound.checks.writes.roles import AGAIN, BEFORE, CONTROL, READ_BACK, WRITE
from resthound.checks.writes.views import view
from resthound.model.faults import Beat, Check
from resthound.model.http import ABSENT, Exchange
from resthound.model.slots import tokens_of
from resthound.spec.names import squashed

NOT_STORED, ALTERED, OTHER_FIELD = "not_stored", "altered", "other_field"
KINDS = {
    NOT_STORED: Kind("An accepted value made no difference to what is read back."),
    ALTERED: Kind("An accepted value was cut short or garbled."),
    OTHER_FIELD: Kind(
        "A write changed a field that it was not asked to change.", Category(119, "HTTP_INVALID_MERGE_PATCH")
    ),
}


def is_done(write: Exchange) -> bool:
    """A 202 promises nothing yet."""
    return write.succeeded and write.status != 202


def is_ignored(path: Path, sent: Any, before: Item, after: Item) -> bool:
    """Whether the field shows what it would show without the write."""
    old, new = before.get(path), after.get(path)
    if new is ABSENT or new != old or alike(sent, new) or is_masked(new) or is_masked(sent) or isinstance(new, dict):
        return False
    # A new address may wait for its confirmation in `pending_email`.
    near = (value for place, value in leaves(after.body) if squashed(path[-1]) in squashed("".join(place)))
    return not (is_distinct(sent) and any(alike(sent, value) for value in near))


def is_damaged(sent: Any, got: Any) -> bool:
    if isinstance(sent, list) and isinstance(got, list):
        return 0 < len(got) < len(set(map(repr, sent))) and all(each in sent for each in got)
    if not isinstance(sent, str) or not isinstance(got, str) or is_masked(got) or not got:
        return False
    # A text that ends in an ellipsis is no prefix: that server shortens on purpose, and says so.
    cut = len(got) < len(sent.rstrip()) and sent.startswith(got)
    garbled = any(mark in got and mark not in sent for mark in "?\ufffdÃ")
    return cut or (garbled and not sent.isascii() and got[:3] == sent[:3])


def not_stored(seen: Observations) -> Finding | None:
    """For a creation, the read before is that of another resource, which was created without the value."""
    if not (found := _reads(seen)):
        return None
    path, (before, write, *reads) = tokens_of(seen.about), found
    sent, old = written(write.values).get(path, ABSENT), view(seen, before)
    if sent is ABSENT or not all(is_ignored(path, sent, old, view(seen, each)) for each in reads):
        return None
    name, place = dotted(path), old.place(path) or ()
    story = (_sent(write, name, sent), _read(seen, reads[-1], path), Beat("expected", f"{name} = {shown(sent)}"))
    test = f"assert {view(seen, reads[-1]).in_test(place)} != {old.in_test(place)}, {f'{name} was not stored'!a}"
    return Finding(write.operation, f"{name} is accepted but not stored", name, story, (test,))


def altered(seen: Observations) -> Finding | None:
    if not (found := _reads(seen)):
        return None
    path, (_, write, *reads) = tokens_of(seen.about), found
    sent, last = written(write.values).get(path), view(seen, reads[-1])
    if not all(is_damaged(sent, view(seen, each).get(path)) for each in reads):
        return None
    name, place = dotted(path), last.place(path) or ()
    story = (_sent(write, name, sent), _read(seen, reads[-1], path), Beat("expected", "the value whole, or a refusal"))
    got, wanted = last.in_test(place), ascii(sent)
    test = f"assert sorted({got}) == sorted({wanted})" if isinstance(sent, list) else f"assert {got} == {wanted}"
    return Finding(write.operation, f"{name} is accepted but not stored whole", name, story, (test,))


def other_field(seen: Observations) -> Finding | None:
    if not (found := _reads(seen)) or not (control := seen.last(CONTROL)):
        return None
    path, (before, write, *reads) = tokens_of(seen.about), found
    old, sent = view(seen, before), written(write.values)
    value, place = old.get(path), old.place(path)
    if place is None or is_masked(value) or view(seen, control[0]).get(path) != value:
        return None
    if not alike(sent.get(path, value), value) or any(alike(value, view(seen, each).at(place)) for each in reads):
        return None
    if _replaces_its_holder(write, path, old):
        return None
    name = dotted(path)
    changes = ", ".join(f"{dotted(each)} = {shown(new)}" for each, new in sent.items() if not alike(new, old.get(each)))
    story = (
        before.beat("before", f"{name} = {shown(value)}"),
        write.beat("sent", f"{write.operation} to change only {changes}; answered {write.exchange.status}"),
        _read(seen, reads[-1], path),
        Beat("expected", f"{name} unchanged"),
    )
    new = view(seen, reads[-1])
    test = f"assert {new.in_test(place)} == {old.in_test(place)}, {f'{name} changed too'!a}"
    return Finding(write.operation, "a write changes a field that it was not asked to change", "", story, (test,))


def _replaces_its_holder(write: Observation, path: Path, item: Item) -> bool:
    """What looks like a request's envelope may be one field of the resource, which a plain PATCH replaces whole."""
    is_plain = "patch" not in write.exchange.request.media_type
    return is_plain and item.has_own(path[0]) and any(each[:1] == path[:1] for each in written(write.values))


def _reads(seen: Observations) -> list[Observation]:
    """The read before, the write and both reads after, if all of them can be relied on."""
    found = seen.last(BEFORE, WRITE, READ_BACK, AGAIN)
    reads = [each for each in found if each.role != WRITE]
    sound = (
        found
        and is_done(found[1].exchange)
        and all(view(seen, each) and not may_be_stale(each.exchange) for each in reads)
    )
    return found if sound else []


def _sent(write: Observation, name: str, value: Any) -> Beat:
    return write.beat("sent", f"{write.operation} with {name} = {shown(value)}; answered {write.exchange.status}")


def _read(seen: Observations, read: Observation, path: Path) -> Beat:
    return read.beat("read back", f"{read.operation} gives {dotted(path)} = {shown(view(seen, read).get(path))}")


VERDICTS = Verdicts(Check.LOST_WRITE, {NOT_STORED: not_stored, ALTERED: altered, OTHER_FIELD: other_field})
