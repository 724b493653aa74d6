"""Samples pairs of failures to be labelled, and scores the grouping strategies against labels."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from random import Random
from typing import Any

from resthound.files import read_file, write_file
from resthound.lab.pairs.groupings import (
    RANDOM_PAIRS,
    TRACED_PAIRS,
    Groupings,
    Pair,
    groupings_of,
    labels_by_truth,
    sample_pairs,
)
from resthound.lab.pairs.labels import read_sheet, read_truth, sheet
from resthound.lab.pairs.scores import against_labels, against_truth, agreement_of
from resthound.model.errors import UsageError
from resthound.settings.pairs import SampleSettings
from resthound.store.experiments import ExperimentFolder
from resthound.store.reader import Recording
from resthound.store.schema import is_recording
from resthound.summary.descriptions import describe
from resthound.summary.settings import AnalysisSettings

_TRUTH = "ground truth"
_TRUTH_FILES = "planted*.jsonl"


def sample(
    sources: Sequence[Path],
    out: Path,
    settings: AnalysisSettings,
    *,
    seed: int = 1,
    random: int = RANDOM_PAIRS,
    traced: int = TRACED_PAIRS,
    overwrite: bool = False,
) -> int:
    """Writes the sheet, and gives the number of pairs. It names recordings relative to itself."""
    if out.exists() and not overwrite:
        raise UsageError(f"{out} exists, and may hold labels", hint="choose another name, or add --force")
    if is_recording(out):
        raise UsageError(f"{out} is a recording", hint="give the sheet another name")
    rows = []
    for position, path in enumerate(dict.fromkeys(path for source in sources for path in _recordings(source))):
        with Recording(path) as recording:
            run = Path(os.path.relpath(path, out.resolve().parent)).as_posix()
            groupings = groupings_of(recording, settings)
            for pair in sample_pairs(run, groupings, Random(f"{seed}/pairs/{position}"), random, traced):
                first, second = recording.exchange(pair.first), recording.exchange(pair.second)
                rows.append((pair, describe(first, recording.trace(first)), describe(second, recording.trace(second))))
    if not rows:
        raise UsageError("there are no pairs to sample: no run has two 5xx failures")
    write_file(out, sheet(rows))
    return len(rows)


def sample_with(settings: SampleSettings) -> int:
    numbers = {"seed": settings.seed, "random": settings.random, "traced": settings.traced}
    return sample(settings.sources, settings.out, settings.grouping, **numbers, overwrite=settings.force)


def score(sheets: Sequence[Path], truth: Sequence[Path], settings: AnalysisSettings) -> dict[str, Any]:
    """Each sheet with labels is a label set, and so is the ground truth. The result is the JSON document."""
    listed = {str(path): sheet_pairs(path) for path in sheets}
    everything = sorted({pair for labels in listed.values() for pair in labels})
    runs, truths = {}, {}
    for run in dict.fromkeys(pair.run for pair in everything):
        with Recording(run) as recording:
            runs[run] = groupings_of(recording, settings)
            truths[run] = _true_faults(recording, runs[run], truth)
    for pair in everything:
        for number in {pair.first, pair.second} - runs[pair.run].services.keys():
            raise UsageError(f"exchange {number} of {pair.run} is not a 5xx failure", hint="was it recorded again?")
    sets = {name: {pair: same for pair, same in labels.items() if same is not None} for name, labels in listed.items()}
    sets[_TRUTH] = labels_by_truth(everything, truths)
    sets = {name: labels for name, labels in sets.items() if labels}
    if not sets:
        raise UsageError("no pair has a label", hint="write duplicate or distinct in the label column, or give --truth")
    return {
        "pairs": len(everything),
        "label_sets": {name: against_labels(labels, runs) for name, labels in sets.items()},
        "agreement": [agreement_of(first, second, sets) for first, second in combinations(sets, 2)],
        "all_pairs": against_truth(runs, truths) if any(truths.values()) else None,
    }


def true_faults_by_trace(places: Sequence[Path]) -> dict[str, set[str]]:
    """From files, and from the files of ground truth anywhere in folders."""
    faults: defaultdict[str, set[str]] = defaultdict(set)
    for place in places:
        for path in sorted(place.rglob(_TRUTH_FILES)) if place.is_dir() else [place]:
            for trace_id, names in read_truth(read_file(path), str(path)).items():
                faults[trace_id] |= names
    return dict(faults)


def _recordings(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source.resolve()]
    folder = ExperimentFolder(source)
    folder.manifest()
    paths = {folder.recording(record.run).resolve(): record.valid for record in folder.records()}
    # What ended an invalid run may have left half a recording.
    return [path for path, valid in paths.items() if (path.exists() if valid else is_recording(path))]


def sheet_pairs(path: Path) -> dict[Pair, bool | None]:
    labels = read_sheet(read_file(path), str(path))
    return {replace(pair, run=str((path.parent / pair.run).resolve())): same for pair, same in labels.items()}


def _true_faults(recording: Recording, groupings: Groupings, given: Sequence[Path]) -> dict[int, str]:
    """A request that hit several faults has no one label, and is left out."""
    artifacts = recording.path.parent / "artifacts"
    by_trace = true_faults_by_trace(given or ([artifacts] if artifacts.is_dir() else []))
    if not by_trace:
        return {}
    hit = {number: by_trace.get(recording.exchange(number).trace_id or "", set()) for number in groupings.services}
    return {number: min(names) for number, names in hit.items() if len(names) == 1}
