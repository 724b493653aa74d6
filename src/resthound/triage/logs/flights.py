"""When each request was under way, and the marks by which a log record may name it."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from urllib.parse import unquote

from resthound.model.http import Exchange, NoResponse, Silence
from resthound.model.logs import LogRecord
from resthound.triage.bodies import read_body
from resthound.triage.logs.errors import likeness, signature
from resthound.triage.provocations import own_headers
from resthound.triage.stacks import parse_stack
from resthound.triage.templates import template_of

_ID_HEADER = re.compile(rb"(?i)(request|req|correlation|trace)[-_]?id$")
_TOKEN = re.compile(
    r"(?<![A-Za-z\d])(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?=[A-Za-z]*\d)[A-Za-z\d]{12,64}(?![A-Za-z\d]))"
)
_SEARCHED = 4000  # characters of a reply or a record
_ECHO = 80


@dataclass(frozen=True, slots=True, eq=False)
class Flight:
    id: int
    start: float
    end: float
    status: int
    failed: bool
    operation: str
    request: int  # equal for equal requests
    path: str
    ids: tuple[str, ...]  # of the trace and the request: ours, and any that the reply's headers give
    references: frozenset[str] = frozenset()  # what looks random in an error's reply, and was not sent
    echoes: tuple[str, ...] = ()  # what a failure's reply says of the cause
    stack: str = ""  # the `likeness` of a stack that it shows

    @property
    def is_error(self) -> bool:
        """Many servers log a stack for a 4xx too."""
        return self.failed or self.status >= 400


def has_failed(exchange: Exchange) -> bool:
    outcome = exchange.silence or exchange.outcome
    if isinstance(outcome, NoResponse):
        return outcome.reason not in (Silence.UNREACHABLE, Silence.ABANDONED)
    return outcome.status >= 500


def flight_of(exchange: Exchange, operation: str) -> Flight:
    request, response, failed = exchange.request, exchange.response, has_failed(exchange)
    given = [value.decode("latin-1") for name, value in response.headers if _ID_HEADER.search(name)] if response else []
    references, echoes, stack = frozenset[str](), tuple[str, ...](), None
    if response and (failed or response.status >= 400):
        sent = unquote(request.target) + request.body[: _SEARCHED * 10].decode(errors="replace")
        references = frozenset(token for token in _TOKEN.findall(response.text[:_SEARCHED]) if token not in sent)
    if response and failed:
        said = read_body(response)
        stack = parse_stack(said.text)
        parts = [stack.message] if stack else said.message[:_SEARCHED].split("; ")[:5]
        echoes = tuple(" ".join(part.split())[:_ECHO] for part in parts if stack or template_of(part).telling)
    return Flight(
        exchange.id,
        exchange.started,
        exchange.started + exchange.seconds,
        exchange.status,
        failed,
        operation,
        hash((request.method, request.target, request.body, own_headers(request))),
        request.path,
        tuple({*filter(None, (exchange.trace_id, exchange.request_id, *given))}),
        references,
        echoes,
        likeness(stack) if stack else "",
    )


def tokens_in(record: LogRecord) -> list[str]:
    """All that could be an id or a reference."""
    return [*filter(None, (record.trace_id, record.request_id)), *_TOKEN.findall(record.message[:_SEARCHED])]


def names_path(record: LogRecord, path: str) -> bool:
    if record.path:
        return record.path in (path, unquote(path))
    line = record.message[:_SEARCHED].partition("\n")[0]
    for form in {path, unquote(path)} if len(path) > 1 else ():
        start = line.find(form)
        if start >= 0 and line[start - 1 : start] in " \"'=[" and line[start + len(form) :][:1] in " \"'?],:":
            return True
    return False


def echo_of(record: LogRecord, flight: Flight) -> int:
    """How many characters of the reply's message or stack the record repeats."""
    if not flight.echoes or not signature(record).endswith(flight.stack):
        return 0
    thrown = record.exception
    texts = (record.message, thrown.message, thrown.stack, thrown.stack[-_SEARCHED:]) if thrown else (record.message,)
    text = " ".join(word for text in texts for word in text[:_SEARCHED].split())
    return len(flight.stack) + sum(len(echo) for echo in flight.echoes if echo in text)


class Timeline:
    def __init__(self, flights: Iterable[Flight]) -> None:
        self.flights = sorted(flights, key=lambda flight: flight.start)
        self._starts = [flight.start for flight in self.flights]
        self._latest_ends = list(accumulate((flight.end for flight in self.flights), max))

    def during(self, earliest: float, latest: float) -> Iterator[Flight]:
        """Those under way at some time between the two, the last to start first."""
        for position in range(bisect_right(self._starts, latest) - 1, -1, -1):
            if self._latest_ends[position] < earliest:
                return
            if self.flights[position].end >= earliest:
                yield self.flights[position]

    def any_during(self, earliest: float, latest: float) -> bool:
        return next(self.during(earliest, latest), None) is not None
