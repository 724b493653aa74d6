"""JUnit XML: a test case for each operation, failed by the faults that fail a build."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from resthound.model.faults import Fault
from resthound.model.text import one_line, printable
from resthound.report import wording
from resthound.report.findings import Findings

_NO_OPERATION = "(requests that match no operation)"


def junit(findings: Findings) -> str:
    summary = findings.summary
    faults: dict[str, list[Fault]] = {key: [] for key in summary.operations}
    for fault in findings.faults:
        for key in fault.operations or (_NO_OPERATION,):
            faults.setdefault(key, []).append(fault)
    accounts = {fault.id: findings.account(fault) for fault in findings.faults}
    cases = [_case(findings, key, members, accounts) for key, members in faults.items()]
    if findings.trouble:
        cases.append(Element("testcase", name="(the run)", classname=findings.title))
        SubElement(cases[-1], "error", message=one_line(findings.trouble, 500))
    counts = {
        "tests": str(len(cases)),
        "failures": str(sum(case.find("failure") is not None for case in cases)),
        "errors": str(int(bool(findings.trouble))),
        "skipped": str(sum(case.find("skipped") is not None for case in cases)),
        "time": f"{summary.seconds:.3f}",
    }
    suites = Element("testsuites", counts, name="Resthound")
    timestamp = wording.moment(summary.started).strftime("%Y-%m-%dT%H:%M:%S")
    SubElement(suites, "testsuite", counts, name=findings.title, timestamp=timestamp).extend(cases)
    indent(suites)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + printable(tostring(suites, encoding="unicode")) + "\n"


def _case(findings: Findings, key: str, faults: Sequence[Fault], accounts: dict[str, str]) -> Element:
    case = Element("testcase", name=one_line(key, 500), classname=findings.title)
    operation = findings.summary.operations.get(key)
    failing = [fault for fault in faults if findings.severity(fault) == "error"]
    others = [fault for fault in faults if findings.severity(fault) != "error"]
    if failing:
        message = "; ".join(findings.placed(fault.title, fault) for fault in failing)
        failure = SubElement(case, "failure", message=one_line(message, 500), type=failing[0].check.value)
        failure.text = "\n\n".join(accounts[fault.id] for fault in failing)
    elif operation and not operation.succeeded:
        SubElement(case, "skipped", message=one_line(f"No 2xx: {operation.reason or 'never requested'}", 500))
    if others:
        SubElement(case, "system-out").text = "\n\n".join(accounts[fault.id] for fault in others)
    return case
