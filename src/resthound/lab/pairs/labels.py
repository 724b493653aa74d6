"""Reference labels: the sheet of pairs that a person fills in, and the ground truth that a system writes."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from resthound.files import decode_file
from resthound.lab.pairs.groupings import Pair
from resthound.model.errors import UsageError
from resthound.model.text import one_line, spreadsheet_text
from resthound.store.truth import read_truth

__all__ = ["read_sheet", "read_truth", "sheet"]

_NEEDED = ("label", "run", "first", "second")
_SHOWN = ("request", "response", "trace")
_LONGEST_CELL = 4000
_LABELS = {
    **dict.fromkeys(("duplicate", "same", "yes", "y", "true", "1"), True),
    **dict.fromkeys(("distinct", "different", "no", "n", "false", "0"), False),
}


def sheet(rows: Iterable[tuple[Pair, Sequence[str], Sequence[str]]]) -> bytes:
    """A CSV file with each pair, its two descriptions side by side, and an empty label."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*_NEEDED, *(f"{side}_{name}" for name in _SHOWN for side in ("first", "second"))])
    for pair, first, second in rows:
        shown = [
            spreadsheet_text(one_line(cell, _LONGEST_CELL)) for both in zip(first, second, strict=True) for cell in both
        ]
        writer.writerow(["", spreadsheet_text(pair.run), pair.first, pair.second, *shown])
    return text.getvalue().encode("utf-8-sig", errors="replace")  # Excel takes it for UTF-8 only with the mark


def read_sheet(data: bytes, name: str) -> dict[Pair, bool | None]:
    """Each pair's label, None where it is still empty."""
    labels: dict[Pair, bool | None] = {}
    for number, row in _rows(data, name):
        where, label = f"{name}, row {number}", row["label"].lower()
        if label and label not in _LABELS:
            raise UsageError(f"{where}: {row['label']!r} is not a label", hint="write duplicate or distinct")
        first, second = sorted(_exchange_number(row[column], where) for column in ("first", "second"))
        pair = Pair(row["run"].removeprefix("'"), first, second)
        if label and labels.get(pair) not in (None, _LABELS[label]):
            raise UsageError(f"{where}: an earlier row gives this pair the other label")
        labels[pair] = _LABELS.get(label, labels.get(pair))
    return labels


def _rows(data: bytes, name: str) -> Iterator[tuple[int, dict[str, str]]]:
    """However a spreadsheet saved them: any encoding, separator and order of columns, with lines above the heading."""
    text = decode_file(data, name).replace("\0", "")
    for separator in ",;\t|":
        try:
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            rows = [[cell.strip() for cell in row] for row in reader]
        except csv.Error:
            continue
        for top, row in enumerate(rows[:20]):
            heading = [cell.lower() for cell in row]
            if set(_NEEDED) <= set(heading):
                for number, cells in enumerate(rows[top + 1 :], top + 2):
                    padded = cells + [""] * len(heading)
                    needed = {column: padded[heading.index(column)] for column in _NEEDED}
                    if any(needed.values()):
                        yield number, needed
                return
    raise UsageError(
        f"{name} is not a CSV file with the columns {', '.join(_NEEDED)}", hint="`pairs sample` writes one"
    )


def _exchange_number(cell: str, where: str) -> int:
    found = re.fullmatch(r"'?(\d{1,3}(?:[,.'\s]\d{3})+|\d{1,12})(?:[.,]0{1,2})?", cell)
    if not found:
        raise UsageError(f"{where}: {cell!r} is not the number of an exchange")
    return int(re.sub(r"\D", "", found[1]))
