"""How soon `resthound test` gets going on a very large spec, and the memory of a short run, beside Schemathesis."""

from functools import partial

from benchmarks import peers
from benchmarks.measuring import CHECKOUT, RESTHOUND, Figure, Process, first_request
from benchmarks.traffic import quick_server

USUAL = [CHECKOUT.parent / "shared/specs" / name for name in ("kubernetes.json", "stripe.yaml")]
REQUESTS = 500


def prepare(options):
    peers.SCHEMATHESIS.install()


def resthound(spec, url):
    return [*RESTHOUND, "test", spec, "--url", url, "--budget", REQUESTS, "--seed", 1, "--out", "run.rec", "--force"]


def measure(options, folder):
    specs = [spec.absolute() for spec in options.specs] or [spec for spec in USUAL if spec.exists()]
    if not specs:
        print("  nothing to measure: name a large spec with --spec")
    with quick_server(folder / "server") as port:
        for spec in specs:
            ours, _ = first_request(partial(resthound, spec), folder / "start.log")
            theirs = None if options.alone else first_request(partial(peers.schemathesis, spec), folder / "peer.log")[0]
            yield Figure(f"{spec.name}, CPU to the first request", ours, "s", "Schemathesis", theirs, at_most=5)
            with Process(resthound(spec, f"http://127.0.0.1:{port}"), folder / "run.log", cwd=folder) as run:
                run.wait(0, 1)
            yield Figure(
                f"{spec.name}, peak memory of {REQUESTS} requests and the summary", run.peak, "MB", at_most=500
            )
            yield Figure(f"{spec.name}, CPU of the same", run.cpu, "s")
