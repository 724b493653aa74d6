"""Summaries for a terminal. All text goes to Rich as `Text`, never as markup. Light to import."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby, islice

from rich.console import Console
from rich.text import Text

from resthound.model.faults import DEFAULT_FAIL_ON, Check, Fault
from resthound.model.text import one_line
from resthound.report import comparison, wording
from resthound.report.curl import variables_in
from resthound.report.families import Family, Weight
from resthound.report.findings import Findings
from resthound.report.tables import Cell, Table, cells
from resthound.report.wording import counted
from resthound.store.reader import Recording
from resthound.summary.results import Summary

_MARKS = {"best": ("*", "bold", "best"), "level": ("~", "underline", "not significantly different from the best")}
_FAMILIES_SHOWN = 12
_FAMILIES_LISTED = 40
_MEMBERS_SHOWN = 5
_STEPS_SHOWN = 4
_OPERATIONS_SHOWN = 10
_CHANGES_SHOWN = 10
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
    blocks = [*_failing(findings), *_compared(findings), _other_faults(findings), _unreached(summary), _notes(summary)]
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
    families = [family for family in findings.families if family.weight <= Weight.GRAVE]
    by_weight = groupby(families, key=lambda family: family.weight)  # so that many crashes hide no wrong result
    shown = [family for _, some in by_weight for family in islice(some, _FAMILIES_SHOWN)]
    blocks = [_family(findings, family) for family in shown]
    if variables := variables_in(line.plain for block in blocks for line in block):
        blocks.append([_line(f"For curl, set {wording.listed(variables)}: the recording keeps no credentials.", "dim")])
    if rest := [family for family in families if family not in shown]:
        heading = _line(counted(sum(len(family.faults) for family in rest), "more fault"), "bold red")
        rows = [
            [_line(each.first.id, "dim"), _line(_counted_title(each), limit=140), _line(findings.place(*each.faults))]
            for each in rest[:_FAMILIES_LISTED]
        ]
        blocks.append([heading, *_aligned(rows, 3), *_unlisted(rest[_FAMILIES_LISTED:])])
    return blocks


def _counted_title(family: Family) -> str:
    return f"{len(family.faults)} faults: {family.title}" if family.faults[1:] else family.title


def _unlisted(families: Sequence[Family]) -> list[Text]:
    count = sum(len(family.faults) for family in families)
    return [_line(f"and {counted(count, 'more fault')}", "dim", 2)] if count else []


def _family(findings: Findings, family: Family) -> list[Text]:
    """With the case of its worst fault."""
    fault, fails, keys = family.first, family.weight is Weight.FAILING, family.operations
    heading = _line(
        findings.placed(findings.check_title(fault), *family.faults), "bold red" if fails else "bold yellow"
    )
    name = f"family {family.id}" if family.faults[1:] else fault.id
    more = f" and {len(keys) - 3} more" if len(keys) > 3 else ""
    through = f" through {', '.join(keys[:3])}{more}" if keys else ""
    members = family.faults[:_MEMBERS_SHOWN] if family.faults[1:] else ()
    hidden = len(family.faults) - _MEMBERS_SHOWN
    return [
        Text.assemble(heading, _line(name if fails else f"{name}, not in --fail-on", "dim", 2)),
        _line(_counted_title(family), indent=2),
        *(Text.assemble(_line(each.id, "dim", 4), _line(_own_words(each), indent=2)) for each in members),
        *([_line(f"and {hidden:,} more", "dim", 4)] if hidden > 0 else []),
        *(_line(wording.told(beat), indent=4) for beat in findings.story(fault)),
        _line(counted(family.failures, "failure") + through, "dim", 2),
        *(_line(f"{label.capitalize()}: {text}", "yellow", 2) for label, text in comparison.remarks(fault)),
        *_case(findings, fault),
    ]


def _own_words(fault: Fault) -> str:
    """Its title, less the message that its family's title has."""
    place = fault.title.partition("): ")[0]
    return f"{place})" if fault.stack and place != fault.title else fault.title


def _case(findings: Findings, fault: Fault) -> list[Text]:
    lines = []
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


def _compared(findings: Findings) -> Iterator[list[Text]]:
    for title, lines in comparison.lists(findings.summary, findings.fail_on):
        more = [_line(f"and {len(lines) - _CHANGES_SHOWN:,} more", "dim", 2)] if lines[_CHANGES_SHOWN:] else []
        yield [_line(title, "bold"), *(_line(each, indent=2, limit=160) for each in lines[:_CHANGES_SHOWN]), *more]


def _other_faults(findings: Findings) -> list[Text]:
    """The largest families, and of each check at least one."""
    families = [family for family in findings.families if family.weight is Weight.MINOR]
    firsts = {family.first.check: family.id for family in reversed(families)}.values()
    shown = [family for at, family in enumerate(families) if at < _FAMILIES_SHOWN or family.id in firsts]
    rows = [[_line(str(len(each.faults))), _line(each.first.check), _line(each.title, limit=120)] for each in shown]
    unlisted = _unlisted([family for family in families if family not in shown])
    return (
        [_line("Other faults, which do not fail the run", "bold yellow"), *_aligned(rows, 3), *unlisted] if rows else []
    )


def _unreached(summary: Summary) -> list[Text]:
    missed = {key: operation for key, operation in summary.operations.items() if not operation.succeeded}
    shown = list(missed.items())[:_OPERATIONS_SHOWN]
    lines = _aligned([[_line(key), _line(operation.reason or "", "dim", limit=140)] for key, operation in shown], 2)
    if len(missed) > len(shown):
        lines.append(_line(f"and {len(missed) - len(shown)} more", "dim", 2))
    advice = Counter(operation.advice for operation in missed.values() if operation.advice)
    lines += [_line(f"Try: {text}", "cyan", 2) for text, _ in advice.most_common(3)]
    return [_line(wording.unreached(summary), "bold"), *lines] if missed else []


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
