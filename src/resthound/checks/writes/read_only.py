"""`read_only_written`: a value sent for a field that the description calls read-only is stored."""

from typing import Any

from resthound.checks.bodies import is_masked
from resthound.checks.definition import Kind
from resthound.checks.fields import Item, Path, alike, dotted, written
from resthound.checks.findings import Finding, Observations, Verdicts, shown
from resthound.checks.writes.roles import BEFORE, READ_BACK
from resthound.checks.writes.views import view
from resthound.model.faults import Beat, Check
from resthound.model.http import ABSENT
from resthound.model.slots import tokens_of
from resthound.model.steps import ATTEMPT

STORED = "stored"
KINDS = {STORED: Kind("A read shows the value that was sent for a read-only field.")}


def is_taken(path: Path, sent: Any, before: Item, after: Item) -> bool:
    new = after.get(path)
    if before.place(path) not in (None, after.place(path)):  # a namesake has appeared in a free-form object
        return False
    return new is not ABSENT and not is_masked(new) and alike(sent, new) and not alike(sent, before.get(path))


def stored(seen: Observations) -> Finding | None:
    """The read before follows the same write without that field, so that a side effect is not taken for the value."""
    if not (found := seen.last(BEFORE, ATTEMPT, READ_BACK)):
        return None
    path, (before, write, read) = tokens_of(seen.about), found
    sent, old, new = written(write.values).get(path, ABSENT), view(seen, before), view(seen, read)
    if sent is ABSENT or not (old and write.exchange.succeeded and is_taken(path, sent, old, new)):
        return None
    name, place = dotted(path), new.place(path) or ()
    story = (
        write.beat("sent", f"{write.operation} with {name} = {shown(sent)}; answered {write.exchange.status}"),
        read.beat("read back", f"{read.operation} gives {name} = {shown(new.get(path))}"),
        Beat("expected", f"a refusal, or the server's own value: without the field it was {shown(old.get(path))}"),
    )
    test = f"assert {new.in_test(place)} != {new.get(path)!a}, {f'{name} is read-only'!a}"
    return Finding(write.operation, f"{name} is read-only, and yet can be set", name, story, (test,))


VERDICTS = Verdicts(Check.READ_ONLY_WRITTEN, {STORED: stored})
