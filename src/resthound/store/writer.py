"""Writes a recording in batches, so that a killed process loses only its last moment."""

import json
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any, Self, TypeVar

from resthound.files import replacing
from resthound.model.api import SpecSource
from resthound.model.code import CodeSample
from resthound.model.errors import UsageError
from resthound.model.http import Exchange, Response
from resthound.model.injections import InjectedFailure
from resthound.model.logs import LogRecord
from resthound.model.runs import Case, Crash, Identity
from resthound.model.steps import Intent, Step
from resthound.model.traces import Span
from resthound.store import facts, rows, schema
from resthound.store.redaction import Redactor

_T = TypeVar("_T")

_COMMIT_SECONDS = 0.2
_COMMITS_PER_CHECKPOINT = 5
# A busy caller commits for itself, before the background thread would: that bounds memory, and spares both the cost
# of passing the GIL to and fro for every row.
_BUSY_COMMIT_SECONDS = 0.15
# A server logs a secret before it returns it, and only the reply shows that it is one.
_LOG_WAIT_SECONDS = 3.0
_BATCH_BYTES = 1 << 20
_ROW_BYTES = 1000
_SPAN_BYTES = 250


class _WriteError(UsageError):
    def __init__(self, path: Path, cause: object, hint: str | None = None) -> None:
        super().__init__(f"{path}: cannot write the recording: {cause}", hint=hint)
        self.cause = cause


