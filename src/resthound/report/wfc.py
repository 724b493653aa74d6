"""The Web Fuzzing Commons report. Its test cases are those of the exported pytest file."""

from datetime import UTC, datetime
from typing import Any

from resthound import __version__
from resthound.checks.definition import Category
from resthound.model.faults import Check, Fault
from resthound.model.http import NoResponse, Silence
from resthound.model.text import one_line
from resthound.report import wording
from resthound.report.documents import json_text
from resthound.report.findings import Findings
from resthound.report.scripts.choosing import Case
from resthound.report.scripts.writing import Script

_SCHEMA_VERSION = "0.12.1"
# The catalogue tells these outcomes apart, while one fault of ours may have several.
_EXACT = {
    (Check.SERVER_ERROR, 500): Category(100, "HTTP_STATUS_500"),
    (Check.SERVER_ERROR, 501): Category(205, "SCHEMA_STATUS_NO_501_IF_IMPLEMENTED"),
    (Check.NO_RESPONSE, Silence.TIMEOUT): Category(312, "SECURITY_CALL_TIMEOUT"),
}


def wfc(findings: Findings, script: Script, script_name: str) -> str:
    summary, cases = findings.summary, [test.case for test in script.tests]
    found = [
        {
            "operationId": _endpoint(test.case.operation),
            "testCaseId": test.name,
            "faultCategories": [_category(findings, test.case, test.case.fault)],
        }
        for test in script.tests
        if test.case.fault
    ]
    return json_text(
        {
            "schemaVersion": _SCHEMA_VERSION,
            "toolName": "Resthound",
            "toolVersion": __version__,
            "creationTime": datetime.now(UTC).isoformat(timespec="seconds"),
            "executionTimeInSeconds": round(summary.seconds),
            "faults": {"totalNumber": len(found), "foundFaults": found},
            "problemDetails": {
                "rest": {
                    "outputHttpCalls": sum(len(case.exchanges) for case in cases),
                    "evaluatedHttpCalls": summary.requests,
                    "endpointIds": list(
                        dict.fromkeys(map(_endpoint, [*summary.operations, *(case.operation for case in cases)]))
                    ),
                    "coveredHttpStatus": [
                        {
                            "endpointId": _endpoint(test.case.operation),
                            "testCaseId": test.name,
                            "httpStatus": _statuses(test.case),
                        }
                        for test in script.tests
                    ],
                }
            },
            "totalTests": len(cases),
            "testFilePaths": [script_name],
            "testCases": [
                {
                    "id": test.name,
                    "filePath": script_name,
                    "name": test.name,
                    "startLine": test.first_line,
                    "endLine": test.last_line,
                }
                for test in script.tests
            ],
            "extra": _coverage(findings),
            "warnings": [
                {"message": one_line(note, 1000), "category": "RUN", "displayPriority": 1}
                for note in wording.notes(summary)
            ],
        }
    )


def _endpoint(key: str) -> str:
    return key.replace(" ", ":", 1)


def _statuses(case: Case) -> list[int]:
    return [case.last.status] if 0 < case.last.status < 600 else []


def _category(findings: Findings, case: Case, fault: Fault) -> dict[str, Any]:
    outcome = case.last.outcome
    exact = _EXACT.get((fault.check, outcome.reason if isinstance(outcome, NoResponse) else outcome.status))
    code, name = exact or findings.definition(fault).category_of(fault.kind)
    return {"id": name, "code": code, "context": f"{fault.id}: {findings.placed(fault.title, fault)}"}


def _coverage(findings: Findings) -> list[dict[str, Any]]:
    criteria = findings.summary.coverage.criteria if findings.summary.coverage else {}
    counts = [{"name": name.value, "covered": count.covered, "total": count.total} for name, count in criteria.items()]
    return [{"toolName": "Resthound", "criteria": counts}] if counts else []
