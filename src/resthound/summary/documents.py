"""Faults as the JSON document that `resthound faults --json` prints."""

from dataclasses import asdict
from typing import Any

from resthound.model.faults import Fault
from resthound.summary.results import Summary


def fault_document(fault: Fault) -> dict[str, Any]:
    return {
        "id": fault.id,
        "check": fault.check.value,
        "kind": fault.kind,
        "family": fault.family or fault.id,
        **verdict_document(fault),
        "title": fault.title,
        "service": fault.origin.service,
        "downstream": fault.origin.downstream,
        "attributed_because": fault.origin.because,
        "grouped_because": fault.because,
        "accepted": fault.accepted,
        "accepted_because": fault.accepted_because or None,
        "operations": list(fault.operations),
        "exchanges": list(fault.exchanges),
        "stack": fault.stack,
    }


def verdict_document(fault: Fault) -> dict[str, Any]:
    """What came of sending its case again."""
    return {
        "new": fault.new,
        "new_because": fault.new_because or None,
        "proved": fault.proved,
        "flaky": fault.flaky,
        "tries": fault.tries,
        "shown": fault.shown,
    }


def comparison_document(summary: Summary) -> dict[str, Any] | None:
    if (comparison := summary.comparison) is None:
        return None
    return {
        "earlier": comparison.earlier,
        "requests": comparison.sent,
        "fixed": [{"id": fault_id, "title": title} for fault_id, title in comparison.fixed],
        "no_longer_reached": list(comparison.unreached),
        "now_refused": list(comparison.refused),
        "breaking_changes": list(comparison.breaking),
        "doubt": comparison.doubt,
    }


def faults_document(summary: Summary) -> dict[str, Any]:
    return {
        "strategy": summary.strategy,
        "target": summary.target,
        "requests": summary.requests,
        "traced": summary.traced,
        "trace_advice": summary.trace_advice,
        "faults": [fault_document(fault) for fault in summary.faults],
        "comparison": comparison_document(summary),
        "counts_by_strategy": {
            name: {"total": counts.total, **asdict(counts)} for name, counts in summary.counts_by_strategy.items()
        },
        "service_map": asdict(summary.service_map),
        "notes": list(summary.notes),
    }
