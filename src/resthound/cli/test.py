"""`resthound test`: test an API from its description."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from resthound.cli.analysis_flags import Analysis, flags_to_repeat
from resthound.cli.connection_flags import ConnectionFlags, FailOn
from resthound.cli.llm_flags import AdvisedRun
from resthound.cli.options import grouped
from resthound.model.errors import UsageError
from resthound.model.faults import DEFAULT_FAIL_ON
from resthound.model.text import one_line, parse_duration

if TYPE_CHECKING:
    from resthound.jobs.testing import Progress

_PATTERN = "'GET /pets/*', a path, a method, an operationId, tag:NAME or deprecated"


def register(app: typer.Typer) -> None:
    example = 'Example: resthound test openapi.yaml --url http://localhost:8080/v1 --bearer "$TOKEN" --otlp-port 4318'
    app.command(epilog=example)(test)


def _flag(panel: str, *names: str, metavar: str | None = None, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


@grouped
def test(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="An OpenAPI document: a file or a URL.")],
    *,
    connection: ConnectionFlags,
    budget: Annotated[int | None, typer.Option(metavar="N", help="Send at most N requests.")] = None,
    time: Annotated[str | None, typer.Option("--time", metavar="TIME", help="Stop after this long: 90s, 10m.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Repeat a run. By default, a new seed.")] = None,
    workers: Annotated[int, typer.Option(metavar="N", help="Requests in flight at once.")] = 1,
    out: Annotated[Path | None, typer.Option(metavar="REC", help="The recording. By default, resthound.rec.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace REC, and saved hints.")] = False,
    fail_on: FailOn,
    include: Annotated[
        list[str] | None, _flag("Scope", metavar="PATTERN", help=f"Test only these: {_PATTERN}.")
    ] = None,
    exclude: Annotated[list[str] | None, _flag("Scope", metavar="PATTERN", help="Leave these out.")] = None,
    read_only: Annotated[
        bool, _flag("Scope", "--read-only", help="Send only GET, HEAD, OPTIONS, TRACE, QUERY.")
    ] = False,
    protect_existing: Annotated[
        bool | None, _flag("Scope", help="Change or delete only what this run created. On for any host but loopback.")
    ] = None,
    protect_login: Annotated[bool, _flag("Scope", help="Keep off the tester's own account and tokens. On.")] = True,
    clean_up: Annotated[bool, _flag("Scope", help="Delete what the run created, within the budget. On.")] = True,
    allow_origin: Annotated[
        list[str] | None, _flag("Scope", metavar="URL", help="Also fetch the spec's $refs from this origin.")
    ] = None,
    value: Annotated[
        list[str] | None, _flag("Values", metavar="[OPERATION:]NAME=VALUE", help="Always send this value.")
    ] = None,
    dictionary: Annotated[list[Path] | None, _flag("Values", metavar="FILE", help="Values to try, by name.")] = None,
    learn_from: Annotated[
        list[Path] | None, _flag("Values", metavar="REC", help="Start from the requests that worked in a recording.")
    ] = None,
    preset: Annotated[str, _flag("Engine", metavar="NAME", help="default, or autoresttest: the paper's.")] = "default",
    without: Annotated[list[str] | None, _flag("Engine", metavar="MECHANISM", help="Switch this off.")] = None,
    embeddings: Annotated[bool, _flag("Engine", "--embeddings", help="Also match names by meaning.")] = False,
    advice: AdvisedRun,
    analysis: Analysis,
    context: typer.Context,
) -> None:
    """Test an API from its OpenAPI document, and report its faults."""
    from resthound.jobs.testing import TestSettings, run_tests

    settings = TestSettings(
        spec,
        connection,
        out=out,
        force=force,
        budget=budget,
        time=None if time is None else parse_duration(time),
        seed=seed,
        workers=workers,
        include=tuple(include or ()),
        exclude=tuple(exclude or ()),
        read_only=read_only,
        protect_existing=protect_existing,
        protect_login=protect_login,
        clean_up=clean_up,
        values=tuple(value or ()),
        dictionaries=tuple(dictionary or ()),
        learn_from=tuple(learn_from or ()),
        advice=advice,
        preset=preset,
        without=tuple(without or ()),
        embeddings=embeddings,
        allowed_origins=tuple(allow_origin or ()),
        fail_on=fail_on,
        analysis=replace(analysis, target=connection.tracing.target),
    )
    with _progress() as show:
        tested = run_tests(settings, lambda text: print(one_line(text, 400), file=sys.stderr), show)
    if tested.trouble:
        raise UsageError(f"{tested.trouble} (the requests are in {tested.recording})")
    from rich.console import Console

    from resthound.report.terminal import print_summary
    from resthound.store.reader import Recording

    flags = flags_to_repeat(context.params)
    if fail_on != DEFAULT_FAIL_ON:
        flags.append(f"--fail-on={','.join(fail_on) or 'none'}")
    with Recording(tested.recording) as recording:
        print_summary(tested.summary, recording, Console(), fail_on=fail_on, report_flags=flags)
    raise typer.Exit(130 if tested.interrupted else int(bool(tested.failing)))


@contextmanager
def _progress() -> Iterator[Callable[["Progress"], None]]:
    """A live bar on a terminal; in a log, a line for each quarter."""

    def words(progress: "Progress") -> str:
        reached = f"{progress.reached} of {progress.operations} operations reached"
        return f"{progress.requests} requests, {reached}, kinds of failure: {progress.causes}"

    if not sys.stderr.isatty():
        quarters = {0}

        def log(progress: "Progress") -> None:
            if (quarter := min(int(progress.share * 4), 3)) not in quarters:
                quarters.add(quarter)
                print(f"{quarter * 25}%: {words(progress)}", file=sys.stderr)

        yield log
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.BarColumn(20), bars.TimeElapsedColumn(), bars.TextColumn("{task.description}"))
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("", total=1)
        yield lambda progress: bar.update(task, completed=progress.share, description=words(progress))
