"""Which operations destroy, and so in which order to try them."""

from resthound.spec.routes import DISRUPTIVE, Role, Route, Variable, routes_of

__all__ = ["Role", "Route", "Variable", "disrupts", "first_pass_order", "is_bulk_delete", "is_destructive", "routes_of"]


def disrupts(route: Route) -> bool:
    return route.may_act and not DISRUPTIVE.isdisjoint(route.tail)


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
