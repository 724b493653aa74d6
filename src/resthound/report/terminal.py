"""Summaries for a terminal. All text goes to Rich as `Text`, never as markup. Light to import."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from rich.console import Console
from rich.text import Text

from resthound.model.faults import DEFAULT_FAIL_ON, Check, Fault
from resthound.model.text import one_line
from resthound.report import wording
from resthound.report.findings import Findings
from resthound.report.tables import Cell, Table, cells
from resthound.report.wording import counted
from resthound.store.reader import Recording
from resthound.store.secrets import MASK
from resthound.summary.results import Summary

_MARKS = {"best": ("*", "bold", "best"), "level": ("~", "underline", "not significantly different from the best")}
_VARIABLE = re.compile(rf'"\$({MASK}_\w+)"')
_FAULTS_SHOWN = 12
_FAULTS_LISTED = 40
_STEPS_SHOWN = 4
_OPERATIONS_SHOWN = 10
_LONGEST_CURL = 1000


def print_summary(
    summary: Summary,
    recording: Recording,
    console: Console,
    *,
    fail_on: Collection[Check] = DEFAULT_FAIL_ON,
    report_flags: Sequence[str] = (),
) -> None:
    """The verdict comes last, where the eye is when a run ends. With `report_flags`, a report gives the same one."""
    findings = Findings(recording, summary, fail_on)
    blocks = [*_failing(findings), _other_faults(findings), _unreached(summary), _notes(summary)]
    _print(console, [*blocks, _closing(findings, report_flags)])


def print_tables(
    console: Console, tables: Iterable[Table], cautions: Sequence[str], verdict: str, sentences: Sequence[str] = ()
) -> None:
    notes = [_line(f"Note: {caution}", "yellow") for caution in cautions]
    _print(console, [*map(_table, tables), notes, [_line(verdict, "bold"), *map(_line, sentences)]])


def _print(console: Console, blocks: Iterable[Sequence[Text]]) -> None:
    for block in filter(None, blocks):
        console.print()
        for line in block:
            # Lines are never broken, so that a command can be copied whole.
            console.print(line if _can_style(console, line) else _plain(console, line), soft_wrap=True)


def _can_style(console: Console, line: Text) -> bool:
    return not console.no_color and _plain(console, line).plain == line.plain


def _plain(console: Console, line: Text) -> Text:
    return Text(line.plain.encode(console.encoding, errors="backslashreplace").decode(console.encoding))


def _line(text: str, style: str = "", indent: int = 0, limit: int = 400) -> Text:
    return Text(" " * indent + one_line(text, limit), style=style)


def _table(table: Table) -> list[Text]:
    """Marks are signs as well as styles, so that they survive a pipe."""
    signs = {cell.mark for row in table.rows for cell in row} & _MARKS.keys()

    def shown(cell: Cell, at: int) -> Text:
        sign, style, _ = _MARKS.get(cell.mark, (" ", "", ""))
        return Text(one_line(cell.text) + (sign if signs and at >= table.labels else ""), style=style)

    rows = [[shown(cell, at) for at, cell in enumerate(row)] for row in (cells(*table.columns), *table.all_rows)]
    heading, *lines = _aligned(rows, table.labels)
    heading.stylize("dim")
    key = ", ".join(f"{sign} {meaning}" for mark, (sign, _, meaning) in _MARKS.items() if mark in signs)
    return [_line(table.title, "bold"), heading, *lines, *(_line(text, "dim", 2) for text in (table.note, key) if text)]


def _aligned(rows: Sequence[Sequence[Text]], labels: int) -> list[Text]:
    for at, column in enumerate(zip(*rows, strict=True)):
        width = max(cell.cell_len for cell in column)
        for cell in column:
            cell.align("left" if at < labels else "right", width)
    lines = [Text("  ").join([Text(), *row]) for row in rows]
    for line in lines:
        line.rstrip()
    return lines


def _failing(findings: Findings) -> list[list[Text]]:
    """And those that pass only because `--fail-on` does not name their check."""
    failing = sorted(findings.summary.failing(findings.fail_on), key=lambda fault: fault.origin.service or "\uffff")
    failing += findings.grave
    blocks = [_fault(findings, fault) for fault in failing[:_FAULTS_SHOWN]]
    if variables := sorted({name for block in blocks for line in block for name in _VARIABLE.findall(line.plain)}):
        blocks.append([_line(f"For curl, set {wording.listed(variables)}: the recording keeps no credentials.", "dim")])
    if rest := failing[_FAULTS_SHOWN:]:
        rows = [
            [_line(each.id, "dim"), _line(wording.place(each)), _line(each.title, limit=100)]
            for each in rest[:_FAULTS_LISTED]
        ]
        unlisted = [_line(f"and {len(rest) - len(rows):,} more", "dim", 2)] if len(rest) > len(rows) else []
        blocks.append([_line(counted(len(rest), "more fault"), "bold red"), *_aligned(rows, 3), *unlisted])
    return blocks


def _fault(findings: Findings, fault: Fault) -> list[Text]:
    fails = fault.is_among(findings.fail_on)
    title = _line(findings.check_title(fault), "bold red" if fails else "bold yellow")
    heading = Text.assemble(title, ", ", _line(wording.place(fault), "bold"))
    more = f" and {len(fault.operations) - 3} more" if len(fault.operations) > 3 else ""
    through = f" through {', '.join(fault.operations[:3])}{more}" if fault.operations else ""
    lines = [
        Text.assemble(heading, _line(fault.id if fails else f"{fault.id}, not in --fail-on", "dim", 2)),
        _line(fault.title, indent=2),
        *(_line(wording.told(beat), indent=4) for beat in findings.story(fault)),
        _line(counted(len(fault.exchanges), "failure") + through, "dim", 2),
    ]
    case = findings.case(fault)
    if len(case) > _STEPS_SHOWN:
        lines.append(
            _line(f"# after {counted(len(case) - 1, 'request')}, which the report lists and replay sends", "dim", 4)
        )
    elif len(case) > 1:
        lines.append(_line("# these hold the ids of this run; replay sends them with new ones", "dim", 4))
    for exchange in case[-1:] if len(case) > _STEPS_SHOWN else case:
        command = findings.curl(exchange)
        if len(command) > _LONGEST_CURL:
            command = f"# exchange {exchange.id} is too long to show here; the report has it"
        lines.append(Text(f"    {command}", style="cyan"))
    return lines


def _other_faults(findings: Findings) -> list[Text]:
    others = [fault for fault in findings.faults if findings.severity(fault) != "error" and not fault.accepted]
    others = [fault for fault in others if fault not in findings.grave]
    first = {fault.check: fault for fault in reversed(others)}
    rows = [
        [
            _line(str(count)),
            _line(check),
            _line(("such as " if count > 1 else "") + first[check].title, "dim", limit=100),
        ]
        for check, count in Counter(fault.check for fault in others).items()
    ]
    return [_line("Other faults, which do not fail the run", "bold yellow"), *_aligned(rows, 3)] if rows else []


def _unreached(summary: Summary) -> list[Text]:
    missed = {key: operation for key, operation in summary.operations.items() if operation.first_2xx is None}
    shown = list(missed.items())[:_OPERATIONS_SHOWN]
    lines = _aligned([[_line(key), _line(operation.reason or "", "dim", limit=140)] for key, operation in shown], 2)
    if len(missed) > len(shown):
        lines.append(_line(f"and {len(missed) - len(shown)} more", "dim", 2))
    advice = Counter(operation.advice for operation in missed.values() if operation.advice)
    lines += [_line(f"Try: {text}", "cyan", 2) for text, _ in advice.most_common(3)]
    return [_line("Operations without a 2xx", "bold"), *lines] if missed else []


def _notes(summary: Summary) -> list[Text]:
    return [_line(f"Note: {note}", "yellow", limit=1000) for note in wording.notes(summary)]


def _closing(findings: Findings, report_flags: Sequence[str]) -> list[Text]:
    summary = findings.summary
    colour = {"failed": "red", "passed": "green", "unsure": "yellow"}[findings.standing]
    if findings.standing == "passed" and findings.grave:
        colour = "yellow"
    arguments = shlex.join([str(findings.recording.path), *report_flags])
    return [
        _line(findings.verdict, f"bold {colour}"),
        _line(" ".join(findings.sentences)),
        *([_line(" ".join(reach))] if (reach := wording.reach(summary)) else []),
        _line(f"For the full report: resthound report {arguments}", "dim", limit=2000),
    ]
