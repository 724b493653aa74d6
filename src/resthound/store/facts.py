"""The tables of notes, cases and crashes, and the settings under which `Recording.settings` shows them.

Rows are added or replaced and never deleted or edited, because a mirror sees only new rows.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable
from typing import Any, Final

import msgspec

from resthound.model.runs import Case, Crash
from resthound.store.rows import text_cell, text_of

# In place of a setting's JSON: its value is to be read from a table.
IN_TABLE: Final = ""


def add_notes(database: sqlite3.Connection, added: Iterable[str]) -> None:
    database.executemany("INSERT OR IGNORE INTO notes VALUES (?)", [(text_cell(note),) for note in added])


def add_cases(database: sqlite3.Connection, added: Iterable[Case]) -> None:
    cells = [(case.exchange, json.dumps(case.steps), case.proved, case.tries, case.shown) for case in added]
    database.executemany("INSERT OR REPLACE INTO cases VALUES (?, ?, ?, ?, ?)", cells)


def add_crashes(database: sqlite3.Connection, added: Iterable[Crash]) -> None:
    for crash in added:
        conflict = "IGNORE" if crash.service is None else "REPLACE"
        service = crash.service and text_cell(crash.service)
        database.execute(f"INSERT OR {conflict} INTO crashes VALUES (?, ?)", (crash.exchange, service))


def add_casualties(database: sqlite3.Connection, added: Iterable[int]) -> None:
    database.executemany("INSERT OR IGNORE INTO casualties VALUES (?)", [(number,) for number in added])


def notes(database: sqlite3.Connection) -> list[str]:
    return [text_of(text) for (text,) in database.execute("SELECT text FROM notes ORDER BY rowid")]


def cases(database: sqlite3.Connection) -> list[Case]:
    return [
        Case(exchange, tuple(json.loads(steps)), None if proved is None else bool(proved), tries, shown)
        for exchange, steps, proved, tries, shown in database.execute("SELECT * FROM cases ORDER BY rowid")
    ]


def crashes(database: sqlite3.Connection) -> list[Crash]:
    found = database.execute("SELECT * FROM crashes ORDER BY exchange")
    return [Crash(exchange, service and text_of(service)) for exchange, service in found]


def casualties(database: sqlite3.Connection) -> list[int]:
    return [number for (number,) in database.execute("SELECT exchange FROM casualties ORDER BY rowid")]


AS_SETTINGS: Final[dict[str, Callable[[sqlite3.Connection], Any]]] = {
    "notes": notes,
    "cases": lambda database: {str(case.exchange): list(case.steps) for case in cases(database)},
    "crashes": lambda database: [crash.exchange for crash in crashes(database)],
    "crashed_services": lambda database: {
        str(crash.exchange): crash.service for crash in crashes(database) if crash.service is not None
    },
    "casualties": casualties,
}


def take_setting(database: sqlite3.Connection, key: str, value: Any) -> bool:
    """Adds a setting's value to its table. False if it has none, or another shape, as `record --set` may give it."""
    try:
        match key:
            case "notes":
                add_notes(database, msgspec.convert(value, list[str]))
            case "cases":
                listed = msgspec.convert(value, dict[int, tuple[int, ...]], str_keys=True)
                add_cases(database, [Case(number, steps) for number, steps in listed.items()])
            case "crashes":
                add_crashes(database, map(Crash, msgspec.convert(value, list[int])))
            case "crashed_services":
                named = msgspec.convert(value, dict[int, str], str_keys=True)
                add_crashes(database, [Crash(number, service) for number, service in named.items()])
            case "casualties":
                add_casualties(database, msgspec.convert(value, list[int]))
            case _:
                return False
    except (msgspec.ValidationError, OverflowError):
        return False
    return True


def take_settings(database: sqlite3.Connection) -> None:
    """Fills the tables from a version-1 file. Its settings stay as they are, and so read exactly as before."""
    for key, text in database.execute("SELECT * FROM settings").fetchall():
        if key in AS_SETTINGS:
            take_setting(database, key, json.loads(text))
