"""Measures what each mechanism of the tester is worth. docs/results.md has the method and the figures.

python -m studies.mechanisms plan       a variant and a seed on each line
python -m studies.mechanisms run FOLDER SYSTEM VARIANT SEED [--jacoco JAR --classes FOLDER...] [-- FLAGS OF test]
python -m studies.mechanisms table FOLDER

A variant is `default`, or names for `--without`. `shop` is started here. Any other system is a fresh server that
SPEC, BASE_URL, AUTH_HEADER and SERVER_LOG describe, with JaCoCo's agent on port 6300 or Python's in COVERAGE_DIR.
`traces` and a `default` for it run with --traced, in a folder of their own. A server must then export to port 4318.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import fmean
from subprocess import DEVNULL, run
from unittest.mock import patch

import numpy as np

from resthound.jobs.analysis import analyse
from resthound_shop.planted import FAULTS
from studies import leaderboard, log_labels
from studies.log_causes import failures
from tests.support.servers import free_port
from tests.support.shop import AUTH_FILE, running_shop

MEASURES = ("operations", "lines", "causes")
PLACEBO = "nothing"  # it switches nothing off, and so shows what chance does
ALONE = ("graph", "names")  # the others need them, so their effects would not add up
AIDS = "together,learning,examples,realism,constraints,error-text,sequences,aiming,variety"  # all at once
GRID = (
    *("together", "learning", "examples", "realism", "constraints"),
    *("error-text", "mutation", "sequences", "aiming", "variety"),
    *("sweeps", "encounters", "detours", "paging", "awaiting"),
    *("identities", "recovery", "shrinking", "cross-user", "races"),
    *("listings", "lost-writes", "partial-writes", "read-only", PLACEBO),
)


def test(spec, url, recording, flags):
    command = [*leaderboard.RESTHOUND, "test", spec, "--url", url, "--out", recording, *flags]
    if run(command, stdout=DEVNULL).returncode not in (0, 1):
        sys.exit("resthound test did not finish")
    summary = analyse(recording)
    lines = summary.code.total and summary.code.total.line
    return {"operations": summary.operations_2xx, "lines": lines and round(100 * lines.covered / lines.total, 1)}


def on_shop(scratch, given, flags):
    port = free_port()
    endpoint, flags = (f"http://127.0.0.1:{port}", [*flags, f"--otlp-port={port}"]) if given.traced else (None, flags)
    run([*leaderboard.RESTHOUND, "code-agent", "python", scratch / "agent"], check=True, stdout=DEVNULL)
    agent = {"COVERAGE_DIR": str(scratch / "cover"), "COVERAGE_SOURCE": "resthound_shop.services"}
    agent["PYTHONPATH"] = os.pathsep.join([str(scratch / "agent"), os.environ.get("PYTHONPATH", "")])
    with patch.dict(os.environ, agent), running_shop(scratch / "shop", otlp_endpoint=endpoint) as shop:
        del os.environ["COVERAGE_DIR"]  # the tester is not to be measured
        flags = [*flags, "--auth", AUTH_FILE, "--probe", f"shop=python path={scratch / 'cover'}"]
        figures = test(shop.spec_url, shop.url, scratch / "run.rec", flags)
        return figures | {"causes": len({line["fault"] for line in shop.planted()} & {each.name for each in FAULTS})}


def on_server(scratch, given, flags):
    recording, log = scratch / "run.rec", Path(os.environ["SERVER_LOG"])
    flags = [*flags, *(["--header", header] if (header := os.environ.get("AUTH_HEADER")) else [])]
    flags += ["--otlp-port=4318"] if given.traced else []
    if "COVERAGE_DIR" in os.environ:
        flags += ["--probe", f"api=python path={os.environ['COVERAGE_DIR']}"]
    figures = test(os.environ["SPEC"], os.environ["BASE_URL"], recording, flags)
    if given.jacoco:
        figures["lines"] = leaderboard.lines(scratch, given.jacoco, given.classes)
    shutil.copy(log, recording.with_suffix(".log"))
    if access := os.environ.get("ACCESS_LOG"):
        time.sleep(3)  # for Tomcat to write it out, with server.tomcat.background-processor-delay=1
        shutil.copy(access, recording.with_suffix(".access"))
    labels = log_labels.labels(given.system, recording, failures(recording))
    return figures | {"causes": len({label.cause for label in labels.values()})}


def measure(given, flags):
    off = [name for name in given.variant.split(",") if name not in ("default", PLACEBO)]
    flags = [*flags, "--seed", given.seed, *(f"--without={name}" for name in off)]
    with tempfile.TemporaryDirectory() as folder:
        figures = (on_shop if given.system == "shop" else on_server)(Path(folder), given, flags)
    given.folder.mkdir(parents=True, exist_ok=True)
    names = {"system": given.system, "variant": given.variant, "seed": given.seed}
    (given.folder / f"{'-'.join(names.values())}.json").write_text(json.dumps(names | figures))


def grid():
    """The lines of a 5 by 5 grid, in six directions: a mechanism is off once a seed, and once with each other."""
    for seed, (across, down) in enumerate([(1, 0), (0, 1), (1, 1), (1, 2), (1, 3), (1, 4)], start=1):
        yield "default", seed
        for line in range(5):
            off = (name for at, name in enumerate(GRID) if (across * (at % 5) + down * (at // 5)) % 5 == line)
            yield ",".join(off), seed


def plan():
    for variant, seed in (*grid(), *product((*ALONE, AIDS), range(1, 6))):
        print(variant, seed)


def effects(runs, names, measure):
    """By least squares on one system's logarithms: what switching each off adds, and the variance of that."""
    if names is GRID:
        offs = [(each["variant"].split(","), each) for each in runs if each["variant"] in dict(grid())]
    else:
        offs = [([each["variant"]], each) for each in runs if each["variant"] in (*names, "default")]
    design = np.array([[1, *(name in off for name in names)] for off, _ in offs], float)
    values = np.log([max(each[measure], 1) for _, each in offs])
    inverse = np.linalg.inv(design.T @ design)
    fitted = inverse @ design.T @ values
    spread = np.sum((values - design @ fitted) ** 2) / (len(offs) - len(fitted))
    return fitted[1:], spread * np.diag(inverse)[1:]


