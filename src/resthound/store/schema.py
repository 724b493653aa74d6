"""The layout of a recording, its versions, and how to tell one from any other file."""

import os
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Final

from resthound.files import opening_of
from resthound.model.errors import UsageError
from resthound.store import facts

SQLITE_MARK: Final = b"SQLite format 3\0"
APPLICATION_ID: Final = int.from_bytes(b"RHnd")

# Entry N takes a file from version N to N + 1. A released entry is never edited.
MIGRATIONS: Final[tuple[tuple[str | Callable[[sqlite3.Connection], None], ...], ...]] = (
    (
        "CREATE TABLE settings (key TEXT PRIMARY KEY, json TEXT NOT NULL)",
        "CREATE TABLE documents (location TEXT PRIMARY KEY, is_root INTEGER NOT NULL, content BLOB NOT NULL)",
        """CREATE TABLE exchanges (
            id INTEGER PRIMARY KEY, started REAL, seconds REAL, trace_id TEXT, request_id TEXT, request_key TEXT,
            status INTEGER, truncated INTEGER, silence TEXT, detail TEXT, method TEXT NOT NULL, target BLOB NOT NULL,
            request_headers BLOB NOT NULL, response_headers BLOB, request_body BLOB NOT NULL, response_body BLOB)""",
        "CREATE TABLE steps (exchange INTEGER PRIMARY KEY, step BLOB NOT NULL)",
        """CREATE TABLE spans (
            trace_id TEXT NOT NULL, span_id TEXT NOT NULL, request_key TEXT, error INTEGER NOT NULL,
            span BLOB NOT NULL)""",
        "CREATE UNIQUE INDEX spans_by_trace ON spans (trace_id, span_id)",
        "CREATE INDEX spans_by_request ON spans (request_key, trace_id) WHERE request_key IS NOT NULL",
        "CREATE INDEX failed_spans ON spans (trace_id) WHERE error",
        "CREATE TABLE code_samples (taken REAL NOT NULL, sample BLOB NOT NULL)",
    ),
    (
        # In place of a large body, an exchange holds the number of its row here.
        "CREATE TABLE {}.bodies (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, content BLOB NOT NULL)",
        "CREATE TABLE {}.notes (text TEXT NOT NULL UNIQUE)",
        """CREATE TABLE {}.cases (
            exchange INTEGER NOT NULL UNIQUE, steps TEXT NOT NULL, proved INTEGER, tries INTEGER NOT NULL,
            shown INTEGER NOT NULL)""",
        "CREATE TABLE {}.crashes (exchange INTEGER NOT NULL UNIQUE, service TEXT)",
        "CREATE TABLE {}.casualties (exchange INTEGER NOT NULL UNIQUE)",
        "CREATE TABLE {}.identities (name TEXT NOT NULL UNIQUE, role TEXT)",
        "CREATE TABLE {}.logs (record BLOB NOT NULL)",
        "CREATE TABLE {}.links (target TEXT NOT NULL, source TEXT NOT NULL, UNIQUE (target, source))",
        "CREATE TABLE {}.parts (exchange INTEGER NOT NULL UNIQUE, experiment INTEGER NOT NULL)",
        "CREATE INDEX {}.parts_by_experiment ON parts (experiment)",
        "CREATE TABLE {}.injected (exchange INTEGER NOT NULL, failure BLOB NOT NULL)",
        facts.take_settings,
    ),
)
VERSION: Final = len(MIGRATIONS)
_ONLY_ADDING: Final = frozenset({1})  # the entries that change nothing that a file already holds

_LOCK_WAIT_SECONDS = 60


def connect(path: Path) -> sqlite3.Connection:
    """Never creates the file, and falls back to reading where it cannot be written."""
    return sqlite3.connect(
        f"{path.resolve().as_uri()}?mode=rw",
        uri=True,
        timeout=_LOCK_WAIT_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )


def companions(path: Path) -> list[Path]:
    """The files that SQLite keeps beside a database that is being written."""
    real = path.resolve()
    return [real.with_name(real.name + suffix) for suffix in ("-wal", "-shm", "-journal")]


def require_file(path: Path) -> None:
    # Only SQLite may open the file: closing any other handle would drop the locks that this process holds on it.
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path's, these do not raise
        raise UsageError(f"{path} is a folder, not a recording")
    if not os.path.exists(path):  # noqa: PTH110
        raise UsageError(f"{path}: no such recording")
    if not os.access(path, os.R_OK):
        raise UsageError(f"{path}: no permission to read the recording")


def unreadable(path: Path, error: Exception) -> UsageError:
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
        return _foreign(path)
    return UsageError(f"{path}: the recording is damaged or cannot be read ({error})")


def is_recording(path: Path) -> bool:
    """By its header alone, so that a damaged or a newer one counts too."""
    opening = opening_of(path)
    return opening.startswith(SQLITE_MARK) and opening[68:72] == APPLICATION_ID.to_bytes(4)


def version_of(database: sqlite3.Connection, path: Path) -> int:
    """The format version of a recording that this release can read."""
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise _foreign(path)
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise UsageError(
            f"{path} has format version {version}, and this release reads up to {VERSION}", hint="upgrade resthound"
        )
    return version


def migrate(database: sqlite3.Connection, version: int) -> None:
    """Brings a file of that version, or an empty one from 0, up to date: wholly or not at all."""
    if version == VERSION:
        return
    with database:
        database.execute("BEGIN IMMEDIATE")
        _apply(database, database.execute("PRAGMA user_version").fetchone()[0], "main")  # another may have been first
        database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {VERSION}")


def overlay(database: sqlite3.Connection, version: int) -> bool:
    """Makes a file of that version look up to date to this connection alone. False if that would take a copy."""
    if not _ONLY_ADDING.issuperset(range(version, VERSION)):
        return False
    database.execute("PRAGMA temp_store = MEMORY")
    _apply(database, version, "temp")
    return True


def _apply(database: sqlite3.Connection, version: int, place: str) -> None:
    for changes in MIGRATIONS[version:]:
        for change in changes:
            if isinstance(change, str):
                database.execute(change.format(place))
            else:
                change(database)


def _foreign(path: Path) -> UsageError:
    return UsageError(f"{path} is not a recording", hint="`resthound test`, `record` and `import` write one")


def widen_cache(database: sqlite3.Connection, megabytes: int) -> None:
    """Spans are indexed by random ids. Exchanges are written and read in order, and need no more than the default."""
    database.execute(f"PRAGMA cache_size = -{megabytes * 1000}")
