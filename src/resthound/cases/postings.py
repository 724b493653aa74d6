"""An index from keys to exchanges, kept in a temporary file so that a long run's memory does not grow with it."""

import sqlite3
import weakref
from collections.abc import Hashable

_CACHE_KILOBYTES = 1000


class Postings:
    """A key is known by its hash. Two that share one only add a candidate, which is then tried."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)  # any thread may be the one that collects it
        self._database.executescript(f"""
            PRAGMA cache_size = -{_CACHE_KILOBYTES};
            PRAGMA journal_mode = OFF;
            CREATE TABLE postings (key, exchange, PRIMARY KEY (key, exchange)) WITHOUT ROWID""")
        weakref.finalize(self, self._database.close)

    def add(self, key: Hashable, exchange: int) -> None:
        self._database.execute("INSERT OR IGNORE INTO postings VALUES (?, ?)", (hash(key), exchange))

    def before(self, key: Hashable, exchange: int) -> list[int]:
        """In the order sent."""
        query = "SELECT exchange FROM postings WHERE key = ? AND exchange < ? ORDER BY exchange"
        return [number for (number,) in self._database.execute(query, (hash(key), exchange))]
