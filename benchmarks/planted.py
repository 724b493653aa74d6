"""Counts the planted faults of the demo system that the tester provokes. docs/results.md has the results.

Run it from the checkout as `python -m benchmarks.planted`. It prints one line of JSON for each variant and seed.
"""

import argparse
import json
import tempfile
from pathlib import Path

from resthound.jobs.sessions import Connection
from resthound.jobs.testing import TestSettings, run_tests
from resthound.jobs.tracing import TraceSettings
from resthound.tester.tuning import PRESETS
from resthound_shop.planted import FAULTS
from tests.support.servers import free_port
from tests.support.shop import running_shop


def measure(variant, seed, budget, traced):
    port = free_port() if traced else None
    endpoint = f"http://127.0.0.1:{port}" if traced else None
    choice = {"preset": variant} if variant in PRESETS else {"without": (variant,)}
    with tempfile.TemporaryDirectory() as folder, running_shop(Path(folder), otlp_endpoint=endpoint) as shop:
        connection = Connection(shop.url, tracing=TraceSettings(otlp_port=port))
        settings = TestSettings(shop.spec_url, connection, Path(folder, "run.rec"), budget=budget, seed=seed, **choice)
        summary = run_tests(settings).summary
        hit = {line["fault"] for line in shop.planted()}
    return {
        "variant": variant,
        "seed": seed,
        "operations_2xx": summary.operations_2xx,
        "planted": sum(fault.name in hit for fault in FAULTS),
        "missed": [fault.name for fault in FAULTS if fault.name not in hit],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variants", nargs="+", help="a preset, such as default, or a mechanism to switch off")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--budget", type=int, default=5000)
    parser.add_argument("--traced", action="store_true", help="send the services' spans to the tester")
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        for variant in arguments.variants:
            print(json.dumps(measure(variant, seed, arguments.budget, arguments.traced)), flush=True)


if __name__ == "__main__":
    main()
