"""The failures that were injected into a request, and what is not the system's fault because of them."""

import re
from collections import defaultdict
from collections.abc import Sequence

from resthound.checks.seen import Seen, Traffic
from resthound.model.http import Silence
from resthound.model.injections import InjectedFailure, InjectionKind
from resthound.model.traces import Span
from resthound.model.trees import Tree, is_call

HANG = 65.0  # seconds; many clients wait up to a minute for a reply, which is slow but no hang
# What a runtime throws at a mistake in the code. Any other exception may be a deliberate way to pass a failure on.
_MISTAKE = re.compile(
    r"\b(Key|Index|Type|Attribute|Name|UnboundLocal|ZeroDivision|JSONDecode|Reference|Syntax|NoMethod)Error\b"
    r"|(NullPointer|NullReference|ClassCast|OutOfBounds|NoSuchElement)Exception|nil pointer|index out of range"
)
_FAILED_FETCH = re.compile(r"fetch failed|terminated")  # Node's fetch throws these as a TypeError


def by_exchange(traffic: Traffic) -> dict[int, list[InjectedFailure]]:
    found = defaultdict(list)
    for failure in traffic.recording.injected() if traffic.recording else ():
        found[failure.exchange].append(failure)
    return dict(found)


def injected(seen: Seen) -> Sequence[InjectedFailure]:
    return seen.traffic.state(by_exchange).get(seen.exchange.id, ())


def is_passed_on(seen: Seen) -> bool:
    """Whether a 5xx only passes on an injected failure, with no crash of the caller's own."""
    if not (hits := injected(seen)):
        return False
    thrown = [each for span in without_injected(seen.tree, hits).spans for each in span.exceptions[-1:]]
    thrown += [record.exception for record in seen.logs if record.exception]
    texts = (f"{each.type} {each.message if 'runtime' in each.type or not each.type else ''}" for each in thrown)
    return not any(
        _MISTAKE.search(text) and not _FAILED_FETCH.search(each.message)
        for text, each in zip(texts, thrown, strict=True)
    )


def may_be_waiting(seen: Seen) -> bool:
    """Whether we gave up while a reply was held back, and sooner than the caller may mean to."""
    silence, is_held = seen.exchange.silence, any(hit.injection.kind is InjectionKind.DELAY for hit in injected(seen))
    return is_held and silence is not None and silence.reason is Silence.TIMEOUT and seen.exchange.seconds < HANG


def without_injected(tree: Tree, hits: Sequence[InjectedFailure]) -> Tree:
    """Less the calls that were made to fail, so that what went wrong next is laid to their caller."""
    calls = {span.span_id for hit in hits if (span := tree.get(hit.span_id)) and is_call(span)}

    def is_kept(span: Span) -> bool:
        return calls.isdisjoint(each.span_id for each in (span, *tree.above(span)))

    return Tree(list(filter(is_kept, tree.spans)))
