"""`resthound coverage`: how well recorded traffic covers an API, and what to test next."""

import json
import sys
from typing import Annotated

import typer

from resthound.cli.options import grouped
from resthound.model.text import one_line
from resthound.settings.coverage import MeasureSettings
from resthound.settings.declaring import Group

_EXAMPLE = "Example: resthound coverage suite.har --spec openapi.yaml --fail-under 2 --fail-under status_code=80"


@grouped
def coverage(
    settings: Annotated[MeasureSettings, Group(MeasureSettings)],
    everything: Annotated[bool, typer.Option("--all", help="List all that is missing, at every level.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON document.")] = False,
) -> None:
    """Show how well recorded traffic covers the API, and what to test next."""
    from resthound.jobs.coverage import assess_coverage
    from resthound.report.coverage_text import Side, comparison_text, coverage_text, scope_text

    assessed, scope = assess_coverage(settings), settings.scope
    measured, shortfalls = assessed.measured, assessed.shortfalls
    results = [measured, assessed.compared] if assessed.compared else [measured]
    if as_json:
        first, *other = (each.coverage.scope(scope).document() if scope else each.document() for each in results)
        print(json.dumps(first | {"compared": other[0]} if other else first, indent=2, default=str))
    elif assessed.compared:
        names = ["+".join(map(str, side)) for side in (settings.recordings, settings.compare)]
        pair = [Side(name, each.coverage, each.code) for name, each in zip(names, results, strict=True)]
        print(comparison_text(pair[0], pair[1], scope), end="")
    elif scope:
        print(scope_text(scope, measured.coverage.scope(scope), everything=everything), end="")
    else:
        print(coverage_text(measured.coverage, measured.code, everything=everything), end="")
    for line in (*dict.fromkeys(note for each in results for note in each.notes), *shortfalls):
        print(f"resthound: {one_line(line, 1000)}", file=sys.stderr)
    if shortfalls:
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command(epilog=_EXAMPLE)(coverage)
