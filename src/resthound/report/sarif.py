"""SARIF 2.1.0, within what GitHub's code scanning accepts. A result points at its operation's line in the spec."""

from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from resthound import __version__
from resthound.checks.definition import Definition
from resthound.files import decode_file
from resthound.model.api import SpecSource
from resthound.model.faults import Fault
from resthound.model.text import one_line
from resthound.report.documents import json_text
from resthound.report.findings import Findings
from resthound.spec.lines import line_of
from resthound.spec.references import is_url, shown

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_MOST_RESULTS = 25_000
_MOST_PLACES = 20


def sarif(findings: Findings, base: Path) -> str:
    """Files below `base`, the root of the repository, are named relative to it."""
    # GitHub ignores `suppressions`, and would open an alert for an accepted fault.
    faults = [fault for fault in findings.faults if not fault.accepted][:_MOST_RESULTS]
    places = Places(findings, base)
    rules = [_rule(findings.summary.definition(check)) for check in dict.fromkeys(fault.check for fault in faults)]
    run = {
        "tool": {"driver": {"name": "Resthound", "version": __version__, "rules": rules}},
        "results": [_result(findings, fault, places) for fault in faults],
    }
    return json_text({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


class Places:
    def __init__(self, findings: Findings, base: Path) -> None:
        self._api, self._base = findings.summary.api, base
        self._source = findings.recording.spec or SpecSource(str(findings.recording.path), {})
        self._lines = {
            name: decode_file(data, shown(name)).split("\n") for name, data in self._source.documents.items()
        }

    def of(self, key: str | None) -> dict[str, Any]:
        """Without an operation, the spec's first line."""
        operation = self._api.operations.get(key) if self._api and key else None
        document, line = line_of(self._source, operation) if operation else (self._source.root, 1)
        width = len("".join(self._lines.get(document, [])[line - 1 : line]).rstrip())
        region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": width + 1}
        place = {"physicalLocation": {"artifactLocation": {"uri": self._uri(document)}, "region": region}}
        return place | ({"logicalLocations": [{"name": one_line(key, 500)}]} if key else {})

    def _uri(self, location: str) -> str:
        # Code scanning refuses a URL, so a served spec goes by its path.
        path = Path(urlsplit(location).path.lstrip("/") or "openapi.json") if is_url(location) else Path(location)
        if path.is_relative_to(self._base):
            path = path.relative_to(self._base)
        return path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="replace")


def _rule(check: Definition) -> dict[str, Any]:
    name, meaning = check.title, check.meaning
    return {
        "id": str(check.name),
        "shortDescription": {"text": name},
        "fullDescription": {"text": meaning},
        "help": {"text": f"{meaning} `resthound replay` sends the fault's case again."},
    }


def _result(findings: Findings, fault: Fault, places: Places) -> dict[str, Any]:
    first, *others = fault.operations[:_MOST_PLACES] or (None,)
    result = {
        "ruleId": fault.check.value,
        "level": findings.severity(fault),
        "message": {"text": _plain(f"{findings.placed(fault.title, fault)}. {findings.evidence(fault)}")},
        "locations": [places.of(first)],
        "relatedLocations": [{"id": number, **places.of(key)} for number, key in enumerate(others, 1)],
        "partialFingerprints": {"primaryLocationLineHash": f"{fault.id}:1", "resthoundFault/v1": fault.id},
        "occurrenceCount": len(fault.exchanges),
        "properties": {
            "kind": fault.kind,
            "service": fault.origin.service,
            "downstream": fault.origin.downstream,
            "curl": [findings.curl(exchange) for exchange in findings.case(fault)],
        },
    }
    return result | ({} if fault.new is None else {"baselineState": "new" if fault.new else "unchanged"})


def _plain(text: str) -> str:
    """In a SARIF message, brackets make links and braces make placeholders."""
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return one_line(text, 1000).translate(str.maketrans(escapes))
