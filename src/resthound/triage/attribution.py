"""Follows the chain of errors from a trace's entry down to the span where the failure arose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from resthound.model.http import Exchange, Silence
from resthound.model.traces import Span, SpanKind, Thrown
from resthound.model.trees import Tree, callee, endpoint, failed, is_call, is_served, refused

# Exceptions that only pass on another service's failure.
RELAYED = re.compile(
    r"(?i)http\w*(error|exception)|(client|webclient)\w*(response|request|connect)|restclient|resourceaccess|feign|"
    r"axios|fetch|rpc|statusruntime|upstream|downstream|gateway|timeout|connect|unavailable|^\d+$"
)
# Exceptions that a missing answer does not explain.
_OWN_BUG = re.compile(r"(?i)division|divide|arithmetic|overflow|sql|integrity|constraint|format|unicode|recursion")
_HUNG_UP = re.compile(r"(?i)\bEOF\b|reset by|ECONNRESET|hang up|disconnected|premature|empty reply|NoHttpResponse")
UNREACHABLE, HUNG_UP = "unreachable", "drops the connection"
_TIMED_OUT = re.compile(r"(?i)time.?out|timed out|deadline|cancel")


@dataclass(frozen=True, slots=True)
class Blame:
    service: str | None
    because: str
    span_id: str | None = None
    endpoint: str = ""  # the service's operation
    symptom: str = ""  # what the trace shows there, free of values that vary
    thrown: Thrown | None = None
    silent: bool = False  # the service never answered, so no body can be its own
    deep: bool = False  # behind the service that answered the client
    unseen: bool = False  # that service's own span is missing, so the failure may have arisen behind it
    kind: str | None = None  # how a masked failure was kept from the client


UNTRACED = Blame(None, "no spans arrived for this request")


def blame(exchange: Exchange, tree: Tree, target: str | None) -> Blame:
    """For an exchange that failed."""
    if not tree.roots:
        return UNTRACED
    entry = _entry(tree, target, exchange.status)
    if exchange.silence and exchange.silence.reason is Silence.TIMEOUT:
        return _slowest(tree, entry, "the client")
    found = _descend(tree, entry)
    if found.span_id == entry.span_id and entry.status and not failed(entry) and not entry.error and not found.thrown:
        return Blame(None, f"the first traced service, {entry.service}, answered {entry.status}")
    return replace(found, deep=found.service != entry.service)


def masked(tree: Tree) -> list[Blame]:
    """For an exchange that did not fail: each failure that was kept from its client."""
    found, pending = [], [(root, root) for root in tree.roots]
    while pending:
        span, served = pending.pop()
        is_job = span.kind is SpanKind.CONSUMER or _outlives(span, served)
        if _is_belied(tree, span):
            continue
        if failed(span) and (is_job or is_served(span) or (is_call(span) and not _is_cancelled(span))):
            kind = "retried" if _was_retried(span, tree.spans) else "job" if is_job else "fallback"
            found.append(replace(_descend(tree, span), deep=True, kind=kind))
        else:
            pending += [(child, span if is_served(span) else served) for child in tree.children(span)]
    return found


def _is_belied(tree: Tree, call: Span) -> bool:
    """Whether one end of a call says that it failed, and the other end shows that it did not."""
    ends = tree.children(call) if is_call(call) else ()
    if len(ends) != 1 or not is_served(served := ends[0]):
        return False
    if served.status and served.status >= 500:  # an error handler made it a refusal after the span had ended
        return 400 <= (call.status or 0) < 500
    in_time = served.end - served.start <= call.end - call.start  # a reactive client cancels once it has its reply
    cancelled = call.attributes.get("error.type") == "cancelled"
    return cancelled and in_time and not any(map(failed, _below(tree, served)))


def _outlives(span: Span, served: Span) -> bool:
    """Whether it is a task that the service went on with after it had answered, and that ended in an exception."""
    is_task = span.kind is SpanKind.INTERNAL and bool(span.exceptions) and span.service == served.service
    return is_task and served.kind is SpanKind.SERVER and span.end > served.end > 0


def _was_retried(call: Span, spans: Sequence[Span]) -> bool:
    """The same call was made again, and worked."""
    return any(
        (one.service, one.kind, callee(one), endpoint(one)) == (call.service, call.kind, callee(call), endpoint(call))
        for one in spans
        if one.start >= call.end > 0 and one is not call and not failed(one)
    )


def _entry(tree: Tree, target: str | None, status: int) -> Span:
    """The span that answered the client, made up if the target records none, with all strays joined below it."""
    target = target or tree.first_service
    entries = tree.entries()
    own = [span for span in entries if span.service == target]
    if not own and any(span.service == target and is_served(span) for span in tree.spans):
        own = entries[:1]  # a proxy stands before the target
    entry = Span("", "", None, target or "", kind=SpanKind.SERVER, error=True)
    if own:
        entry = next((span for span in own if span.status == status), own[0])
    unanswered = [span for span in tree.spans if is_call(span) and not tree.children(span)]
    for root in tree.roots:
        if entry in _below(tree, root):  # a client that is traced itself has spans above the entry
            continue
        callers = [call for call in unanswered if is_served(root) and _could_have_called(call, root)]
        parent = callers[-1] if callers and callers[-1] not in _below(tree, root) else entry
        tree.adopt(parent, root)
    return entry


def _below(tree: Tree, span: Span) -> list[Span]:
    found = [span]
    for one in found:
        found += tree.children(one)
    return found


def _could_have_called(call: Span, served: Span) -> bool:
    return callee(call) == served.service or call.start <= served.start <= served.end <= call.end


def _descend(tree: Tree, span: Span) -> Blame:
    while True:
        hops = [child for child in tree.inside(span) if is_served(child) or is_call(child)]
        thrown = None if is_call(span) else _thrown(tree, span)
        culprit = _culprit([hop for hop in hops if hop.kind is not SpanKind.CONSUMER], thrown)
        if culprit is None:
            return _failed_call(tree, span, hops) if is_call(span) else _own_failure(tree, span, hops, thrown)
        if is_call(span) and _timed_out(span) and culprit.end - culprit.start > span.end - span.start:
            return _slowest(tree, culprit, span.service)  # it failed only after its caller had given up
        span = culprit


def _culprit(hops: list[Span], thrown: Thrown | None) -> Span | None:
    """The failed call that made its caller fail, if any did."""
    failing = [hop for hop in hops if failed(hop) and not _was_handled(hop, hops, thrown)]
    told = f"{thrown.type} {thrown.message}" if thrown else ""

    def rank(hop: Span) -> tuple[bool, bool, int, str]:
        named = any(name and len(name) > 1 and name in told for name in (callee(hop), hop.path))
        return named, not _is_cancelled(hop), hop.end, hop.span_id

    return max(failing, key=rank, default=None)


def _was_handled(call: Span, hops: list[Span], thrown: Thrown | None) -> bool:
    later = [hop for hop in hops if hop.start >= call.end > 0 and hop is not call and not failed(hop)]
    if _was_retried(call, hops):
        return True
    if thrown and thrown.type:
        passed_on = RELAYED.search(thrown.type) or (callee(call) or "\0") in thrown.message
        return not passed_on and bool(later or _OWN_BUG.search(thrown.type))
    # A service that goes on reading has carried on; one that writes may be undoing its work.
    return any(hop.method == "GET" for hop in later)


def _thrown(tree: Tree, span: Span) -> Thrown | None:
    """The exception that ended a service's work: that of its own span, else of the last inner span that failed."""
    inner = [one for one in tree.inside(span) if not is_served(one) and not is_call(one) and one.error]
    spans = [span, *sorted(inner, key=lambda one: (-one.end, one.span_id))]
    recorded = [one.exceptions[-1] for one in spans if one.exceptions]
    if recorded:
        return next((one for one in recorded if one.stack), recorded[0])
    return next((Thrown(message=one.message) for one in spans if re.search("[A-Za-z]{3}", one.message)), None)


