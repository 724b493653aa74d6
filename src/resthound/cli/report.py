"""`resthound report`: a recording or an experiment, in any format."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from resthound.cli.analysis_flags import Grouping
from resthound.cli.connection_flags import FailOn
from resthound.cli.options import grouped
from resthound.model.text import one_line

_FORMAT = (
    "html, json, csv, markdown or svg; for a recording also junit, sarif, wfc, har or pytest. "
    "By default the one that FILE's suffix stands for, else html."
)
_OUTPUT = "Where to write; - is standard output. By default HTML goes beside its source, and the rest to -."


def _formats() -> list[str]:
    from resthound.jobs.reporting import SUFFIXES

    return list(SUFFIXES)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: resthound report run.rec --format junit -o junit.xml")(report)


@grouped
def report(
    source: Annotated[Path, typer.Argument(metavar="REC|DIR", help="A recording, or an experiment's folder.")],
    grouping: Grouping,
    fail_on: FailOn,
    format: Annotated[str | None, typer.Option(metavar="NAME", help=_FORMAT, autocompletion=_formats)] = None,
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="FILE|-", help=_OUTPUT)] = None,
    strategy: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="How to group failures. By default origin, or an experiment's own."),
    ] = None,
    baseline: Annotated[Path | None, typer.Option(metavar="FILE", help="Faults that you accept.")] = None,
    run_pages: Annotated[bool, typer.Option(help="Also write the page of each run of an experiment.")] = True,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE even if it is no earlier report.")] = False,
) -> None:
    """Write the report of a recording or an experiment."""
    from resthound.jobs.analysis import AnalysisSettings, analysis_settings
    from resthound.jobs.reporting import format_of, page_beside, write_report

    chosen = analysis_settings(strategy=strategy or grouping.strategy, baseline=baseline)
    settings = replace(grouping, baseline=chosen.baseline)
    if source.is_dir() and settings != AnalysisSettings():
        print("note: of the flags for faults, only --strategy applies to an experiment", file=sys.stderr)
    format = format or format_of(Path(output or ""))
    out = None if output == "-" else Path(output) if output else page_beside(source) if format == "html" else None
    write_report(
        source,
        format,
        out,
        strategy=strategy and chosen.strategy,
        settings=settings,
        fail_on=fail_on,
        run_pages=run_pages,
        force=force,
    )
    if out:
        print(f"wrote {one_line(str(out), 1000)}", file=sys.stderr)
