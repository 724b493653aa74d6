"""What each service did for a request: its statements and calls, by name."""

from collections import Counter
from collections.abc import Iterator

from resthound.model.http import SAFE_METHODS
from resthound.model.statements import statement_of
from resthound.model.traces import Span, SpanKind
from resthound.model.trees import Tree, callee, endpoint, failed, is_call, is_served, refused, template_of


def answer_to(tree: Tree, call: Span) -> Span | None:
    """The callee's own span, behind any proxies."""
    pending, found = list(tree.children(call)), None
    while pending:
        span = pending.pop()
        if span.kind is SpanKind.SERVER and found is None and span.service != call.service:
            found, pending = span, []
        elif span.kind is SpanKind.SERVER and found and span.service == found.service:
            found = span
        elif found:
            continue
        pending += tree.children(span)
    return found


def call_name(tree: Tree, call: Span) -> str:
    """Such as "GET /stock/{sku} of stock"."""
    served = answer_to(tree, call)
    return f"{endpoint(served or call)} of {served.service if served else callee(call) or 'another service'}"


def went_well(span: Span) -> bool:
    return not failed(span) and not refused(span)


def is_write_call(span: Span) -> bool:
    """An RPC does not say whether it writes."""
    return is_call(span) and span.rpc_status is None and span.method not in (None, *SAFE_METHODS)


def steps(tree: Tree, served: Span) -> Iterator[Span]:
    """The spans of one service's work. Where an ORM and its driver both record a statement, only the driver's."""
    for span in tree.inside(served):
        if not is_served(span) and not (statement_of(span) and any(map(statement_of, tree.children(span)))):
            yield span


def writes(tree: Tree, served: Span) -> list[str]:
    """The writes that went well, by statement, call or message."""
    found = []
    for span in filter(went_well, steps(tree, served)):
        if (statement := statement_of(span)) and statement.writes:
            found.append(statement.text)
        elif is_write_call(span):
            found.append(call_name(tree, span))
        elif span.kind is SpanKind.PRODUCER:
            found.append(span.name)
    return found


def repeated_write(tree: Tree) -> tuple[Span, str] | None:
    """The first service to make one write twice, and that write."""
    for served in sorted(filter(is_served, tree.spans), key=lambda span: len(tree.above(span))):
        given_up = [
            call_name(tree, span)
            for span in steps(tree, served)
            if is_write_call(span) and failed(span) and (answer := answer_to(tree, span)) and writes(tree, answer)
        ]
        for name, count in Counter([*writes(tree, served), *given_up]).most_common(1):
            if count > 1:
                return served, name
    return None


def has_one_call_twice(tree: Tree) -> bool:
    """A write to the path of one resource, which its service took both times."""
    calls = (span for span in tree.spans if is_write_call(span) and not any(map(is_call, tree.children(span))))
    taken = Counter(
        (span.service, callee(span), span.method, span.path)
        for span in calls
        if span.path and template_of(span.path) != span.path and went_well(answer_to(tree, span) or span)
    )
    return any(count > 1 for count in taken.values())


def left_midway(tree: Tree) -> Span | None:
    """The deepest service that wrote something, dealt with another service, and then failed or refused."""
    found = [
        span
        for span in tree.spans
        if span.kind is SpanKind.SERVER and not went_well(span)
        if any(map(is_call, tree.inside(span))) and writes(tree, span)
    ]
    return max(found, key=lambda span: len(tree.above(span)), default=None)
