"""`resthound test`: test an API from its description."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from resthound.cli.options import grouped
from resthound.model.errors import UsageError
from resthound.model.faults import DEFAULT_FAIL_ON
from resthound.model.text import one_line
from resthound.settings.analysis import flags_to_repeat
from resthound.settings.declaring import Group
from resthound.settings.testing import TestSettings

if TYPE_CHECKING:
    from resthound.jobs.testing import Progress

# With no other answers than these, a summary would add nothing to the error.
_SHUT = frozenset({0, 301, 302, 303, 307, 308, 401, 403, 404, 405, 429})


def register(app: typer.Typer) -> None:
    example = "Example: resthound test --url http://localhost:8000 -- uvicorn app:app"
    app.command(epilog=example)(test)


@grouped
def test(settings: Annotated[TestSettings, Group(TestSettings)], context: typer.Context) -> None:
    """Test an API from its OpenAPI document, and report its faults."""
    from resthound.jobs.testing import run_tests

    with _progress() as show:
        tested = run_tests(settings, lambda text: print(one_line(text, 400), file=sys.stderr), show)
    if tested.trouble:
        trouble = f"{tested.trouble} (the requests are in {tested.recording})"
        if not tested.failing and not any(each.statuses.keys() - _SHUT for each in tested.summary.operations.values()):
            raise UsageError(trouble)
        print(f"resthound: {one_line(trouble, 1000)}", file=sys.stderr)
    from rich.console import Console

    from resthound.report.terminal import print_summary
    from resthound.store.reader import Recording

    flags, fail_on = flags_to_repeat(context.params), settings.fail_on
    if fail_on != DEFAULT_FAIL_ON:
        flags.append(f"--fail-on={','.join(fail_on) or 'none'}")
    with Recording(tested.recording) as recording:
        print_summary(tested.summary, recording, Console(), fail_on=fail_on, report_flags=flags)
    raise typer.Exit(130 if tested.interrupted else 2 if tested.trouble else int(bool(tested.failing)))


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
