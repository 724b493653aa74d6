"""The programs that we measure ourselves against, in the environments that `resthound bench` caches."""

from pathlib import Path

from resthound.bench.local.environments import Environment

SCHEMATHESIS = Environment(["schemathesis==4.32.5"], Path())


def schemathesis(spec, url):
    """With its default phases and checks."""
    return [SCHEMATHESIS.bin / "schemathesis", "run", spec, f"--url={url}", "--seed=1"]
