"""A log file for each workload of a run, with credentials masked before anything reaches the disk."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Lock
from typing import BinaryIO

from resthound.capture.logs.intake import LogIntake
from resthound.model.logs import LogRecord
from resthound.model.text import one_line
from resthound.store.redaction import Redactor

# A service that prints a stack for each request must not fill the disk in a study of hundreds of runs.
_LIMIT = 256 << 20


class RunLogs:
    """The observer of a sandbox. `stirred` is set whenever a workload ends."""

    def __init__(self, folder: Path, redactor: Redactor) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.stirred = Event()
        self._folder = folder
        self._redactor = redactor
        self._lock = Lock()
        self._intake = LogIntake()
        self._services: dict[str, Callable[[bytes], None]] = {}
        self._files: dict[str, BinaryIO] = {}
        self._tails: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=3))

    def output(self, workload: str, line: bytes) -> None:
        with self._lock, suppress(OSError):  # a full disk must not block the workload on its pipe
            text = self._redactor.text(line.decode(errors="replace"))
            if workload in self._services:
                self._services[workload](text.encode())
            if text.strip():
                self._tails[workload].append(text)
            if workload not in self._files:
                self._files[workload] = (self._folder / f"{workload}.log").open("ab", buffering=0)
            if (file := self._files[workload]).tell() < _LIMIT:
                file.write(text.encode())
                if file.tell() >= _LIMIT:
                    file.write(b"\n[resthound] the rest of this log is not kept\n")

    @contextmanager
    def parsed(self, services: Iterable[str]) -> Iterator[list[LogRecord]]:
        """The records that these workloads write meanwhile. The list is whole on leaving."""
        records: list[LogRecord] = []
        with self._lock:
            self._services = {name: self._intake.writer(name) for name in services}
        with self._intake.delivering(records.extend):
            try:
                yield records
            finally:
                with self._lock:
                    self._services = {}

    def note(self, workload: str, text: str) -> None:
        self.output(workload, f"[resthound] {text}\n".encode())
        with self._lock:
            self._tails[workload].clear()

    def add_secret(self, secret: str) -> None:
        self._redactor.add_secret(secret)

    def ended(self, workload: str) -> None:
        self.stirred.set()

    def last_words(self, workload: str) -> str:
        """To end a sentence about the workload with; empty if it printed nothing."""
        with self._lock:
            words = " ".join("".join(self._tails[workload]).split())
        return f": {one_line(words[-300:], 300)}" if words else ""

    def close(self) -> None:
        with self._lock:
            for file in self._files.values():
                file.close()
