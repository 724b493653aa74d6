"""What a write is done to. One that names nothing may change what there is only one of, or all that there is."""

import re
from collections.abc import Sequence

from resthound.model.slots import BODY, Location, Slot, walk
from resthound.spec.names import head_noun, words
from resthound.spec.routes import MAKING, Role, Route
from resthound.spec.schemas import Schemas
from resthound.tester.description.forms import generic
from resthound.tester.description.keywords import main_type
from resthound.tester.description.routes import disrupts
from resthound.tester.protections.pins import Pins
from resthound.tester.protections.scope import Review
from resthound.tester.vocabulary import CHANGING, SETTINGS
from resthound.tester.world.drafts import Draft
from resthound.tester.world.ownership import Key

_OVERWRITES = re.compile(r"upsert|(?:or|/) ?(?:update|replace|overwrite)|(?:update|replace)s? or\b", re.I)
_EVERYTHING = frozenset({"all", "everything"})


def has_own_target(review: Review, pins: Pins) -> bool:
    """Whether it is done to something of ours, to something that does not exist, or to what the user chose."""
    draft = review.draft
    route, form = draft.route, draft.form
    pinned = {each.slot: each for each in review.pinned}
    for variable in route.variables:
        is_item = route.is_item and variable is route.variables[-1]
        if variable.slot in pinned:  # a pinned tenant is no leave to empty all its collections
            if is_item or pins.is_for_operation(form, pinned[variable.slot]):
                return True
        elif is_item or (variable.context and (variable.slot in review.ours or variable.slot in review.lacking)):
            return True
    if any(value is True and not _EVERYTHING.isdisjoint(words(slot.name)) for slot, value in walk(draft.values)):
        return False
    if any(pins.is_for_operation(form, each) for each in review.pinned):
        return True
    return any(_is_target(draft, slot, key) for slot, key in review.ours.items() if slot.location is not Location.PATH)


def _is_target(draft: Draft, slot: Slot, key: Key) -> bool:
    route, required = draft.route, not draft.form.optional_holders(generic(slot))
    if _is_settings(route) or (draft.raw_body is not None and slot.within(BODY)):
        return False
    of_its_kind = not route.vocabulary.isdisjoint(key.route.subject[-1:])
    if route.role is Role.DELETE:  # an optional filter that the server ignores would leave it all to delete
        return of_its_kind and required
    return of_its_kind or (required and route.operation.method == "POST")


def _is_settings(route: Route) -> bool:
    return not SETTINGS.isdisjoint(route.tail[-1:])


def only_adds(review: Review, siblings: Sequence[Route], schemas: Schemas) -> bool:
    """Whether it is a creation that leaves what exists as it is. `siblings` share its path."""
    route = review.draft.route
    operation = route.operation
    if route.role is not Role.CREATE or disrupts(route) or _is_settings(route):
        return False
    if _OVERWRITES.search(f"{operation.summary} {operation.description[:200]}"):
        return bool(review.made_up)
    if not CHANGING.isdisjoint(words(operation.summary)[:1]):
        return False
    if route.has_items or not MAKING.isdisjoint(route.tail[-1:]):
        return True
    says_created = any(reply.status == "201" for reply in operation.replies)
    lists = [_lists(each, schemas) for each in siblings if each.operation.method == "GET"]
    if any(each.role is Role.WRITE for each in siblings) or False in lists:
        return False
    return says_created or None not in lists


def _lists(reader: Route, schemas: Schemas) -> bool | None:
    """Whether its reply is documented as a list, bare or in an envelope. None if it is not documented."""
    reply = reader.operation.reply_for(200)
    shape = schemas.shape(reply.contents[0].schema) if reply and reply.contents else {}
    if main_type(shape) == "array":
        return True
    holders = [part for name, part in shape.get("properties", {}).items() if head_noun(name) in (None, *reader.subject)]
    return any(main_type(schemas.shape(part)) == "array" for part in holders) if shape.get("properties") else None
