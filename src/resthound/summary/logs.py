"""A recording's log records, each with its request, and what to tell the user when they were of little use."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from resthound.model.api import Match
from resthound.model.http import Exchange, Request
from resthound.model.logs import LogRecord
from resthound.store.reader import Recording
from resthound.triage.fingerprints import operation_or_path
from resthound.triage.logs.errors import has_stack
from resthound.triage.logs.flights import flight_of
from resthound.triage.logs.joining import join


class JoinedLogs:
    def __init__(self, recording: Recording, match: Callable[[Request], Match | None]) -> None:
        def operation(request: Request) -> str:
            found = match(request)
            return operation_or_path(request, found.operation.key if found else None)

        records = list(recording.logs())
        flights = [flight_of(each, operation(each.request)) for each in recording.exchanges()] if records else []
        facts = recording.settings if records else {}
        # A request may be answered and then kill its server, and those that fail with it have logged nothing.
        known = dict.fromkeys(facts.get("casualties") or (), False) | dict.fromkeys(facts.get("crashes") or (), True)
        flights = [replace(flight, failed=known[flight.id]) if flight.id in known else flight for flight in flights]
        self.exist = bool(records)
        self._joined = join(flights, records)
        self._failures = [flight.id for flight in flights if flight.failed]
        self._has_errors = any(record.is_error for record in records)

    def of(self, exchange: Exchange) -> tuple[LogRecord, ...]:
        return tuple(self._joined.records.get(exchange.id, ()))

    def notes(self, facts: Mapping[str, Any]) -> list[str]:
        intake = facts.get("log_intake") or {}
        notes = [f"{problem}." for problem in intake.get("problems") or ()]
        if intake.get("dropped_errors"):
            notes.append(
                f"The logs outgrew their limit, so their last {intake['dropped_errors']} errors were not kept."
            )
        if intake and (advice := self._advice()):
            notes.append(advice)
        return notes

    def _advice(self) -> str | None:
        joined, failures = self._joined, self._failures
        if failures and not self._has_errors:
            found = "No error was logged" if self.exist else "Nothing was logged"
            return f"{found} while requests failed. Check that this is the log that the server writes its errors to."
        if joined.buffered:
            return (
                "The log arrived too late to tell which request each error belongs to. Turn its buffering off "
                "(such as PYTHONUNBUFFERED=1), or log the time in milliseconds or the X-Request-Id header."
            )
        if self._has_errors and failures and not any(number in joined.records for number in failures):
            return (
                "No logged error could be tied to a failure. Log the X-Request-Id header, or the time to a millisecond."
            )
        unsure = sum(
            any(map(has_stack, joined.doubtful.get(number, ())))
            and not any(map(has_stack, joined.records.get(number, ())))
            for number in failures
        )
        if unsure * 10 > len(failures):
            return (
                f"For {unsure} of {len(failures)} failures, the logged stack could have been another request's and was "
                "not used. Log the X-Request-Id header, or send one request at a time."
            )
        return None
