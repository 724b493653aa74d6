"""GitHub's workflow commands, which a job prints to mark a fault at its operation's line in the spec."""

from collections.abc import Iterator
from pathlib import Path
from typing import Final
from urllib.parse import unquote

from resthound.model.faults import Fault
from resthound.model.text import one_line
from resthound.report.findings import Findings
from resthound.report.sarif import Places

MARK: Final = "::debug::Resthound"
_OF_ONE_LEVEL = 10  # GitHub shows no more for one step
_IN_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = {**_IN_DATA, **str.maketrans({":": "%3A", ",": "%2C"})}
_LONGEST = 4000


def annotations(findings: Findings, base: Path) -> str:
    """Errors for what fails the build, and warnings for what else has got worse."""
    places, summary = Places(findings, base), findings.summary
    errors = [
        _of_fault("error", findings, fault, places) for fault in summary.failing(findings.fail_on)[:_OF_ONE_LEVEL]
    ]
    if findings.trouble:
        errors.append(_command("error", findings.trouble, title="Resthound could not tell"))
    return "\n".join([MARK, *errors, *list(_warnings(findings, places))[:_OF_ONE_LEVEL]]) + "\n"


def _warnings(findings: Findings, places: Places) -> Iterator[str]:
    comparison = findings.summary.comparison
    for words in comparison.breaking if comparison else ():
        yield _command(
            "warning",
            one_line(words, 500),
            title="This change breaks clients",
            **_place(places, words.partition(": ")[0]),
        )
    for words in comparison.refused if comparison else ():
        yield _command("warning", one_line(words, 500), title="A valid request is now refused")
    for fault in findings.faults:
        if (fault.new or fault in findings.grave) and not fault.excused and not fault.is_among(findings.fail_on):
            yield _of_fault("warning", findings, fault, places)


def _of_fault(level: str, findings: Findings, fault: Fault, places: Places) -> str:
    place = _place(places, next(iter(fault.operations), None))
    return _command(level, findings.account(fault)[:_LONGEST], title=one_line(fault.title, 200), **place)


def _place(places: Places, key: str | None) -> dict[str, str]:
    found = places.of(key)["physicalLocation"]
    return {"file": unquote(found["artifactLocation"]["uri"]), "line": str(found["region"]["startLine"])}


def _command(level: str, message: str, **properties: str) -> str:
    listed = ",".join(f"{name}={value.translate(_IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {listed}::{message.translate(_IN_DATA)}"