def _own_failure(tree: Tree, span: Span, hops: list[Span], thrown: Thrown | None) -> Blame:
    last = max(hops, key=lambda hop: (hop.end, hop.span_id), default=None)
    because, symptom = "its span is the deepest on the chain of errors", ""
    if last is not None and refused(last):
        answerer = next((child for child in tree.children(last) if is_served(child)), last)
        name = answerer.service if is_served(answerer) else callee(last)
        answer = last.status if last.rpc_status is None else f"gRPC status {last.rpc_status}"
        because, symptom = (
            f"it failed after {name} answered it {answer}",
            f"fails on {answer} from {endpoint(answerer)}",
        )
    elif not span.span_id:
        because = "none of its calls failed unhandled"
    return Blame(
        span.service or None, because, span.span_id or None, endpoint(span), symptom, thrown, unseen=not span.span_id
    )


def _failed_call(tree: Tree, call: Span, hops: list[Span]) -> Blame:
    """A call that failed with no failure recorded behind it."""
    served = next((hop for hop in hops if is_served(hop)), None)
    if served and _timed_out(call):
        return _slowest(tree, served, call.service)
    name, where = (served.service, endpoint(served)) if served else (callee(call), endpoint(call))
    # A stray span that was joined below the call may be from further down.
    blamed = Blame(name, "", call.span_id, where, unseen=not served or served.parent_id != call.span_id)
    if _timed_out(call):
        return replace(blamed, because=f"{call.service} gave up waiting for it", symptom="too slow", silent=True)
    by_proxy = str(call.attributes.get("response_flags", "-")) != "-"
    if not served and (call.rpc_status == 14 or by_proxy or not (call.status or call.rpc_status)):
        if _HUNG_UP.search(" ".join((_complaint(call), *(one.message for one in call.exceptions)))):
            because = f"it took a call from {call.service} and closed the connection without an answer"
            return replace(blamed, because=because, symptom=HUNG_UP, silent=True)
        return Blame(
            name, f"{call.service} called it and could not reach it", call.span_id, "", UNREACHABLE, silent=True
        )
    return replace(blamed, because=f"the call to it from {call.service} failed, and no span shows why")


def _slowest(tree: Tree, span: Span, waiter: str) -> Blame:
    """The deepest service that took most of its caller's time."""
    served = span
    while slow := [one for one in tree.inside(span) if (is_served(one) or is_call(one)) and _dominates(one, span)]:
        span = max(slow, key=lambda one: (one.end - one.start, one.span_id))
        served = span if is_served(span) else served
    name, where = (served.service, endpoint(served)) if span is served else (callee(span), endpoint(span))
    return Blame(name or None, f"{waiter} gave up waiting for it", span.span_id or None, where, "too slow", silent=True)


def _dominates(inner: Span, outer: Span) -> bool:
    return (inner.end - inner.start) * 2 > outer.end - outer.start


def _complaint(call: Span) -> str:
    return " ".join((call.message, str(call.attributes.get("error.type", "")), *(one.type for one in call.exceptions)))


def _timed_out(call: Span) -> bool:
    if call.rpc_status == 4 or call.attributes.get("response_flags") in ("UT", "DC"):
        return True
    return not call.status and not call.rpc_status and bool(_TIMED_OUT.search(_complaint(call)))


def _is_cancelled(call: Span) -> bool:
    """Given up because a call beside it had failed or won."""
    return not call.status and "context canceled" in _complaint(call)
