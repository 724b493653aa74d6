"""Writes the report of a recording or of an experiment folder, in any format."""

import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote

from resthound.files import opening_of, write_file
from resthound.lab.study.runs import ExperimentSummary, run_columns, summarise_experiment
from resthound.model.errors import UsageError, nearest
from resthound.model.faults import DEFAULT_FAIL_ON, Check
from resthound.report import annotations, documents, har, junit, markdown, sarif, spreadsheets, wfc
from resthound.report.figures.recording import recording_figures
from resthound.report.figures.svg import Figure, sheet
from resthound.report.findings import Findings
from resthound.report.pages.recording import recording_page
from resthound.report.recognising import is_report
from resthound.report.scripts.literals import identifier
from resthound.report.scripts.writing import FIRST_LINE, script_of
from resthound.settings.reporting import SUFFIXES, ReportSettings
from resthound.store.experiments import ExperimentFolder
from resthound.store.reader import Recording
from resthound.store.schema import SQLITE_MARK
from resthound.summary.recording import AnalysisSettings, summarise

_Text: TypeAlias = str | Iterable[str]
_OF_EXPERIMENT = ("html", "json", "csv", "markdown", "svg")


def make_report(settings: ReportSettings, say: Callable[[str], None] = lambda _: None) -> Path | None:
    """Returns the file that was written, or None if the report went to standard output."""
    source, output, analysis = settings.source, settings.output, settings.analysis
    if source.is_dir() and analysis != AnalysisSettings(analysis.strategy):
        say("note: of the flags for faults, only --strategy applies to an experiment")
    format = settings.format or format_of(Path(output or ""))
    out = None if output == "-" else Path(output) if output else page_beside(source) if format == "html" else None
    write_report(
        source,
        format,
        out,
        strategy=settings.strategy and analysis.strategy,
        settings=analysis,
        fail_on=settings.fail_on,
        run_pages=settings.run_pages,
        force=settings.force,
    )
    return out


def write_report(
    source: Path | str,
    format: str = "html",
    out: Path | None = None,
    *,
    strategy: str | None = None,
    settings: AnalysisSettings | None = None,
    fail_on: Collection[Check] = DEFAULT_FAIL_ON,
    run_pages: bool = True,
    force: bool = False,
) -> None:
    """Without `out`, the report goes to standard output. `settings` and `fail_on` apply to a recording only."""
    source = Path(source)
    if format not in SUFFIXES:
        raise UsageError(f"no format is named {format!r}", hint=nearest(format, SUFFIXES))
    if out:
        _check_replaceable(out, source, force)
    if not source.is_dir():
        settings = settings or AnalysisSettings()
        with Recording(source) as recording:
            summary = summarise(recording, replace(settings, strategy=strategy or settings.strategy))
            _write(out, _of_recording(Findings(recording, summary, fail_on), format, out))
        return
    if format not in _OF_EXPERIMENT:
        raise UsageError(
            f"{format} is a format for one recording",
            hint=f"give a run's recording.rec, or choose from {', '.join(_OF_EXPERIMENT)}",
        )
    write_experiment(summarise_experiment(ExperimentFolder(source), strategy), format, out, run_pages=run_pages)


def write_experiment(summary: ExperimentSummary, format: str, out: Path | None, *, run_pages: bool = True) -> None:
    """For a caller that has the summary already. The runs' pages of `NAME.html` go in `NAME-runs/` beside it."""
    # These bring SciPy, which a recording's report does without.
    from resthound.lab.report.document import experiment_json
    from resthound.lab.report.figures import experiment_figures
    from resthound.lab.report.markdown import experiment_markdown
    from resthound.lab.report.page import experiment_page
    from resthound.lab.study.whole import Study

    study = Study(summary)
    writers: Mapping[str, Callable[[], _Text]] = {
        "html": lambda: experiment_page(
            study, _write_runs(summary, out) if out and run_pages and not _is_stream(out) else {}
        ),
        "json": lambda: experiment_json(study),
        "csv": lambda: spreadsheets.csv_of(run_columns(), summary.rows()),
        "markdown": lambda: experiment_markdown(study),
        "svg": lambda: _figures(experiment_figures(study), out),
    }
    _write(out, writers[format]())


