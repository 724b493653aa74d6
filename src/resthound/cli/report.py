"""`resthound report`: a recording or an experiment, in any format."""

import sys
from typing import Annotated

import typer

from resthound.cli.options import grouped
from resthound.cli.saying import say_aside
from resthound.model.text import one_line
from resthound.settings.declaring import Group
from resthound.settings.reporting import ReportSettings


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: resthound report run.rec --format junit -o junit.xml")(report)


@grouped
def report(settings: Annotated[ReportSettings, Group(ReportSettings)]) -> None:
    """Write the report of a recording or an experiment."""
    from resthound.jobs.reporting import make_report

    out = make_report(settings, say_aside)
    if out:
        print(f"wrote {one_line(str(out), 1000)}", file=sys.stderr)
