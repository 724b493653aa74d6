"""The faults of a recording's page, in full until the page's share of bytes is spent."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from resthound.checks.definition import Severity
from resthound.model.faults import Fault
from resthound.model.http import ABSENT, Exchange, Message, NoResponse
from resthound.model.trees import failed
from resthound.report import wording
from resthound.report.curl import variables_in
from resthound.report.families import Family, Weight
from resthound.report.findings import Findings
from resthound.report.pages.rendering import render
from resthound.report.pages.waterfall import Waterfall, waterfall

# Bytes of the page, which is to stay under 5 MB whatever the recording holds.
_FULL_BYTES = 2_000_000
_ALL_BYTES = 2_700_000
_LONGEST_CURL = 20_000
_LONGEST_BODY = 1500
_LONGEST_STACK = 6000
_LONGEST_SCRIPT = 100_000
_TRACES_TRIED = 20
_SPEC_GROUP = "Against the spec"
_HEADINGS = {
    Weight.FAILING: "These fail the build",
    Weight.GRAVE: "These do not fail the build",
    Weight.MINOR: "These do not fail the build",
    Weight.OLD: "These are old, or not shown to be new",
    Weight.ACCEPTED: "The baseline accepts these",
}


@dataclass(frozen=True, slots=True)
class Shown:
    family: Family
    faults: list[Markup]


@dataclass(frozen=True, slots=True)
class Part:
    """The families of one weight."""

    heading: str
    count: int  # of faults, those that the page has no room for included
    families: list[Shown]


@dataclass(frozen=True, slots=True)
class FaultList:
    parts: Sequence[Part]
    groups: Sequence[str]  # to filter by
    shown: frozenset[str]  # ids
    hidden: int


def fault_list(findings: Findings) -> FaultList:
    parts: dict[str, Part] = {}
    shown: dict[str, str] = {}
    size = 0
    counts = Counter(_HEADINGS[family.weight] for family in findings.families for _ in family.faults)
    for family in findings.families:
        members = []
        for fault in family.faults:
            if size > _ALL_BYTES:
                break
            shown[fault.id] = group_of(findings, fault)
            members.append(_fault(findings, fault, shown[fault.id], in_full=size < _FULL_BYTES))
            size += len(members[-1].encode())
        if members:
            heading = _HEADINGS[family.weight]
            parts.setdefault(heading, Part(heading, counts[heading], [])).families.append(Shown(family, members))
    groups = sorted(set(shown.values()), key=lambda name: (name == _SPEC_GROUP, name))
    return FaultList(list(parts.values()), groups, frozenset(shown), len(findings.faults) - len(shown))


def _fault(findings: Findings, fault: Fault, group: str, *, in_full: bool) -> Markup:
    return render(
        "fault.html",
        fault=fault,
        is_open=len(findings.faults) == 1,
        severity=findings.severity(fault),
        check=findings.check_title(fault),
        group=group,
        place="" if group == _SPEC_GROUP else findings.place(fault),
        evidence=_evidence(findings, fault) if in_full else None,
    )


def group_of(findings: Findings, fault: Fault) -> str:
    check = findings.definition(fault)
    if not check.in_any_service and check.severity is not Severity.WRONG:
        return _SPEC_GROUP
    in_target = fault.origin.downstream is False or findings.has_one_service
    return fault.origin.service or ((findings.summary.target or "The target") if in_target else "Origin unknown")


def _evidence(findings: Findings, fault: Fault) -> dict[str, object]:
    case = findings.case(fault)
    commands = [findings.curl(exchange) for exchange in case]
    script = "\n".join(
        f"# exchange {exchange.id} got {wording.outcome(exchange)}\n{command}"
        for exchange, command in zip(case, commands, strict=True)
    )
    return {
        "message": findings.evidence(fault),
        "story": findings.story(fault),
        "failing": case[-1],
        "command": commands[-1] if len(commands[-1]) <= _LONGEST_CURL else None,
        "steps": len(case),
        "script": script if len(script) <= _LONGEST_SCRIPT else None,
        "variables": variables_in(commands),
        "answer": _answer(case[-1]),
        "stack": _abridged(fault.stack.strip(), _LONGEST_STACK),
        "trace": _trace(findings, fault),
    }


def _answer(exchange: Exchange) -> str:
    return exchange.outcome.detail if isinstance(exchange.outcome, NoResponse) else _body(exchange.outcome)


def _body(message: Message) -> str:
    value = message.json() if len(message.body) <= _LONGEST_BODY else ABSENT
    compact = value is ABSENT or len(message.body) < 100 or message.body.count(b"[") + message.body.count(b"{") > 50
    return _abridged(message.text if compact else json.dumps(value, indent=2, ensure_ascii=False), _LONGEST_BODY)


def _abridged(text: str, limit: int) -> str:
    """Both ends stay: some runtimes put the cause of an error first, and some last."""
    text = text.replace("\r\n", "\n")
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[{len(text) - limit:,} characters left out]\n{text[-limit // 2 :]}"


def _trace(findings: Findings, fault: Fault) -> tuple[int, Waterfall] | None:
    """The trace that the origin was read from, or else the first with a failed span."""
    if not findings.definition(fault).in_any_service or not findings.summary.traced:
        return None
    recording, origin = findings.recording, fault.origin.span_id
    best = None
    for number in fault.exchanges[:_TRACES_TRIED]:
        spans = recording.trace(recording.exchange(number))
        if any(span.span_id == origin for span in spans):
            return number, waterfall(spans, origin)
        if best is None and any(map(failed, spans)):
            best = number, waterfall(spans, None)
    return best
