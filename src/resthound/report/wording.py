"""The words that every format uses for one recording's verdicts."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import Final, NamedTuple

from resthound.coverage.criteria import LEVELS
from resthound.model.code import Count
from resthound.model.faults import ADVISORY, Check, Fault
from resthound.model.http import Exchange, NoResponse
from resthound.summary.results import Summary

# The checks whose faults can arise in any service. The others judge the target against its spec.
ARISING: Final = (Check.SERVER_ERROR, Check.NO_RESPONSE, Check.MASKED_ERROR)
_LAST_MOMENT = 253_402_300_799  # the end of the year 9999


class CheckWords(NamedTuple):
    name: str
    meaning: str


CHECKS: Final = {
    Check.SERVER_ERROR: CheckWords("Server error", "The API answered with a 5xx status."),
    Check.NO_RESPONSE: CheckWords("No response", "The server took a request and gave no HTTP response to it."),
    Check.MASKED_ERROR: CheckWords("Masked error", "A service failed behind an answer that was not a 5xx."),
    Check.UNDOCUMENTED_STATUS: CheckWords("Undocumented status", "The spec does not list this status."),
    Check.WRONG_CONTENT_TYPE: CheckWords("Wrong content type", "The spec does not list the response's media type."),
    Check.RESPONSE_SCHEMA: CheckWords("Response breaks its schema", "The body does not fit its documented schema."),
    Check.USE_AFTER_DELETE: CheckWords("Use after delete", "A deleted resource could still be used."),
    Check.MISSING_AFTER_CREATE: CheckWords("Missing after create", "A resource just created could not be found."),
    Check.IGNORED_AUTH: CheckWords("Ignored authentication", "A protected operation worked without credentials."),
    Check.VALID_REJECTED: CheckWords("Valid input rejected", "A request that fits the spec was refused."),
    Check.INVALID_ACCEPTED: CheckWords("Invalid input accepted", "A request that breaks the spec was accepted."),
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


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


def severity(fault: Fault, fail_on: Collection[Check]) -> str:
    """One of SARIF's levels."""
    if fault.accepted:
        return "note"
    return "error" if fault.check in fail_on else "note" if fault.check in ADVISORY else "warning"


def verdict(summary: Summary, fail_on: Collection[Check]) -> str:
    """One sentence: does this recording fail a build, and where should one look?"""
    if not summary.requests:
        return "No requests were recorded."
    if failing := summary.failing(fail_on):
        return f"{counted(len(failing), 'fault')} found{_whereabouts(failing)}."
    if reason := trouble(summary, fail_on):
        return f"Little was tested: {reason}."
    if not anything_worked(summary):
        return "No operation answered with a 2xx, so little was tested."
    return "No failing faults found." if summary.faults else "No faults found."


def trouble(summary: Summary, fail_on: Collection[Check]) -> str | None:
    """Why `resthound test` took the run to say nothing about the API, if it did."""
    reason = summary.settings.get("trouble")
    return str(reason) if reason and not summary.failing(fail_on) else None


def anything_worked(summary: Summary) -> bool:
    return summary.operations_2xx > 0 if summary.operations else any(status // 100 == 2 for status in summary.statuses)


def findings(summary: Summary, fail_on: Collection[Check]) -> list[str]:
    """The sentences that follow the verdict."""
    sentences = [f"{counted(summary.requests, 'request')} in {duration(summary.seconds)}."] if summary.requests else []
    if summary.operations:
        total = counted(len(summary.operations), "operation")
        sentences.append(f"{summary.operations_2xx} of {total} answered with a 2xx.")
    accepted = sum(fault.accepted for fault in summary.faults)
    if others := len(summary.faults) - len(summary.failing(fail_on)) - accepted:
        sentences.append(f"Checks that do not fail a build found {counted(others, 'fault')}.")
    if accepted:
        sentences.append(f"The baseline accepts {counted(accepted, 'fault')}.")
    return sentences


def reach(summary: Summary) -> list[str]:
    """Sentences on coverage and tracing."""
    sentences = [f"Test Coverage Level {summary.coverage.tcl} of {max(LEVELS)}."] if summary.coverage else []
    if summary.code.total and summary.code.total.line:
        sentences.append(f"{percent(summary.code.total.line)} of lines ran.")
    if summary.traced:
        sentences.append(f"{percent(Count(summary.traced, summary.requests))} of requests were traced.")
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
