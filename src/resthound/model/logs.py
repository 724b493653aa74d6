"""A log record in one form, whether it came as text, as a JSON line or over OTLP."""

from dataclasses import dataclass
from enum import StrEnum

from resthound.model.traces import Thrown


class Level(StrEnum):
    UNKNOWN = ""
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"  # and anything worse


class Join(StrEnum):
    """How a record was found to belong to an exchange."""

    TRACE = "trace"
    REQUEST_ID = "request_id"
    TIME = "time"  # no other request can be meant
    REPEAT = "repeat"  # it came when the request was sent again on its own


@dataclass(frozen=True, slots=True)
class LogRecord:
    time: float  # seconds since the epoch
    service: str = ""  # empty when unknown
    level: Level = Level.UNKNOWN
    message: str = ""
    exception: Thrown | None = None
    trace_id: str | None = None  # 32 lower-case hex digits
    span_id: str | None = None
    request_id: str | None = None
    exchange: int | None = None  # None while it belongs to no known request, and then it is no evidence
    joined: Join | None = None
