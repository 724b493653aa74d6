"""The cost of `resthound test`, with checks, recording and closing summary, beside Schemathesis.

Each meets a fresh server through our recorder, which counts the requests. Start-up is a figure of its own, and is left
out of the cost of a request.
"""

import sys
from contextlib import contextmanager
from urllib.request import urlopen

from benchmarks import peers
from benchmarks.measuring import RESTHOUND, Figure, Process, first_request, listening
from resthound.store.reader import Recording
from tests.support.servers import free_port

REQUESTS = 10_000


def prepare(options):
    peers.SCHEMATHESIS.install()


@contextmanager
def fresh_server(options, folder):
    if options.shop:
        from tests.support.shop import running_shop

        with running_shop(folder / "shop") as shop:
            yield shop.url
    else:
        port = free_port()
        with listening([sys.executable, "-m", "benchmarks.bookshop", port], port, folder / "server.log"):
            yield f"http://127.0.0.1:{port}"


def costs(command_for, options, folder):
    """Milliseconds a request, peak MB, and CPU and wall seconds to the first request."""
    folder.mkdir()
    spec, seen, port = folder / "openapi.json", folder / "seen.rec", free_port()
    with fresh_server(options, folder) as url:
        with urlopen(f"{url}/openapi.json") as reply:
            spec.write_bytes(reply.read())
        start, wall = min(first_request(lambda url: command_for(spec, url), folder / "start.log") for _ in range(3))
        command = [*RESTHOUND, "record", "--url", url, "--listen", port, "--out", seen]
        with listening(command, port, folder / "recorder.log") as recorder:
            with Process(command_for(spec, f"http://127.0.0.1:{port}"), folder / "tester.log", cwd=folder) as tester:
                tester.wait(0, 1)
            recorder.stop()
    with Recording(seen) as recording:
        return (tester.cpu - start) * 1000 / recording.count, tester.peak, start, wall


def measure(options, folder):
    def resthound(spec, url):
        budget = round(REQUESTS * options.scale)
        return [*RESTHOUND, "test", spec, "--url", url, "--budget", budget, "--seed", 1, "--out", "run.rec", "--force"]

    ours = costs(resthound, options, folder / "resthound")
    theirs = [None] * 4 if options.alone else costs(peers.schemathesis, options, folder / "schemathesis")
    yield Figure("CPU per request", ours[0], "ms", "Schemathesis", theirs[0], at_most=theirs[0] and theirs[0] / 20)
    yield Figure("peak memory", ours[1], "MB", "Schemathesis", theirs[1], at_most=150)
    yield Figure("CPU to the first request", ours[2], "s", "Schemathesis", theirs[2], at_most=1)
    yield Figure("wall time to the first request", ours[3], "s", "Schemathesis", theirs[3])
