"""A trace as the RESTberus paper sees it (III-C and III-D): call paths, and the latest-starting 5xx span."""

import re
from dataclasses import dataclass

from resthound.model.traces import SpanKind
from resthound.model.trees import Tree, callee, endpoint, is_call


@dataclass(frozen=True, slots=True)
class CallPaths:
    pairs: frozenset[tuple[str, str]] = frozenset()  # service and operation; none for an untraced failure
    latest: str | None = None  # the service of the latest-starting 5xx span

    def matches(self, other: "CallPaths") -> bool:
        """The trace criterion."""
        same_service = self.latest is not None and self.latest == other.latest
        return same_service or self.pairs <= other.pairs or other.pairs <= self.pairs


def own_trace(tree: Tree, trace_id: str | None) -> Tree:
    """Without the traces that only link to the request's, as the paper knows no links."""
    linking = {span.trace_id for span in tree.spans if span.links} - {trace_id}
    return Tree([span for span in tree.spans if span.trace_id not in linking]) if linking else tree


def call_paths(tree: Tree, target: str | None) -> CallPaths:
    """The paper's mesh sees only calls between services, so the target's inbound span is no part of a path."""
    pairs = set()
    inbound = {span.span_id for span in tree.entries() if span.service == target}
    for span in tree.spans:
        if span.kind is not SpanKind.CLIENT and span.span_id not in inbound:
            if span.kind is SpanKind.SERVER or (span.status and span.service != target):
                pairs.add((span.service, endpoint(span)))
        elif is_call(span) and not tree.children(span):
            pairs.add((callee(span) or span.service, endpoint(span)))
    latest = next((span.service for span in reversed(tree.spans) if (span.status or 0) >= 500), None)
    return CallPaths(frozenset((service, re.sub(r"\{[^}]*\}", "{}", name)) for service, name in pairs), latest)