def format_of(out: Path) -> str:
    return next((format for format, suffix in SUFFIXES.items() if suffix == out.suffix.lower()), "html")


def page_beside(source: Path) -> Path:
    return source / "report.html" if source.is_dir() else source.with_name(f"{source.name.removesuffix('.rec')}.html")


def _of_recording(findings: Findings, format: str, out: Path | None) -> _Text:
    writers: Mapping[str, Callable[[Findings], _Text]] = {
        "html": recording_page,
        "json": documents.recording_json,
        "csv": spreadsheets.faults_csv,
        "markdown": markdown.recording_markdown,
        "svg": lambda _: _figures(recording_figures(findings.summary), out),
        "junit": junit.junit,
        "sarif": lambda _: sarif.sarif(findings, Path.cwd()),
        "github": lambda _: annotations.annotations(findings, Path.cwd()),
        "wfc": lambda _: _wfc(findings, out),
        "har": har.har,
        "pytest": lambda _: script_of(findings).text,
    }
    return writers[format](findings)


def _wfc(findings: Findings, out: Path | None) -> str:
    """The report names lines of a test file, so that file is written beside it."""
    script, name = script_of(findings), f"test_{identifier(out.stem) if out else 'api'}.py"
    if out and not _is_stream(out):
        beside = out.with_name(name)
        if beside.exists() and not opening_of(beside).startswith(FIRST_LINE.encode()):
            raise UsageError(f"the report's tests would replace {beside}", hint="give -o another name")
        _write(beside, script.text)
    return wfc.wfc(findings, script, name)


def _figures(figures: Mapping[str, Figure], out: Path | None) -> str:
    """One sheet, and each figure alone in `NAME-figures/` beside it."""
    if out and not _is_stream(out):
        for name, figure in figures.items():
            _write(out.with_name(f"{out.stem}-figures") / f"{name}.svg", figure.file())
    return sheet(list(figures.values())).file()


def _write_runs(summary: ExperimentSummary, out: Path) -> dict[str, str]:
    folder, links = f"{out.stem}-runs", {}
    for run in summary.runs:
        if run.summary:
            cell = run.record.run
            name = f"{cell.tool} on {cell.system}, repetition {cell.repetition}"
            with Recording(run.recording) as recording:
                page = recording_page(Findings(recording, run.summary), back=_link(f"../{out.name}"), run=name)
            _write(out.parent / folder / f"{cell.id}.html", page)
            links[cell.id] = _link(f"{folder}/{cell.id}.html")
    return links


def _link(path: str) -> str:
    return quote(os.fsencode(path), safe="/@")


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _check_replaceable(out: Path, source: Path, force: bool) -> None:
    if out.is_dir():
        raise UsageError(f"{out} is a folder", hint="give -o the name of a file")
    is_result = out.name in ("experiment.json", "run.json") and out.resolve().is_relative_to(source.resolve())
    if out.is_file() and (is_result or opening_of(out).startswith(SQLITE_MARK)):
        raise UsageError(f"{out} holds recorded results, which a report would replace", hint="give -o another name")
    if not force and (opening := opening_of(out)).strip() and not is_report(opening):
        raise UsageError(f"{out} exists, and is no report of Resthound's", hint="give -o another name, or add --force")


def _write(out: Path | None, text: _Text) -> None:
    """As UTF-8 whatever the locale. A file is replaced only by a whole report."""
    chunks = (chunk.encode() for chunk in ([text] if isinstance(text, str) else text))
    if out is None:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
        return
    write_file(out, chunks)
