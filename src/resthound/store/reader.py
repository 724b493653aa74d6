"""Reads a recording, finished or not, without holding it in memory."""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from copy import copy
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar

from resthound.model.api import SpecSource
from resthound.model.code import CodeSample
from resthound.model.envelopes import Envelopes
from resthound.model.errors import UsageError
from resthound.model.http import Exchange
from resthound.model.injections import InjectedFailure
from resthound.model.logs import LogRecord
from resthound.model.runs import Case, Crash, Identity
from resthound.model.steps import Step
from resthound.model.traces import Span
from resthound.store import facts, rows, schema

_T = TypeVar("_T")

_BY_TRACE = "EXISTS (SELECT 1 FROM spans WHERE trace_id = e.trace_id)"
_BY_REQUEST = "EXISTS (SELECT 1 FROM spans WHERE request_key = e.request_key)"
# A client may send one request id again and again. It names a trace only if a single exchange can have led to it.
_AMBIGUOUS_KEYS = f"""request_key FROM exchanges e
    WHERE request_key IN (SELECT request_key FROM exchanges GROUP BY request_key HAVING count(*) > 1)
    AND (NOT {_BY_TRACE} OR EXISTS (SELECT 1 FROM spans WHERE request_key = e.request_key AND trace_id = e.trace_id))
    GROUP BY request_key HAVING count(*) > 1"""
_STEPS = "* FROM steps WHERE exchange > ? ORDER BY exchange"
_REPLIES_TO_LEARN_FROM = 2000  # what an API's own codes mean
_first = itemgetter(0)


