"""Ground truth, which a system with planted faults leaves among a run's artifacts."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from resthound.files import decode_file, read_file
from resthound.model.errors import UsageError

_NOT_PLANTED = "unplanted:"  # how a system names a fault that its authors did not intend


@dataclass(frozen=True, slots=True)
class Planted:
    hit: frozenset[str]
    listed: frozenset[str]  # all that there are; empty if the system does not say


def read_truth(data: bytes, name: str) -> dict[str, set[str]]:
    """The true faults by trace id, from lines of JSON."""
    faults: defaultdict[str, set[str]] = defaultdict(set)
    for number, line in enumerate(decode_file(data, name).split("\n"), 1):
        if line.strip():
            try:
                entry = json.loads(line)
                faults[entry["trace_id"].lower()].add(str(entry["fault"]))
            except (ValueError, KeyError, TypeError, AttributeError):
                raise UsageError(f'{name}, line {number}: expected {{"trace_id": "...", "fault": "..."}}') from None
    return faults


def read_planted(artifacts: Path) -> Planted:
    hit, listed = set[str](), set[str]()
    for path in sorted(artifacts.rglob("planted*.jsonl")):
        hit.update(*read_truth(read_file(path), str(path)).values())
    for path in sorted(artifacts.rglob("planted*.txt")):
        listed.update(filter(None, map(str.strip, decode_file(read_file(path), str(path)).splitlines())))
    return Planted(frozenset(name for name in hit if not name.startswith(_NOT_PLANTED)), frozenset(listed))
