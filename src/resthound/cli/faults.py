"""`resthound faults`: the faults of a recording, and where each arose."""

import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from resthound.cli.options import grouped
from resthound.model.code import Count
from resthound.model.faults import Fault
from resthound.model.text import one_line
from resthound.settings.declaring import Group
from resthound.settings.faults import FaultsSettings

if TYPE_CHECKING:
    from resthound.summary.results import Summary

_SHOWN = 5


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: resthound faults run.rec --strategy hybrid --json")(faults)


@grouped
def faults(
    settings: Annotated[FaultsSettings, Group(FaultsSettings)],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Group a recording's failures into faults, and say in which service each arose."""
    from resthound.jobs.analysis import list_faults
    from resthound.report.wording import counted
    from resthound.summary.documents import faults_document

    summary = list_faults(settings)
    if settings.write_baseline:
        print(f"wrote {counted(len(summary.faults), 'fault')} to {settings.write_baseline}", file=sys.stderr)
    if as_json:
        print(json.dumps(faults_document(summary), indent=2))
    else:
        print("\n".join(_lines(summary)))


def _lines(summary: "Summary") -> Iterator[str]:
    from resthound.report.wording import counted, percent

    for fault in summary.faults:
        yield f"{fault.id}  {fault.check}{' (accepted)' if fault.accepted else ''}  {fault.title}"
        yield from (f"  {name:<11}{one_line(text, 400)}" for name, text in _details(fault) if text)
        yield ""
    counts = summary.counts_by_strategy[summary.strategy]
    yield (
        f"{counted(len(summary.faults), 'fault')} in {counted(summary.requests, 'request')}, by {summary.strategy}. "
        f"Server errors: {counts.target} in the target, {counts.downstream} downstream, {counts.unknown} unknown."
    )
    if summary.traced:
        share = percent(Count(summary.traced, summary.requests))
        yield one_line(f"{share} of requests were traced. The target is {summary.target}.")
    for call in summary.service_map.calls:
        yield "  " + one_line(f"{call.caller} -> {call.callee}: {counted(call.requests, 'call')}, {call.errors} failed")
    yield from (one_line(note, 1000) for note in (summary.trace_advice, *summary.notes) if note)


def _details(fault: Fault) -> Iterator[tuple[str, str]]:
    origin = fault.origin
    side = {True: " (downstream)", False: " (target)", None: ""}[origin.downstream]
    where = f"{origin.service}{side}" if origin.service else "the target" if side else "unknown"
    yield "origin", f"{where}: {origin.because}"
    yield "grouped", fault.because
    yield "operations", _some(fault.operations)
    yield "exchanges", _some(fault.exchanges)


def _some(items: tuple[object, ...]) -> str:
    more = f" and {len(items) - _SHOWN} more" if len(items) > _SHOWN else ""
    return ", ".join(map(str, items[:_SHOWN])) + more
