"""Makes a recording of any size from a real one: python -m benchmarks.large_recording SEED.rec EXCHANGES OUT.rec

The seed's exchanges and steps repeat under new trace ids. Each gets three spans: a gateway, its call, and the service
that answers, where a 5xx has an exception and a stack.
"""

import shutil
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from random import Random

from resthound.model.traces import Span, SpanKind, Thrown
from resthound.spec.loading import reload
from resthound.spec.routing import Router
from resthound.store import rows
from resthound.store.reader import Recording

TRACE, IDS = "t" * 32, [letter * 16 for letter in "wxyz"]  # stand-ins, which each copy replaces
STACK = """Traceback (most recent call last):
  File "/srv/shop/web.py", line 88, in dispatch
    return handler(request)
  File "/srv/shop/{0}.py", line 41, in {1}
    return store.run(request)
RuntimeError: {2}
"""


def trace_of(exchange, match):
    request, failed = exchange.request, exchange.status >= 500
    service = request.path.split("/")[1]
    start = int(exchange.started * 1e9)
    shared = {"start": start, "end": start + 10**6, "error": failed, "status": exchange.status or None}
    shared |= {"method": request.method, "path": request.path[:2000]}
    route, said = match and match.operation.path, exchange.response.text if failed else ""
    thrown = (Thrown("RuntimeError", said, STACK.format(service, request.method.lower(), said)),) if failed else ()
    return [
        Span(TRACE, IDS[1], IDS[0], "gateway", f"{request.method} {route}", SpanKind.SERVER, route=route, **shared),
        Span(TRACE, IDS[2], IDS[1], "gateway", request.method, SpanKind.CLIENT, peer=f"{service}:8080", **shared),
        Span(TRACE, IDS[3], IDS[2], service, "serve", SpanKind.SERVER, route=route, exceptions=thrown, **shared),
    ]


def enlarge(seed, size, out):
    with Recording(seed) as recording:
        router, exchanges = Router(reload(recording.spec)), list(recording.exchanges())
        steps = dict(recording.steps())
    duration = exchanges[-1].started - exchanges[0].started + 1
    patterns = [
        (rows.exchange_row(each), steps[each.id], list(map(rows.span_row, trace_of(each, router.match(each.request)))))
        for each in exchanges
    ]
    chance = Random(1)
    shutil.copyfile(seed, out)
    with closing(sqlite3.connect(out)) as database, database:
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000;"
            "DELETE FROM exchanges; DELETE FROM steps; DELETE FROM parts"
        )
        for number in range(1, size + 1):
            lap, at = divmod(number - 1, len(patterns))
            (_, started, seconds, _, *rest), step, spans = patterns[at]
            trace, ids = chance.randbytes(16).hex(), [chance.randbytes(8).hex() for _ in IDS]
            row = (number, started + lap * duration, seconds, trace, *rest)
            database.execute(rows.INSERT_EXCHANGE, row)
            if step.part:  # each lap's experiments are its own
                step = replace(step, part=replace(step.part, experiment=step.part.experiment + lap * 10**6))
                database.execute("INSERT INTO parts VALUES (?, ?)", (number, step.part.experiment))
            database.execute("INSERT INTO steps VALUES (?, ?)", (number, rows.step_cell(step)))
            for own, (_, _, request_key, failed, cell) in enumerate(spans, 1):
                for old, new in ((TRACE, trace), (IDS[own], ids[own]), (IDS[own - 1], ids[own - 1])):
                    cell = cell.replace(old.encode(), new.encode(), 1)
                row = (trace, ids[own], request_key, failed, cell)
                database.execute(rows.INSERT_SPAN, row)


if __name__ == "__main__":
    enlarge(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
