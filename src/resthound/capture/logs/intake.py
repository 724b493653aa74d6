"""The one place where the log records of a run arrive, from any source and any thread. It bounds what is kept."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from resthound.capture.logs.streams import Stream
from resthound.model.errors import UsageError
from resthound.model.logs import LogRecord, LogSink

# Characters kept of one run. Errors have a share of their own, so that chatter cannot crowd them out.
ERROR_LIMIT, ROUTINE_LIMIT = 128 << 20, 16 << 20
_OVERHEAD = 100  # what a record costs beside its text
_OPEN_SECONDS = 1.0  # a record to which no line was added for so long is whole
_HOLD_SECONDS = 2.0  # before a record is stored, so that a secret which the reply hands out is known and masked
_ZONE_STEP = 900  # time zones differ by quarters of an hour
_RECENT = 200


class LogIntake:
    """Records that come before `delivering` is entered are held until then."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._streams: list[Stream] = []
        self._held: deque[LogRecord] = deque()
        self._recent: deque[LogRecord] = deque(maxlen=_RECENT)
        self._sizes: Counter[bool] = Counter()
        self._counts: Counter[str] = Counter()
        self._problems: list[str] = []

    def writer(self, service: str = "", encoding: str = "utf-8") -> Callable[[bytes], None]:
        """A function to call with each piece of one file's or pipe's output, as soon as it is read."""
        stream = Stream(service, encoding)
        with self._lock:
            self._streams.append(stream)

        def write(data: bytes) -> None:
            arrived = time.time()
            with self._lock:
                self.add(stream.add(data, arrived))

        return write

    def add(self, records: Sequence[LogRecord]) -> None:
        """For records that need no parsing."""
        with self._lock:
            kept = [_in_our_zone(record) for record in records if self._fits(record)]
            self._recent.extend(record for record in kept if record.is_error)
            self._held.extend(kept)

    def complain(self, problem: str) -> None:
        """A source could not be read."""
        if problem not in self._problems:
            self._problems.append(problem)

    @property
    def is_live(self) -> bool:
        """Whether any source passes records on as they are written."""
        return bool(self._streams)

    def errors_since(self, moment: float) -> list[LogRecord]:
        """The latest errors, including those that more lines may yet be added to."""
        with self._lock:
            opened = [record for stream in self._streams for record in stream.peek()]
            return [record for record in (*self._recent, *opened) if record.time >= moment and record.is_error]

    @contextmanager
    def delivering(self, sink: LogSink) -> Iterator[None]:
        done = threading.Event()
        closer = threading.Thread(target=self._deliver_regularly, args=(sink, done), name="logs", daemon=True)
        closer.start()
        try:
            yield
        finally:
            done.set()
            closer.join()
            with self._lock:
                self.add([record for stream in self._streams for record in stream.close()])
            self._deliver(sink, math.inf)

    def statistics(self) -> dict[str, Any]:
        """To be stored as `log_intake`."""
        counts = {name: self._counts[name] for name in ("records", "errors", "dropped", "dropped_errors")}
        return {**counts, "problems": list(self._problems)}

    def _fits(self, record: LogRecord) -> bool:
        is_error, thrown = record.is_error, record.exception
        self._sizes[is_error] += _OVERHEAD + len(record.message) + (len(thrown.stack + thrown.message) if thrown else 0)
        fits = self._sizes[is_error] <= (ERROR_LIMIT if is_error else ROUTINE_LIMIT)
        self._counts["records" if fits else "dropped"] += 1
        self._counts["errors" if fits else "dropped_errors"] += is_error
        return fits

    def _deliver_regularly(self, sink: LogSink, done: threading.Event) -> None:
        while not done.wait(_OPEN_SECONDS / 4):
            with self._lock:
                self.add([record for stream in self._streams for record in stream.flush(time.time() - _OPEN_SECONDS)])
            self._deliver(sink, time.time() - _HOLD_SECONDS)

    def _deliver(self, sink: LogSink, until: float) -> None:
        due = []
        while self._held and self._held[0].time <= until:
            due.append(self._held.popleft())
        with suppress(UsageError):  # a recording's writer keeps its failure, and raises it where it is seen
            sink(due)


def _in_our_zone(record: LogRecord) -> LogRecord:
    """Many logs state no zone, and some no date. A record that is read as it is written shows both."""
    if record.written is None or not record.time:
        return record
    shift = round((record.time - record.written) / _ZONE_STEP) * _ZONE_STEP
    return replace(record, written=record.written + shift) if shift else record
