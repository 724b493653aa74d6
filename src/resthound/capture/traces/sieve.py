"""Tells the spans of our requests from all others, and knows whether more are to come. No I/O, and bounded memory.

Spans often arrive before their exchange has finished, so unclaimed ones wait for a while before they are dropped.
"""

from collections import Counter, OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from resthound.model.http import Exchange, NoResponse, Silence
from resthound.model.traces import Span, SpanKind
from resthound.store.rows import request_key

_K = TypeVar("_K")
_V = TypeVar("_V")
_SERVICES_NAMED = 50
_SPANS_FOLLOWED = 1_000  # of one trace; a larger one is taken as it is


class _Recent(Generic[_K, _V]):
    """A mapping that keeps at least its latest `capacity` entries, and at most twice as many."""

    def __init__(self, capacity: float) -> None:
        self._capacity = capacity
        self._new: dict[_K, _V] = {}
        self._old: dict[_K, _V] = {}

    def get(self, key: _K) -> _V | None:
        return self._new.get(key) or self._old.get(key)

    def put(self, key: _K, value: _V) -> None:
        if len(self._new) >= self._capacity:
            self._old, self._new = self._new, {}
        self._new[key] = value


@dataclass(slots=True, eq=False)
class Claim:
    """One of our requests, and the shape of what has come of its trace."""

    trace_id: str | None
    caller: str | None  # the span id that the request carried
    finished: float
    traced: bool = False
    requests: int = 1  # that share this trace
    links: list[tuple[str, str | None, bool]] | None = field(default_factory=list)  # id, parent, awaits a child

    @property
    def complete(self) -> bool:
        """No span lacks its parent, and no call that may have arrived lacks the callee's span."""
        if not self.links:
            return self.links is None
        parents = {parent for _, parent, _ in self.links}
        missing = parents - {span_id for span_id, _, _ in self.links}
        entry_alone = missing <= {None, self.caller} if self.caller else len(missing) == 1
        return entry_alone and all(span_id in parents for span_id, _, awaits in self.links if awaits)


def _awaits(span: Span) -> bool:
    """A call that broke off may have reached a callee that panicked, and a message has a consumer."""
    if span.kind is not SpanKind.CLIENT:
        return span.kind is SpanKind.PRODUCER
    return span.status is not None or span.rpc_status is not None or (span.error and bool(span.method or span.path))


def _low_half(trace_id: str) -> str:
    """The id as a tracer with 64-bit ids reports it."""
    return trace_id[16:].zfill(32)


def _caller(exchange: Exchange) -> str | None:
    parts = (exchange.request.header("traceparent") or "").split("-")
    return parts[2] if len(parts) >= 4 else exchange.request.header("x-b3-spanid")


