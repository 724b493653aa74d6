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
        "new": fault.new,
        "title": fault.title,
        "service": fault.origin.service,
        "downstream": fault.origin.downstream,
        "attributed_because": fault.origin.because,
        "grouped_because": fault.because,
        "accepted": fault.accepted,
        "operations": list(fault.operations),
        "exchanges": list(fault.exchanges),
        "stack": fault.stack,
    }


def faults_document(summary: Summary) -> dict[str, Any]:
    return {
        "strategy": summary.strategy,
        "target": summary.target,
        "requests": summary.requests,
        "traced": summary.traced,
        "trace_advice": summary.trace_advice,
        "faults": [fault_document(fault) for fault in summary.faults],
        "counts_by_strategy": {
            name: {"total": counts.total, **asdict(counts)} for name, counts in summary.counts_by_strategy.items()
        },
        "service_map": asdict(summary.service_map),
        "notes": list(summary.notes),
    }
