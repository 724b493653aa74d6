"""The messages whose consumers have yet to be heard from. No I/O."""

from collections.abc import Iterable

from resthound.model.traces import Span, SpanKind

_REMEMBERED = 2_000


class Unconsumed:
    def __init__(self) -> None:
        self._sent: dict[str, float] = {}  # when each producer's span came
        self._taken: dict[str | None, None] = {}  # a consumer's span may come first

    def observe(self, spans: Iterable[Span], now: float) -> None:
        for span in spans:
            if span.kind is SpanKind.PRODUCER:
                self._sent[span.span_id] = now
            elif span.kind is SpanKind.CONSUMER:
                self._taken |= dict.fromkeys((span.parent_id, *(link.span_id for link in span.links)))
        for known in (self._sent, self._taken):
            while len(known) > _REMEMBERED:
                del known[next(iter(known))]  # type: ignore[arg-type]

    def since(self, moment: float) -> bool:
        return any(came > moment and span_id not in self._taken for span_id, came in self._sent.items())
