"""`resthound record`: a proxy that records another tool's traffic."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from resthound.cli.access_flags import access_flags
from resthound.cli.options import Group, grouped
from resthound.cli.probe_flags import Probes
from resthound.cli.saying import say_aside
from resthound.cli.trace_flags import trace_flags
from resthound.jobs.access import AccessSettings
from resthound.jobs.tracing import TraceSettings
from resthound.model.errors import UsageError
from resthound.model.text import parse_duration

if TYPE_CHECKING:
    from resthound.jobs.recording import Recorded

_EXAMPLE = "Example: resthound record --url http://localhost:8080/v1 --spec openapi.yaml --out suite.rec -- pytest"
_ENDINGS = {"budget": "the budget is spent", "time": "the time is up", "command": "the command ended"}


def register(app: typer.Typer) -> None:
    app.command("record", epilog=_EXAMPLE)(record)


@grouped
def record(
    *,
    command: Annotated[
        list[str] | None, typer.Argument(metavar="-- COMMAND", help="Run this, with the proxy as TARGET_URL.")
    ] = None,
    url: Annotated[str, typer.Option(help="The API's whole base URL.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="REC", help="The recording to write.")],
    listen: Annotated[int, typer.Option(metavar="PORT", help="The proxy's port; 0 takes a free one.")] = 0,
    listen_host: Annotated[str, typer.Option(help="The address that the proxy listens on.")] = "127.0.0.1",
    spec: Annotated[str | None, typer.Option(help="The OpenAPI document, a file or URL; coverage needs it.")] = None,
    budget: Annotated[int | None, typer.Option(metavar="N", help="Let exactly this many requests through.")] = None,
    time: Annotated[str | None, typer.Option(metavar="DURATION", help="Stop after this long, such as 10m.")] = None,
    timeout: Annotated[str, typer.Option(metavar="DURATION", help="The longest that one exchange may take.")] = "30s",
    force: Annotated[bool, typer.Option("--force", help="Replace an existing recording.")] = False,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with COMMAND's code when it fails.")] = False,
    status_file: Annotated[Path | None, typer.Option(help="Keep the progress in this JSON file.")] = None,
    notes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=JSON", help="Keep a further setting in the recording.")
    ] = None,
    access: Annotated[AccessSettings, Group(access_flags)],
    tracing: Annotated[TraceSettings, Group(trace_flags)],
    probes: Probes,
) -> None:
    """Record the traffic of any tester or test suite through a proxy, with its traces."""
    from resthound.jobs import recording

    settings = recording.RecordSettings(
        url=url,
        out=out,
        listen=listen,
        listen_host=listen_host,
        spec=spec,
        budget=budget,
        time=None if time is None else parse_duration(time),
        timeout=parse_duration(timeout),
        force=force,
        command=tuple(command or ()),
        status_file=status_file,
        notes=dict(map(_setting, notes or ())),
        access=access,
        tracing=tracing,
        probes=probes,
    )
    recorded = recording.record(settings, say_aside)
    _summarise(recorded, out, has_spec=spec is not None)
    if recorded.ending == "interrupted":
        raise typer.Exit(130)
    if exit_code and (status := recorded.command_status):
        raise typer.Exit(status if status > 0 else 128 - status)


def _setting(text: str) -> tuple[str, Any]:
    key, _, value = text.partition("=")
    try:
        return key, json.loads(value)
    except (ValueError, RecursionError):
        raise UsageError(f"--set {key}: the value is not JSON", hint="write it as seed=7 or 'tool=\"mine\"'") from None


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
