"""What a check is given. Nearly all of it is read only when a check asks."""

from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from resthound.model.api import Api, Match, Operation
from resthound.model.cached import cached
from resthound.model.faults import Check, Failure
from resthound.model.http import ABSENT, REDIRECTS, Exchange, Request
from resthound.model.logs import LogRecord
from resthound.model.steps import Step
from resthound.model.traces import Span
from resthound.model.trees import Tree
from resthound.spec.resources import Address, Resources
from resthound.spec.routing import ends_otherwise, indistinguishable
from resthound.store.reader import Recording

_State = TypeVar("_State")

# How a server that minds a final slash answers, without running the operation.
_NOT_ROUTED = REDIRECTS | {404, 405}


class Traffic:
    """The whole of what is being judged. Without a recording, there is nothing to look up."""

    def __init__(
        self,
        api: Api | None,
        recording: Recording | None = None,
        match: Callable[[Request], Match | None] = lambda _: None,
        logs_of: Callable[[Exchange], tuple[LogRecord, ...]] = lambda _: (),
    ) -> None:
        self.api = api or Api({})
        self.recording = recording
        self.match = match
        self.logs_of = logs_of
        self.ahead: deque[Exchange] = deque()  # later exchanges, among them those sent while this one was under way
        self.indistinguishable = indistinguishable(self.api)
        self._states: dict[object, Any] = {}

    def state(self, make: Callable[["Traffic"], _State]) -> _State:
        """What a check keeps from one exchange to the next: `make` is called once for each recording."""
        if make not in self._states:
            self._states[make] = make(self)
        kept: _State = self._states[make]
        return kept

    def seen(self, number: int) -> "Seen":
        """Any exchange, by its id."""
        if self.recording is None:
            raise LookupError(f"exchange {number} is in no recording")
        exchange = self.recording.exchange(number)
        return Seen(self, exchange, self.match(exchange.request), self.recording.step(number))


class Seen:
    """One exchange, with all that was recorded about it."""

    def __init__(self, traffic: Traffic, exchange: Exchange, match: Match | None, purpose: Step | None) -> None:
        self.traffic = traffic
        self.exchange = exchange
        self.match = match
        self.purpose = purpose  # of its step, at least the operation, identity, intent and part
        self.status = exchange.status  # 0 without a response

    @property
    def operation(self) -> str:
        """Such as "GET /pets/{id}". For a request that matches none, its method and path."""
        request = self.exchange.request
        return self.match.operation.key if self.match else f"{request.method} {request.path}"

    @cached
    def json(self) -> Any:
        """The response's body, or None if it is not JSON."""
        value = self.exchange.response.json() if self.exchange.response else ABSENT
        return None if value is ABSENT else value

    @cached
    def step(self) -> Step | None:
        """What our tester meant by the request. None in another tool's traffic."""
        recording = self.traffic.recording
        return recording.step(self.exchange.id) if recording and self.purpose else self.purpose

    @cached
    def trace(self) -> tuple[Span, ...]:
        return self.traffic.recording.trace(self.exchange) if self.traffic.recording else ()

    @cached
    def tree(self) -> Tree:
        return Tree(self.trace)

    @cached
    def logs(self) -> tuple[LogRecord, ...]:
        return self.traffic.logs_of(self.exchange)

    @cached
    def history(self) -> tuple["Seen", ...]:
        """The earlier exchanges that created, read, changed or deleted the same resource, oldest first."""
        return tuple(map(self.traffic.seen, self.traffic.state(_Histories).before(self)))

    @cached
    def experiment(self) -> tuple["Seen", ...]:
        """If this is the last request of one of our tester's experiments, all of its requests in the order sent."""
        part = self.purpose.part if self.purpose else None
        numbers = self.traffic.state(_experiments).get(part.experiment, []) if part else []
        return tuple(map(self.traffic.seen, numbers)) if numbers[-1:] == [self.exchange.id] else ()

    @cached
    def misrouted(self) -> bool:
        """Whether a final slash may have kept the request from its operation."""
        match = self.match
        return bool(match and self.status in _NOT_ROUTED and ends_otherwise(self.exchange.request, match.operation))

    @cached
    def described(self) -> Operation | None:
        """The operation whose description the response can be held against. A 5xx is a failure already."""
        if self.match is None or not 200 <= self.status < 500 or self.misrouted or self.exchange.silence:
            return None
        key = self.match.operation.key
        if key in self.traffic.indistinguishable and (self.purpose is None or self.purpose.operation != key):
            return None
        return self.match.operation

    def failure(self, check: str, message: str, detail: str = "", **more: Any) -> Failure:
        """A failure of this exchange. `more` are other fields of `Failure`."""
        key = self.match.operation.key if self.match else None
        return Failure(Check.named(check), self.exchange.id, key, message, detail, **more)


def _experiments(traffic: Traffic) -> dict[int, list[int]]:
    return traffic.recording.experiments() if traffic.recording else {}


class _Histories:
    """The exchanges of each resource. It reads the recording only as far as it is asked about."""

    def __init__(self, traffic: Traffic) -> None:
        self._match = traffic.match
        self._resources = Resources(traffic.api)
        self._unread: Iterator[Exchange] = traffic.recording.exchanges() if traffic.recording else iter(())
        self._read = 0
        self._ids: defaultdict[Address, array[int]] = defaultdict(lambda: array("q"))

    def before(self, seen: Seen) -> list[int]:
        while self._read < seen.exchange.id and (exchange := next(self._unread, None)):
            self._read = exchange.id
            if address := self._address(exchange, self._match(exchange.request)):
                self._ids[address].append(exchange.id)
        numbers = self._ids.get(self._address(seen.exchange, seen.match), ())
        return [number for number in numbers if number < seen.exchange.id]

    def _address(self, exchange: Exchange, match: Match | None) -> Address:
        touch = self._resources.touch(exchange, match) if match else None
        return touch.address if touch and touch.names else ()
