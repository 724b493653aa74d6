"""Makes mitmproxy a recorder at its quickest: exchanges go to SQLite in batches, with a write-ahead log."""

import sqlite3

BATCH = 500


class Store:
    def __init__(self):
        self._rows = []
        self._database = sqlite3.connect("exchanges.db")
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE exchanges (started, method, target, request_headers, request_body, status, headers, body)"
        )

    def response(self, flow):
        request, response = flow.request, flow.response
        sent = (request.timestamp_start, request.method, request.path, bytes(request.headers), request.raw_content)
        self._rows.append((*sent, response.status_code, bytes(response.headers), response.raw_content))
        if len(self._rows) >= BATCH:
            self.done()

    def done(self):
        with self._database:
            self._database.executemany("INSERT INTO exchanges VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._rows)
        self._rows.clear()


addons = [Store()]