class Recording:
    _after = 0

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        schema.require_file(self.path)
        with ExitStack() as resources:
            try:
                self._database = _open(self.path, resources)
            except (sqlite3.Error, OSError, *rows.DAMAGE) as error:
                raise schema.unreadable(self.path, error) from None
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def after(self, number: int) -> Self:
        """A view whose passes over exchanges and steps begin after that one. It is open as long as this one is."""
        view = copy(self)
        view._after = number
        return view

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._select(self._setting, "* FROM settings"))

    def _setting(self, row: rows.Row) -> tuple[str, Any]:
        key, text = rows.text_of(row[0]), row[1]
        return key, facts.AS_SETTINGS[key](self._database) if text == facts.IN_TABLE else json.loads(text)

    def notes(self) -> list[str]:
        return self._read(facts.notes)

    def cases(self) -> list[Case]:
        return self._read(facts.cases)

    def crashes(self) -> list[Crash]:
        return self._read(facts.crashes)

    def casualties(self) -> list[int]:
        """The exchanges that failed only because of damage that another had done."""
        return self._read(facts.casualties)

    def identities(self) -> list[Identity]:
        return list(self._select(_identity, "* FROM identities ORDER BY rowid"))

    def injected(self) -> list[InjectedFailure]:
        return list(self._select(rows.injected_of, "failure FROM injected ORDER BY exchange, rowid"))

    @property
    def spec(self) -> SpecSource | None:
        stored = list(self._select(tuple, "* FROM documents ORDER BY is_root DESC, rowid"))
        documents = {rows.text_of(location): content for location, _, content in stored}
        return SpecSource(next(iter(documents)), documents) if documents else None

    @property
    def count(self) -> int:
        return sum(self._select(_first, "count(*) FROM exchanges"))

    @property
    def span_count(self) -> int:
        return sum(self._select(_first, "count(*) FROM spans"))

    def exchanges(self) -> Iterator[Exchange]:
        return self._select(self._exchange, "* FROM exchanges WHERE id > ? ORDER BY id", self._after)

    def exchanges_before(self, number: int) -> Iterator[Exchange]:
        """The latest first."""
        return self._select(self._exchange, "* FROM exchanges WHERE id < ? ORDER BY id DESC", number)

    def exchange(self, number: int) -> Exchange:
        for exchange in list(self._select(self._exchange, "* FROM exchanges WHERE id = ?", number)):
            return exchange
        raise UsageError(f"{self.path} has no exchange {number}")

    def _exchange(self, row: rows.Row) -> Exchange:
        return self._envelopes.opened(rows.exchange_of(row, self._body))

    @cached_property
    def _envelopes(self) -> Envelopes:
        successes = f"* FROM exchanges WHERE status = 200 ORDER BY id LIMIT {_REPLIES_TO_LEARN_FROM}"
        return Envelopes(lambda: self._select(lambda row: rows.exchange_of(row, self._body), successes))

    def _body(self, number: int) -> bytes:
        (content,) = self._select(_first, "content FROM bodies WHERE id = ?", number)
        return bytes(content)

    def step(self, number: int) -> Step | None:
        found = list(self._select(lambda row: rows.step_of(row[0]), "step FROM steps WHERE exchange = ?", number))
        return found[0] if found else None

    def steps(self) -> Iterator[tuple[int, Step]]:
        return self._select(lambda row: (row[0], rows.step_of(row[1])), _STEPS, self._after)

    def purposes(self) -> Iterator[tuple[int, Step]]:
        """As `steps`, each with only its operation, identity, intent and part."""
        return self._select(lambda row: (row[0], rows.purpose_of(row[1])), _STEPS, self._after)

    def experiments(self) -> dict[int, list[int]]:
        """The exchanges of each experiment of our tester, in the order sent. Their steps tell their parts."""
        found: dict[int, list[int]] = {}
        for exchange, experiment in self._select(tuple, "* FROM parts ORDER BY exchange"):
            found.setdefault(experiment, []).append(exchange)
        return found

    def logs(self) -> Iterator[LogRecord]:
        """In the order stored."""
        return self._select(rows.log_of, "record FROM logs ORDER BY rowid")

    def linked(self, trace_id: str) -> tuple[Span, ...]:
        """The whole of every other trace in which a span links to this trace, or to another such."""
        following = """trace_id != ?1 AND trace_id IN (
            WITH RECURSIVE later(id) AS (SELECT ?1 UNION SELECT source FROM links, later WHERE target = id)
            SELECT id FROM later)"""
        return self._spans_where(following, trace_id)

    def trace(self, exchange: Exchange) -> tuple[Span, ...]:
        """The spans with the exchange's trace id and of traces that link to it; else those with its request id."""
        spans = self._spans_where("trace_id = ?", exchange.trace_id)
        if self._has_links and exchange.trace_id:
            spans += self.linked(exchange.trace_id)
        if spans or not exchange.request_id:
            return spans
        carrying = "trace_id IN (SELECT trace_id FROM spans WHERE request_key = ?)"
        key = rows.request_key(exchange.request_id)
        if not list(self._select(_first, "1 FROM spans WHERE request_key = ? LIMIT 1", key)) or key in self._ambiguous:
            return ()
        return self._spans_where(carrying, key)

    @cached_property
    def _has_links(self) -> bool:
        return bool(list(self._select(_first, "1 FROM links LIMIT 1")))

    @cached_property
    def _ambiguous(self) -> set[str | bytes]:
        return set(self._select(_first, _AMBIGUOUS_KEYS))

    def traced_ids(self) -> set[int]:
        """The exchanges that have spans."""
        if not list(self._select(_first, "1 FROM spans LIMIT 1")):
            return set()
        schema.widen_cache(self._database, 64)
        traced = f"{_BY_TRACE} OR ({_BY_REQUEST} AND request_key NOT IN (SELECT {_AMBIGUOUS_KEYS}))"
        if self._has_links:  # a public endpoint starts a trace of its own, with a link to the caller's
            traced += " OR trace_id IN (SELECT target FROM links)"
        return set(self._select(_first, f"id FROM exchanges e WHERE {traced}"))

    def spans(self) -> Iterator[Span]:
        """Those of one trace come together."""
        return self._select(_span, "span FROM spans ORDER BY trace_id, span_id")

    def code_samples(self) -> list[CodeSample]:
        return list(self._select(lambda row: rows.sample_of(row[0]), "sample FROM code_samples ORDER BY taken, rowid"))

    def _spans_where(self, condition: str, argument: object) -> tuple[Span, ...]:
        """In the order stored. SQLite would take longer to set up a sort than to find them."""
        try:
            found = sorted(self._database.execute(f"SELECT rowid, span FROM spans WHERE {condition}", (argument,)))
            return tuple([rows.span_of(cell) for _, cell in found])
        except (sqlite3.DatabaseError, *rows.DAMAGE) as error:
            raise self._explained(error) from None

    def _select(self, value_of: Callable[[rows.Row], _T], query: str, *arguments: object) -> Iterator[_T]:
        try:
            yield from map(value_of, self._database.execute(f"SELECT {query}", arguments))
        except (sqlite3.DatabaseError, *rows.DAMAGE) as error:
            raise self._explained(error) from None

    def _read(self, table: Callable[[sqlite3.Connection], _T]) -> _T:
        try:
            return table(self._database)
        except (sqlite3.DatabaseError, *rows.DAMAGE) as error:
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> Exception:
        return error if isinstance(error, sqlite3.ProgrammingError) else schema.unreadable(self.path, error)


def _span(row: rows.Row) -> Span:
    return rows.span_of(row[0])


def _identity(row: rows.Row) -> Identity:
    return Identity(rows.text_of(row[0]), row[1] and rows.text_of(row[1]))


def _open(path: Path, resources: ExitStack) -> sqlite3.Connection:
    """Reads the file in place if it can. A migration that edits, or a log in a read-only folder, needs a copy."""
    database = resources.enter_context(closing(schema.connect(path)))
    try:
        in_place = schema.overlay(database, schema.version_of(database, path))
    except sqlite3.OperationalError:
        in_place = False
    if not in_place:
        database.close()
        private = Path(resources.enter_context(TemporaryDirectory(prefix="resthound-"))) / "copy.rec"
        for source, target in zip(
            [path, *schema.companions(path)], [private, *schema.companions(private)], strict=True
        ):
            if source.exists():
                shutil.copyfile(source, target)
        database = resources.enter_context(closing(schema.connect(private)))
        schema.migrate(database, schema.version_of(database, path))
    database.execute("PRAGMA query_only = ON")
    return database