def table(folder):
    """The grid, if it was run, and then every other variant beside the default."""
    runs = [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]
    systems = defaultdict(list)
    for each in runs:
        systems[each["system"]].append(each)
    measures = [name for name in MEASURES if all(each[name] is not None for each in runs)]
    for system, own in systems.items():
        default = [each for each in own if each["variant"] == "default"]
        print(system, len(own), {name: round(fmean(each[name] for each in default), 1) for name in measures})
    variants, lines = {each["variant"] for each in runs}, {variant for variant, _ in grid()}
    for names in ([GRID] if lines <= variants else []) + [[name] for name in sorted(variants - lines)]:
        fits = [np.array([effects(own, names, measure) for own in systems.values()]) for measure in measures]
        for at, name in enumerate(names):
            print(f"| `{name}` |", " | ".join(cell(fit[:, 0, at], fit[:, 1, at]) for fit in fits), "|")


def cell(changes, variances):
    """The mean over the systems, give or take two standard errors; then each system's."""
    mean, margin = 100 * np.expm1(changes.mean()), 200 * np.sqrt(variances.sum()) / len(changes)
    return f"{mean:+.1f} ± {margin:.1f} ({', '.join(f'{100 * each:+.0f}' for each in np.expm1(changes))})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("plan")
    commands.add_parser("table").add_argument("folder", type=Path)
    running = commands.add_parser("run")
    running.add_argument("folder", type=Path)
    for name in ("system", "variant", "seed", "--jacoco"):
        running.add_argument(name)
    running.add_argument("--traced", action="store_true")
    running.add_argument("--classes", nargs="+")
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    given = parser.parse_args(sys.argv[1:end])
    if given.command == "plan":
        plan()
    elif given.command == "table":
        table(given.folder)
    else:
        measure(given, sys.argv[end + 1 :])


if __name__ == "__main__":
    main()
