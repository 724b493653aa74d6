"""The numbers of a whole experiment: each run's record beside the summary of its recording."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

from resthound.checks.table import CHECKS
from resthound.lab.study.planted import PlantedScores, score_planted
from resthound.model.code import Count
from resthound.model.errors import UsageError
from resthound.model.experiment import Ending, Experiment, Manifest, Run, RunRecord
from resthound.model.faults import Check
from resthound.store.experiments import ExperimentFolder
from resthound.store.reader import Recording
from resthound.summary.recording import AnalysisSettings, Summary, summarise

# None is a figure that was not measured.
Row: TypeAlias = dict[str, str | int | float | bool | None]

_FAULT_COLUMNS = {"target_faults": False, "downstream_faults": True, "unknown_faults": None}
_STATUS_CODE_COLUMNS = ("coverage_2xx", "coverage_4xx", "efficiency_2xx", "efficiency_4xx")
_OTHER_CHECKS = tuple(Check.named(name) for name in CHECKS if name != Check.SERVER_ERROR)


@dataclass(frozen=True, slots=True)
class RunSummary:
    record: RunRecord
    summary: Summary | None  # None when the run left no recording; an invalid run may have one
    recording: Path
    planted: Count | None = None  # provoked, of all; None without ground truth

    def row(self) -> Row:
        record, run, summary = self.record, self.record.run, self.summary
        codes = status_code_counts(summary) if summary else {}
        return {
            "tool": run.tool,
            "system": run.system,
            "repetition": run.repetition,
            "seed": run.seed,
            "valid": record.valid,
            "requests": summary.requests if summary else record.requests,
            "operations_2xx": summary.operations_2xx if summary else None,
            "faults": summary.count(Check.SERVER_ERROR) if summary else None,
            **{
                column: summary.count(Check.SERVER_ERROR, downstream=downstream) if summary else None
                for column, downstream in _FAULT_COLUMNS.items()
            },
            **{f"{check}_faults": summary.count(check) if summary else None for check in _OTHER_CHECKS},
            "operations": len(summary.operations) if summary else None,
            **{f"{measure}_coverage": _code_share(summary, measure) for measure in ("line", "branch", "method")},
            "traced": summary.traced if summary else None,
            "seconds": round(record.seconds, 2),
            "ending": str(record.ending),
            "crashed": record.crashed,
            "tool_starts": record.tool_starts,
            "tool_crashes": record.tool_crashes,
            "service_crashes": len(record.service_crashes),
            "retries": len(record.retries),
            "reason": record.reason,
            "run": run.id,
            **{name: _share(codes.get(name)) for name in _STATUS_CODE_COLUMNS},
            "planted_provoked": self.planted.covered if self.planted else None,
            "planted_total": self.planted.total if self.planted else None,
        }


@dataclass(frozen=True, slots=True)
class ExperimentSummary:
    path: Path
    manifest: Manifest
    strategy: str
    runs: tuple[RunSummary, ...]  # those that have begun, in the experiment's order
    planted: PlantedScores = field(default_factory=lambda: PlantedScores({}))

    @property
    def experiment(self) -> Experiment:
        return self.manifest.experiment

    def rows(self) -> list[Row]:
        """One for each run, all with the same columns. `faults` and its three parts count `server_error` only."""
        return [run.row() for run in self.runs]


def summarise_experiment(folder: ExperimentFolder, strategy: str | None = None) -> ExperimentSummary:
    manifest = folder.manifest()
    settings = AnalysisSettings()
    if chosen := strategy or manifest.experiment.strategy:
        settings = replace(settings, strategy=chosen)
    records = folder.records()
    planted = score_planted(folder, [record.run for record in records if record.valid])
    runs = tuple(
        replace(
            _summarise_run(record, folder.recording(record.run), settings), planted=planted.counts.get(record.run.id)
        )
        for record in records
    )
    return ExperimentSummary(folder.path, manifest, settings.strategy, runs, planted)


def run_columns() -> list[str]:
    """Those of every row, which are known before any run has begun."""
    return list(RunSummary(RunRecord(Run("", "", 0, 0), Ending.UNFINISHED), None, Path()).row())


def status_code_counts(summary: Summary) -> dict[str, Count]:
    """KAT's coverage and efficiency. A run without a spec has none."""
    if not (coverage := summary.coverage):
        return {}
    counts = (measure(digit) for measure in (coverage.documented_codes, coverage.efficiency) for digit in "24")
    return dict(zip(_STATUS_CODE_COLUMNS, counts, strict=True))


def _code_share(summary: Summary | None, measure: str) -> float | None:
    return _share(getattr(summary.code.total, measure, None) if summary else None)


def _share(count: Count | None) -> float | None:
    return round(count.covered / count.total, 4) if count and count.total else None


def _summarise_run(record: RunRecord, path: Path, settings: AnalysisSettings) -> RunSummary:
    try:
        with Recording(path) as recording:
            return RunSummary(record, summarise(recording, settings), path)
    except UsageError:
        if record.valid:
            raise
        return RunSummary(record, None, path)  # what ended the attempt may have left no recording, or half of one
