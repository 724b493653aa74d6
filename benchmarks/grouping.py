"""Measures the grouping strategies against ground truth. docs/faults.md has the results and the commands.

record-shop DIR TOOL       runs resthound or schemathesis against the demo system, with terse and with verbose errors
score-shop DIR [--faults]  scores all pairs of failures against the planted faults, with all, some and no traces
watch LOG OUT -- COMMAND   runs COMMAND, noting when each line of a server's log appeared
score-log REC OUT          scores a recording against the causes in that log; requests must not have overlapped
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from bisect import bisect_right
from collections import Counter, defaultdict
from hashlib import md5
from pathlib import Path

from resthound.jobs.pairs import true_faults_by_trace
from resthound.lab.pairs.groupings import fits, groupings_of, score_all_pairs
from resthound.lab.stats.agreement import Confusion
from resthound.store.reader import Recording
from resthound.summary.recording import summarise
from resthound.summary.settings import AnalysisSettings
from resthound.triage.strategies import STRATEGIES
from resthound_shop.planted import FAULTS

PLANTED = {fault.name: fault for fault in FAULTS}

# The catalogue's Schemathesis leaves an operation at its first failure, which gives few pairs to judge.
SCHEMATHESIS = (
    "schemathesis run ${SPEC_PATH} --url=${TARGET_URL} --seed=${RANDOM_SEED} --phases=fuzzing,stateful --no-shrink "
    "--max-examples=40 --continue-on-failure --checks=not_a_server_error --suppress-health-check=all"
)
TOOLS = {
    "resthound": "resthound",
    "schemathesis": {
        "name": "schemathesis-persistent",
        "pip": ["schemathesis==4.32.5"],
        "command": SCHEMATHESIS.split(),
        "cwd": "${WORK_DIR}",
        "exit_codes": [0, 1],
    },
}


class WithoutTraces(Recording):
    def traced_ids(self):
        return set()


class QuarterOfTraces(Recording):
    """As if all services sampled the same quarter of the requests."""

    def is_sampled(self, span):
        return md5(span.trace_id.encode()).digest()[0] < 64

    def trace(self, exchange):
        return tuple(filter(self.is_sampled, super().trace(exchange)))

    def traced_ids(self):
        return {number for number in super().traced_ids() if self.trace(self.exchange(number))}


class QuarterInEachService(QuarterOfTraces):
    """As if each service chose its own quarter."""

    def is_sampled(self, span):
        return md5((span.trace_id + span.service).encode()).digest()[0] < 64


READERS = {
    "with traces": Recording,
    "a quarter of the traces": QuarterOfTraces,
    "a quarter in each service": QuarterInEachService,
    "without traces": WithoutTraces,
}


def record_shop(arguments):
    arguments.folder.mkdir(parents=True, exist_ok=True)
    plan = arguments.folder / f"{arguments.tool}.json"
    budget = {"requests": arguments.budget, "time": "5m"}
    experiment = {"seed": arguments.seed, "repetitions": 1, "budget": budget}
    plan.write_text(json.dumps(experiment | {"tools": [TOOLS[arguments.tool]], "systems": ["shop"]}))
    for errors in arguments.errors or ("terse", "verbose"):
        out = arguments.folder / f"{arguments.tool}-{errors}"
        command = [sys.executable, "-m", "resthound", "bench", "run", plan, "--out", out]
        subprocess.run(command, env=os.environ | {"SHOP_ERRORS": errors}, check=True)


def planted_truth(recording, exchanges, which):
    """The fault behind each 5xx. One that a fallback masked on the way is not its cause."""
    by_trace = true_faults_by_trace([recording.path.parent / "artifacts"])
    truth, unlabelled = {}, 0
    for number in exchanges:
        hit = by_trace.get(recording.exchange(number).trace_id, ())
        names = [name for name in hit if name not in PLANTED or not PLANTED[name].masked]
        if len(names) != 1:
            unlabelled += 1
        elif which == "all" or (which == "held-out") == (names[0] in PLANTED and PLANTED[names[0]].held_out):
            truth[number] = names[0]
    return truth, unlabelled


def score_shop(arguments):
    for path in sorted(arguments.folder.glob("*/runs/*/recording.rec")):
        for traces, reader in READERS.items():
            with reader(path) as recording:
                groupings = groupings_of(recording, AnalysisSettings())
                truth, unlabelled = planted_truth(recording, groupings.services, arguments.faults)
                faults = summarise(recording, AnalysisSettings(measure_coverage=False)).faults
            services = {
                one: fault.origin.service
                for fault in faults
                if fault.check == "server_error"
                for one in fault.exchanges
            }
            print(f"\n{path.parents[2].name}, {traces}; {unlabelled} failures have no single true fault")
            show_scores(groupings, truth, arguments.details)
            if reader is not WithoutTraces:
                placed = [(services.get(one), PLANTED[name].service) for one, name in truth.items() if name in PLANTED]
                print(f"  attributed rightly: {sum(found == true for found, true in placed)} of {len(placed)}")
                print(f"  attributed wrongly: {sum(found not in (true, None) for found, true in placed)}")


def show_scores(groupings, truth, details):
    print(f"  {len(truth)} failures of {len(set(truth.values()))} true faults")
    for strategy in STRATEGIES:
        faults = groupings.faults[strategy]
        score: Confusion = score_all_pairs(faults, truth)
        fit = fits(faults, truth).values()
        print(
            f"  {strategy:<16} accuracy {score.accuracy or 0:7.2%}  wrong pairs {score.errors:6}"
            f"  faults {len({faults[number] for number in truth}):3}"
            f"  split {sum(one.splits > 0 for one in fit):2}  merged {sum(one.merges > 0 for one in fit):2}"
        )
    if details:
        for name in sorted(set(truth.values())):
            found = Counter(groupings.faults["origin"][number] for number in truth if truth[number] == name)
            print(f"    {name}: {dict(found)}")


def watch(arguments):
    with arguments.log.open(errors="replace") as log, subprocess.Popen(arguments.command) as command:
        log.seek(0, os.SEEK_END)
        seen = []
        while command.poll() is None:
            if text := log.read():
                seen.append((time.time(), text))
            time.sleep(0.0005)
    arguments.out.write_text(json.dumps(seen))


def logged_cause(text):
    """The last Python exception and its innermost frame, else the place and first words of the first Go error.

    It shares no code with the product's reading of stacks, which it is there to check.
    """
    # When logging an exception fails, the cause is the exception that was being logged.
    text = text.partition("--- Logging error ---")[2].partition("During handling")[0] or text
    if frames := re.findall(r'File "[^"]*?(\w+/\w+\.py)", line (\d+)', text):
        return f"{re.findall(r'(?m)^([A-Za-z_.]+(?:Error|Exception)): ', text)[-1:]} {':'.join(frames[-1])}"
    if logged := re.search(r"(\w+\.go:\d+):\S+ \[E\] (?:\w+: )?([A-Za-z ]*)", text):
        return f"{logged[1]} {' '.join(logged[2].split()[:3])}"
    return None


def score_log(arguments):
    with Recording(arguments.recording) as recording:
        groupings = groupings_of(recording, AnalysisSettings())
        starts = sorted((exchange.started, exchange.id) for exchange in recording.exchanges())
    logged = defaultdict(str)
    for moment, text in json.loads(arguments.seen.read_text()):
        if position := bisect_right(starts, (moment,)):
            logged[starts[position - 1][1]] += text
    truth = {number: cause for number in groupings.services if (cause := logged_cause(logged[number]))}
    print(f"{len(groupings.services) - len(truth)} of {len(groupings.services)} failures left no cause in the log")
    show_scores(groupings, truth, arguments.details)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)

    def command(run, *paths):
        added = commands.add_parser(run.__name__.replace("_", "-"))
        added.set_defaults(run=run)
        for name in paths:
            added.add_argument(name, type=Path)
        return added

    recording = command(record_shop, "folder")
    recording.add_argument("tool", choices=TOOLS)
    recording.add_argument("--budget", type=int, default=2000)
    recording.add_argument("--seed", type=int, default=1)
    recording.add_argument("--errors", choices=("terse", "verbose"), action="append")
    scoring = command(score_shop, "folder")
    scoring.add_argument("--faults", choices=("tuning", "held-out", "all"), default="tuning")
    command(watch, "log", "out").add_argument("command", nargs="+")
    for added in (scoring, command(score_log, "recording", "seen")):
        added.add_argument("--details", action="store_true", help="list origin's faults for each true fault")
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
