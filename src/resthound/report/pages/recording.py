"""The page of one recording."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from markupsafe import Markup

from resthound.coverage.criteria import LEVELS
from resthound.model.code import Count
from resthound.model.faults import Fault
from resthound.report import wording
from resthound.report.access import access_table
from resthound.report.families import Weight
from resthound.report.figures.recording import growth_of
from resthound.report.figures.service_map import service_map
from resthound.report.figures.svg import Figure
from resthound.report.findings import Findings
from resthound.report.pages.faults import fault_list, group_of
from resthound.report.pages.rendering import render
from resthound.report.tables import Table, cells
from resthound.summary.results import OperationSummary, Summary

# Bytes of the page for each of its long lists.
_LIST_BYTES = 900_000
_MISSING_ITEMS = 5000
_FAULT_LINKS = 3


@dataclass(frozen=True, slots=True)
class _Rows:
    shown: list[Markup]
    hidden: int


def recording_page(findings: Findings, *, back: str | None = None, run: str | None = None) -> str:
    """`back` links to the experiment's page, of which this is the `run`."""
    summary, faults = findings.summary, fault_list(findings)
    by_operation: dict[str, list[Fault]] = {}
    for fault in findings.faults:
        for key in fault.operations if fault.id in faults.shown else ():
            by_operation.setdefault(key, []).append(fault)
    tally = _tally(findings)
    operations = (
        render(
            "operation.html",
            key=key,
            operation=each,
            shares=_shares(each),
            faults=by_operation.get(key, []),
            most=_FAULT_LINKS,
        )
        for key, each in sorted(summary.operations.items(), key=lambda pair: pair[1].succeeded)
    )
    return render(
        "recording.html",
        findings=findings,
        summary=summary,
        back=back,
        run=run,
        failing=[family for family in findings.families if family.weight is Weight.FAILING],
        tally=tally,
        faulty_operations=[key for key in summary.operations if key in by_operation],
        traced=Count(summary.traced, summary.requests),
        services=_service_map(summary, tally),
        faults=faults,
        checks={fault.check: findings.definition(fault).title for fault in findings.faults},
        operations=_within_bytes(operations, len(summary.operations)),
        paths=_within_bytes(_paths(summary), len(summary.coverage.paths) if summary.coverage else 0),
        access=access_table(findings),
        levels=LEVELS,
        growth=growth_of(summary).values(),
        tables=[table for table in (_code(summary), _strategies(summary)) if table.rows],
        facts=_facts(findings),
    )


def _tally(findings: Findings) -> dict[str, Counter[bool]]:
    """Each service's faults, and those of no service, by whether they fail the build."""
    tally: dict[str, Counter[bool]] = {}
    for family in findings.families:
        for fault in family.faults:
            tally.setdefault(group_of(findings, fault), Counter())[family.weight is Weight.FAILING] += 1
    return tally


def _service_map(summary: Summary, tally: dict[str, Counter[bool]]) -> Figure | None:
    if len(summary.service_map.services) < 2:
        return None
    failing, others = ({name: counts[fails] for name, counts in tally.items()} for fails in (True, False))
    return service_map(summary.service_map, failing, summary.target, passing=others)


def _within_bytes(rows: Iterator[Markup], total: int) -> _Rows:
    shown, size = [], 0
    while size < _LIST_BYTES and (row := next(rows, None)):
        shown.append(row)
        size += len(row.encode())
    return _Rows(shown, total - len(shown))


def _shares(operation: OperationSummary) -> list[tuple[int, float, float]]:
    """Each status with the start and width of its part of a bar."""
    statuses = sorted(operation.statuses.items(), key=lambda pair: pair[0] or 1000)
    widths = [100 * count / operation.requests for _, count in statuses]
    starts = accumulate(widths, initial=0.0)
    return [
        (status, round(start, 1), round(width, 1))
        for (status, _), start, width in zip(statuses, starts, widths, strict=False)
    ]


def _paths(summary: Summary) -> Iterator[Markup]:
    if not summary.coverage:
        return
    coverage = summary.coverage
    level_of = {criterion: level for level, criteria in LEVELS.items() for criterion in criteria}
    most = min(60, max(3, _MISSING_ITEMS // max(1, len(coverage.operations))))
    members: dict[str, list[tuple[str, object, object]]] = {}
    for key, scope in coverage.operations.items():
        missing = dict.fromkeys(
            (level_of[item.criterion], item.wanted) for item in scope.missing if level_of[item.criterion] > 1
        )
        members.setdefault(key.partition(" ")[2], []).append((key, scope, sorted(missing, key=lambda pair: pair[0])))
    for path, scope in coverage.paths.items():
        yield render("path.html", path=path, scope=scope, operations=members.get(path, []), most=most, levels=LEVELS)


def _code(summary: Summary) -> Table:
    samples = list(summary.code.services.values())
    rows = [
        cells(each.service, *map(wording.percent, (each.line, each.branch, each.method)))
        for each in filter(None, [*samples, summary.code.total])
    ]
    return Table(
        "Code coverage",
        ["Service", "Lines", "Branches", "Methods"],
        rows[:-1],
        footer=rows[-1] if len(samples) > 1 else (),
    )


def _strategies(summary: Summary) -> Table:
    rows = [
        cells(
            name + (" (used here)" if name == summary.strategy else ""),
            each.target,
            each.downstream,
            each.unknown,
            each.total,
        )
        for name, each in summary.counts_by_strategy.items()
        if each.total
    ]
    return Table(
        "Server-error faults under each grouping strategy",
        ["Strategy", "Target", "Downstream", "Unknown", "Total"],
        rows,
    )


def _facts(findings: Findings) -> dict[str, str]:
    summary, settings = findings.summary, findings.summary.settings
    facts = {
        "Recording": findings.recording.path.name,
        "Made by": settings.get("source") and f"resthound {settings['source']}",
        "Base URL": findings.url,
        "Spec version": summary.api and summary.api.version,
        "Target": summary.target,
        "Seed": settings.get("seed"),
        "Budget": settings.get("budget"),
        "Fails on": ", ".join(findings.fail_on),
        "Statuses": ", ".join(
            f"{wording.status_name(status)}: {count:,}" for status, count in summary.statuses.items()
        ),
        "Matched no operation": summary.unmatched and wording.counted(summary.unmatched, "request"),
    }
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in facts.items()
        if value or (name, value) == ("Seed", 0)
    }
