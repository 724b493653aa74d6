"""A service's own SQLite database. Table and column names come from the code, values only through parameters."""

import asyncio
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fastapi import HTTPException

from resthound_shop.runtime.users import may_see

Row = dict[str, Any]

ROUND_TRIP_SECONDS = 0.01


class Database:
    _connection: sqlite3.Connection

    def __init__(self, script: str) -> None:
        """`script` creates and seeds the tables. It runs once, so a restarted service keeps its data."""
        self._script = script

    def open(self, path: Path, *, traced: bool) -> None:
        self._connection = sqlite3.connect(path)
        self._connection.row_factory = sqlite3.Row
        self._connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;")
        if not self.one("PRAGMA user_version")["user_version"]:
            self._connection.executescript(f"BEGIN; {self._script} PRAGMA user_version = 1; COMMIT;")
        if traced:
            # Imported here to keep the start of an untraced service short.
            from opentelemetry.instrumentation.sqlite3 import SQLite3Instrumentor

            self._connection = SQLite3Instrumentor.instrument_connection(self._connection)

    def close(self) -> None:
        self._connection.close()

    async def round_trip(self) -> None:
        """Lets other requests run, as waiting for a database across a network would."""
        await asyncio.sleep(ROUND_TRIP_SECONDS)

    def run(self, sql: str, *values: object) -> list[Row]:
        with self._connection:
            return [dict(row) for row in self._connection.cursor().execute(sql, values)]

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._connection:
            self._connection.cursor().executemany(sql, rows)

    def one(self, sql: str, *values: object) -> Any:
        """The first row, or None. Untyped as in sqlite3 itself, which is how a missing check slips through."""
        return next(iter(self.run(sql, *values)), None)

    def get(self, table: str, key: int) -> Row:
        """The row with this id, or a 404."""
        row: Row | None = self.one(f"SELECT * FROM {table} WHERE id = ?", key)
        if row is None:
            raise HTTPException(404, f"{table.capitalize()} {key} not found")
        return row

    def owned(self, table: str, key: int) -> Row:
        """Like `get`, but another user's row does not exist either."""
        row = self.get(table, key)
        if not may_see(row["owner"]):
            raise HTTPException(404, f"{table.capitalize()} {key} not found")
        return row

    def insert(self, table: str, row: Mapping[str, object]) -> Row:
        sql = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        with self._connection:
            key = self._connection.cursor().execute(sql, tuple(row.values())).lastrowid
        return self.run(f"SELECT * FROM {table} WHERE rowid = ?", key)[0]

    def update(self, table: str, key: int, changes: Mapping[str, object]) -> Row:
        if changes:
            assignments = ", ".join(f"{column} = ?" for column in changes)
            self.run(f"UPDATE {table} SET {assignments} WHERE id = ?", *changes.values(), key)
        return self.get(table, key)

    def delete(self, table: str, key: int) -> None:
        self.get(table, key)
        self.run(f"DELETE FROM {table} WHERE id = ?", key)
