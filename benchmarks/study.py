"""Prints the tables of docs/study.md, parts 1 and 2, from the folder of studies/microservices.yaml."""

import argparse
from collections import Counter, defaultdict
from dataclasses import astuple
from pathlib import Path
from statistics import mean

from benchmarks.java_logs import logged_errors, true_causes
from resthound.lab.pairs.groupings import fits, groupings_of, score_all_pairs
from resthound.lab.stats.agreement import Confusion
from resthound.lab.study.runs import summarise_experiment
from resthound.model.faults import Check
from resthound.store.experiments import ExperimentFolder
from resthound.store.reader import Recording
from resthound.summary.settings import AnalysisSettings
from resthound.triage.strategies import STRATEGIES


def table(head, rows):
    print("", *(f"| {' | '.join(map(str, row))} |" for row in (head, ["---"] * len(head), *rows)), sep="\n")


def spread(values, digits=1):
    low, high = min(values), max(values)
    return f"{mean(values):.{digits}f}" + (f" ({low:.0f}-{high:.0f})" if round(low) != round(high) else "")


def labelled(folder, run):
    """The run's groupings, and the true service and cause of those failures that left one in a log."""
    errors = logged_errors(folder.logs(run.record.run))
    with Recording(run.recording) as recording:
        groupings = groupings_of(recording, AnalysisSettings())
        truth = true_causes(list(recording.exchanges()), errors)
    return groupings, {number: truth[number] for number in groupings.services if number in truth}


def figures(run, truth):
    summary = run.summary
    errors = [fault for fault in summary.faults if fault.check is Check.SERVER_ERROR]
    lines = summary.code.total.line
    return {
        "With a 2xx": summary.operations_2xx,
        "Lines (%)": 100 * lines.covered / lines.total,
        "Level": summary.coverage.document()["tcl"],
        "Target faults": sum(not fault.origin.downstream for fault in errors),
        "Downstream faults": sum(bool(fault.origin.downstream) for fault in errors),
        "By `hybrid`": sum(astuple(summary.counts_by_strategy["hybrid"])),
        "Logged causes": len(set(truth.values())),
    }


def show_tools(runs):
    cells = defaultdict(list)
    for run, _, truth in runs:
        cells[run.record.run.system, run.record.run.tool].append(figures(run, truth))
    names = list(next(iter(cells.values()))[0])
    rows = [
        (system, tool, len(found), *(spread([each[name] for each in found]) for name in names))
        for (system, tool), found in sorted(cells.items())
    ]
    table(("System", "Tool", "Runs", *names), rows)


def show_strategies(runs):
    rows = []
    for strategy in STRATEGIES:
        scores = [score_all_pairs(groupings.faults[strategy], truth) for _, groupings, truth in runs]
        total = Confusion(*map(sum, zip(*map(astuple, scores), strict=True)))
        fitted = [each for _, groupings, truth in runs for each in fits(groupings.faults[strategy], truth).values()]
        by_run = mean(score.accuracy for score in scores if score.accuracy is not None)
        shares = (f"{100 * share:.1f}" for share in (by_run, total.precision, total.recall))
        counts = sum(each.splits > 0 for each in fitted), sum(each.merges > 0 for each in fitted)
        rows.append((f"`{strategy}`", *shares, f"{total.mcc:.3f}", *counts))
    table(("Strategy", "Accuracy (%)", "Precision (%)", "Recall (%)", "MCC", "Causes split", "Causes merged"), rows)
    count = Counter()
    for _, groupings, truth in runs:
        count.update(failures=len(groupings.services), labelled=len(truth), causes=len(set(truth.values())))
        count.update(placed_rightly=sum(groupings.services[number] == truth[number][0] for number in truth))
    print(f"\n{len(runs)} runs:", dict(count))


def show_mistakes(runs):
    mistakes = Counter()
    for run, groupings, truth in runs:
        for cause, fit in fits(groupings.faults["origin"], truth).items():
            mistakes.update((kind, *cause) for kind, count in (("split", fit.splits), ("merged", fit.merges)) if count)
        wrong = (number for number in truth if groupings.services[number] != truth[number][0])
        mistakes.update((f"placed in {groupings.services[number]}", *truth[number]) for number in wrong)
        mistakes["unlabelled", run.record.run.system, run.record.run.tool] += len(groupings.services) - len(truth)
    print("", *(f"{count} {' '.join(mistake)}" for mistake, count in (+mistakes).most_common()), sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mistakes", action="store_true", help="also list what `origin` got wrong")
    arguments = parser.parse_args()
    folder = ExperimentFolder(arguments.folder)
    valid = (run for run in summarise_experiment(folder).runs if run.record.valid)
    runs = [(run, *labelled(folder, run)) for run in valid]
    show_tools(runs)
    for family in ("petclinic", "train-ticket"):
        if chosen := [each for each in runs if each[0].record.run.system.startswith(family)]:
            print(f"\n{family}")
            show_strategies(chosen)
    if arguments.mistakes:
        show_mistakes(runs)


if __name__ == "__main__":
    main()
