"""`resthound record`: a proxy that records another tool's traffic."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from resthound.cli.options import grouped
from resthound.cli.saying import say_aside
from resthound.settings.declaring import Group
from resthound.settings.recording import RecordSettings

if TYPE_CHECKING:
    from resthound.jobs.recording import Recorded

_EXAMPLE = "Example: resthound record --url http://localhost:8080/v1 --spec openapi.yaml --out suite.rec -- pytest"
_ENDINGS = {"budget": "the budget is spent", "time": "the time is up", "command": "the command ended"}


def register(app: typer.Typer) -> None:
    app.command("record", epilog=_EXAMPLE)(record)


@grouped
def record(
    settings: Annotated[RecordSettings, Group(RecordSettings)],
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with COMMAND's code when it fails.")] = False,
) -> None:
    """Record the traffic of any tester or test suite through a proxy, with its traces."""
    from resthound.jobs import recording

    recorded = recording.record(settings, say_aside)
    _summarise(recorded, settings.out, has_spec=settings.spec is not None)
    if recorded.ending == "interrupted":
        raise typer.Exit(130)
    if exit_code and (status := recorded.command_status):
        raise typer.Exit(status if status > 0 else 128 - status)


def _summarise(recorded: "Recorded", out: Path, *, has_spec: bool) -> None:
    counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(recorded.outcomes.items()))
    amount = f"{recorded.requests} request{'' if recorded.requests == 1 else 's'}" + (f" ({counts})" if counts else "")
    say_aside(f"Recorded {amount} in {out}: {_ENDINGS.get(recorded.ending, recorded.ending)}.")
    if recorded.command_status:
        say_aside(f"The command exited with code {recorded.command_status}.")
    if not recorded.requests:
        say_aside("No request came: point the tool at the proxy's address (TARGET_URL), not at the server's.")
        return
    if recorded.outcomes.get("unreachable") == recorded.requests:
        say_aside("The server could not be reached: check that it runs, and --url (for https, also --ca).")
    elif recorded.span_intake and recorded.span_intake.get("advice"):
        say_aside(str(recorded.span_intake["advice"]))
    for name in ("faults", "coverage", "report") if has_spec else ("faults", "report"):
        say_aside(f"Next: resthound {name} {shlex.quote(str(out))}")
