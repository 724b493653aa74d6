"""`resthound import`: a recording from traffic that another tool saved."""

from typing import Annotated

import typer

from resthound.cli.options import grouped
from resthound.model.text import one_line
from resthound.settings.declaring import Group
from resthound.settings.importing import ImportSettings

_EXAMPLE = "Example: resthound import suite.har --spec openapi.yaml --traces traces.jsonl --out suite.rec"


def register(app: typer.Typer) -> None:
    app.command("import", epilog=_EXAMPLE)(import_command)


@grouped
def import_command(settings: Annotated[ImportSettings, Group(ImportSettings)]) -> None:
    """Make a recording from a HAR file or RESTgym's results, with their traces."""
    from resthound.jobs.importing import import_traffic

    done = import_traffic(**vars(settings))
    parts = [f"{done.exchanges:,} exchange{'' if done.exchanges == 1 else 's'}"]
    if settings.traces:
        parts.append(f"{done.traced:,} traced (spans: {done.spans:,})")
    if done.code_samples:
        parts.append(f"code coverage (samples: {done.code_samples:,})")
    for line in (f"Imported {', '.join(parts)} into {settings.out}.", *done.notes):
        print(one_line(line, 1000))
