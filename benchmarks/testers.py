"""Measures a tester on a real server. docs/results.md has the results and the commands.

Run it beside a fresh server that SPEC, BASE_URL and AUTH_HEADER describe. It prints one line of JSON.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from resthound.jobs.analysis import analyse
from resthound.lab.bench.catalogue.entries import entries
from resthound.model.faults import Check

RESTHOUND = [sys.executable, "-m", "resthound"]


def run_resthound(arguments):
    """Through the referee, which counts operations independently of Resthound."""
    flags = ["--budget", arguments.budget, "--seed", arguments.seed, "--out", arguments.out / "run.rec", "--force"]
    flags += ["--header", os.environ["AUTH_HEADER"]] if os.environ.get("AUTH_HEADER") else []
    tester = ["sh", "-c", 'exec "$@" --url "$BASE_URL"', "sh", *RESTHOUND, "test", os.environ["SPEC"], *flags]
    verdict = arguments.out / "referee.json"
    referee = [sys.executable, arguments.referee, "--budget", arguments.budget, "--timeout", 1500, "--out", verdict]
    with (arguments.out / "output.txt").open("w") as output:
        subprocess.run(
            [*map(str, [*referee, "--", *tester, *arguments.flags])], stdout=output, stderr=output, check=True
        )
    counted = json.loads(verdict.read_text())
    return arguments.out / "run.rec", {key: counted[key] for key in ("operations_2xx", "cpu_seconds", "peak_rss_mb")}


def run_rival(arguments):
    """As an experiment, so that the recorder logs in for it and starts it again until the budget is spent."""
    url = urlsplit(os.environ["BASE_URL"])
    system = {
        "name": "subject",
        "url": f"{url.scheme}://{url.netloc}",
        "base_path": url.path,
        "spec": os.environ["SPEC"],
    }
    if os.environ.get("AUTH_HEADER"):
        system["auth"] = {"headers": dict([os.environ["AUTH_HEADER"].split(": ", 1)])}
    tool = {"use": arguments.tool, "command": [*entries("tools")[arguments.tool]["command"], *arguments.flags]}
    plan = {"seed": arguments.seed, "repetitions": 1, "budget": {"requests": arguments.budget, "time": "25m"}}
    (arguments.out / "plan.json").write_text(json.dumps(plan | {"tools": [tool], "systems": [system]}))
    with (arguments.out / "output.txt").open("w") as output:
        command = [*RESTHOUND, "bench", "run", arguments.out / "plan.json", "--out", arguments.out / "experiment"]
        subprocess.run(command, stdout=output, stderr=output, check=False)
    return next(arguments.out.glob("experiment/runs/*/recording.rec")), {}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="resthound, or another name from `resthound bench list`")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--referee", default="../shared/subjects/referee.py")
    parser.add_argument("--budget", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    arguments, arguments.flags = parser.parse_known_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    recording, counted = (run_resthound if arguments.tool == "resthound" else run_rival)(arguments)
    summary = analyse(recording)
    faults = [fault for fault in summary.faults if fault.check in (Check.SERVER_ERROR, Check.NO_RESPONSE)]
    figures = {
        "requests": summary.requests,
        "operations_2xx": summary.operations_2xx,
        "operations_failing": len({key for fault in faults for key in fault.operations}),
        "faults": len(faults),
    }
    print(json.dumps({"run": arguments.out.name} | figures | counted))


if __name__ == "__main__":
    main()
