"""The ways in which a list can be wrong."""

from resthound.checks.definition import Kind
from resthound.checks.findings import Verdicts
from resthound.checks.listings import filters, members, orders, paging
from resthound.model.faults import Check

PAGING, LIMIT, FILTER, ORDER, MISSING, DELETED = "paging", "limit", "filter", "order", "missing", "deleted"
KINDS = {
    PAGING: Kind("Pages repeat items, or leave some out."),
    LIMIT: Kind("A page has more items than were asked for."),
    FILTER: Kind("A filter lets through items that do not match, or leaves out some that do."),
    ORDER: Kind("The list is not in the order that was asked for."),
    MISSING: Kind("A new item is not listed, though its twin is."),
    DELETED: Kind("A deleted item is still listed."),
}
VERDICTS = Verdicts(
    Check.WRONG_LISTING,
    {
        PAGING: paging.paging,
        LIMIT: paging.limit,
        FILTER: filters.filtering,
        ORDER: orders.order,
        MISSING: members.missing,
        DELETED: members.deleted,
    },
)
