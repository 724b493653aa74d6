"""Analyses a recording, with the user's rules and baseline."""

from dataclasses import replace
from pathlib import Path

from resthound.documents import read_document
from resthound.files import write_file
from resthound.model.errors import UsageError
from resthound.settings.analysis import analysis_settings
from resthound.settings.faults import FaultsSettings
from resthound.store.reader import Recording
from resthound.summary.recording import summarise
from resthound.summary.results import Summary
from resthound.summary.settings import AnalysisSettings
from resthound.triage.baseline import baseline_text, entries_of

__all__ = ["AnalysisSettings", "Summary", "analyse", "analysis_settings", "list_faults", "write_baseline"]


def list_faults(settings: FaultsSettings) -> Summary:
    summary = analyse(settings.recording, replace(settings.analysis, measure_coverage=False))
    if settings.write_baseline:
        write_baseline(summary, settings.write_baseline)
    return summary


def analyse(path: Path | str, settings: AnalysisSettings | None = None) -> Summary:
    with Recording(path) as recording:
        return summarise(recording, settings or AnalysisSettings())


def write_baseline(summary: Summary, path: Path) -> None:
    """Accepts all of the summary's faults. Replaces an older baseline, keeping its reasons, and no other file."""
    earlier = None
    if path.is_file() and path.stat().st_size:
        if not _is_baseline(path):
            raise UsageError(f"{path} exists and is not a baseline", hint="choose another name")
        listed = read_document(path)["faults"]
        own = (
            [each for each in listed if isinstance(each, dict) and "reason" in each] if isinstance(listed, list) else []
        )
        earlier = entries_of(own, str(path))
    write_file(path, baseline_text(summary.faults, summary.strategy, earlier).encode())


def _is_baseline(path: Path) -> bool:
    try:
        document = read_document(path)
    except UsageError:
        return False
    return isinstance(document, dict) and {"version", "faults"} <= set(document)
