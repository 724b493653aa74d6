"""The variables that a server is started with, so that its logs and spans reach us at once."""

from collections.abc import Mapping

_PROTOCOLS = {"otlp": "http/protobuf", "otlp_grpc": "grpc"}
_DESTINATIONS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


def directs_spans(environment: Mapping[str, str]) -> bool:
    """Whether the user has said where spans go, or that none are to be sent."""
    return (
        any(environment.get(name) for name in _DESTINATIONS)
        or (environment.get("OTEL_TRACES_EXPORTER") or "otlp") != "otlp"
        or environment.get("OTEL_SDK_DISABLED", "").lower() == "true"
    )


def server_environment(environment: Mapping[str, str], receivers: Mapping[str, str]) -> dict[str, str]:
    """`receivers` has our listeners' URLs by protocol. What the user has set stays."""
    ours = {"PYTHONUNBUFFERED": "1"}
    wanted = environment.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or environment.get("OTEL_EXPORTER_OTLP_PROTOCOL")
    fitting = [
        name for name, spoken in _PROTOCOLS.items() if name in receivers and (wanted or spoken)[:4] == spoken[:4]
    ]
    if fitting and not directs_spans(environment):
        ours |= {
            "OTEL_EXPORTER_OTLP_ENDPOINT": receivers[fitting[0]],
            "OTEL_EXPORTER_OTLP_PROTOCOL": _PROTOCOLS[fitting[0]],
            # Milliseconds. The usual five seconds would be lost at each crash.
            "OTEL_BSP_SCHEDULE_DELAY": "200",
            "OTEL_BLRP_SCHEDULE_DELAY": "200",
        }
    return {**environment, **{name: value for name, value in ours.items() if not environment.get(name)}}
