"""Which operations destroy, only ask, or concern accounts, and in which order to try them."""

import re
from collections.abc import Iterable

from resthound.spec.names import Words, words
from resthound.spec.routes import DISRUPTIVE, MAKING, Role, Route
from resthound.tester.vocabulary import ASKING, LOGIN, SIGNING_UP


def disrupts(route: Route) -> bool:
    return route.may_act and not DISRUPTIVE.isdisjoint(route.tail)


def concerns_login(names: Iterable[str]) -> bool:
    found = set(names)
    return not LOGIN.isdisjoint(found) or {"api", "key"} <= found


def is_about_accounts(route: Route) -> bool:
    """Whether what it works on is an account, a token or the like."""
    if sets_password(route) or not SIGNING_UP.isdisjoint(route.tail[-1:]):
        return True
    if route.variables and (route.role is not Role.CREATE or route.is_item or route.may_act):
        last = route.variables[-1]
        return concerns_login(_last_name(last.collection)) or words(last.slot.name)[:1] == ("user",)
    return concerns_login(route.tail[-2:] if route.role is Role.ACT else _last_name(route.home))


def _last_name(collection: str) -> Words:
    """`users` in /users/v1."""
    return words(re.sub(r"(/v\d\w*)+$", "", collection).rpartition("/")[2])


def sets_password(route: Route) -> bool:
    """A boarding pass is none."""
    return route.role is not Role.READ and bool(re.search(r"(?i)passw|pwd|/pass(/|$)", route.shape))


def only_asks(route: Route) -> bool:
    """A POST that is named, or summed up, like a question."""
    names = (words(route.shape.rpartition("/")[2]), words(route.operation.summary))
    verbs = [name[0] for name in names if name and name[:2] not in (("check", "in"), ("check", "out"))]
    acts = route.operation.method == "POST" and route.may_act
    return acts and not ASKING.isdisjoint(verbs) and DISRUPTIVE.isdisjoint(route.tail) and MAKING.isdisjoint(verbs)


def is_bulk_delete(route: Route) -> bool:
    return route.role is Role.DELETE and not route.is_item and route.has_items


def is_destructive(route: Route) -> bool:
    """Whether the resource that the path names may be of no further use afterwards."""
    if route.role is Role.ACT:
        return disrupts(route)
    return is_bulk_delete(route) or (route.is_item and route.role in (Role.DELETE, Role.WRITE))


def first_pass_order(route: Route) -> tuple[int, int, int]:
    """Plain reads show what exists. Then level by level, making before reading; whatever destroys comes last."""
    depth = len({variable.collection for variable in route.variables})
    if route.role is Role.DELETE or is_destructive(route):
        return 2, route.role is Role.DELETE, -depth
    return int(route.role is not Role.READ or depth > 0), depth, route.role is not Role.CREATE
