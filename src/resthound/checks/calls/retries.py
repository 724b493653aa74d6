"""Retries that do harm: `retry_storm`, and a `duplicate_write` that the spans alone show."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from resthound.checks.calls.injected import injected
from resthound.checks.calls.repetition import list_sizes
from resthound.checks.calls.work import answer_to, call_name, is_write_call, steps, went_well, writes
from resthound.checks.seen import Seen
from resthound.model.faults import Beat, Check, Failure
from resthound.model.statements import statement_of
from resthound.model.traces import Span, SpanKind
from resthound.model.trees import Tree, callee, endpoint, failed, is_call, is_served

STORM = 6  # attempts; common clients stop at three to five
UNREAD = "unread"  # the role of an injected request whose effect no read shows


def storm(seen: Seen) -> Failure | None:
    if not seen.tree.has_error:
        return None
    tree, attempts = seen.tree, defaultdict[tuple[object, ...], list[Span]](list)
    for span in tree.spans:
        if is_call(span) and (failed(span) or span.status == 429) and not any(map(is_call, tree.children(span))):
            job = next((each.span_id for each in tree.above(span) if each.kind is SpanKind.CONSUMER), None)
            attempts[job, *_address(span)].append(span)
    listed = max(list_sizes(seen.exchange.request).values(), default=0)
    storms = [each for each in attempts.values() if len(each) >= STORM and _are_retries(tree, each, listed)]
    if not storms:
        return None
    calls = max(storms, key=lambda each: (len(each), len(tree.above(each[0]))))
    layers = _layers(tree, calls[-1])
    worst, _ = max(layers, key=lambda layer: layer[1])
    hits = injected(seen)
    ours = next((hit for hit in hits if hit.span_id == calls[0].span_id), None)
    name = f"{endpoint(calls[0])} of {ours.injection.service}" if ours else call_name(tree, calls[0])
    how = " times ".join(f"{count} by {span.service}" for span, count in reversed(layers))
    return seen.failure(
        Check.RETRY_STORM,
        f"{name} is tried {len(calls)} times while it fails",
        f"{worst.service}|{endpoint(worst)}",
        story=(*(Beat("injected", str(hit.injection)) for hit in hits[:1]), Beat("attempts", how, seen.exchange.id)),
        across_operations=True,
        service=worst.service,
        span_id=worst.span_id,
    )


def _address(call: Span) -> tuple[object, ...]:
    return call.service, callee(call), call.method, call.path or call.route or call.name


def _like(tree: Tree, call: Span) -> list[Span]:
    """The calls to the same address that its service made for the same request, in order."""
    served = tree.served_by(call)
    found = [each for each in tree.inside(served) if _address(each) == _address(call)] if served else []
    return sorted(found or [call], key=lambda span: span.start)


def _are_retries(tree: Tree, calls: Sequence[Span], listed: int) -> bool:
    """Not so the calls of a loop over items, which run at once, partly work, or are as many as the request's items."""
    own = _like(tree, calls[-1])
    in_turn = all(earlier.end <= later.start + 10**6 for earlier, later in pairwise(own))
    is_loop = any(map(went_well, own[:-1])) or (listed > 1 and len(own) % listed == 0 and len(own) < STORM * listed)
    return in_turn and not is_loop and bool(_layers(tree, calls[-1]))


def _layers(tree: Tree, call: Span) -> list[tuple[Span, int]]:
    """Each call on the way to this one that was made more than once, and how often; the innermost first."""
    counts = ((span, len(_like(tree, span))) for span in (call, *tree.above(call)) if is_call(span))
    return [(span, count) for span, count in counts if count > 1]


def duplicate(seen: Seen) -> Iterator[Failure]:
    """A caller gave up on a call that went on to succeed, made it again, and the callee ran the same writes again."""
    part = seen.purpose.part if seen.purpose else None
    if (
        not seen.exchange.succeeded
        or not seen.tree.has_error
        or (injected(seen) and not (part and part.role == UNREAD))
    ):
        return
    tree = seen.tree
    for first in (span for span in tree.spans if is_write_call(span) and failed(span)):
        calls = _like(tree, first)
        if len(calls) < 2 or calls[0] is not first or not went_well(calls[-1]) or _is_undone(tree, calls):
            continue
        once, again = (answer_to(tree, each) for each in (first, calls[-1]))
        if once and again and went_well(once) and Counter(writes(tree, once)) == Counter(writes(tree, again)):
            for text in sorted(_added(tree, once) & _added(tree, again))[:1]:
                name = call_name(tree, first)
                story = (Beat("given up", f"{name}, which went on to succeed"), Beat("run twice", text))
                yield seen.failure(
                    Check.DUPLICATE_WRITE,
                    f"{first.service} retries {name}, which then takes effect twice",
                    name,
                    kind="retried",
                    story=story,
                    service=first.service,
                    span_id=first.span_id,
                )


def _is_undone(tree: Tree, calls: Sequence[Span]) -> bool:
    """Whether the caller made another write to that service between the attempts."""
    served = tree.served_by(calls[0])
    others = (each for each in (tree.inside(served) if served else ()) if is_write_call(each) and each not in calls)
    return any(callee(each) == callee(calls[0]) and calls[0].start < each.start < calls[-1].start for each in others)


def _added(tree: Tree, served: Span) -> set[str]:
    """Nothing if a statement failed, as one does where a unique key stops the repeat."""
    spans = [span for span in steps(tree, served) if not is_served(span)]
    statements = filter(None, map(statement_of, spans))
    return set() if any(span.error for span in spans) else {each.text for each in statements if each.accumulates}
