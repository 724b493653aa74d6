"""`resthound bench compare`."""

from pathlib import Path
from typing import Annotated

import typer

from resthound.model.errors import UsageError

_MARGIN = (
    "The largest difference that does not matter, for operations_2xx, line, branch, method or faults. By default 1."
)


def register(bench: typer.Typer) -> None:
    bench.command(epilog="Example: resthound bench compare before after --margin faults=2")(compare)


def compare(
    first: Annotated[Path, typer.Argument(metavar="DIR", help="An experiment's folder.")],
    second: Annotated[Path, typer.Argument(metavar="DIR", help="Another, with the same tools and systems.")],
    margin: Annotated[list[str] | None, typer.Option(metavar="MEASURE=N", help=_MARGIN)] = None,
    strategy: Annotated[
        str | None, typer.Option(metavar="NAME", help="How to group faults. By default, as the first does.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Test whether two experiments are practically equivalent."""
    from rich.console import Console

    from resthound.jobs.comparing import compare_experiments
    from resthound.lab.report import comparison
    from resthound.report.terminal import print_tables

    result = compare_experiments(first, second, strategy=strategy, margins=dict(map(_margin, margin or ())))
    if as_json:
        print(comparison.comparison_json(result), end="")
    else:
        cautions, verdict = comparison.comparison_cautions(result), comparison.comparison_verdict(result)
        print_tables(Console(), [comparison.comparison_table(result)], cautions, verdict)


def _margin(text: str) -> tuple[str, float]:
    measure, _, number = text.partition("=")
    try:
        return measure.strip(), float(number)
    except ValueError:
        raise UsageError(f"{text!r} is not a margin", hint="write it as faults=2") from None
