"""Whether the server itself treats an object as private to its owner. Without such evidence, access is no fault."""

from collections.abc import Sequence
from typing import Any, Final

from resthound.checks.readings import Call, at, in_role, parts
from resthound.model.faults import Beat
from resthound.model.http import ABSENT
from resthound.model.slots import BODY
from resthound.spec.names import IDENTIFIERS, words

# Roles. Each of the other user's requests is held against the same one from the owner.
SET_UP: Final = "set_up"
OWNER_READ, OTHER_READ = "owner_read", "other_read"
OWNER_LIST, OTHER_LIST = "owner_list", "other_list"
OWNER_UPDATE, OTHER_UPDATE = "owner_update", "other_update"

REFUSALS: Final = (401, 403, 404)
_DEEPEST_LIST = 3


def evidence(calls: Sequence[Call]) -> Beat | None:
    """That the other user may not see it."""
    return _refusal(calls, OWNER_READ, OTHER_READ) or _refusal(calls, OWNER_LIST, OTHER_LIST) or _hidden(calls)


def read_refusal(calls: Sequence[Call]) -> Beat | None:
    return _refusal(calls, OWNER_READ, OTHER_READ)


def update_refusal(calls: Sequence[Call]) -> Beat | None:
    """That the other user may not edit it, though anyone may see it."""
    return _refusal(calls, OWNER_UPDATE, OTHER_UPDATE)


def is_listed_for_other(calls: Sequence[Call]) -> bool:
    return any(_holds(listing, calls) for listing in in_role(calls, OTHER_LIST))


def _pairs(calls: Sequence[Call], owner_role: str, other_role: str) -> list[tuple[Call, Call]]:
    """A store may be slow to show a new object, so absence counts only after the owner's request."""
    own = {call.line: call for call in in_role(calls, owner_role) if call.ok}
    pairs = ((own[call.line], call) for call in in_role(calls, other_role) if call.line in own)
    return [(one, other) for one, other in pairs if other.status in (401, 403) or one.exchange.id < other.exchange.id]


def _refusal(calls: Sequence[Call], owner_role: str, other_role: str) -> Beat | None:
    for own, other in _pairs(calls, owner_role, other_role):
        if other.status in REFUSALS:
            text = f"{other.line} answers {other.status} to {other.step.identity}, {own.status} to {own.step.identity}"
            return other.beat("private", text)
    return None


def _hidden(calls: Sequence[Call]) -> Beat | None:
    """A first page may lack the newest item. Then the other's list must be whole, or have nothing in common."""
    for own, other in _pairs(calls, OWNER_LIST, OTHER_LIST):
        mine, theirs = _items(own.body), _items(other.body)
        if other.body is ABSENT or not mine or not _keys(own, calls) or _holds(other, calls):
            continue
        known = [_names(item) for item in theirs]
        apart = all(_names(item) and _names(item) not in known for item in mine)
        if _holds(own, calls) or len(theirs) < len(mine) or apart:
            return other.beat("private", f"{other.line} hides it from {other.step.identity}")
    return None


def _items(body: Any) -> list[dict[str, Any]]:
    lists = (part for slot, part in parts(body).items() if isinstance(part, list) and len(slot.tokens) < _DEEPEST_LIST)
    return max(([item for item in each if isinstance(item, dict)] for each in lists), key=len, default=[])


def _names(item: dict[str, Any]) -> dict[str, Any]:
    named = ((name, value) for name, value in item.items() if type(value) in (str, int))
    return {name: value for name, value in named if words(name)[-1:] and words(name)[-1] in IDENTIFIERS}


def _keys(listing: Call, calls: Sequence[Call]) -> dict[str, Any]:
    """What names the owner's new item of this list."""
    made = [call for call in in_role(calls, SET_UP) if call.ok and call.exchange.request.method in ("POST", "PUT")]
    path = listing.exchange.request.path.rstrip("/")
    here = [each for each in made if path in _with_parent(each.exchange.request.path.rstrip("/"))]
    for call in (here or made[::-1])[:1]:
        for body in (call.body, call.step.values.get(BODY, ABSENT)):
            if isinstance(item := unwrapped(body), dict) and _names(item):
                return _names(item)
    return {}


def _with_parent(path: str) -> tuple[str, str]:
    return path, path.rpartition("/")[0]


def _holds(listing: Call, calls: Sequence[Call]) -> bool:
    keys = _keys(listing, calls)
    common = ([item[name] == value for name, value in keys.items() if name in item] for item in _items(listing.body))
    return any(agreed and all(agreed) for agreed in common)


def unwrapped(body: Any) -> Any:
    """The object in an envelope such as {"data": {...}}."""
    if not isinstance(body, dict) or _names(body):
        return body
    inner = (at(body, BODY.child(name)) for name in body)
    return next((each for each in inner if isinstance(each, dict) and _names(each)), body)
