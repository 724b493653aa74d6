"""A recording as JSON, which `schemas/recording.json` describes, and what all JSON reports share."""

import json
from dataclasses import asdict
from typing import Any

from resthound import __version__
from resthound.model.faults import Fault
from resthound.report import wording
from resthound.report.findings import Findings
from resthound.summary.documents import comparison_document, verdict_document

FORMAT = 1


def json_text(document: object) -> str:
    """ASCII only, so that no control character or lone surrogate reaches a terminal or a file."""
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def recording_json(findings: Findings) -> str:
    summary = findings.summary
    return json_text(
        {
            **preamble("recording"),
            "title": findings.title,
            "verdict": findings.verdict,
            "passed": not summary.failing(findings.fail_on) and not findings.trouble,
            "url": findings.url or None,
            "seed": summary.settings.get("seed"),
            "strategy": summary.strategy,
            "target": summary.target,
            "started": summary.started,
            "seconds": summary.seconds,
            "requests": summary.requests,
            "traced": summary.traced,
            "unmatched": summary.unmatched,
            "statuses": dict(summary.statuses),
            "operations_2xx": summary.operations_2xx,
            "operations_succeeded": summary.operations_succeeded,
            "operations": {
                key: {
                    "statuses": dict(one.statuses),
                    "first_2xx": one.first_2xx,
                    "succeeded": one.succeeded,
                    "reason": one.reason,
                    "advice": one.advice,
                }
                for key, one in summary.operations.items()
            },
            "faults": [_fault(findings, fault) for fault in findings.faults],
            "comparison": comparison_document(summary),
            "counts_by_strategy": {name: asdict(counts) for name, counts in summary.counts_by_strategy.items()},
            "coverage": summary.coverage.document() if summary.coverage else None,
            "code": [asdict(sample) for sample in summary.code.services.values()],
            "services": [asdict(service) for service in summary.service_map.services],
            "calls": [asdict(call) for call in summary.service_map.calls],
            "timeline": [asdict(point) for point in summary.timeline],
            "notes": wording.notes(summary),
        }
    )


def preamble(kind: str) -> dict[str, Any]:
    return {"format": FORMAT, "kind": kind, "resthound": __version__}


def _fault(findings: Findings, fault: Fault) -> dict[str, Any]:
    return {
        "id": fault.id,
        "check": fault.check,
        "kind": fault.kind,
        "severity": findings.severity(fault),
        "accepted": fault.accepted,
        **verdict_document(fault),
        "title": fault.title,
        "service": fault.origin.service,
        "downstream": fault.origin.downstream,
        "evidence": findings.evidence(fault),
        "story": [beat._asdict() for beat in findings.story(fault)],
        "origin_because": fault.origin.because,
        "grouped_because": fault.because,
        "stack": fault.stack,
        "operations": fault.operations,
        "exchanges": fault.exchanges,
        "case": [
            {"exchange": one.id, "status": one.status, "curl": findings.curl(one)} for one in findings.case(fault)
        ],
    }
