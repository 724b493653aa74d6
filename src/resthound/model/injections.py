"""Failures that we cause on purpose in the calls between services."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol


class InjectionKind(StrEnum):
    ERROR = "error"  # answered with `status`, and not passed on
    REFUSAL = "refusal"  # the connection is closed, and nothing is passed on
    DELAY = "delay"  # passed on, and its reply is held for `seconds`, or until the client has its own
    LOST_REPLY = "lost_reply"  # passed on, and its reply is dropped

    @property
    def arrives(self) -> bool:
        return self in (InjectionKind.DELAY, InjectionKind.LOST_REPLY)


@dataclass(frozen=True, slots=True)
class Injection:
    """Which call of one request is to fail, and how. It names nothing of one run, so it replays."""

    service: str  # the one that is called
    kind: InjectionKind
    method: str | None = None  # None: any
    route: str | None = None  # a path template; None: any
    first: int = 1  # among the request's calls that match, counted from 1
    count: int | None = 1  # how many attempts at that call fail; None: all of them
    status: int = 503
    seconds: float = 0.0

    @property
    def call(self) -> str:
        return f"{self.method or 'a call'} {self.route or 'to any path'} of {self.service}"

    def matches(self, service: str, method: str, path: str) -> bool:
        wanted, segments = (self.route or path).split("/"), path.split("/")
        fits = len(wanted) == len(segments) and all(a in ("{}", b) for a, b in zip(wanted, segments, strict=True))
        return fits and service == self.service and self.method in (None, method)

    def __str__(self) -> str:
        how = {
            InjectionKind.ERROR: f"is answered with {self.status}",
            InjectionKind.REFUSAL: "has its connection reset",
            InjectionKind.DELAY: "has its reply held back",
            InjectionKind.LOST_REPLY: "takes effect and loses its reply",
        }[self.kind]
        which = f" (call {self.first})" if self.first > 1 else ""
        return f"{self.call}{which} {how}" + (", also when retried" if self.count is None else "")


@dataclass(frozen=True, slots=True)
class InjectedFailure:
    """One call that an injection did hit."""

    exchange: int
    injection: Injection
    time: float = 0.0  # seconds since the epoch
    span_id: str | None = None  # the caller's, from the call's trace context
    method: str = ""
    path: str = ""
    status: int | None = None  # what the service itself answered, if the call was passed on


@dataclass(frozen=True, slots=True)
class InjectionPort:
    """Where the callers of a service are pointed, and where it really is."""

    service: str
    port: int
    url: str


@dataclass(slots=True, eq=False)
class PassedCall:
    """A call that came to one of the ports with the trace context of a request of ours."""

    service: str
    method: str
    path: str
    caller: str | None  # the service, among those behind a port, that was at work on the request just then
    span_id: str | None = None
    time: float = 0.0
    hit: bool = False
    status: int | None = None  # the service's own; None while it is at work, and 0 if it gave none


class Interceptor(Protocol):
    """Stands between services. Requests are known by their trace id."""

    timeout: float  # that the client waits

    @property
    def services(self) -> Collection[str]: ...

    def begin(self, trace_id: str, request_id: str, injection: Injection | None) -> None: ...

    def end(self, trace_id: str, exchange: int) -> None:
        """The client has its reply, so no later call is made to fail."""

    def calls(self, trace_id: str | None) -> Sequence[PassedCall]:
        """Of a recent request, in the order in which they came."""
