"""Markdown for a pull request. Outside text can make no link, mention, image or tag."""

import re
from collections.abc import Iterable, Iterator

from resthound.model.faults import Fault
from resthound.model.text import one_line, printable
from resthound.report import wording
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
    for fault in summary.failing(findings.fail_on):
        details = _details(findings, fault)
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
    for fault in findings.faults:
        check = findings.check_title(fault) + (" (accepted)" if fault.accepted else "")
        row = cells(fault.title, check, wording.place(fault), fault.id, f"{len(fault.exchanges):,}")
        (failing if findings.severity(fault) == "error" else others).append(row)
    for title, rows in (("Faults", failing), ("Faults that do not fail a build", others)):
        if rows:
            yield table(title, ["Fault", "Check", "Origin", "Id", "Failures"], rows, 4)
    operations = findings.summary.operations.items()
    if missed := [cells(key, each.reason or "") for key, each in operations if each.first_2xx is None]:
        yield table("Operations without a 2xx", ["Operation", "Why"], missed, 2)


def _details(findings: Findings, fault: Fault) -> str:
    commands = printable("\n".join(map(findings.curl, findings.case(fault))))
    if len(commands) > _LONGEST_CASE:
        commands = "# too long to show here; the HTML report has it"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", commands))])
    about = f"{escaped(fault.title)}, {escaped(wording.place(fault))}. Origin: {escaped(fault.origin.because)}."
    summary = f"<details><summary>Reproduce {fault.id}</summary>"
    return "\n\n".join([summary, f"Fault: {about}", f"{fence}sh\n{commands}\n{fence}", "</details>"])
