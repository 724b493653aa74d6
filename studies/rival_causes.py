"""Compares the logged causes that two runs provoked, as log_labels.py tells them. docs/results.md has the method.

python -m studies.rival_causes SERVER OURS.rec THEIRS.rec
"""

import argparse
from pathlib import Path

from studies import log_labels
from studies.log_causes import failures


def causes(server, recording):
    """Each with the first request that provoked it."""
    failed = failures(recording)
    labels = log_labels.labels(server, recording, failed)
    print(f"{recording.stem}: {len(labels)} of {len(failed)} failures are labelled")
    return {labels[each.id].cause: each.sent for each in reversed(failed) if each.id in labels}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("server", choices=log_labels.READERS)
    parser.add_argument("recordings", type=Path, nargs=2)
    given = parser.parse_args()
    ours, theirs = (causes(given.server, each) for each in given.recordings)
    print(f"ours: {len(ours)}; theirs: {len(theirs)}; both: {len(ours.keys() & theirs.keys())}")
    for cause in theirs.keys() - ours.keys():
        print(f"  only theirs: {cause}\n    {theirs[cause][:300]!a}")


if __name__ == "__main__":
    main()
