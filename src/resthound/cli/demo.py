"""`resthound demo`."""

from typing import Annotated

import typer

from resthound.cli.bench import run_and_report
from resthound.cli.options import grouped
from resthound.settings.declaring import Group
from resthound.settings.demo import DemoSettings


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: resthound demo --out demo")(demo)


@grouped
def demo(settings: Annotated[DemoSettings, Group(DemoSettings)]) -> None:
    """Compare two testers on a bundled system of six microservices, and write DIR/report.html."""
    from resthound.jobs.demo import run_demo

    run_and_report(lambda console: run_demo(settings.out, console))
