"""`--workers auto` beside one worker, on a server that takes 50 ms for a request and serves eight at once."""

import asyncio
import sys
import time

from aiohttp import web

from benchmarks.bookshop import application
from benchmarks.measuring import RESTHOUND, Figure, Process, listening
from resthound.jobs.analysis import analyse
from tests.support.servers import free_port

REQUESTS, SECONDS, AT_ONCE = 2000, 0.05, 8


def run(workers, options, folder):
    """Wall seconds, operations with a 2xx, and server errors."""
    port, out = free_port(), folder / f"{workers}.rec"
    flags = ["--budget", round(REQUESTS * options.scale), "--seed", 1, "--workers", workers, "--out", out]
    with (
        listening([sys.executable, "-m", "benchmarks.workers", port], port, folder / "server.log"),
        Process([*RESTHOUND, "test", "--url", f"http://127.0.0.1:{port}", *flags], folder / "test.log") as tester,
    ):
        tester.wait(0, 1)
        seconds = time.monotonic() - tester.started
    summary = analyse(out)
    return seconds, summary.operations_2xx, sum(fault.check == "server_error" for fault in summary.faults)


def measure(options, folder):
    auto, one = (run(workers, options, folder) for workers in ("auto", 1))
    yield Figure("wall time", auto[0], "s", "one worker", one[0], at_most=one[0] / 5)
    yield Figure("operations with a 2xx", auto[1], "", "one worker", one[1], at_least=0.95 * one[1])
    yield Figure("server errors", auto[2], "", "one worker", one[2], at_least=0.95 * one[2])


def slow_bookshop():
    places = asyncio.Semaphore(AT_ONCE)

    @web.middleware
    async def slowly(request, handler):
        async with places:
            await asyncio.sleep(SECONDS)
            return await handler(request)

    app = application()
    app.middlewares.append(slowly)
    return app


if __name__ == "__main__":
    web.run_app(slow_bookshop(), host="127.0.0.1", port=int(sys.argv[1]), access_log=None)
