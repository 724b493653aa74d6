"""`resthound bench`: run, check and list."""

import json
import os
import signal
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from resthound.cli import bench_compare, bench_server
from resthound.cli.saying import say, say_aside
from resthound.model.errors import UsageError
from resthound.model.text import one_line

if TYPE_CHECKING:
    from rich.console import Console

    from resthound.store.experiments import ExperimentFolder

ExperimentFile = Annotated[Path, typer.Argument(metavar="EXPERIMENT", help="The experiment, in YAML or JSON.")]
BackendName = Annotated[str, typer.Option(metavar="NAME", help="Where the runs take place.")]
Isolate = Annotated[bool, typer.Option(help="In a network of its own that has only loopback. Needs Linux.")]


def register(app: typer.Typer) -> None:
    bench = typer.Typer(no_args_is_help=True)
    bench.command(epilog="Example: resthound bench run experiment.yaml --out results")(run)
    bench.command(epilog="Example: resthound bench check experiment.yaml --install")(check)
    bench.command("list", epilog="Example: resthound bench list --json")(list_catalogue)
    bench_compare.register(bench)
    bench_server.register(bench)
    app.add_typer(
        bench,
        name="bench",
        help="Compare testers: each against a fresh copy of each system, with everything recorded.",
        epilog="Example: resthound bench run experiment.yaml --out results",
    )


def run(
    experiment: ExperimentFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    backend: BackendName = "local",
    parallel: Annotated[int | None, typer.Option(min=1, help="Runs at once, in place of the file's.")] = None,
    isolate: Isolate = False,
) -> None:
    """Run an experiment, and write DIR/report.html. The same command resumes it."""
    from resthound.jobs.bench import isolating_command, run_experiment

    if isolate:
        command = isolating_command(experiment, out, backend, parallel, say_aside)
        os.execvp(command[0], command)
    run_and_report(lambda console: run_experiment(experiment, out, backend=backend, parallel=parallel, console=console))


def run_and_report(job: "Callable[[Console], ExperimentFolder]") -> None:
    from rich.console import Console

    from resthound.jobs.bench import require_a_deployment
    from resthound.jobs.reporting import write_experiment
    from resthound.lab.report.terminal import print_experiment
    from resthound.lab.study.runs import summarise_experiment

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    folder = job(Console(stderr=True))
    summary = summarise_experiment(folder)
    print_experiment(summary, Console())
    page = folder.path / "report.html"
    write_experiment(summary, "html", page)
    typer.echo(f"The report is {one_line(str(page), 1000)}")
    require_a_deployment(folder)


def check(
    experiment: ExperimentFile,
    backend: BackendName = "local",
    install: Annotated[
        bool, typer.Option("--install", help="Also install `pip:` requirements, so that the runs need no network.")
    ] = False,
    isolate: Isolate = False,
) -> None:
    """Find missing programs, files and variables before anything starts."""
    from resthound.jobs.bench import check_experiment

    readiness = check_experiment(experiment, backend=backend, install=say if install else None, isolate=isolate)
    for place in readiness.uninstalled:
        say(f"{place}: to be installed, by the first run or by --install")
    match readiness.problems:
        case ():
            say(f"{experiment} can run")
        case (problem,):
            raise UsageError(problem)
        case problems:
            for problem in problems:
                say(problem)
            raise UsageError(f"{experiment} has {len(problems)} problems")


def list_catalogue(as_json: Annotated[bool, typer.Option("--json", help="Print a JSON document.")] = False) -> None:
    """List the tools and systems that an experiment can name."""
    from resthound.jobs.bench import catalogue

    kinds = catalogue()
    if as_json:
        typer.echo(json.dumps({kind: [asdict(entry) for entry in kinds[kind]] for kind in kinds}, indent=2))
        return
    width = max(len(entry.name) for entries in kinds.values() for entry in entries)
    for kind, entries in kinds.items():
        typer.echo(kind.capitalize())
        for entry in entries:
            tried = entry.tried.backends if entry.tried else ()
            backends = ", ".join(
                f"{name}: {'has been run' if name in tried else 'never run'}" for name in entry.backends
            )
            typer.echo(f"  {entry.name:{width}}  {entry.about}\n  {'':{width}}    {backends}")
