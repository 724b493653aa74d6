"""The flags that `test` and `replay` share: where the server is, and which faults fail the command."""

from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from resthound.cli.access_flags import Access
from resthound.cli.options import Group
from resthound.cli.probe_flags import Probes
from resthound.cli.trace_flags import Tracing
from resthound.model.errors import UsageError, nearest
from resthound.model.faults import DEFAULT_FAIL_ON, Check
from resthound.model.text import parse_duration

if TYPE_CHECKING:
    from resthound.jobs.sessions import Connection
else:
    Connection = Any  # `grouped` evaluates annotations, and the real import would slow every command's start


def connection_flags(
    *,
    url: Annotated[
        str, typer.Option("--url", metavar="URL", help="The whole base URL, in place of the spec's servers.")
    ],
    timeout: Annotated[str, typer.Option(metavar="TIME", help="How long to wait for one reply.")] = "10s",
    rate: Annotated[str | None, typer.Option(metavar="N/s", help="Send no faster than this: 10/s, 600/m.")] = None,
    access: Access,
    tracing: Tracing,
    probes: Probes,
) -> Connection:
    from resthound.jobs.sessions import Connection
    from resthound.net.pacing import parse_rate

    pace = None if rate is None else parse_rate(rate)
    return Connection(url, access, tracing, parse_duration(timeout), pace, probes=probes)


def fail_on_flag(
    fail_on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CHECK",
            help="Exit with 1 on these checks, or all, or none. By default: server_error,no_response.",
            autocompletion=lambda: ["all", "none", *map(str, Check)],
        ),
    ] = None,
) -> tuple[Check, ...]:
    known: dict[str, tuple[Check, ...]] = {
        "all": tuple(Check),
        "none": (),
        **{check.value: (check,) for check in Check},
    }
    names = [name.strip().lower().replace("-", "_") for listed in fail_on or () for name in listed.split(",")]
    for name in names:
        if name not in known:
            raise UsageError(f"no check is named {name!r}", hint=nearest(name, known))
    return tuple(check for name in names for check in known[name]) if names else DEFAULT_FAIL_ON


ConnectionFlags: TypeAlias = Annotated[Connection, Group(connection_flags)]
FailOn: TypeAlias = Annotated[tuple[Check, ...], Group(fail_on_flag)]
