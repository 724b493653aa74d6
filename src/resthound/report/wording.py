"""The words that every format uses for one recording's verdicts."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime

from resthound.checks.definition import Severity
from resthound.checks.table import CHECKS
from resthound.coverage.criteria import LEVELS, Criterion
from resthound.model.code import Count
from resthound.model.faults import Beat, Check, Fault
from resthound.model.http import Exchange, NoResponse
from resthound.model.text import one_line
from resthound.summary.results import Summary

_LAST_MOMENT = 253_402_300_799  # the end of the year 9999


def counted(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("family") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def listed(words: Iterable[str]) -> str:
    *others, last = list(words) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else "1 s"
    if seconds < 60:
        return f"{seconds:.3g} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(min(max(seconds, 0), _LAST_MOMENT), UTC)


def percent(count: Count | None) -> str:
    """Rounded down, so that 100% means all."""
    return f"{1000 * count.covered // count.total / 10:g}%" if count and count.total else "n/a"


def status_name(status: int) -> str:
    return str(status) if status else "no response"


def outcome(exchange: Exchange) -> str:
    silent = exchange.outcome if isinstance(exchange.outcome, NoResponse) else None
    return f"no response ({silent.reason})" if silent else str(exchange.status)


def side(fault: Fault) -> str:
    return {True: "downstream", False: "target", None: "unknown"}[fault.origin.downstream]


def place(fault: Fault) -> str:
    """Where a fault arose, to follow its title."""
    if fault.origin.service is None:
        return "origin unknown" if fault.origin.downstream is None else f"in the {side(fault)}"
    return f"in {fault.origin.service}" + ("" if fault.origin.downstream is None else f" ({side(fault)})")


def has_one_service(summary: Summary) -> bool:
    """As far as anything shows. Then "origin unknown" says nothing."""
    names = {service.name for service in summary.service_map.services}
    return len(names | {fault.origin.service for fault in summary.faults} - {None}) <= 1


def severity(fault: Fault, fail_on: Collection[Check]) -> str:
    """One of SARIF's levels."""
    if fault.accepted:
        return "note"
    advisory = fault.check in CHECKS and CHECKS[fault.check].of_kind(fault.kind).severity is Severity.ADVISORY
    return "error" if fault.is_among(fail_on) and not fault.excused else "note" if advisory else "warning"


def check_title(summary: Summary, fault: Fault) -> str:
    return summary.definition(fault.check).title + (f" ({fault.kind})" if fault.kind else "")


def told(beat: Beat) -> str:
    return f"{beat.label}: {beat.text}" + (f" (exchange {beat.exchange})" if beat.exchange else "")


def grave(summary: Summary, fail_on: Collection[Check]) -> list[Fault]:
    """The faults that do not fail a build, and that nobody should overlook."""
    return [
        fault
        for fault in summary.faults
        if summary.definition(fault.check, fault.kind).severity in (Severity.CRASH, Severity.WRONG)
        if not fault.excused and not fault.is_among(fail_on)
    ]


def verdict(summary: Summary, fail_on: Collection[Check]) -> str:
    """One sentence: does this recording fail a build, and where should one look?"""
    if not summary.requests:
        return "No requests were recorded."
    if failing := summary.failing(fail_on):
        families = len({fault.family or fault.id for fault in failing})
        kin = f", in {counted(families, 'family')}" if families < len(failing) else ""
        where = "" if has_one_service(summary) else _whereabouts(failing)
        joint = ", all" if kin and where.startswith(" ") else ""
        return f"{counted(len(failing), 'new fault' if summary.comparison else 'fault')} found{kin}{joint}{where}."
    if reason := trouble(summary, fail_on):
        return f"Little was tested: {reason}."
    if not anything_worked(summary):
        return "No operation succeeded, so little was tested."
    if others := grave(summary, fail_on):
        return f"{counted(len(others), 'fault')} found{_whereabouts(others)}, which --fail-on lets pass."
    if summary.comparison:
        return f"No new failing faults since {summary.comparison.earlier}."
    return "No failing faults found." if summary.faults else "No faults found."


