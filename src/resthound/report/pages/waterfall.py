"""A trace as rows: each span under its parent, placed in time."""

from collections.abc import Sequence
from dataclasses import dataclass

from resthound.model.traces import Span
from resthound.model.trees import Tree, callee, endpoint, failed, is_call

_MOST_ROWS = 40
_DEEPEST = 10
_THINNEST = 0.6  # percent


@dataclass(frozen=True, slots=True)
class Row:
    service: str
    name: str
    depth: int
    left: float  # percent of the trace's length
    width: float
    seconds: float
    status: int | None
    failed: bool
    is_origin: bool


@dataclass(frozen=True, slots=True)
class Waterfall:
    rows: Sequence[Row]
    hidden: int


def waterfall(spans: Sequence[Span], origin: str | None) -> Waterfall:
    """Of a long trace, the origin and the failed spans are kept first."""
    tree = Tree(spans)
    ordered, pending = [], [(span, 0) for span in reversed(tree.roots)]
    while pending:
        span, depth = pending.pop()
        ordered.append((span, depth))
        pending += [(child, depth + 1) for child in reversed(tree.children(span))]
    by_interest = sorted(ordered, key=lambda pair: (pair[0].span_id != origin, not failed(pair[0])))
    kept = {span.span_id for span, _ in by_interest[:_MOST_ROWS]}
    start = min((span.start for span in spans if span.start), default=0)
    length = max(max((span.end for span in spans), default=0) - start, 1)
    rows = [_row(span, depth, start, length, origin) for span, depth in ordered if span.span_id in kept]
    return Waterfall(rows, len(tree.spans) - len(rows))


def _row(span: Span, depth: int, start: int, length: int, origin: str | None) -> Row:
    nanoseconds = max(span.end - span.start, 0)
    left = min(max(100 * (span.start - start) / length, 0), 100 - _THINNEST)
    width = min(max(100 * nanoseconds / length, _THINNEST), 100 - left)
    name = endpoint(span)
    if is_call(span):
        name = f"calls {name or callee(span) or ''}"
    return Row(
        span.service,
        name,
        min(depth, _DEEPEST),
        round(left, 2),
        round(width, 2),
        nanoseconds / 1e9,
        span.status,
        failed(span),
        span.span_id == origin,
    )
