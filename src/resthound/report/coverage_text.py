"""API coverage as plain text: the criteria, what to test next, and two results side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

from resthound.coverage.criteria import LEVELS, Criterion, Item
from resthound.coverage.results import ApiCoverage, Scope
from resthound.model.code import Count
from resthound.model.text import one_line
from resthound.report.wording import percent
from resthound.summary.results import CodeSummary

_SHOWN = 15  # lines of each list, unless all are asked for
_LEVEL_OF = {criterion: level for level, criteria in LEVELS.items() for criterion in criteria}
CODE_MEASURES = ("line", "branch", "method")


def coverage_text(coverage: ApiCoverage, code: CodeSummary | None = None, *, everything: bool = False) -> str:
    limit = None if everything else _SHOWN
    unmatched = [[line, f"{count}x"] for line, count in coverage.unmatched.items()]
    undocumented = [[key, ", ".join(map(str, statuses))] for key, statuses in coverage.undocumented.items()]
    weakest = sorted(coverage.operations.items(), key=lambda pair: pair[1].tcl)
    efficiency = {f"{digit}xx efficiency (codes of requests)": coverage.efficiency(digit) for digit in "24"}
    sections = [
        _criteria("API", coverage.whole),
        _table([[name, *_cells(count)] for name, count in (_other_measures(coverage) | efficiency).items()]),
        _code(code) if code else [],
        _missing(coverage.whole, limit, everything=everything),
        _listed("Operations, lowest level first", [_operation_row(*pair) for pair in weakest], limit),
        _listed("Undocumented status codes", undocumented, limit),
        _listed(f"Requests that match no operation: {coverage.unmatched_count}", unmatched, limit),
    ]
    if coverage.unmatched_count and not coverage.criteria[Criterion.OPERATION].covered:
        sections.append(["No request matches. Check the spec, and give the API's base URL if it has another path."])
    return _joined(sections)


def scope_text(name: str, scope: Scope, *, everything: bool = False) -> str:
    return _joined([_criteria(name, scope), _missing(scope, None, everything=everything)])


@dataclass(frozen=True, slots=True)
class Side:
    name: str
    coverage: ApiCoverage
    code: CodeSummary


def comparison_text(first: Side, second: Side, scope: str | None = None) -> str:
    def ahead(ours: float, theirs: float) -> str:
        return "tie" if ours == theirs else first.name if ours > theirs else second.name

    (our_level, our_counts), (their_level, their_counts) = _compared(first, scope), _compared(second, scope)
    table = [
        ["", first.name, second.name, "ahead"],
        ["TCL", str(our_level), str(their_level), ahead(our_level, their_level)],
    ]
    for name in our_counts | their_counts:
        ours, theirs = our_counts.get(name), their_counts.get(name)
        verdict = ahead(ours.share or 0, theirs.share or 0) if ours and theirs else "-"
        table.append([name, " ".join(_cells(ours)), " ".join(_cells(theirs)), verdict])
    return _joined([_table(table)])


def _compared(side: Side, name: str | None) -> tuple[int, dict[str, Count]]:
    scope = side.coverage.scope(name)
    counts = {criterion.value: scope.criteria[criterion] for criterion in _LEVEL_OF}
    if name is None:
        counts |= _other_measures(side.coverage)
        counts |= {f"code: {each}": count for each in CODE_MEASURES if (count := getattr(side.code.total, each, None))}
    return scope.tcl, counts


def _other_measures(coverage: ApiCoverage) -> dict[str, Count]:
    return {
        "operations with a 2xx": coverage.operations_2xx,
        **{f"documented {digit}xx codes": coverage.documented_codes(digit) for digit in "24"},
    }


def _criteria(name: str, scope: Scope) -> list[str]:
    rows = [[criterion, f"level {level}", *_cells(scope.criteria[criterion])] for criterion, level in _LEVEL_OF.items()]
    return [f"{one_line(name)}: Test Coverage Level {scope.tcl} of {max(LEVELS)}", *_table(rows)]


def _missing(scope: Scope, limit: int | None, *, everything: bool) -> list[str]:
    def rows(items: Sequence[Item]) -> list[list[str]]:
        return [[item.operation, item.wanted] for item in items]

    lines = _listed(f"To reach level {scope.tcl + 1}", rows(scope.to_next_level), limit)
    for level in range(scope.tcl + 2, max(LEVELS) + 1) if everything else ():
        later = [item for item in scope.missing if _LEVEL_OF[item.criterion] == level]
        lines += _listed(f"Then for level {level}", rows(later), limit)
    return lines


def _operation_row(key: str, scope: Scope) -> list[str]:
    items = scope.to_next_level
    more = f" (and {len(items) - 1} more)" if len(items) > 1 else ""
    return [key, f"TCL {scope.tcl}", f"next: {items[0].wanted}{more}" if items else ""]


def _code(code: CodeSummary) -> list[str]:
    samples = [*code.services.values(), *([code.total] if code.total and len(code.services) > 1 else [])]
    rows = [[each.service, *(" ".join(_cells(getattr(each, name))) for name in CODE_MEASURES)] for each in samples]
    return ["Code coverage", *_table([["", *CODE_MEASURES], *rows])] if rows else []


def _cells(count: Count | None) -> list[str]:
    if count is None or not count.total:
        return ["-"]
    return [f"{count.covered} of {count.total}", f"({percent(count)})"]


def _listed(title: str, rows: Sequence[Sequence[str]], limit: int | None) -> list[str]:
    if not rows:
        return []
    shown = rows[:limit]
    more = [f"  and {len(rows) - len(shown)} more (resthound coverage --all lists them)"] if rows[len(shown) :] else []
    return [title, *_table(shown), *more]


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[one_line(cell, 300) for cell in row] for row in rows]
    widths = [max(len(row[at]) for row in cells if at < len(row)) for at in range(max(map(len, cells)))]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _joined(sections: Sequence[Sequence[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"
