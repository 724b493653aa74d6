"""`resthound inspect`: a description's operations, their dependencies, and what is wrong with it."""

import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from resthound.cli.options import grouped
from resthound.model.text import one_line
from resthound.settings.declaring import Group
from resthound.settings.inspecting import InspectSettings

if TYPE_CHECKING:
    from resthound.jobs.inspecting import Inspection


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: resthound inspect openapi.yaml --json")(inspect)


@grouped
def inspect(
    settings: Annotated[InspectSettings, Group(InspectSettings)],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """List a document's operations, which of them feed which, and what is wrong with it."""
    from resthound.jobs.inspecting import inspect_spec

    def say(text: str) -> None:
        print(one_line(text, 400), file=sys.stderr)

    found = inspect_spec(**vars(settings), say=say)
    if as_json:
        print(json.dumps(found.document(), indent=2))
    else:
        print("\n".join(_lines(found)))


def _lines(found: "Inspection") -> Iterator[str]:
    best: dict[str, dict[str, str]] = {key: {} for key in found.api.operations}
    for each in found.dependencies:
        source = "" if each.source == "names" else f" ({each.source})"
        best[each.consumer].setdefault(each.slot, f"{each.producer}, {each.field}{source}")
    for key, inputs in best.items():
        yield one_line(key, 400)
        yield from ("    " + one_line(f"{slot} <- {producer}", 400) for slot, producer in inputs.items())
    yield ""
    yield from (one_line(f"warning: {warning}", 400) for warning in found.warnings)
    title = one_line(f"{found.api.title} {found.api.version}") or "The API"
    yield f"{title}: {len(best)} operations, {len(found.dependencies)} dependencies, {len(found.warnings)} warnings."
