"""What was created appears in its list, and what was deleted does not."""

from typing import Any

from resthound.checks.fields import Item, may_be_stale, pointer, scalars
from resthound.checks.findings import Finding, Observation, Observations
from resthound.checks.listings.lists import WHOLE, WHOLE_AGAIN, Listing, asked, few
from resthound.checks.writes.lost import is_done
from resthound.model.faults import Beat
from resthound.model.http import NOT_FOUND
from resthound.model.slots import Location
from resthound.spec.names import squashed

TWIN, CREATE, DELETE, GONE = "twin", "create", "delete", "gone"


def missing(seen: Observations) -> Finding | None:
    """A list may hide drafts, or show another's items. So it must show a twin that was created in the same way."""
    if not (found := seen.last(TWIN, CREATE, WHOLE_AGAIN)):
        return None
    twin, creation, read = found
    listing = Listing(read.exchange)
    if not (listing and listing.is_whole and is_done(creation.exchange)) or may_be_stale(read.exchange):
        return None
    position, made = listing.made_by(twin), Item(creation.exchange)
    place = made.place(listing.key) if listing.key else None
    if position is None or place is None or listing.made_by(creation) is not None:
        return None
    story = (
        twin.beat("sent", f"{twin.operation}, which created {listing.keys[position][:60]}"),
        creation.beat("sent", f"the same with other names, which created {made.at(place)}"),
        read.beat("read back", f"{asked(read)} gives {few(listing.keys)}"),
        Beat("expected", "both items"),
    )
    test = f"assert {creation.reply}.at({pointer(place)!a}) in {listing.in_test(read.reply)}"
    return Finding(read.operation, "a new item is missing from the list", "", story, (test,))


def deleted(seen: Observations) -> Finding | None:
    """An item that the list marks as deleted has changed. One that can still be read is another check's."""
    if not (found := seen.last(CREATE, WHOLE, DELETE, WHOLE_AGAIN)):
        return None
    creation, first, deletion, read = found
    before = Listing(first.exchange)
    after, position = Listing(read.exchange, before), before.made_by(creation)
    if position is None or not is_done(deletion.exchange) or may_be_stale(read.exchange) or not before.is_distinct:
        return None
    readable = any(each.exchange.as_meant().status not in NOT_FOUND for each in seen.all(GONE))
    if readable or before.items[position] not in after.items or _misnames(deletion, before.items[position]):
        return None
    story = (
        deletion.beat(
            "sent", f"{deletion.operation} for {before.keys[position][:60]}; answered {deletion.exchange.status}"
        ),
        read.beat("read back", f"{asked(read)} still has it, unchanged"),
        Beat("expected", "a list without it"),
    )
    test = f"assert {before.in_test(read.reply, ())} != {before.in_test(first.reply, ())}, 'the item is still listed'"
    return Finding(read.operation, "a deleted item is still listed", "", story, (test,))


def _misnames(deletion: Observation, item: Any) -> bool:
    """The server tidied the name that it was given, so the deletion was of something that never existed."""
    held = {value for _, value in scalars(item) if isinstance(value, str)}
    named = {str(value) for slot, value in deletion.values.items() if slot.location is Location.PATH}
    return not set(map(squashed, named - held)).isdisjoint(map(squashed, held))
