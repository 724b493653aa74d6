"""`resthound bench serve`, and the commands that talk to it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from resthound.cli.options import grouped
from resthound.cli.saying import say_aside
from resthound.model.errors import UsageError
from resthound.model.text import one_line
from resthound.settings.declaring import Flag, Group

if TYPE_CHECKING:
    from resthound.lab.server.client import Client
    from resthound.lab.server.protocol import Status

_ADDRESS = "127.0.0.1:8750"

TokenFile = Annotated[
    Path | None, Flag("FILE", "Holds the token, in place of RESTHOUND_TOKEN.", variable="RESTHOUND_TOKEN_FILE")
]
Id = Annotated[int, typer.Argument(metavar="ID", min=1, help="The experiment, as `submit` numbered it.")]
Watch = Annotated[bool, typer.Option("--watch", help="Follow the progress until the end. Exit with 2 if ID fails.")]


def register(bench: typer.Typer) -> None:
    for command, example in (
        (serve, "--data /srv/resthound --token-file token"),
        (submit, "experiment.yaml --watch"),
        (status, "1 --watch"),
        (cancel, "1"),
        (resume, "1"),
        (export, "1 --out results"),
    ):
        bench.command(epilog=f"Example: resthound bench {command.__name__} {example}")(grouped(command))


def _client_flags(
    server: Annotated[
        str, Flag("URL", "Where `bench serve` listens.", variable="RESTHOUND_SERVER")
    ] = f"http://{_ADDRESS}",
    token_file: TokenFile = None,
    server_ca: Annotated[Path | None, Flag("FILE", "Also trust this authority.")] = None,
) -> Any:
    from resthound.lab.server.client import Client
    from resthound.lab.server.protocol import read_token
    from resthound.net.tls import Tls
    from resthound.net.urls import BaseUrl

    url = BaseUrl.parse(server)
    if url.scheme == "http" and not url.is_loopback:
        say_aside(f"warning: the token travels to {url} unencrypted")
    return Client(url, read_token(token_file), Tls(server_ca))


if TYPE_CHECKING:
    Connected = Client
else:  # the annotation is evaluated at every start, and the client is slow to import
    Connected = Annotated[Any, Group(_client_flags)]


def serve(
    data: Annotated[
        Path, typer.Option(metavar="DIR", envvar="RESTHOUND_DATA", help="Keeps the queue and the results.")
    ] = Path("resthound-server"),
    listen: Annotated[
        str, typer.Option(metavar="[HOST:]PORT", envvar="RESTHOUND_LISTEN", help="Without a host, on loopback.")
    ] = _ADDRESS,
    backend: Annotated[
        str, typer.Option(metavar="NAME", envvar="RESTHOUND_BACKEND", help="Where runs take place; `none` only queues.")
    ] = "local",
    token_file: TokenFile = None,
    max_upload: Annotated[int, typer.Option(metavar="MIB", min=1, help="The most to accept, packed or not.")] = 256,
    max_files: Annotated[int, typer.Option(metavar="N", min=1, help="The most files in one upload.")] = 10_000,
) -> None:
    """Keep a queue of experiments and their results. Whoever has the token can run any command as you."""
    from resthound.lab.server.archives import Limits
    from resthound.lab.server.launching import become_server

    become_server(listen, token_file, data, backend, Limits(max_upload << 20, max_files))


def submit(
    experiment: Annotated[Path, typer.Argument(metavar="EXPERIMENT", help="The experiment, in YAML or JSON.")],
    client: Connected,
    send: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Also send this file or folder. Repeatable.")
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="TEXT", help="The name to list it by.")] = None,
    watch: Watch = False,
) -> None:
    """Queue an experiment on the server, with the files that it names, and print its ID."""
    from resthound.jobs.specs import open_spec
    from resthound.lab.server.attachments import attachments

    number = client.submit(attachments(experiment, open_spec, send or ()), label or str(experiment), say_aside).id
    typer.echo(number)
    if watch:
        _require_success(_follow(client, number, err=True)[0])


def status(
    client: Connected,
    id: Annotated[int | None, typer.Argument(metavar="ID", min=1, help="By default, every experiment.")] = None,
    watch: Watch = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document, with --watch at the end.")] = False,
) -> None:
    """Show how far the server's experiments are."""
    statuses = _follow(client, id, err=as_json) if watch else client.statuses(id)
    if as_json:
        documents = [asdict(each) for each in statuses]
        typer.echo(json.dumps(documents[0] if id else {"experiments": documents}, indent=2))
    elif not statuses:
        typer.echo("No experiment has been submitted.")
    elif not watch:
        typer.echo("\n".join(map(_line, statuses)))
    if watch and id:
        _require_success(statuses[0])


def cancel(id: Id, client: Connected) -> None:
    """Stop an experiment on the server. Its finished runs are kept."""
    typer.echo(_line(client.cancel(id)))


def resume(id: Id, client: Connected) -> None:
    """Queue an experiment that has ended again, for its missing and invalid runs."""
    typer.echo(_line(client.resume(id)))


def export(
    id: Id, out: Annotated[Path, typer.Option(metavar="DIR", help="A new or an empty folder.")], client: Connected
) -> None:
    """Download an experiment's folder from the server, or the runs that it has so far."""
    (before,) = client.statuses(id)
    client.export(id, out)
    typer.echo(_line(before))
    typer.echo(f"The results are in {one_line(str(out), 1000)}")


def _follow(client: "Client", number: int | None, *, err: bool) -> "list[Status]":
    shown: dict[int, Status] = {}
    for statuses in client.watch(number, say_aside):
        for each in statuses:
            if shown.get(each.id) != each:
                typer.echo(_line(each), err=err)
        shown = {each.id: each for each in statuses}
    return list(shown.values())


def _require_success(ended: "Status") -> None:
    if ended.state == "failed":
        raise UsageError(f"experiment {ended.id} failed: {ended.reason}")


def _line(status: "Status") -> str:
    runs = f"{status.valid}/{status.runs} runs" + (f", {status.invalid} invalid" if status.invalid else "")
    remark = one_line(status.reason or status.progress, 1000)
    return f"{status.id:>3}  {status.state:9}  {runs:12}  {one_line(status.name)}  {remark}".rstrip()
