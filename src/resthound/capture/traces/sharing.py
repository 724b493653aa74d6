"""Splits Zipkin's shared spans, in which a client and its server report under one id.

The server half gets an id of its own and becomes the child of the client half; the server's children move under it.
A child usually ends, and is reported, before its parent, so it is held until we know what that parent is.
"""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import blake2b

from resthound.model.traces import Span, SpanKind

SHARED = "zipkin.shared"  # the attribute by which a reader marks a server half
_CLIENT, _SERVER = SpanKind.CLIENT, SpanKind.SERVER  # up to Python 3.11, an enum is slow to give a member


@dataclass(slots=True)
class _Trace:
    touched: float = 0.0
    size: int = 0
    plain: dict[str, tuple[SpanKind, str]] = field(default_factory=dict)  # kind and service, by id
    halves: dict[str, list[Span]] = field(default_factory=dict)  # server halves, by the id that they came with
    held: list[Span] = field(default_factory=list)

    def note(self, span: Span) -> None:
        if self._is_half(span):
            self.halves.setdefault(span.span_id, []).append(span)
        else:
            self.plain[span.span_id] = (span.kind, span.service)
        self.held.append(span)
        self.size += 1

    def release(self, *, everything: bool) -> list[Span]:
        held, self.held = self.held, []
        ready: list[Span] = []
        for span in held:
            placed = everything or span.parent_id is None
            if self._is_half(span):
                if placed or span.span_id in self.plain:
                    ready.append(self._split(span))
                else:
                    self.held.append(span)
            elif span.parent_id in self.halves:
                ready.append(replace(span, parent_id=self._parent(span)))
            elif placed or span.kind is _SERVER or self._has_plain_parent(span):
                ready.append(span)
            else:
                self.held.append(span)
        return ready

    def _is_half(self, span: Span) -> bool:
        if SHARED in span.attributes:
            return True
        twin = self.plain.get(span.span_id) if span.kind is _SERVER else None
        return twin is not None and twin[0] is _CLIENT  # Jaeger and older tracers leave the mark out

    def _has_plain_parent(self, span: Span) -> bool:
        """A client span of another service may yet turn out to have a server half."""
        parent = self.plain.get(span.parent_id or "")
        return parent is not None and (parent[0] is not _CLIENT or parent[1] == span.service)

    def _split(self, half: Span) -> Span:
        # Where the client half is lost, the span's own parent is the nearest ancestor.
        lost = half.parent_id is not None and half.span_id not in self.plain
        return replace(
            half,
            span_id=_own_id(half),
            parent_id=self._parent(half) if lost else half.span_id,
            attributes={name: value for name, value in half.attributes.items() if name != SHARED},
        )

    def _parent(self, span: Span) -> str | None:
        """A proxy's retries give one client half several server halves: take the one that was running."""
        halves = self.halves.get(span.parent_id or "")
        if not halves:
            return span.parent_id
        return _own_id(min(halves, key=lambda h: (h.service != span.service, h.start > span.start, -h.start)))


def _own_id(half: Span) -> str:
    """The same for a repeated report of the half, so that duplicates stay duplicates."""
    return blake2b(f"{half.span_id} {half.service} {half.start}".encode(), digest_size=8).hexdigest()


class SharedSpans:
    """Splits shared spans in a stream of batches, holding a bounded number of spans for a bounded time."""

    def __init__(self, *, patience: float = 30.0, capacity: float = 100_000) -> None:
        self._patience = patience
        self._capacity = capacity
        self._traces: OrderedDict[str, _Trace] = OrderedDict()
        self._size = 0

    def add(self, spans: Iterable[Span], now: float) -> list[Span]:
        """The spans, of this batch or earlier ones, whose place is now known or that have waited long enough."""
        touched: dict[str, _Trace] = {}
        for span in sorted(spans, key=lambda span: span.kind is _SERVER):  # client halves first
            if (trace := touched.get(span.trace_id)) is None:
                trace = self._traces.pop(span.trace_id, None) or _Trace()
                self._traces[span.trace_id] = touched[span.trace_id] = trace
                trace.touched = now
            trace.note(span)
            self._size += 1
        ready = [span for trace in touched.values() for span in trace.release(everything=False)]
        while self._traces and (
            self._size > self._capacity or next(iter(self._traces.values())).touched < now - self._patience
        ):
            ready += self._forget_oldest()
        return ready

    def flush(self) -> list[Span]:
        return [span for _ in range(len(self._traces)) for span in self._forget_oldest()]

    def _forget_oldest(self) -> list[Span]:
        trace = self._traces.popitem(last=False)[1]
        self._size -= trace.size
        return trace.release(everything=True)


def split_shared(spans: Iterable[Span]) -> list[Span]:
    """For spans that are all at hand."""
    stream = SharedSpans(capacity=float("inf"))
    return stream.add(spans, 0.0) + stream.flush()
