"""A log record in one form, whether it came as text, as a JSON line or over OTLP."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Final, TypeAlias

from resthound.model.traces import Thrown

# Seconds by which a record may follow the reply. Some servers answer first and log afterwards; pipes add their delay.
LOG_DELAY: Final = 0.25


class Level(StrEnum):
    UNKNOWN = ""
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"  # and anything worse


@dataclass(frozen=True, slots=True)
class LogRecord:
    """A fact. Which request it belongs to is a verdict, and is worked out by the analysis."""

    time: float  # when it arrived, in seconds since the epoch; 0 if it was read from a finished file
    service: str = ""  # empty when unknown
    level: Level = Level.UNKNOWN
    message: str = ""
    exception: Thrown | None = None
    trace_id: str | None = None  # 32 lower-case hex digits
    span_id: str | None = None
    request_id: str | None = None
    written: float | None = None  # the time that it states, by its service's clock
    tick: float = 0.0  # of that clock: 1 if it states whole seconds
    path: str | None = None  # of the request, where a field names it

    @property
    def is_error(self) -> bool:
        """Whether it may tell why a request failed."""
        return self.exception is not None or self.level is Level.ERROR


LogSink: TypeAlias = Callable[[Sequence[LogRecord]], None]
