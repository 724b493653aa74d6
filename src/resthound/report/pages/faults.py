"""The faults of a recording's page, in full until the page's share of bytes is spent."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from resthound.checks.definition import Severity
from resthound.model.faults import Fault
from resthound.model.http import ABSENT, Exchange, Message, NoResponse
from resthound.report import wording
from resthound.report.findings import Findings
from resthound.report.pages.rendering import render
from resthound.report.pages.waterfall import Waterfall, waterfall
from resthound.triage.trees import failed

# Bytes of the page, which is to stay under 5 MB whatever the recording holds.
_FULL_BYTES = 2_000_000
_ALL_BYTES = 2_700_000
_LONGEST_CURL = 20_000
_LONGEST_BODY = 1500
_LONGEST_STACK = 6000
_MOST_STEPS = 25
_TRACES_TRIED = 20
_SPEC_GROUP = "Against the spec"


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    side: str
    faults: list[Markup]


@dataclass(frozen=True, slots=True)
class FaultList:
    groups: Sequence[Group]
    shown: frozenset[str]  # ids
    hidden: int


def fault_list(findings: Findings) -> FaultList:
    """By service, the one with the gravest and most faults first."""
    groups: dict[str, Group] = {}
    shown, size = set(), 0
    for fault in findings.faults:
        if size > _ALL_BYTES:
            break
        name, side = _group_of(findings, fault)
        evidence = _evidence(findings, fault) if size < _FULL_BYTES else None
        values = {"severity": findings.severity(fault), "group": name, "evidence": evidence}
        values["check"] = findings.check_title(fault)
        markup = render("fault.html", fault=fault, is_open=len(findings.faults) == 1, **values)
        groups.setdefault(name, Group(name, side, [])).faults.append(markup)
        shown.add(fault.id)
        size += len(markup.encode())
    ordered = sorted(groups.values(), key=lambda group: (group.name == _SPEC_GROUP, -len(group.faults)))
    return FaultList(ordered, frozenset(shown), len(findings.faults) - len(shown))


def _group_of(findings: Findings, fault: Fault) -> tuple[str, str]:
    check = findings.definition(fault)
    if not check.in_any_service and check.severity is not Severity.WRONG:
        return _SPEC_GROUP, ""
    if fault.origin.service is None:
        return "The target" if fault.origin.downstream is False else "Origin unknown", ""
    return fault.origin.service, "" if fault.origin.downstream is None else wording.side(fault)


def _evidence(findings: Findings, fault: Fault) -> dict[str, object]:
    case = findings.case(fault)
    commands = [(exchange, findings.curl(exchange)) for exchange in case[-_MOST_STEPS:]]
    return {
        "message": findings.evidence(fault),
        "story": findings.story(fault),
        "steps": [(exchange, command if len(command) <= _LONGEST_CURL else None) for exchange, command in commands],
        "earlier": len(case) - len(commands),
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
