"""A trace as a tree, and what its spans mean: who called whom, and what counts as failing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

from resthound.model.traces import Span, SpanKind

# The gRPC codes that the OpenTelemetry conventions count as a server's error; the others are its 4xx.
_RPC_FAILURES = frozenset({2, 4, 12, 13, 14, 15})
_VARIABLE_SEGMENT = re.compile(r"(?<=/)(?!(?:v\d+|[A-Za-z][A-Za-z_.-]*)(?:/|$))[^/]+")
_SERVING = (SpanKind.SERVER, SpanKind.CONSUMER)
_IN_ORDER = attrgetter("start", "span_id")
# A machine, whose services differ only by port. host.docker.internal and its like name a container's host.
_ADDRESS = re.compile(r"(localhost|host\.\w+\.internal|[\w-]+\.local|[\d.]+|\[[\da-f:]+\])(:\d+)?")


def failed(span: Span) -> bool:
    """A 5xx or its like. A refusal is no failure, though client spans are marked as errors for one."""
    if span.rpc_status:
        return span.rpc_status in _RPC_FAILURES
    return span.status >= 500 if span.status else span.error or panicked(span)


def panicked(span: Span) -> bool:
    """Go's SDK records a panic as the span ends, and sets no status."""
    return bool(span.exceptions) and is_served(span) and not span.status and span.rpc_status is None and not span.error


def refused(span: Span) -> bool:
    return not failed(span) and bool(span.rpc_status or (span.status or 0) >= 400)


def is_served(span: Span) -> bool:
    return span.kind in _SERVING


def is_call(span: Span) -> bool:
    """A call to another service by HTTP or RPC, as opposed to one to a database or a cache."""
    if span.kind is not SpanKind.CLIENT or "db.system" in span.attributes or "db.system.name" in span.attributes:
        return False
    return bool(span.method or span.status or span.route or span.path) or span.rpc_status is not None


def template_of(path: str) -> str:
    """The path with {} for each segment that does not look like a word."""
    return _VARIABLE_SEGMENT.sub("{}", path)


def endpoint(span: Span) -> str:
    """The operation that a span serves or calls. A proxy knows no template, so ids in its paths are masked."""
    place = span.route or template_of(span.path or "")
    if not place:
        return span.name
    return f"{span.method} {place}" if span.method and span.rpc_status is None else place


def callee(span: Span) -> str | None:
    """Whom a client span called, by its own account."""
    if span.peer and not (span.route or "").startswith(f"{span.peer}/"):
        if _ADDRESS.fullmatch(span.peer):
            return span.peer
        return re.sub(r"(\.[\w-]+\.svc(\.[\w.]+)?)?(:\d+)?$", "", span.peer, count=1)
    if looked_up := re.search(r"(?:lookup|ENOTFOUND|EAI_AGAIN) ([\w.-]+)", span.message):
        return looked_up[1]
    if span.route and not span.route.startswith("/"):
        return span.route.partition("/")[0].rpartition(".")[2]
    return None


def _with_links_followed(known: dict[str, Span]) -> dict[str, Span]:
    """A span that links to one of another trace is work for it. The rest of that span's own trace is not."""
    moved: dict[str, Span] = {}
    for span in known.values():
        causes = [link for link in span.links if link.span_id in known and link.trace_id != span.trace_id]
        if causes and not any(link.span_id == span.span_id for link in known[causes[0].span_id].links):
            kind = span.kind if is_served(span) else SpanKind.CONSUMER
            moved[span.span_id] = replace(span, parent_id=causes[0].span_id, kind=kind)
    others = {span.trace_id for span in moved.values()}
    kept = {name: span for name, span in known.items() if span.trace_id not in others} | moved
    while below := {name: span for name, span in known.items() if name not in kept and span.parent_id in kept}:
        kept |= below
    return kept


class Tree:
    def __init__(self, spans: Sequence[Span]) -> None:
        known = {span.span_id: span for span in spans}
        if any(span.links for span in spans):
            known = _with_links_followed(known)
        self._known = known
        self.spans = sorted(known.values(), key=_IN_ORDER)
        self._children: dict[str, list[Span]] = {}
        self.roots: list[Span] = []
        self.has_error = False
        for span in self.spans:
            self.has_error |= span.error or bool(span.exceptions)
            if span.parent_id in known and span.parent_id != span.span_id:
                self._children.setdefault(span.parent_id, []).append(span)
            else:
                self.roots.append(span)

    def children(self, span: Span) -> Sequence[Span]:
        return self._children.get(span.span_id, ())

    def above(self, span: Span) -> list[Span]:
        """Its parent, that one's parent, and so on."""
        found: dict[str, Span] = {}
        while (parent := self._known.get(span.parent_id or "")) and parent.span_id not in found:
            found[parent.span_id] = span = parent
        return list(found.values())

    def served_by(self, span: Span) -> Span | None:
        """The request or message that its service was working on."""
        return next(filter(is_served, self.above(span)), None)

    def get(self, span_id: str | None) -> Span | None:
        return self._known.get(span_id or "")

    def adopt(self, parent: Span, orphan: Span) -> None:
        """Bridges a gap in the trace."""
        self._children.setdefault(parent.span_id, []).append(orphan)

    def inside(self, span: Span) -> Iterator[Span]:
        """The spans below one, down to and including the next calls and the next spans that serve one."""
        pending = list(self.children(span))
        while pending:
            child = pending.pop()
            yield child
            if not is_served(child) and not is_call(child):
                pending += self.children(child)

    def entries(self) -> list[Span]:
        """The server spans with none above them, earliest first."""
        found, pending = [], list(self.roots)
        while pending:
            span = pending.pop()
            if span.kind is SpanKind.SERVER:
                found.append(span)
            else:
                pending += self.children(span)
        return sorted(found, key=lambda span: (span.start, span.span_id))

    @property
    def first_service(self) -> str | None:
        """The default target: the service of the first server span."""
        return next((span.service for span in self.entries() or self.roots if span.service), None)


def footprint(tree: Tree) -> frozenset[tuple[str, ...]]:
    """What each service served and called, and how that ended. A part of a trace has a part of its footprint."""
    return frozenset(
        (span.service, span.kind, endpoint(span), str(span.status or span.rpc_status or span.error))
        for span in tree.spans
        if is_served(span) or is_call(span)
    )