class Sieve:
    def __init__(self, *, patience: float = 120.0, capacity: float = 50_000, memory: float = 200_000) -> None:
        """Up to `capacity` unclaimed spans wait for `patience` seconds; `memory` ids of each kind are remembered."""
        self._patience = patience
        self._capacity = capacity
        self._by_trace: _Recent[str, Claim] = _Recent(memory)
        self._by_request: _Recent[object, Claim] = _Recent(memory)
        self._seen: _Recent[int, bool] = _Recent(memory)
        self._waiting: OrderedDict[str, tuple[float, list[Span]]] = OrderedDict()
        self._waiting_by_request: _Recent[object, str] = _Recent(capacity)
        self._waiting_by_link: _Recent[str, list[str]] = _Recent(capacity)
        self._counts: Counter[str] = Counter()
        self._services: set[str] = set()
        self._all_services: set[str] = set()
        self.waiting = 0

    def expect(self, exchange: Exchange, now: float) -> tuple[Claim, list[Span]]:
        """Claims an exchange's trace, and gives its spans that have come already."""
        claim = Claim(exchange.trace_id, _caller(exchange), now)
        outcome = exchange.outcome
        arrived = not (isinstance(outcome, NoResponse) and outcome.reason is Silence.UNREACHABLE)
        if not arrived or not (exchange.trace_id or exchange.request_id):
            claim.links = None
        self._counts["expected"] += 1
        trace_ids = []
        if exchange.trace_id:
            if earlier := self._by_trace.get(exchange.trace_id):  # a traced client sends many requests in one trace
                self._counts["traced"] += earlier.traced
                claim.traced, claim.caller, earlier.links = earlier.traced, None, None
                claim.requests += earlier.requests
            trace_ids += [exchange.trace_id, _low_half(exchange.trace_id)]
        if exchange.request_id:
            request_id = request_key(exchange.request_id)
            self._by_request.put(request_id, claim)
            trace_ids += filter(None, [self._waiting_by_request.get(request_id)])
        kept: list[Span] = []
        for trace_id in trace_ids:
            self._adopt(trace_id, claim, kept)
        return claim, kept

    def sift(self, spans: Iterable[Span], now: float) -> list[Span]:
        """The spans that have turned out to be ours, each only once."""
        kept: list[Span] = []
        received = 0
        for span in spans:
            received += 1
            claim = self._by_trace.get(span.trace_id)
            if claim is None and span.request_id and (claim := self._by_request.get(request_key(span.request_id))):
                self._adopt(span.trace_id, claim, kept)
            if claim is None and span.links and (claim := self._linked_claim(span)):
                self._adopt(span.trace_id, claim, kept)
            if claim is None:
                self._hold(span, now)
            else:
                self._keep(span, claim, kept)
        self._counts["received"] += received
        while self._waiting and (
            self.waiting > self._capacity or next(iter(self._waiting.values()))[0] < now - self._patience
        ):
            self.waiting -= len(self._waiting.popitem(last=False)[1][1])
        return kept

    def statistics(self) -> dict[str, Any]:
        counts = self._counts
        return {
            **{name: counts[name] for name in ("expected", "traced", "received", "kept", "duplicates")},
            "dropped": counts["received"] - counts["kept"] - counts["duplicates"],
            "services": sorted(self._services),
            "other_services": sorted(self._all_services - self._services),
            "request_ids_seen": counts["request_ids"] > 0,
        }

    def _linked_claim(self, span: Span) -> Claim | None:
        return next(filter(None, (self._by_trace.get(link.trace_id) for link in span.links)), None)

    def _adopt(self, trace_id: str, claim: Claim, kept: list[Span]) -> None:
        self._by_trace.put(trace_id, claim)
        if early := self._waiting.pop(trace_id, None):
            self.waiting -= len(early[1])
            for span in early[1]:
                self._keep(span, claim, kept)
        for linking in self._waiting_by_link.get(trace_id) or ():
            if self._by_trace.get(linking) is None:
                self._adopt(linking, claim, kept)

    def _hold(self, span: Span, now: float) -> None:
        for link in span.links:
            linking = self._waiting_by_link.get(link.trace_id) or []
            self._waiting_by_link.put(link.trace_id, [*linking[-_SPANS_FOLLOWED:], span.trace_id])
        self._waiting.setdefault(span.trace_id, (now, []))[1].append(span)
        self.waiting += 1
        if len(self._all_services) < _SERVICES_NAMED:
            self._all_services.add(span.service)
        if span.request_id:
            self._counts["request_ids"] += 1
            self._waiting_by_request.put(request_key(span.request_id), span.trace_id)

    def _keep(self, span: Span, claim: Claim, kept: list[Span]) -> None:
        if claim.trace_id and span.trace_id != claim.trace_id and span.trace_id == _low_half(claim.trace_id):
            span = replace(span, trace_id=claim.trace_id)
        identity = hash((span.trace_id, span.span_id))
        if self._seen.get(identity):
            self._counts["duplicates"] += 1
            return
        self._seen.put(identity, True)
        kept.append(span)
        self._counts["kept"] += 1
        self._services.add(span.service)
        if span.request_id:
            self._counts["request_ids"] += 1
        if not claim.traced:
            claim.traced = True
            self._counts["traced"] += claim.requests
        if claim.links is not None and len(claim.links) < _SPANS_FOLLOWED:
            ours = (link.span_id for link in span.links if link.trace_id == claim.trace_id)
            claim.links.append(
                (span.span_id, next(ours, span.parent_id) if span.links else span.parent_id, _awaits(span))
            )
