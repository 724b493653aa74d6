"""CSV: a row for each fault of a recording, and any other table."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from resthound.model.text import spreadsheet_text
from resthound.report import wording
from resthound.report.findings import Findings

_FAULT_COLUMNS = ("id", "check", "severity", "service", "side", "title", "failures", "first_exchange", "operations")


def faults_csv(findings: Findings) -> str:
    rows = (
        (
            *(fault.id, fault.check, findings.severity(fault), fault.origin.service, wording.side(fault), fault.title),
            *(len(fault.exchanges), fault.exchanges[0], "; ".join(fault.operations)),
        )
        for fault in findings.faults
    )
    return csv_of(_FAULT_COLUMNS, (dict(zip(_FAULT_COLUMNS, row, strict=True)) for row in rows))


def csv_of(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return spreadsheet_text(value) if isinstance(value, str) else value
