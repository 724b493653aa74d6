"""The words for what a run found out about an earlier build, and about each fault by sending its case again."""

from collections.abc import Collection, Iterator, Sequence

from resthound.checks.definition import Severity
from resthound.model.faults import Check, Fault
from resthound.summary.results import Summary


def marks(fault: Fault) -> list[str]:
    """Short labels for a fault in a list."""
    standing = "accepted" if fault.accepted else {True: "new", False: "old", None: ""}[fault.new]
    return list(filter(None, [standing, "flaky" * fault.flaky]))


def remarks(fault: Fault) -> list[tuple[str, str]]:
    """Each with its label."""
    found = [("accepted", fault.accepted_because)] if fault.accepted_because else []
    if fault.new_because:
        found.append(({True: "new", False: "old", None: "not shown to be new"}[fault.new], fault.new_because))
    if fault.flaky:
        found.append(("flaky", f"it came {fault.shown} of {fault.tries} times when its case was sent again"))
    return found


def lists(summary: Summary, fail_on: Collection[Check]) -> Iterator[tuple[str, Sequence[str]]]:
    """Titled lists, none of them empty, of what the comparison found besides the faults that fail the build."""
    if (comparison := summary.comparison) is None:
        return
    serious = [
        fault
        for fault in summary.faults
        if fault.is_among(fail_on)
        or summary.definition(fault.check, fault.kind).severity in (Severity.CRASH, Severity.WRONG)
        if not fault.accepted
    ]
    minor = [fault for fault in summary.faults if fault.new and not fault.accepted and not fault.is_among(fail_on)]
    sections = {
        "New, but not in --fail-on": [_named(fault) for fault in minor],
        "Valid requests that are now refused": comparison.refused,
        "Operations that are no longer reached": comparison.unreached,
        "Changes to the spec that break clients": comparison.breaking,
        "Found for the first time, and not shown to be new": [_named(each) for each in serious if each.new is None],
        "The earlier build has these too": [_named(fault) for fault in serious if fault.new is False],
        "Fixed": [f"{fault_id}  {title}" for fault_id, title in comparison.fixed],
    }
    yield from ((title, lines) for title, lines in sections.items() if lines)


def _named(fault: Fault) -> str:
    often = f" (flaky: {fault.shown} of {fault.tries} tries)" if fault.flaky else ""
    return f"{fault.id}  {fault.title}{often}"
