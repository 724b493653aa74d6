"""Scores the joining and grouping of a run against the labels of log_labels.py. docs/faults.md has the method.

python -m studies.log_causes SERVER RECORDING [--details]
"""

import argparse
import shutil
import sqlite3
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

from resthound.jobs.analysis import analyse
from resthound.store.reader import Recording
from resthound.summary.failures import FailureFinder
from resthound.summary.settings import AnalysisSettings
from resthound.triage.logs.errors import cause_among
from studies import log_labels


def failures(path):
    with Recording(path) as recording:
        return [
            log_labels.Failure(
                each.id,
                each.request_id,
                each.started,
                each.started + each.seconds,
                unquote(each.request.target) + each.request.text,
                each.response.text,
            )
            for each in recording.exchanges()
            if each.status >= 500
        ]


def joins(server, path, labels):
    """For each 5xx, whether the record that the product takes for its cause is the labelled one."""
    sent = {failure.id: failure.sent for failure in failures(path)}
    verdicts = {}
    with Recording(path) as recording:
        logs = FailureFinder(recording, AnalysisSettings()).logs
        for number in sent:
            exchange, label = recording.exchange(number), labels.get(number)
            record = cause_among(logs.of(exchange), exchange)
            text = record and (record.exception.stack if record.exception else record.message)
            found = text and log_labels.cause(server, text, sent[number])
            if label is None:
                verdicts[number] = "unlabelled, joined" if found else "unlabelled"
            elif not found:
                verdicts[number] = "missed"
            elif found != label.cause:
                verdicts[number] = "wrong"
            else:
                verdicts[number] = "own" if text.startswith(label.head[:150]) else "same cause"
    return verdicts


def faults_of(path, labels):
    """The fault of each labelled failure."""
    faults = [fault for fault in analyse(path).faults if fault.check == "server_error"]
    return {number: fault for fault in faults for number in fault.exchanges if number in labels}


def without_logs(path, labels):
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy(path, folder))
        with closing(sqlite3.connect(copy)) as database, database:
            database.execute("DELETE FROM logs")
        return faults_of(copy, labels)


def grouping(faults, labels):
    """The number of faults, and the share of pairs of failures on which they and the causes agree."""

    def pairs(keys):
        return sum(count * (count - 1) // 2 for count in Counter(keys).values())

    ours, theirs = [fault.id for fault in faults.values()], [labels[number].cause for number in faults]
    wrong = pairs(ours) + pairs(theirs) - 2 * pairs(zip(ours, theirs, strict=True))
    return f"{len(set(ours))} ({1 - wrong / max(pairs([0] * len(ours)), 1):.1%} of pairs right)"


def show_differences(faults, labels):
    causes, titles = defaultdict(Counter), defaultdict(Counter)
    for number, fault in faults.items():
        causes[fault.id, fault.title][labels[number].cause] += 1
        titles[labels[number].cause][fault.id, fault.title] += 1
    for word, groups in (("merged", causes), ("split", titles)):
        for key, members in groups.items():
            if len(members) > 1:
                print(f"  {word}: {key}", *(f"{count:6} {each}" for each, count in members.items()), sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", choices=log_labels.READERS)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--details", action="store_true", help="list what was missed, merged or split")
    given = parser.parse_args()
    labels = log_labels.labels(given.server, given.recording, failures(given.recording))
    verdicts, faults = joins(given.server, given.recording, labels), faults_of(given.recording, labels)
    print(
        f"{given.recording.stem}: {len(labels)} labelled, {dict(Counter(verdicts.values()))};",
        f"{len({label.cause for label in labels.values()})} causes; faults: {grouping(faults, labels)};",
        f"without logs: {grouping(without_logs(given.recording, labels), labels)}",
    )
    if given.details:
        print(" ", {number: verdict for number, verdict in verdicts.items() if verdict not in ("own", "same cause")})
        show_differences(faults, labels)


if __name__ == "__main__":
    main()
