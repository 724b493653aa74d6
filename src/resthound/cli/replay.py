"""`resthound replay`: see whether recorded faults are still there."""

from typing import Annotated

import typer

from resthound.cli.options import grouped
from resthound.model.errors import UsageError
from resthound.model.text import one_line
from resthound.settings.declaring import Group
from resthound.settings.replaying import ReplaySettings


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: resthound replay resthound.rec 3f9a --url http://localhost:8080/v1")(replay)


@grouped
def replay(settings: Annotated[ReplaySettings, Group(ReplaySettings)]) -> None:
    """Send the shortest case of each fault again, and say which still fail."""
    from resthound.jobs import replaying

    results = replaying.replay(settings)
    for each in results:
        verdict = "still fails" if each.reproduced else "unknown" if each.doubt else "passes"
        now = each.doubt or f"now {each.exchanges[-1].status or 'no response'}"
        print(f"{each.fault.id}  {verdict:<11}  {one_line(each.fault.title, 100)} ({one_line(now, 300)})")
    print(f"{sum(each.reproduced for each in results)} of {len(results)} faults still fail.")
    deciding = [each for each in results if settings.faults or each.fault.is_among(settings.fail_on)]
    if any(each.reproduced for each in deciding):
        raise typer.Exit(1)
    if doubted := [each for each in deciding if each.doubt]:
        raise UsageError(f"cannot tell whether fault {doubted[0].fault.id} is gone: {doubted[0].doubt}")
