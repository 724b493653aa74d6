"""Compares two runs: the logged causes that they provoked, as log_labels.py tells them, and how soon they reached
operations. docs/results.md and docs/performance.md have the methods.

python -m studies.rival_causes SERVER OURS.rec THEIRS.rec
"""

import argparse
from pathlib import Path

from resthound.jobs.analysis import analyse
from studies import log_labels
from studies.log_causes import failures


def causes(server, recording):
    """Each with the first request that provoked it."""
    failed = failures(recording)
    labels = log_labels.labels(server, recording, failed)
    print(f"{recording.stem}: {len(labels)} of {len(failed)} failures are labelled")
    return {labels[each.id].cause: each.sent for each in reversed(failed) if each.id in labels}


def compare_reach(recordings):
    ours, theirs = (
        {key: each.first_2xx for key, each in analyse(path).operations.items() if each.first_2xx} for path in recordings
    )
    needed = sorted(ours[key] for key in theirs if key in ours)
    print(f"operations: ours {len(ours)}; theirs {len(theirs)}, by request {max(theirs.values())}")
    print(f"of theirs, ours had {sum(each <= 500 for each in needed)} by request 500 and {len(needed)} by {needed[-1]}")
    for key in sorted(theirs.keys() - ours.keys()):
        print(f"  only theirs: {key}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("server", choices=log_labels.READERS)
    parser.add_argument("recordings", type=Path, nargs=2)
    given = parser.parse_args()
    compare_reach(given.recordings)
    ours, theirs = (causes(given.server, each) for each in given.recordings)
    print(f"ours: {len(ours)}; theirs: {len(theirs)}; both: {len(ours.keys() & theirs.keys())}")
    for cause in theirs.keys() - ours.keys():
        print(f"  only theirs: {cause}\n    {theirs[cause][:300]!a}")


if __name__ == "__main__":
    main()
