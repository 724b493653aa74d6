"""What `bench run` adds to a run, and an experiment of the paper's size.

The peer of the first figure is the run itself: the CPU of tester, recorder and server. The large experiment's runs are
copies of that run's results, cut down, since making 1,200 runs would measure the tools.
"""

import json
import shutil
import sys
import time
from dataclasses import replace

from benchmarks.measuring import CHECKOUT, RESTHOUND, Figure, Process
from resthound.jobs.bench import run_experiment
from resthound.lab.bench.plan import read_plan
from resthound.lab.bench.resuming import adopt
from resthound.store.experiments import ExperimentFolder

REQUESTS = 10_000
TOOLS, SYSTEMS, REPETITIONS, REQUESTS_EACH = 6, 20, 10, 200

# A process of its own, so that the children's CPU is that of the run alone.
_COUNTED = """
import pathlib, sys, time
from resthound.jobs.bench import run_experiment
began, cpu = time.monotonic(), time.process_time()
(record,) = run_experiment(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2])).records()
assert record.valid, record
print(time.process_time() - cpu, time.monotonic() - began, record.seconds)
"""


def experiment_file(path, requests, tools=1, systems=1, repetitions=1):
    server = {"command": ["${PYTHON}", "-m", "benchmarks.bookshop", "${PORT}"], "cwd": str(CHECKOUT)}
    document = {
        "repetitions": repetitions,
        "budget": {"requests": requests},
        "timeouts": {"drain": 0.1},  # this server sends no spans
        "tools": [{"use": "resthound", "name": f"tool-{number}"} for number in range(tools)],
        "systems": [
            {"name": f"system-{number}", "spec": "/openapi.json", "services": {"books": server}}
            for number in range(systems)
        ],
    }
    path.write_text(json.dumps(document))
    return path


def overhead(requests, folder):
    command = [sys.executable, "-c", _COUNTED, experiment_file(folder / "one.json", requests), folder / "one"]
    with Process(command, folder / "one.log") as process:
        process.wait(0)
    own, wall, testing = map(float, (folder / "one.log").read_text().split()[-3:])
    yield Figure(
        f"CPU of the orchestrator for {requests:,} requests", own, "s", "the tool's time", testing, testing / 20
    )
    yield Figure("time around the tool's, the server's start included", wall - testing, "s", "the tool's time", testing)


def large_experiment(repetitions, folder):
    small = run_experiment(experiment_file(folder / "small.json", REQUESTS_EACH), folder / "small")
    (record,) = small.records()
    path = experiment_file(folder / "large.json", REQUESTS_EACH, TOOLS, SYSTEMS, repetitions)
    began = time.process_time()
    experiment, large = read_plan(path).experiment, ExperimentFolder(folder / "large")
    runs = experiment.runs()
    yield Figure(f"CPU to plan {len(runs):,} runs", time.process_time() - began, "s")
    with large.owned():
        adopt(large, experiment, "local")
        for run in runs[:-1]:
            large.write_record(replace(record, run=run))
            shutil.copyfile(small.recording(record.run), large.recording(run))
    began = time.process_time()
    valid = sum(each.valid for each in run_experiment(path, large.path).records())
    yield Figure("CPU to resume them, with one left", time.process_time() - began, "s")
    yield Figure("runs still missing", len(runs) - valid, "", at_most=0)
    with Process([*RESTHOUND, "report", large.path, "-o", folder / "report.html"], folder / "report.log") as report:
        report.wait(0)
    yield Figure(f"CPU to report them, at {REQUESTS_EACH} requests each", report.cpu, "s")
    yield Figure("peak memory of that", report.peak, "MB")


def measure(options, folder):
    yield from overhead(round(REQUESTS * options.scale), folder)
    yield from large_experiment(max(1, round(REPETITIONS * options.scale)), folder)
