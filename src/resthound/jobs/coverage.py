"""Measures the API coverage of recordings and HAR files: one, several merged, or two sets side by side."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from resthound.coverage.criteria import CoverageSettings
from resthound.coverage.results import ApiCoverage, count_document
from resthound.coverage.thresholds import Threshold, parse_thresholds
from resthound.files import first_sign, opening_of
from resthound.jobs.specs import open_spec
from resthound.model.api import SpecSource
from resthound.model.code import CodeSample
from resthound.model.errors import UsageError
from resthound.net.urls import BaseUrl
from resthound.report.coverage_text import CODE_MEASURES
from resthound.settings.coverage import MeasureSettings
from resthound.spec.documents import parse_document
from resthound.store.reader import Recording
from resthound.summary.recording import summarise
from resthound.summary.results import CodeSummary
from resthound.summary.settings import AnalysisSettings


@dataclass(frozen=True, slots=True)
class Measured:
    coverage: ApiCoverage
    code: CodeSummary
    notes: tuple[str, ...] = ()

    def shortfalls(self, thresholds: Iterable[Threshold], scope: str | None = None) -> tuple[str, ...]:
        found = (threshold.shortfall(self.coverage.scope(scope)) for threshold in thresholds)
        return tuple(filter(None, found))

    def document(self) -> dict[str, Any]:
        document = self.coverage.document()
        if self.code.total is not None:
            services = {name: _code_document(sample) for name, sample in self.code.services.items()}
            document["code"] = {"total": _code_document(self.code.total), "services": services}
        return document


@dataclass(frozen=True, slots=True)
class Assessed:
    measured: Measured
    compared: Measured | None
    shortfalls: tuple[str, ...]  # a sentence for each `fail_under` that is missed


def assess_coverage(settings: MeasureSettings) -> Assessed:
    thresholds = parse_thresholds(settings.fail_under)
    statuses = CoverageSettings.parse(settings.correct, settings.erroneous)
    sides = [settings.recordings, settings.compare] if settings.compare else [settings.recordings]
    measured, *compared = compare_coverage(sides, spec=settings.spec, url=settings.url, settings=statuses)
    return Assessed(measured, compared[0] if compared else None, measured.shortfalls(thresholds, settings.scope))


def measure_coverage(
    sources: Sequence[Path | str],
    *,
    spec: str | None = None,
    url: str | None = None,
    settings: CoverageSettings | None = None,
) -> Measured:
    """What the sources cover together. `spec` and `url` replace their own."""
    return compare_coverage([sources], spec=spec, url=url, settings=settings)[0]


def compare_coverage(
    sides: Sequence[Sequence[Path | str]],
    *,
    spec: str | None = None,
    url: str | None = None,
    settings: CoverageSettings | None = None,
) -> list[Measured]:
    """Each side's sources merged, and all measured against one spec: the given one, else the first that is stored."""
    if not sides or not all(sides):
        raise UsageError("there is no recording to measure")
    with ExitStack() as stack:
        paths = [Path(source) for side in sides for source in side]
        recordings = {path: stack.enter_context(Recording(path)) for path in paths if not _is_json(path)}
        stored = {str(path): source for path, recording in recordings.items() if (source := recording.spec)}
        chosen = open_spec(spec)[1] if spec else next(iter(stored.values()), None)
        if chosen is None:
            raise UsageError(f"{sides[0][0]} holds no spec to measure against", hint="give one with --spec")
        analysis = AnalysisSettings(coverage=settings, spec=chosen, url=str(BaseUrl.parse(url)) if url else None)
        notes = () if spec else _other_specs(stored, chosen)
        opened = {path: (recording, ()) for path, recording in recordings.items()} | {
            path: _imported(path, chosen, url, stack) for path in dict.fromkeys(paths) if path not in recordings
        }
        return [_measure([opened[Path(source)] for source in side], analysis, notes) for side in sides]


def _imported(path: Path, spec: SpecSource, url: str | None, stack: ExitStack) -> tuple[Recording, tuple[str, ...]]:
    """The recording of a HAR file, and what was left out of it. The spec tells the API's host from others."""
    from resthound.jobs.importing import import_traffic  # recordings need not wait for the trace readers to load

    imported = Path(stack.enter_context(TemporaryDirectory(prefix="resthound-")), "har.rec")
    notes = import_traffic(path, imported, spec=spec, url=url).notes
    return stack.enter_context(Recording(imported)), notes


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".har" or first_sign(opening_of(path)) == b"{"


def _other_specs(stored: dict[str, SpecSource], chosen: SpecSource) -> tuple[str, ...]:
    others = [name for name, source in stored.items() if source != chosen and _content(source) != _content(chosen)]
    return tuple(f"{name} holds another spec; it is measured against that of {next(iter(stored))}." for name in others)


def _content(source: SpecSource) -> list[Any]:
    return [parse_document(data, name) for name, data in source.documents.items()]


def _measure(
    side: Sequence[tuple[Recording, tuple[str, ...]]], analysis: AnalysisSettings, notes: tuple[str, ...]
) -> Measured:
    coverages, codes = [], []
    for recording, left_out in side:
        summary = summarise(recording, analysis)
        assert summary.coverage is not None
        coverages.append(summary.coverage)
        codes += [summary.code] if summary.code.services else []
        notes += left_out
    if len(codes) > 1:
        notes += ("Code coverage is left out: the counts of several recordings cannot be merged.",)
    return Measured(reduce(ApiCoverage.merged, coverages), codes[0] if len(codes) == 1 else CodeSummary(), notes)


def _code_document(sample: CodeSample) -> dict[str, dict[str, int]]:
    return {name: count_document(count) for name in CODE_MEASURES if (count := getattr(sample, name))}
