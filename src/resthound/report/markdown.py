"""Markdown for a pull request. Outside text can make no link, mention, image or tag."""

import re
from collections.abc import Iterable, Iterator

from resthound.model.text import one_line, printable
from resthound.report import comparison, wording
from resthound.report.families import Family, Weight
from resthound.report.findings import Findings
from resthound.report.tables import Cell, Table, cells

MARK = "<!-- Resthound -->"  # by which a later report knows that it may replace this one
# GitHub refuses a comment of more than 65,536 characters.
_LONGEST = 60_000
_LONGEST_CASE = 3000
_MOST_ROWS = 30
_SYNTAX = re.compile(r"[\\`*\[\]|~$#]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
# Mentions, references and bare links are made after escapes are undone; a zero-width space breaks them.
_LIVE = re.compile(r"(@|#(?=\d)|:(?=//)|(?<=www)(?=\.))", re.IGNORECASE)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def escaped(text: str, limit: int = 1000) -> str:
    inert = _LIVE.sub("\\1\u200b", one_line(text, limit))
    return _SYNTAX.sub(r"\\\g<0>", inert).translate(_ENTITIES)


def table_text(table: Table) -> str:
    def shown(cell: Cell) -> str:
        return {"best": "**{}**", "level": "<ins>{}</ins>"}.get(cell.mark, "{}").format(escaped(cell.text, 200))

    def row(texts: Iterable[str]) -> str:
        return f"| {' | '.join(texts)} |"

    rule = ["---" if at < table.labels else "---:" for at in range(len(table.columns))]
    lines = [row(map(escaped, table.columns)), row(rule), *(row(map(shown, each)) for each in table.all_rows)]
    return "\n\n".join(filter(None, [f"### {escaped(table.title)}", "\n".join(lines), escaped(table.note)]))


def recording_markdown(findings: Findings) -> str:
    summary = findings.summary
    text = "\n\n".join(
        [
            f"{MARK}\n## {escaped(findings.title)}: {escaped(findings.verdict)}",
            escaped(" ".join([*findings.sentences, *wording.reach(summary)])),
            *map(table_text, _tables(findings)),
            *(f"> {escaped(note)}" for note in wording.notes(summary)[:5]),
        ]
    )
    for family in (each for each in findings.families if each.weight is Weight.FAILING):
        details = _details(findings, family)
        if len(text) + len(details) > _LONGEST:
            return f"{text}\n\nThe HTML report has the other cases.\n"
        text += f"\n\n{details}"
    return text + "\n"


def _tables(findings: Findings) -> Iterator[Table]:
    def table(title: str, columns: list[str], rows: list[list[Cell]], labels: int) -> Table:
        more = f"And {len(rows) - _MOST_ROWS} more." if len(rows) > _MOST_ROWS else ""
        return Table(title, columns, rows[:_MOST_ROWS], more, labels)

    failing: list[list[Cell]] = []
    others: list[list[Cell]] = []
    for family in (each for each in findings.families if each.weight is not Weight.OLD):
        fault = family.first
        marks = f" ({', '.join(comparison.marks(fault))})" if comparison.marks(fault) else ""
        origin = [] if findings.has_one_service else [findings.place(*family.faults)]
        name = family.id if family.faults[1:] else fault.id
        row = cells(
            family.title, findings.check_title(fault) + marks, *origin, name, len(family.faults), len(family.operations)
        )
        (failing if family.weight is Weight.FAILING else others).append(row)
    labels = ["Family", "Check", *([] if findings.has_one_service else ["Origin"]), "Id"]
    columns = [*labels, "Faults", "Operations"]
    if failing:
        yield table("Faults", columns, failing, len(labels))
    for title, lines in comparison.lists(findings.summary, findings.fail_on):
        yield table(title, [wording.counted(len(lines), "item")], list(map(cells, lines)), 1)
    if others:
        yield table("Faults that do not fail a build", columns, others, len(labels))
    operations = findings.summary.operations.items()
    if missed := [cells(key, each.reason or "") for key, each in operations if not each.succeeded]:
        yield table("Operations without a 2xx", ["Operation", "Why"], missed, 2)


def _details(findings: Findings, family: Family) -> str:
    """The case of its worst fault, and the names of the others."""
    fault, others = family.first, family.faults[1:]
    commands = printable("\n".join(map(findings.curl, findings.case(fault))))
    if len(commands) > _LONGEST_CASE:
        commands = "# too long to show here; the HTML report has it"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", commands))])
    about = f"Fault: {escaped(findings.placed(fault.title, fault))}."
    about += "" if findings.has_one_service else f" Origin: {escaped(fault.origin.because)}."
    about += "".join(f" {label.capitalize()}: {escaped(text)}." for label, text in comparison.remarks(fault))
    kin = [f"- {each.id}: {escaped(findings.placed(each.title, each))}" for each in others[:_MOST_ROWS]]
    kin += [f"- and {len(others) - _MOST_ROWS} more"] if others[_MOST_ROWS:] else []
    also = ["The same mistake elsewhere:", "\n".join(kin)] if kin else []
    summary = f"<details><summary>Reproduce {family.id if others else fault.id}</summary>"
    return "\n\n".join([summary, about, f"{fence}sh\n{commands}\n{fence}", *also, "</details>"])
