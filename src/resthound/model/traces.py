"""A span in one form, whatever format or naming convention it came in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class SpanKind(StrEnum):
    INTERNAL = "internal"
    SERVER = "server"
    CLIENT = "client"
    PRODUCER = "producer"
    CONSUMER = "consumer"


@dataclass(frozen=True, slots=True)
class Thrown:
    """An exception that a span or a log recorded."""

    type: str = ""
    message: str = ""
    stack: str = ""


@dataclass(frozen=True, slots=True)
class Link:
    """A span that another follows from without being its child, as a consumer follows a producer."""

    trace_id: str
    span_id: str


@dataclass(frozen=True, slots=True)
class Span:
    """Unique by trace id and span id: the server half of a shared Zipkin span has been given an id of its own."""

    trace_id: str  # 32 lower-case hex digits
    span_id: str
    parent_id: str | None
    service: str  # without a mesh's namespace suffix; empty when unknown
    name: str = ""
    kind: SpanKind = SpanKind.INTERNAL
    start: int = 0  # nanoseconds since the epoch, by that service's clock
    end: int = 0
    error: bool = False  # marked as failed in any convention, or a 5xx; client spans are often marked for a 4xx too
    message: str = ""  # the status message, error tag or error type
    status: int | None = None  # HTTP; None when there was no response, Envoy's "0" included
    rpc_status: int | None = None  # gRPC
    method: str | None = None
    route: str | None = None  # the template, or gRPC's "package.Service/Method"
    path: str | None = None  # as requested, without the query
    peer: str | None = None  # whom a client span called: a service name if known, else host[:port]
    request_id: str | None = None  # x-request-id
    exceptions: tuple[Thrown, ...] = ()
    attributes: Mapping[str, str | int | float | bool] = field(default_factory=dict)
    links: tuple[Link, ...] = ()
