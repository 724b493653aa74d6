"""A copy of a recording that is still being written, perhaps on another machine, kept up by the rows that it lacks."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from resthound.store import schema

# A setting that only a mirror has: the recording that it follows held more, or may have.
PARTIAL = "partial"

_BATCH_BYTES = 4 << 20
_MOST_GAPS = 10_000
# A batch may end at any row. Bodies come before the exchanges that hold their numbers.
_TABLE_ORDER = "t.name NOT IN ('settings', 'documents', 'bodies'), t.rowid"

_Rows = dict[str, list[tuple[Any, ...]]]  # by table; each row starts with its number


@dataclass(slots=True)
class _Mark:
    """What a mirror has of one table. Exchanges are numbered as they start and stored as they end, hence the gaps."""

    highest: int = 0
    gaps: set[int] = field(default_factory=set)

    def add(self, number: int) -> None:
        self.gaps.update(range(max(self.highest + 1, number - _MOST_GAPS), number))
        self.gaps.discard(number)
        self.highest = max(self.highest, number)


def rows_after(path: Path, marks: bytes) -> bytes:
    """A batch for the `Mirror` whose `marks` these are. Empty if there is nothing new, or nothing to read just now."""
    known = msgspec.json.decode(marks, type=dict[str, _Mark])
    batch: _Rows = {}
    room = _BATCH_BYTES
    try:
        with closing(schema.connect(path)) as database:
            database.execute("PRAGMA busy_timeout = 0")
            database.execute("BEGIN")  # one moment for all tables, so that no exchange comes before its body
            for table, mark in known.items():
                for condition, value in (
                    ("IN (SELECT value FROM json_each(?))", json.dumps(list(mark.gaps))),
                    ("> ?", mark.highest),
                ):
                    query = f'SELECT rowid, * FROM "{table}" WHERE rowid {condition} ORDER BY rowid'
                    for row in database.execute(query, (value,)):
                        batch.setdefault(table, []).append(row)
                        room -= sum(len(cell) for cell in row if type(cell) is bytes)
                        if room < 0:
                            return msgspec.msgpack.encode(batch)
    except sqlite3.Error:  # its writer is making or closing it
        return b""
    return msgspec.msgpack.encode(batch) if batch else b""


class Mirror:
    """A recording like any other after each batch, and after any kind of death. Raises sqlite3.Error and OSError."""

    def __init__(self, path: Path) -> None:
        draft = path.with_name(f".{path.name}.new")
        draft.write_bytes(b"")
        with closing(_connect(draft)) as database:
            schema.migrate(database, 0)
            database.execute("INSERT INTO settings (rowid, key, json) VALUES (0, ?, 'true')", (PARTIAL,))
            columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
            self._columns: dict[str, list[str]] = {}
            for table, column in database.execute(f"{columns} ORDER BY {_TABLE_ORDER}, c.cid"):
                self._columns.setdefault(table, ["rowid"]).append(column)
        draft.replace(path)
        self._path = path
        self._marks = {table: _Mark() for table in self._columns}

    @property
    def marks(self) -> bytes:
        return msgspec.json.encode(self._marks)

    def add(self, batch: bytes) -> bool:
        """Whether the batch was so large that more may be waiting."""
        rows = msgspec.msgpack.decode(batch, type=_Rows)
        with closing(_connect(self._path)) as database, database:
            database.execute("BEGIN")
            for table, columns in self._columns.items():
                insert = f"INSERT OR REPLACE INTO {table} ({', '.join(columns)}) VALUES (?{', ?' * (len(columns) - 1)})"
                database.executemany(insert, rows.get(table, ()))
        for table, mark in self._marks.items():
            for number, *_ in rows.get(table, ()):
                mark.add(number)
        return len(batch) > _BATCH_BYTES


def _connect(path: Path) -> sqlite3.Connection:
    database = schema.connect(path)
    database.execute("PRAGMA synchronous = OFF")  # a run that loses its power is made again anyway
    return database
