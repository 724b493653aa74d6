"""Reads the results.db of a RESTgym run: its interactions, and its code coverage if the run was analysed."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from resthound.capture.har import describing, epoch_seconds, with_ids
from resthound.model.code import CodeSample, Count
from resthound.model.errors import UsageError
from resthound.model.http import BODY_LIMIT, Exchange, Headers, NoResponse, Outcome, Request, Response, Silence

COVERAGE_SCALE = 10_000  # RESTgym keeps shares, not counts

_INTERACTIONS = """
    SELECT CAST(request_method AS BLOB), CAST(request_path AS BLOB), CAST(request_headers AS BLOB),
        CAST(request_content AS BLOB), CAST(request_timestamp AS REAL), CAST(response_status_code AS INTEGER),
        CAST(response_headers AS BLOB), CAST(response_content AS BLOB), CAST(response_timestamp AS REAL)
    FROM interactions ORDER BY id
"""
_SAMPLES = "SELECT sample_time, line_coverage, branch_coverage, method_coverage FROM code_coverage ORDER BY sample_time"


def read_exchanges(path: Path) -> Iterator[Exchange]:
    """Numbered from 1 in the order stored."""
    if not _has_table(path, "interactions"):
        raise UsageError(f"{path} is a database, but not RESTgym's results.db (it has no table of interactions)")
    for number, row in enumerate(_rows(path, _INTERACTIONS), 1):
        method, target, request_headers, request_body, started, status, headers, body, answered = row
        request = Request(
            (method or b"GET").decode(errors="replace"), target or b"/", *_message(request_headers, request_body)
        )
        outcome: Outcome = NoResponse(Silence.ABANDONED, "results.db has no response")
        if status and 100 <= status <= 999:
            outcome = Response(status, *_message(headers, body), truncated=len(body or b"") > BODY_LIMIT)
        seconds = max(answered - started, 0.0) if started and answered else 0.0
        yield with_ids(Exchange(number, request, outcome, started or 0.0, seconds))


def read_code_samples(path: Path, service: str) -> list[CodeSample]:
    if not _has_table(path, "code_coverage"):
        return []
    return [
        CodeSample(service, taken, _count(line), _count(branch), _count(method))
        for time, line, branch, method in _rows(path, _SAMPLES)
        if (taken := epoch_seconds(time)) is not None
    ]


def _message(header_block: bytes | None, body: bytes | None) -> tuple[Headers, bytes]:
    lines = (line.partition(b":") for line in (header_block or b"").splitlines())
    headers = tuple((name, value.strip()) for name, colon, value in lines if name and colon)
    return describing(headers, body or b""), (body or b"")[:BODY_LIMIT]


def _count(share: Any) -> Count | None:
    known = isinstance(share, int | float) and 0 <= share <= 1
    return Count(round(share * COVERAGE_SCALE), COVERAGE_SCALE) if known else None


def _has_table(path: Path, name: str) -> bool:
    return (name,) in _rows(path, "SELECT name FROM sqlite_master")


def _rows(path: Path, query: str) -> Iterator[tuple[Any, ...]]:
    # RESTgym kills its proxy in mid-transaction. As immutable, the file opens without that journal being replayed.
    live = Path(f"{path}-wal").exists()
    uri = f"{path.resolve().as_uri()}?{'mode=ro' if live else 'immutable=1'}"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as database:
            yield from database.execute(query)
    except sqlite3.Error as error:
        raise UsageError(f"{path}: cannot read RESTgym's results ({error})") from None
