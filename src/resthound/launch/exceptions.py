"""Turns what an application raises or logs while it serves a request into that request's log records."""

import logging
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from resthound.model.logs import Level, LogRecord
from resthound.model.traces import Thrown


@dataclass(slots=True)
class _Serving:
    watcher: "ExceptionWatcher"
    trace_id: str | None
    request_id: str | None
    reported: list[BaseException] = field(default_factory=list)


_serving: ContextVar[_Serving | None] = ContextVar("serving", default=None)


class ExceptionWatcher(logging.Handler):
    """Some frameworks let an exception through to the server. Flask and Django log it and answer 500 themselves."""

    def __init__(self, sink: Callable[[Sequence[LogRecord]], None]) -> None:
        super().__init__(logging.ERROR)
        self._sink = sink
        self.outside_requests: deque[str] = deque(maxlen=3)  # the latest errors, for a start that fails

    @contextmanager
    def installed(self) -> Iterator[None]:
        logging.getLogger().addHandler(self)
        try:
            yield
        finally:
            logging.getLogger().removeHandler(self)

    @contextmanager
    def serving(self, traceparent: str, request_id: str | None) -> Iterator[None]:
        token = _serving.set(_Serving(self, traceparent[3:35] or None, request_id))
        try:
            yield
        finally:
            _serving.reset(token)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if _serving.get():
                self.report(record.exc_info[1] if record.exc_info else None, record.getMessage())
            else:
                self.outside_requests.append(self.format(record))
        except Exception:  # a message that cannot be formatted must not fail the application's request
            self.handleError(record)

    def report(self, error: BaseException | None, message: str = "") -> None:
        request = _serving.get()
        if request is None or request.watcher is not self or any(error is each for each in request.reported):
            return
        request.reported += [error] if error else []
        thrown = _thrown(error) if error else None
        record = LogRecord(
            time.time(), "", Level.ERROR, message, thrown, request.trace_id, request_id=request.request_id
        )
        self._sink([record])


def _thrown(error: BaseException) -> Thrown:
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    kind, described = type(error), traceback.TracebackException.from_exception(error)
    name = kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"
    return Thrown(name, str(described), "".join(described.format()))
