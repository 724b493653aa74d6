"""Faults, coverage and the HTML report of a very large recording, and of one a tenth its size.

The peer only reads the same file: it unpacks every row, and parses every body.
"""

import json
import sqlite3
import sys
import time
from contextlib import closing, suppress

from msgspec import msgpack

from benchmarks.measuring import RESTHOUND, Figure, Process, listening
from tests.support.servers import free_port

EXCHANGES, SEED_REQUESTS = 1_000_000, 10_000


def run(command, folder, *codes):
    with Process(command, folder / "log") as process:
        return process.wait(0, *codes)


def record_seed(folder):
    port, seed = free_port(), folder / "seed.rec"
    with listening([sys.executable, "-m", "benchmarks.bookshop", port], port, folder / "server.log"):
        url = f"http://127.0.0.1:{port}"
        flags = ["--url", url, "--budget", SEED_REQUESTS, "--seed", 1, "--out", seed]
        run([*RESTHOUND, "test", f"{url}/openapi.json", *flags], folder, 1)
    return seed


def reading_seconds(path):
    packed = "request_headers FROM exchanges", "response_headers FROM exchanges", "step FROM steps", "span FROM spans"
    readers = dict.fromkeys(packed, msgpack.decode)
    readers |= dict.fromkeys(("request_body FROM exchanges", "response_body FROM exchanges"), json.loads)
    before = time.process_time()
    with closing(sqlite3.connect(path)) as database:
        for cells, read in readers.items():
            for [cell] in database.execute(f"SELECT {cells}"):
                if cell:
                    with suppress(ValueError, RecursionError):
                        read(cell)
    return time.process_time() - before


def measure(options, folder):
    seed, whole, reports = record_seed(folder), round(EXCHANGES * options.scale), []
    for size in (whole // 10, whole):
        path = folder / f"{size}.rec"
        run([sys.executable, "-m", "benchmarks.large_recording", seed, size, path], folder)
        reports.append(run([*RESTHOUND, "report", path], folder))
    small, large = reports
    name, theirs = f"{whole:,} exchanges with {3 * whole:,} spans", None if options.alone else reading_seconds(path)
    yield Figure(f"CPU for {name}", large.cpu, "s", "reading alone", theirs, at_most=120 * options.scale)
    yield Figure("peak memory", large.peak, "MB", at_most=1024)
    yield Figure("CPU against that for a tenth", large.cpu / small.cpu, "times", at_most=12)
