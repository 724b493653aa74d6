"""Failures that we cause on purpose in the calls between services."""

from dataclasses import dataclass
from enum import StrEnum


class InjectionKind(StrEnum):
    ERROR = "error"  # answered with `status`, and not passed on
    REFUSAL = "refusal"  # the connection is closed, and nothing is passed on
    DELAY = "delay"  # held for `seconds`
    LOST_REPLY = "lost_reply"  # passed on, and its reply is dropped


@dataclass(frozen=True, slots=True)
class Injection:
    """Which call of one request is to fail, and how. It names nothing of one run, so it replays."""

    service: str  # the one that is called
    kind: InjectionKind
    method: str | None = None  # None: any
    route: str | None = None  # a path template; None: any
    first: int = 1  # among the request's calls that match, counted from 1
    count: int | None = 1  # None: every one from `first` on
    status: int = 503
    seconds: float = 0.0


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