class RecordingWriter:
    """Safe to call from any thread. Once a write has failed, every call raises UsageError; what was committed stays."""

    def __init__(
        self,
        path: Path | str,
        *,
        overwrite: bool = False,
        settings: Mapping[str, Any],
        redactor: Redactor | None = None,
    ) -> None:
        self._prepare(Path(path), redactor)
        with self._explaining():
            _create(self.path, overwrite)
            self._start(schema.connect(self.path), schema.VERSION)
        for key, value in settings.items():
            self.set(key, value)

    @classmethod
    @contextmanager
    def whole(
        cls, path: Path, *, overwrite: bool, settings: Mapping[str, Any], redactor: Redactor | None = None
    ) -> Iterator[Self]:
        """For a recording that is of no use in part: it takes the path's place only if the block ends well."""
        try:
            with (
                _drafting(path, overwrite) as draft,
                cls(draft, overwrite=True, settings=settings, redactor=redactor) as writer,
            ):
                yield writer
        except OSError as error:
            raise _WriteError(path, error.strerror) from None
        except _WriteError as error:
            raise _WriteError(path, error.cause) from None

    @classmethod
    def appending(cls, path: Path | str, *, redactor: Redactor | None = None) -> Self:
        """Adds to an existing recording, which another process may be writing too."""
        writer = cls.__new__(cls)
        writer._prepare(Path(path), redactor)
        schema.require_file(writer.path)
        try:
            database = schema.connect(writer.path)
            version = schema.version_of(database, writer.path)
        except sqlite3.Error as error:
            raise schema.unreadable(writer.path, error) from None
        with writer._explaining():
            writer._start(database, version)
        return writer

    def _prepare(self, path: Path, redactor: Redactor | None) -> None:
        self.path = path
        self.failure: UsageError | None = None
        self._redactor = redactor or Redactor()
        self._exchanges: deque[tuple[Exchange, Step | None]] = deque()
        self._spans: deque[Span] = deque()
        self._logs: deque[tuple[float, LogRecord]] = deque()
        self._waiting_bytes = 0
        self._flushed = time.monotonic()
        self._lock = threading.RLock()
        self._closing = threading.Event()

    def _start(self, database: sqlite3.Connection, version: int) -> None:
        self._database = database
        schema.migrate(database, version)
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "wal_autocheckpoint = 8000"):
            database.execute(f"PRAGMA {pragma}")
        self._committer = threading.Thread(target=self._commit_regularly, name="recording", daemon=True)
        self._committer.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def set(self, key: str, value: Any) -> None:
        """What is set under a key of `facts.AS_SETTINGS` is added to its table."""
        value = self._redactor.setting(key, value)
        with self._transaction():
            self._keep(key, facts.IN_TABLE if facts.take_setting(self._database, key, value) else json.dumps(value))

    def _keep(self, key: str, text: str) -> None:
        self._database.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (rows.text_cell(key), text))

    def add_notes(self, notes: Iterable[str]) -> None:
        """Sentences for the reader of any report. One that is there already is not repeated."""
        self.set("notes", list(notes))

    def add_cases(self, cases: Iterable[Case]) -> None:
        with self._transaction():
            facts.add_cases(self._database, cases)
            self._keep("cases", facts.IN_TABLE)

    def add_crashes(self, crashes: Sequence[Crash], casualties: Iterable[int] = ()) -> None:
        """`casualties` are exchanges that failed only because of damage that another had done."""
        self.set("casualties", list(casualties))
        with self._transaction():
            facts.add_crashes(self._database, crashes)
            self._keep("crashes", facts.IN_TABLE)
            if any(crash.service is not None for crash in crashes):
                self._keep("crashed_services", facts.IN_TABLE)

    def add_identities(self, identities: Iterable[Identity]) -> None:
        cells = [(rows.text_cell(each.name), each.role and rows.text_cell(each.role)) for each in identities]
        with self._transaction():
            self._database.executemany("INSERT OR IGNORE INTO identities VALUES (?, ?)", cells)

    def add_injected(self, failure: InjectedFailure) -> None:
        row = rows.injected_row(replace(failure, path=self._redactor.text(failure.path)))
        with self._transaction():
            self._database.execute("INSERT INTO injected VALUES (?, ?)", row)

    def set_spec(self, source: SpecSource) -> None:
        source = self._redactor.spec(source)
        documents = [(rows.text_cell(name), name == source.root, data) for name, data in source.documents.items()]
        with self._transaction():
            self._database.execute("DELETE FROM documents")
            self._database.executemany("INSERT INTO documents VALUES (?, ?, ?)", documents)

    def add_code_sample(self, sample: CodeSample) -> None:
        with self._transaction():
            self._database.execute("INSERT INTO code_samples VALUES (?, ?)", rows.sample_row(sample))

    def add_exchange(self, exchange: Exchange, step: Step | None = None) -> None:
        self._exchanges.append((exchange, step))
        replied = len(exchange.outcome.body) if isinstance(exchange.outcome, Response) else 0
        self._added(_ROW_BYTES + len(exchange.request.body) + replied)

    def add_spans(self, spans: Iterable[Span]) -> None:
        batch = list(spans)
        self._spans.extend(batch)
        self._added(_SPAN_BYTES * len(batch))

    def add_logs(self, records: Iterable[LogRecord]) -> None:
        now = time.monotonic()
        batch = [(now, record) for record in records]
        self._logs.extend(batch)
        self._added(_ROW_BYTES * len(batch))

    def _added(self, size: int) -> None:
        self._waiting_bytes += size
        overdue = time.monotonic() - self._flushed > _BUSY_COMMIT_SECONDS
        if overdue or self._waiting_bytes >= _BATCH_BYTES or self.failure:
            self._commit(_LOG_WAIT_SECONDS)

    def flush(self) -> None:
        """Commits everything that was added."""
        self._commit(0)

    def _commit(self, log_wait: float) -> None:
        with self._lock:
            self._flushed = time.monotonic()
            due = []
            while self._logs and self._logs[0][0] + log_wait <= self._flushed:
                due.append(self._logs.popleft()[1])
            if not (self._exchanges or self._spans or due or self.failure):
                return
            self._waiting_bytes = 0
            with self._transaction():
                self._store_exchanges(_drain(self._exchanges))  # first, since they may show secrets that the rest echo
                self._store_spans(_drain(self._spans))
                logs = [rows.log_row(self._redactor.log(record)) for record in due]
                self._database.executemany("INSERT INTO logs (record) VALUES (?)", logs)

    def _store_exchanges(self, batch: list[tuple[Exchange, Step | None]]) -> None:
        exchanges, steps, parts = [], [], []
        for exchange, step in batch:
            generated = step is not None and step.intent is not Intent.UPKEEP
            exchanges.append(rows.exchange_row(self._redactor.exchange(exchange, generated=generated), self._body))
            if step is not None:
                with suppress(RecursionError):  # nested hundreds deep: without its step, it replays literally
                    steps.append((exchange.id, rows.step_cell(self._redactor.step(step))))
                    if step.part:
                        parts.append((exchange.id, step.part.experiment))
        self._database.executemany(rows.INSERT_EXCHANGE, exchanges)
        self._database.executemany("INSERT OR REPLACE INTO steps VALUES (?, ?)", steps)
        self._database.executemany("INSERT OR REPLACE INTO parts VALUES (?, ?)", parts)

    def _body(self, content: bytes) -> int:
        digest = sha256(content).digest()
        known = self._database.execute("SELECT id FROM bodies WHERE digest = ?", (digest,)).fetchall()
        if known:
            return int(known[0][0])
        return self._database.execute("INSERT INTO bodies VALUES (NULL, ?, ?)", (digest, content)).lastrowid or 0

    def _store_spans(self, spans: list[Span]) -> None:
        if spans:
            schema.widen_cache(self._database, 32)
            self._database.executemany(rows.INSERT_SPAN, map(rows.span_row, self._redactor.spans(spans)))
            links = [(link.trace_id, span.trace_id) for span in spans for link in span.links]
            self._database.executemany("INSERT OR IGNORE INTO links VALUES (?, ?)", links)

    def close(self) -> None:
        """Leaves one self-contained file."""
        if self._closing.is_set():
            return
        self._closing.set()
        self._committer.join()
        with self._lock, closing(self._database):
            self.flush()
            # With another connection open this fails, and whoever closes last folds the log into the file.
            with suppress(sqlite3.OperationalError):
                self._database.execute("PRAGMA busy_timeout = 0")
                self._database.execute("PRAGMA wal_checkpoint(PASSIVE)")
                self._database.execute("PRAGMA journal_mode = DELETE")

    def _commit_regularly(self) -> None:
        """Also folds the log into the file, so that a killed writer's file is of use even if copied alone."""
        commits = 0
        try:
            with self._explaining(), closing(schema.connect(self.path)) as checkpointer:
                while not self._closing.wait(_COMMIT_SECONDS):
                    if time.monotonic() - self._flushed > _BUSY_COMMIT_SECONDS:
                        self._commit(_LOG_WAIT_SECONDS)
                    commits += 1
                    if commits % _COMMITS_PER_CHECKPOINT == 0:
                        checkpointer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        except UsageError:
            return  # kept in `failure` for the next call
        except Exception as error:
            self.failure = _WriteError(self.path, repr(error))
            raise

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._lock, self._explaining(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        if self.failure:
            raise self.failure
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            hint = "what was written before is kept" if hasattr(self, "_committer") else None
            self.failure = _WriteError(self.path, cause, hint)
            raise self.failure from None


def check_free(path: Path, overwrite: bool) -> None:
    """Refuses a path that a new recording may not take. Lets a job fail before it has done any work."""
    try:
        taken, regular = path.exists(), path.is_file()
    except OSError as error:
        raise _WriteError(path, error.strerror) from None
    if taken and not regular:
        raise UsageError(f"{path} is not a regular file", hint="give the recording a file name")
    if taken and path.stat().st_size and not schema.is_recording(path):
        raise UsageError(f"{path} exists and is not a recording", hint="choose another name")
    if taken and not overwrite:
        raise UsageError(f"{path} already exists", hint="choose another name, or pass --force to replace it")


@contextmanager
def _drafting(path: Path, overwrite: bool) -> Iterator[Path]:
    """Where to write a recording that takes the path's place only if the block ends well. Raises OSError."""
    check_free(path, overwrite)
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        try:
            yield draft
        finally:
            _remove_companions(draft)
        _remove_companions(path)


def _remove_companions(path: Path) -> None:
    for leftover in schema.companions(path):
        leftover.unlink(missing_ok=True)


def _create(path: Path, overwrite: bool) -> None:
    with _drafting(path, overwrite) as draft, closing(schema.connect(draft)) as database:
        database.execute("PRAGMA page_size = 8192")
        database.execute("PRAGMA synchronous = OFF")  # it holds nothing yet
        schema.migrate(database, 0)


def _drain(queue: deque[_T]) -> list[_T]:
    """Other threads may append meanwhile."""
    return [queue.popleft() for _ in range(len(queue))]
