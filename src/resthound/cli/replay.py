"""`resthound replay`: see whether recorded faults are still there."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from resthound.cli.analysis_flags import Analysis
from resthound.cli.connection_flags import ConnectionFlags, FailOn
from resthound.cli.options import grouped
from resthound.model.errors import UsageError
from resthound.model.text import one_line


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: resthound replay resthound.rec 3f9a --url http://localhost:8080/v1")(replay)


@grouped
def replay(
    recording: Annotated[Path, typer.Argument(metavar="REC", help="A recording from test, record or import.")],
    faults: Annotated[
        list[str] | None,
        typer.Argument(metavar="FAULT", help="Fault ids. By default, all of the --fail-on checks."),
    ] = None,
    *,
    connection: ConnectionFlags,
    fail_on: FailOn,
    out: Annotated[Path | None, typer.Option(metavar="REC", help="Keep the new exchanges in this recording.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the --out file if it exists.")] = False,
    analysis: Analysis,
) -> None:
    """Send the shortest case of each fault again, and say which still fail."""
    from resthound.jobs import replaying

    analysis = replace(analysis, target=connection.tracing.target)
    results = replaying.replay(
        replaying.ReplaySettings(recording, connection, tuple(faults or ()), fail_on, analysis, out, force)
    )
    for each in results:
        verdict = "still fails" if each.reproduced else "unknown" if each.doubt else "passes"
        now = each.doubt or f"now {each.exchanges[-1].status or 'no response'}"
        print(f"{each.fault.id}  {verdict:<11}  {one_line(each.fault.title, 100)} ({now})")
    failing = [each.fault for each in results if each.reproduced]
    print(f"{len(failing)} of {len(results)} faults still fail.")
    if any(fault.check in fail_on for fault in failing):
        raise typer.Exit(1)
    if doubted := [each for each in results if each.doubt and each.fault.check in fail_on]:
        raise UsageError(f"cannot tell whether fault {doubted[0].fault.id} is gone: {doubted[0].doubt}")
