"""Says when the traces are too few or too partial to place faults, and what to set."""

from collections.abc import Mapping
from typing import Any

from resthound.summary.results import ServiceMap

_MOST_NAMED = 10
_ALL_SPANS = "Have services follow the caller's sampling decision (OTEL_TRACES_SAMPLER=parentbased_always_on)"


def trace_advice(
    traced: int, partial: int, requests: int, services: ServiceMap, facts: Mapping[str, Any]
) -> str | None:
    """`partial` of the `traced` requests lack spans of a service that sent some at other times."""
    if not requests:
        return None
    intake = facts.get("span_intake") or {}
    if not traced and not intake and facts.get("log_intake"):
        return None  # the logs were the evidence of choice
    if not traced:
        how = "import them with --traces FILE" if facts.get("source") == "import" else "set --otlp-port or --traces-url"
        return str(
            intake.get("advice")
            or f"No request was traced. To see in which service each fault arose, collect spans: {how}. "
            "To name faults by their stacks without tracing, add --logs FILE."
        )
    sentences = [_silent_callees(services, intake)] if services.silent else []
    if traced * 2 < requests or partial * 10 > traced:
        count = f"Only {traced} of {requests}" if traced * 2 < requests else f"{traced} of {requests}"
        gaps = f", {partial} of them in part" if partial else ""
        sentences.append(
            f"{count} requests were traced{gaps}. {_ALL_SPANS}, or give late spans more time with --drain."
        )
    return " ".join(sentences) or None


def _silent_callees(services: ServiceMap, intake: Mapping[str, Any]) -> str:
    named = [
        f"{name} (called by {', '.join(call.caller for call in services.calls if call.callee == name)})"
        for name in services.silent[:_MOST_NAMED]
    ]
    if len(services.silent) > _MOST_NAMED:
        named.append(f"{len(services.silent) - _MOST_NAMED} more")
    said = f"No spans came from {', '.join(named)}, so a fault there or further down shows only as a failed call."
    if not intake.get("exporter_settings"):
        return f"{said} Export their spans to the same place, and have them continue the caller's trace."
    return (
        f"{said} In each that is yours, set {intake['exporter_settings'][0]}. Unless told so, Python's SDK sends gRPC "
        "to port 4317, and Go's uses TLS."
    )
