"""Assembles the pytest file, which needs only Python and pytest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Final

from resthound.cases.lineage import Lineage
from resthound.checks.definition import Severity
from resthound.model.faults import Check, Fault
from resthound.model.http import Exchange, is_json
from resthound.report.findings import Findings
from resthound.report.scripts.calls import Calls
from resthound.report.scripts.choosing import Case, choose
from resthound.report.scripts.literals import Code, bracketed, docstring, identifier, source
from resthound.report.scripts.schemas import schema_broken_by
from resthound.spec.media import content_for

FIRST_LINE: Final = '"""API tests exported by Resthound.'
_HEADING = """{first_line}

Run them on fresh data, with the API's base URL and any credentials in the environment:

    {variables} pytest

A test_fault_ test fails while its fault is there. The first argument of a request is its number in the recording.
\"\"\"

"""
_REFUSED = "assert 400 <= response.status < 500, response"
_ANSWERED = "assert 0 < response.status < 500, response"
_WORKS = "assert_works(response)"
_CATCH_UP = '''def catch_up(api, number):
    """Repeats the recording's earlier writes, so that its literal ids mean the same again."""
    for earlier, request in WRITES.items():
        if earlier < number:
            request(api)
'''


@dataclass(frozen=True, slots=True)
class ScriptTest:
    name: str
    case: Case
    first_line: int
    last_line: int


@dataclass(frozen=True, slots=True)
class Script:
    text: str
    tests: tuple[ScriptTest, ...]


def script_of(findings: Findings) -> Script:
    lineage = Lineage(findings.recording)
    choice = choose(findings, lineage)
    names = [_name(case) for case in choice.cases]
    names = [name if names.count(name) == 1 else f"{name}_{at}" for at, name in enumerate(names)]
    functions = [
        _function(findings, lineage, case, name, catches_up=bool(choice.writes))
        for case, name in zip(choice.cases, names, strict=True)
    ]
    ending = [_CATCH_UP, _writes(findings, lineage, choice.writes)] if choice.writes else []
    opening = _heading("".join([*functions, *ending])) + (files(__package__) / "client.py.txt").read_text("utf-8")
    if any("column(reply_" in function for function in functions):
        opening += "\n\n" + (files(__package__) / "lists.py.txt").read_text("utf-8")
    tests, line = [], opening.count("\n")
    for name, case, function in zip(names, choice.cases, functions, strict=True):
        tests.append(ScriptTest(name, case, line + 3, line := line + 2 + function.count("\n")))
    return Script("\n\n".join([opening, *functions, *ending]), tuple(tests))


def _heading(code: str) -> str:
    secrets = sorted(set(re.findall(r"<(REDACTED_[A-Z0-9_]*)>", code)))
    return _HEADING.format(first_line=FIRST_LINE, variables=" ".join(f"{name}=..." for name in ["BASE_URL", *secrets]))


def _name(case: Case) -> str:
    return f"test_{case.kind}_{identifier(case.operation)}" + (f"_{case.fault.id}" if case.fault else "")


def _function(findings: Findings, lineage: Lineage, case: Case, name: str, *, catches_up: bool) -> str:
    lines = [
        docstring(_purpose(findings, case)),
        *([f"catch_up(api, {case.last.id})"] if catches_up else []),
        *_statements(findings, Calls(findings, lineage, case.exchanges), case),
    ]
    return "".join([*_marks(findings, case.fault), f"def {name}(api):\n", *(f"    {line}\n" for line in lines)])


def _statements(findings: Findings, calls: Calls, case: Case) -> list[str]:
    if case.finding is None:
        return [*calls.statements(), *_assertions(findings, case)]
    lines = [*calls.experiment(case.finding.exchange), *case.finding.assertion.split("\n")]
    if (tries := findings.summary.definition(case.finding.check).tries) == 1:
        return lines
    loop = f"for api in api.attempts({tries}, renewing={source(calls.invented(), 4)}):"
    return [loop, *("    " + line.replace("\n", "\n    ") for line in lines)]


def _purpose(findings: Findings, case: Case) -> str:
    if case.fault:
        return f"{findings.placed(findings.check_title(case.fault), case.fault)}: {case.fault.title}"
    if case.kind == "valid":
        return f"{case.operation} accepts a valid request."
    step = findings.recording.step(case.last.id)
    return f"{case.operation} refuses a bad request" + (f": {step.note}" if step and step.note else ".")


def _marks(findings: Findings, fault: Fault | None) -> list[str]:
    if fault is None:
        return []
    check = findings.definition(fault)
    step, failure = findings.recording.step(fault.exchanges[0]), findings.failure(fault, fault.exchanges[0])
    if step and step.injection:
        return ['@pytest.mark.skip(reason="it needs a failure to be injected: use resthound replay")\n']
    if (
        check.assertion_of(fault.kind) is None
        and not (failure and failure.assertion)
        and fault.check is not Check.RESPONSE_SCHEMA
    ):
        judge = "a trace" if check.needs_traces else "its check"
        return [f'@pytest.mark.skip(reason="only {judge} shows this fault: use resthound replay")\n']
    if fault.accepted or check.severity is Severity.ADVISORY:
        return [f'@pytest.mark.xfail(reason="{"accepted" if fault.accepted else "advisory"}", strict=False)\n']
    return []


def _assertions(findings: Findings, case: Case) -> list[str]:
    if case.fault is None:
        return [_WORKS if case.kind == "valid" else _REFUSED]
    fault, api, response = case.fault, findings.summary.api, case.last.response
    operation = api.operations.get(case.operation) if api else None
    assertion = findings.definition(fault).assertion_of(fault.kind)
    if callable(assertion):
        failure = findings.failure(fault, case.last.id)
        assertion = assertion(failure, case.last, operation) if failure else None
    if assertion or fault.check is not Check.RESPONSE_SCHEMA or not (api and operation and response):
        return (assertion or _ANSWERED).split("\n")
    reply = operation.reply_for(response.status)
    content = content_for(reply.contents, response.media_type) if reply and is_json(response.media_type) else None
    schema = schema_broken_by(response.json(), content.schema, api) if content else None
    if schema is None:
        return ['pytest.skip("this breach of the schema cannot be checked here: use resthound replay")']
    return [
        f"assert response.status == {response.status}, response",
        f"schema = {source(schema, 4)}",
        'pytest.importorskip("jsonschema").validate(response.json(), schema)',
    ]


def _writes(findings: Findings, lineage: Lineage, writes: Sequence[Exchange]) -> str:
    calls = {
        write.id: Code(bracketed("lambda api: api.send(", Calls(findings, lineage, [write]).arguments(write), ")", 4))
        for write in writes
    }
    return f"WRITES = {source(calls)}\n"
