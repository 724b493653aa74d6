"""Analyses a recording, with the user's rules and baseline."""

from collections.abc import Sequence
from pathlib import Path

from resthound.documents import read_document
from resthound.model.errors import UsageError
from resthound.store.reader import Recording
from resthound.summary.recording import summarise
from resthound.summary.results import Summary
from resthound.summary.settings import AnalysisSettings
from resthound.triage.baseline import baseline_text, parse_baseline
from resthound.triage.payload import parse_payload
from resthound.triage.rules import parse_rules
from resthound.triage.settings import DEFAULT_STRATEGY
from resthound.triage.strategies import check_strategy

__all__ = ["AnalysisSettings", "Summary", "analyse", "analysis_settings", "write_baseline"]


def analysis_settings(
    *,
    strategy: str = DEFAULT_STRATEGY,
    target: str | None = None,
    rules: Path | None = None,
    baseline: Path | None = None,
    payload_threshold: float | None = None,
    payload_preprocess: Sequence[str] = (),
) -> AnalysisSettings:
    """Reads and checks the files now, so that a mistake in one shows before a long run."""
    payload = {"threshold": payload_threshold, "preprocess": ",".join(payload_preprocess) or None}
    return AnalysisSettings(
        strategy=check_strategy(strategy),
        target=target,
        payload=parse_payload(payload, "the options") if set(payload.values()) != {None} else None,
        rules=parse_rules(read_document(rules), str(rules)) if rules else (),
        baseline=parse_baseline(read_document(baseline), strategy, str(baseline)) if baseline else frozenset(),
    )


def analyse(path: Path | str, settings: AnalysisSettings | None = None) -> Summary:
    with Recording(path) as recording:
        return summarise(recording, settings or AnalysisSettings())


def write_baseline(summary: Summary, path: Path) -> None:
    """Accepts all of the summary's faults. Replaces an older baseline, and no other kind of file."""
    if path.is_file() and path.stat().st_size and not _is_baseline(path):
        raise UsageError(f"{path} exists and is not a baseline", hint="choose another name")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(baseline_text(summary.faults, summary.strategy), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _is_baseline(path: Path) -> bool:
    try:
        document = read_document(path)
    except UsageError:
        return False
    return isinstance(document, dict) and {"version", "faults"} <= set(document)
