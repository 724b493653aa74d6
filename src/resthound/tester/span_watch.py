"""The spans of the latest requests, for strategies that take a suspicion from a trace."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from resthound.model.traces import Span
from resthound.model.trees import Tree

_REMEMBERED = 50_000  # spans


@dataclass
class SpanWatch:
    def __post_init__(self) -> None:
        self._traces: OrderedDict[str, list[Span]] = OrderedDict()
        self._count = 0

    @property
    def has_spans(self) -> bool:
        return bool(self._traces)

    def observe(self, spans: Iterable[Span]) -> None:
        for span in spans:
            self._traces.setdefault(span.trace_id, []).append(span)
            self._count += 1
        while self._count > _REMEMBERED:
            self._count -= len(self._traces.popitem(last=False)[1])

    def spans(self, trace_id: str | None) -> Sequence[Span]:
        """Those that have come so far."""
        return self._traces.get(trace_id or "", ())

    def tree(self, trace_id: str | None) -> Tree:
        return Tree(self.spans(trace_id))
