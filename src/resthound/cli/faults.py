"""`resthound faults`: the faults of a recording, and where each arose."""

import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from resthound.cli.options import grouped
from resthound.model.faults import DEFAULT_FAIL_ON, Fault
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
    from resthound.report.comparison import marks, remarks
    from resthound.report.families import families_of
    from resthound.report.wording import counted, has_one_service, tracing

    alone, families = has_one_service(summary), families_of(summary, DEFAULT_FAIL_ON)
    for family in families:
        indent = "  " if family.faults[1:] else ""
        if indent:
            yield f"Family {family.id}  {counted(len(family.faults), 'fault')}  {family.title}"
        for fault in family.faults:
            marked = f" ({', '.join(marks(fault))})" if marks(fault) else ""
            yield f"{indent}{fault.id}  {fault.check}{marked}  {fault.title}"
            told = [*(("verdict", ": ".join(remark)) for remark in remarks(fault)), *_details(fault)]
            details = ((name, text) for name, text in told if text and not (alone and name == "origin"))
            yield from (f"{indent}  {name:<11}{one_line(text, 400)}" for name, text in details)
        yield ""
    counts = summary.counts_by_strategy[summary.strategy]
    sides = f"{counts.target} in the target, {counts.downstream} downstream, {counts.unknown} unknown"
    yield (
        f"{counted(len(summary.faults), 'fault')} in {counted(summary.requests, 'request')}, by {summary.strategy}. "
        f"Families: {len({family.id for family in families})}. Server errors: {counts.total if alone else sides}."
    )
    if summary.traced:
        yield one_line(f"{tracing(summary)} The target is {summary.target}.")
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
