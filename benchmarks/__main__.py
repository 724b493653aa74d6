"""Measures speed against the goals in docs/performance.md. Linux only.

Each benchmark is a module with `measure(options, folder)`, which yields Figures, and perhaps `prepare(options)`, which
installs its peers. Measuring happens in a network namespace that has only loopback.
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.measuring import CHECKOUT
from tests.support.sealed import sealed

NAMES = ("request_cost", "workers", "recorder", "intake", "specs", "analysis", "orchestration")


def read_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; by default, all")
    parser.add_argument("--scale", type=float, default=1, help="multiply the size of every input by this")
    parser.add_argument("--alone", action="store_true", help="leave the peers out, for a quick look while tuning")
    parser.add_argument("--shop", action="store_true", help="run the testers against the demo shop")
    parser.add_argument("--spec", dest="specs", action="append", type=Path, default=[], help="a large spec to open")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the recordings and logs in this new folder")
    parser.add_argument("--sealed", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no benchmark is named {min(unknown)}")
    return options


def main():
    options = read_options()
    benchmarks = {name: import_module(f"benchmarks.{name}") for name in options.names or NAMES}
    if not options.sealed:
        compileall.compile_dir(CHECKOUT / "src", quiet=1)  # as an installer does
        for benchmark in benchmarks.values():
            if hasattr(benchmark, "prepare") and not options.alone:
                benchmark.prepare(options)
        unshare, *rest = sealed(sys.executable, "-m", "benchmarks", *sys.argv[1:], "--sealed")
        return subprocess.call([unshare, *["--map-root-user"] * (os.geteuid() != 0), *rest])
    missed = False
    with tempfile.TemporaryDirectory(prefix="resthound-benchmarks-") as scratch:
        for name, benchmark in benchmarks.items():
            folder = Path(options.keep or scratch, name).absolute()
            folder.mkdir(parents=True)
            print(name, flush=True)
            for figure in benchmark.measure(options, folder):
                print(f"  {figure}", flush=True)
                missed |= figure.met is False
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
