"""Envoy sidecars that trace a system's HTTP calls, with no mesh and no privileges. Pure.

Calls come in through Envoy because the Service is pointed at it, and go out through it because the pod's hosts file
gives each peer a loopback address. The recorder talks to the target's own port, and so meets neither.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

from resthound.lab.bench.backend import Address
from resthound.lab.kubernetes.capacity import Manifest
from resthound.lab.kubernetes.pods import extend, literal
from resthound.lab.kubernetes.topology import Part, Port

RESOURCES = {"requests": {"cpu": "20m", "memory": "64Mi"}}

_FIRST_INBOUND = 29910
_TYPES = "type.googleapis.com/envoy"


@dataclass(frozen=True, slots=True)
class _Hop:
    direction: str
    listener: Address
    cluster: str  # named as Istio names them, which is how a span tells its callee
    upstream: Address


def add_sidecar(part: Part, peers: Iterable[Part], namespace: str, collector: Address, image: str) -> None:
    ports = [port for port in part.ports if port.http and not port.headless]
    if not ports:
        return
    inbound = dict(zip(dict.fromkeys(port.number for port in ports), count(_FIRST_INBOUND)))
    for port in ports:
        port.entry["targetPort"] = inbound[port.number]
    hops = [
        _Hop("INBOUND", Address("0.0.0.0", ours), f"inbound|{theirs}||", Address("127.0.0.1", theirs))
        for theirs, ours in inbound.items()
    ]
    for number, (host, served) in enumerate(_interceptable(part, peers).items()):
        alias, real = f"127.1.{number // 250}.{number % 250 + 1}", f"{host}.{namespace}.svc"
        extend(part.spec, "hostAliases", [{"ip": alias, "hostnames": [host]}])
        hops += [
            _Hop("OUTBOUND", Address(alias, each), f"outbound|{each}||{real}", Address(real, each)) for each in served
        ]
    config = literal(json.dumps(_bootstrap(part.name, hops, collector)))
    part.spec["containers"].append(
        {
            "name": "envoy",
            "image": image,
            "command": ["envoy", "--disable-hot-restart", "--concurrency", "1", "-l", "error", "--config-yaml", config],
            "resources": RESOURCES,
            "startupProbe": {"tcpSocket": {"port": _FIRST_INBOUND}, "periodSeconds": 1, "failureThreshold": 3600},
        }
    )


def _interceptable(part: Part, peers: Iterable[Part]) -> dict[str, list[int]]:
    """By Service. A port that the caller itself listens on cannot be taken; then only the callee's span is made."""
    declared = {port["containerPort"] for each in part.spec["containers"] for port in each.get("ports") or ()}
    taken = declared | {port.number for port in part.ports}
    by_host: dict[str, list[Port]] = {}
    for port in (port for peer in peers if peer is not part for port in peer.ports):
        by_host.setdefault(port.host, []).append(port)
    return {
        host: [port.entry["port"] for port in ports]
        for host, ports in by_host.items()
        if all(port.http and not port.headless and port.entry["port"] not in taken for port in ports)
    }


def _bootstrap(name: str, hops: Sequence[_Hop], collector: Address) -> Manifest:
    clusters = {hop.cluster: hop.upstream for hop in hops} | {"spans": collector}
    flushing = {"tracing.zipkin.flush_interval_ms": 200, "tracing.zipkin.min_flush_spans": 100}
    return {
        "node": {"id": name, "cluster": name},
        "layered_runtime": {"layers": [{"name": "static", "static_layer": flushing}]},
        "static_resources": {
            "listeners": [_listener(hop) for hop in hops],
            "clusters": [_cluster(cluster, upstream) for cluster, upstream in clusters.items()],
        },
    }


def _listener(hop: _Hop) -> Manifest:
    tracer = {
        "@type": f"{_TYPES}.config.trace.v3.ZipkinConfig",
        "collector_cluster": "spans",
        "collector_endpoint": "/api/v2/spans",
        "collector_endpoint_version": "HTTP_JSON",
        "trace_id_128bit": True,
        "shared_span_context": False,
        "trace_context_option": "USE_B3_WITH_W3C_PROPAGATION",  # a service may pass on either
    }
    route = {"match": {"prefix": "/"}, "route": {"cluster": hop.cluster, "timeout": "0s"}}
    router = {"@type": f"{_TYPES}.extensions.filters.http.router.v3.Router"}
    manager = {
        "@type": f"{_TYPES}.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager",
        "stat_prefix": hop.direction.lower(),
        "preserve_external_request_id": True,
        "http_protocol_options": {"accept_http_10": True},
        "tracing": {"provider": {"name": "envoy.tracers.zipkin", "typed_config": tracer}},
        "route_config": {"virtual_hosts": [{"name": "all", "domains": ["*"], "routes": [route]}]},
        "http_filters": [{"name": "envoy.filters.http.router", "typed_config": router}],
    }
    return {
        "address": _socket(hop.listener),
        "traffic_direction": hop.direction,
        "filter_chains": [{"filters": [{"name": "http", "typed_config": manager}]}],
    }


def _cluster(name: str, upstream: Address) -> Manifest:
    endpoints = [{"lb_endpoints": [{"endpoint": {"address": _socket(upstream)}}]}]
    return {
        "name": name,
        "type": "STRICT_DNS",
        "dns_lookup_family": "V4_ONLY",
        "connect_timeout": "10s",
        "load_assignment": {"cluster_name": name, "endpoints": endpoints},
    }


def _socket(address: Address) -> Manifest:
    return {"socket_address": {"address": address.host, "port_value": address.port}}
