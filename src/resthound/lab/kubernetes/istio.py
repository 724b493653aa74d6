"""What a run asks of an Istio that is already installed. Pure."""

import json
from collections.abc import Iterable

from resthound.lab.kubernetes.capacity import Manifest

NAMESPACE_LABELS = {"istio-injection": "enabled"}
RESOURCES = {"requests": {"cpu": "100m", "memory": "128Mi"}}  # of its proxy, unless its installation changes them


def policies(provider: str) -> list[Manifest]:
    """Istio samples 1% unless told otherwise, and a strict mesh would refuse the set-up, which has no sidecar."""
    tracing = [{"providers": [{"name": provider}], "randomSamplingPercentage": 100}]
    return [
        _named("telemetry.istio.io/v1", "Telemetry", {"tracing": tracing}),
        _named("security.istio.io/v1", "PeerAuthentication", {"mtls": {"mode": "PERMISSIVE"}}),
    ]


def enrol(template: Manifest, service: str) -> None:
    """Spans would be named by an `app` label, which a chart may share among its services, and a service that calls a
    peer as it starts would find the way closed until its proxy is up. A chart's own settings for the proxy stand.
    """
    metadata = template["metadata"]
    metadata["labels"] = metadata["labels"] | {"service.istio.io/canonical-name": service.rstrip("_.-")}
    proxy = json.dumps({"holdApplicationUntilProxyStarts": True, "tracingServiceName": "CANONICAL_NAME_ONLY"})
    metadata["annotations"] = {"proxy.istio.io/config": proxy} | (metadata.get("annotations") or {})


def bypass(template: Manifest, ports: Iterable[int]) -> None:
    """Test traffic enters the target's pod at the recorder's port, and goes on by loopback, which Istio leaves be."""
    notes = template["metadata"]["annotations"] = template["metadata"].get("annotations") or {}
    key = "traffic.sidecar.istio.io/excludeInboundPorts"
    notes[key] = ",".join(filter(None, (notes.get(key), *map(str, ports))))


def _named(version: str, kind: str, spec: Manifest) -> Manifest:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": "resthound"}, "spec": spec}