def trouble(summary: Summary, fail_on: Collection[Check]) -> str | None:
    """Why `resthound test` took the run to say nothing about the API, if it did."""
    reason = summary.settings.get("trouble")
    return str(reason) if reason and not summary.failing(fail_on) else None


def anything_worked(summary: Summary) -> bool:
    if summary.operations:
        return summary.operations_succeeded > 0
    return any(status // 100 == 2 for status in summary.statuses)


def unreached(summary: Summary) -> str:
    hollow = summary.operations_succeeded < summary.operations_2xx
    return "Operations without a real success" if hollow else "Operations without a 2xx"


def findings(summary: Summary, fail_on: Collection[Check]) -> list[str]:
    """The sentences that follow the verdict."""
    sentences = [f"{counted(summary.requests, 'request')} in {duration(summary.seconds)}."] if summary.requests else []
    if summary.operations:
        total = counted(len(summary.operations), "operation")
        real = summary.operations_succeeded
        but = f", but only {real} really succeeded" if real < summary.operations_2xx else ""
        sentences.append(f"{summary.operations_2xx} of {total} answered with a 2xx{but}.")
    accepted = sum(fault.accepted for fault in summary.faults)
    old = sum(fault.excused and not fault.accepted and fault.is_among(fail_on) for fault in summary.faults)
    if summary.comparison:
        sentences.append(f"{counted(summary.comparison.sent, 'request')} went to both builds.")
    if old:
        sentences.append(f"Not failing, as old or not shown to be new: {counted(old, 'fault')}.")
    if others := len(summary.faults) - len(summary.failing(fail_on)) - accepted - old:
        sentences.append(f"Checks that do not fail a build found {counted(others, 'fault')}.")
    if accepted:
        sentences.append(f"The baseline accepts {counted(accepted, 'fault')}.")
    return sentences


def level_obstacle(summary: Summary) -> str:
    """What keeps the whole API from the next coverage level, since one gap is enough."""
    missing = summary.coverage.whole.to_next_level if summary.coverage else ()
    if not summary.coverage or not missing:
        return ""
    first = missing[0]
    example = f"{first.wanted} ({first.operation})"
    if first.criterion in (Criterion.PATH, Criterion.OPERATION):
        ends = (each for key, each in summary.operations.items() if first.operation in (key, key.partition(" ")[2]))
        reason = next((each.reason for each in ends if each.reason), None)
        example = f"send a request to {first.operation}" + (f" ({reason})" if reason else "")
    more = f", and close {counted(len(missing) - 1, 'more gap')}" if missing[1:] else ""
    return one_line(f"For level {summary.coverage.tcl + 1}, {example}{more}.", 300)


def tracing(summary: Summary) -> str:
    services, silent = len(summary.service_map.services), len(summary.service_map.silent)
    share = f"{percent(Count(summary.traced, summary.requests))} of requests were traced"
    return f"{share}, but {silent} of {services} services sent no spans." if silent else f"{share}."


def reach(summary: Summary) -> list[str]:
    """Sentences on coverage and tracing."""
    sentences = [f"Test Coverage Level {summary.coverage.tcl} of {max(LEVELS)}."] if summary.coverage else []
    sentences += filter(None, [level_obstacle(summary)])
    if summary.code.total and summary.code.total.line:
        sentences.append(f"{percent(summary.code.total.line)} of lines ran.")
    if summary.traced:
        sentences.append(tracing(summary))
    return sentences


def notes(summary: Summary) -> list[str]:
    return list(dict.fromkeys(note for note in (*summary.notes, summary.trace_advice) if note))


def _whereabouts(faults: Sequence[Fault]) -> str:
    sides = Counter(fault.origin.downstream for fault in faults)
    if sides[None] == len(faults):
        return ""
    services = sorted({fault.origin.service or "" for fault in faults if fault.origin.downstream} - {""})
    behind = listed(services) if len(services) <= 3 else counted(len(services), "service")
    places = {
        False: "in the target",
        True: f"downstream in {behind}" if services else "downstream",
        None: "of unknown origin",
    }
    if len(sides) == 1:
        return f" {places[next(iter(sides))]}"
    return ": " + ", ".join(f"{sides[key]} {words}" for key, words in places.items() if sides[key])
