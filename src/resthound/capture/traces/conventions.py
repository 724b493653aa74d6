"""Turns attributes, named by any convention, into the fields of a `Span`.

Understood are OpenTelemetry's old and stable names, OpenTracing's, Brave's, Spring Micrometer's, Envoy's and Istio's.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, make_dataclass
from functools import lru_cache
from typing import Any, Final, TypeAlias

from resthound.capture.traces.decoding import parse_json
from resthound.model.traces import Link, Span, SpanKind, Thrown

Attributes: TypeAlias = Mapping[str, Any]

# For each meaning, its names in order of preference.
_NAMES: Final = {
    "method": ("http.request.method_original", "http.request.method", "http.method"),
    "status": ("http.response.status_code", "http.status_code", "response_status_code", "client_status_code"),
    "route": ("http.route", "url.template", "http.template"),
    "path": ("url.path", "http.target", "http.path", "http.uri"),
    "url": ("url.full", "http.url"),
    "host": ("server.address", "net.peer.name", "peer.hostname", "client.name"),
    "port": ("server.port", "net.peer.port", "peer.port"),
    "address": ("network.peer.address", "net.sock.peer.addr", "net.peer.ip", "peer.ipv4", "peer.ipv6"),
    "callee": ("peer.service", "service.peer.name"),
    "request_id": ("guid:x-request-id", "http.request.header.x-request-id", "http.request.header.x_request_id",
                   "x-request-id", "http.request_id", "request_id"),
    "rpc_status": ("rpc.grpc.status_code", "rpc.response.status_code", "rpc.status_code", "grpc.status_code"),
    "rpc_service": ("rpc.service",),
    "rpc_method": ("rpc.method", "grpc.path"),
    "message": ("otel.status_description", "error.message", "error.msg", "grpc.error_message", "grpc.message"),
    "error": ("error",),
    "error_type": ("error.type",),
    "otel_status": ("otel.status_code",),
    "namespace": ("istio.namespace",),
    "node": ("node_id",),
    "cluster": ("upstream_cluster.name", "upstream_cluster"),
    "gateway_route": ("spring.cloud.gateway.route.uri",),
    "spring_method": ("method",),
    "spring_status": ("status",),
    "spring_uri": ("uri",),
    "spring_outcome": ("outcome",),
    "spring_exception": ("exception",),
}  # fmt: skip

# What stays in `Span.attributes`: it helps to explain a failure, and no field holds it.
_KEPT: Final = frozenset({
    "code.file.path", "code.filepath", "code.function", "code.function.name", "code.line.number", "code.lineno",
    "code.namespace", "component", "db.collection.name", "db.mongodb.collection", "db.name", "db.namespace",
    "db.operation", "db.operation.name", "db.query.text", "db.response.status_code", "db.sql.table", "db.statement",
    "db.system", "db.system.name", "db.type", "error.type", "graphql.operation.name", "http.request.resend_count",
    "http.resend_count", "jdbc.query[0]", "kafka.topic", "messaging.destination", "messaging.destination.name",
    "messaging.operation", "messaging.system", "mvc.controller.class", "mvc.controller.method", "response_flags",
    "rpc.system", "rpc.system.name", "sql.query", "upstream_cluster",
})  # fmt: skip

# Readers may skip every other attribute without decoding its value.
WANTED: Final = _KEPT.union(*_NAMES.values())

_GRPC_CODES: Final = (
    "OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
    "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED",
    "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED",
)  # fmt: skip
_GRPC_SERVER_FAULTS: Final = frozenset({2, 4, 12, 13, 14, 15})  # gRPC's 5xx, by OpenTelemetry's conventions
_NO_SERVICE: Final = ("unknown_service", "unknown-service", "missing-service-name", "OTLPResourceNoServiceName")
_NO_SPRING_ROUTE: Final = frozenset({"UNKNOWN", "NOT_FOUND", "REDIRECTION", "none"})
_NO_CLUSTER: Final = frozenset({"", "-", "PassthroughCluster", "BlackHoleCluster"})
_URL: Final = re.compile(r"(?:[a-zA-Z][\w+.-]*://)?(?:[^/?#]*@)?([^/?#]*)([^?#]*)")
_CALLS: Final = (SpanKind.CLIENT, SpanKind.PRODUCER)
_TEXT_LIMIT: Final = 2_000
_STACK_LIMIT: Final = 32_000
_MOST_LINKS: Final = 128  # the SDKs' own default
# A frozen class takes six times as long to fill, which would be a sixth of reading a span.
_ThawedSpan: Final = make_dataclass("_ThawedSpan", list(Span.__dataclass_fields__), slots=True)


@dataclass(frozen=True, slots=True, eq=False)
class _Layout:
    """Which of a span's attributes mean what. A system has few sets of names."""

    names: tuple[str, ...] = ()  # those whose values recur from span to span, the preferred ones last
    meanings: tuple[str, ...] = ()
    path: tuple[str, ...] = ()  # the preferred one first, as in the next two
    url: tuple[str, ...] = ()
    request_id: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _Gist:
    """What the recurring attributes say."""

    service: str
    error: bool
    message: str
    status: int | None
    rpc_status: int | None
    method: str | None
    route: str | None
    peer: str | None
    exceptions: tuple[Thrown, ...]


def build_span(
    trace_id: str | None,
    span_id: str | None,
    parent_id: str | None,
    service: str,
    name: str,
    kind: SpanKind,
    start: int,
    end: int,
    attributes: Attributes,
    *,
    failed: bool = False,
    message: str = "",
    exceptions: tuple[Thrown, ...] = (),
    links: Sequence[tuple[str | None, str | None]] = (),
) -> Span | None:
    """None when the span lacks an id. Each link is a trace id and a span id."""
    if not trace_id or not span_id:
        return None
    layout = _layout(tuple(attributes))
    # ASGI's note of sending a reply repeats its status, and starts after the downstream failure that caused it.
    if name.endswith(" http send") and kind is SpanKind.INTERNAL:
        layout, failed, message = _only_kept(layout.kept), False, ""
    host, path = _host_and_path(attributes, layout) if layout.path or layout.url else ("", None)
    texts = [None if (value := attributes[each]) is None else f"{value}"[:_TEXT_LIMIT] for each in layout.names]
    gist = _gist(layout, service, kind, host, *texts)
    error = failed or gist.error
    span: Span = _ThawedSpan(
        trace_id,
        span_id,
        parent_id if parent_id != span_id else None,
        gist.service,
        name[:_TEXT_LIMIT],
        kind,
        start,
        end if end > start else start,
        error,
        (message or gist.message)[:_TEXT_LIMIT] if error else "",
        gist.status,
        gist.rpc_status,
        gist.method,
        gist.route,
        path,
        gist.peer,
        _first_text(attributes, layout.request_id) if layout.request_id else None,
        exceptions or gist.exceptions,
        _kept(attributes, layout.kept) if layout.kept else {},
        tuple(Link(trace, other) for trace, other in links[:_MOST_LINKS] if trace and other) if links else (),
    )
    span.__class__ = Span
    return span


def thrown_in(event: str, fields: Attributes) -> tuple[Thrown, ...]:
    """The exception that an event or log line of a span records, if it records one."""
    event = str(fields.get("event") or event)  # where Jaeger keeps an event's name
    if "exception." in event and "{" in event:
        fields = _spelled_out(event)
    elif event not in ("exception", "error") and "exception.type" not in fields:
        return ()
    kind = fields.get("exception.type") or fields.get("error.kind") or ""
    message = fields.get("exception.message") or fields.get("message") or fields.get("error.object") or ""
    stack = str(fields.get("exception.stacktrace") or fields.get("stack") or "")
    if len(stack) > _STACK_LIMIT:  # Python names the cause at the end, most other languages at the start
        stack = f"{stack[: _STACK_LIMIT // 2]}\n...\n{stack[-_STACK_LIMIT // 2 :]}"
    found = Thrown(str(kind)[:_TEXT_LIMIT], str(message)[:_TEXT_LIMIT], stack)
    return (found,) if kind or message or stack else ()


def _spelled_out(event: str) -> Attributes:
    """Zipkin's annotations are plain text, so exporters write an event as JSON, each with punctuation of its own."""
    try:
        fields: Attributes = parse_json(event[event.index("{") : event.rindex("}") + 1])
    except ValueError:
        return {}
    inner = fields.get("exception")
    return inner if isinstance(inner, dict) else fields


def without_namespace(service: str, namespace: str | None) -> str:
    return service.removesuffix(f".{namespace}") if namespace else service


@lru_cache(maxsize=1024)
def _layout(names: tuple[str, ...]) -> _Layout:
    present = {meaning: tuple(name for name in known if name in names) for meaning, known in _NAMES.items()}
    path, url, request_id = map(present.pop, ("path", "url", "request_id"))
    steady = {name: meaning for meaning, known in present.items() for name in reversed(known)}
    kept = tuple(name for name in names if name in _KEPT)
    return _Layout(tuple(steady), tuple(steady.values()), path, url, request_id, kept)


@lru_cache(maxsize=1024)
def _only_kept(names: tuple[str, ...]) -> _Layout:
    return _Layout(kept=names)


@lru_cache(maxsize=1024)
def _gist(layout: _Layout, service: str, kind: SpanKind, host: str, *texts: str | None) -> _Gist:
    facts = {meaning: text for meaning, text in zip(layout.meanings, texts, strict=True) if text is not None}
    exceptions = _read_spring(facts) if "spring_outcome" in facts or "spring_uri" in facts else ()
    status = _http_status(facts.get("status"))
    rpc_status = _rpc_status(facts["rpc_status"]) if "rpc_status" in facts else None
    return _Gist(
        _service(service, facts),
        (status or 0) >= 500 or _is_marked(facts, kind, rpc_status),
        _message(facts),
        status,
        rpc_status,
        facts.get("method"),
        facts.get("route") or _rpc_route(facts),
        _peer(facts, host) if kind in _CALLS else None,
        exceptions,
    )


def _first_text(attributes: Attributes, names: tuple[str, ...]) -> str | None:
    for name in names:
        if (value := attributes[name]) is not None:
            return str(value)[:_TEXT_LIMIT]
    return None


def _kept(attributes: Attributes, names: tuple[str, ...]) -> dict[str, str | int | float | bool]:
    return {
        name: value if isinstance(value, int) and abs(value) < 2**63 else str(value)[:_TEXT_LIMIT]
        for name in names
        if (value := attributes[name]) is not None
    }


def _read_spring(facts: dict[str, str]) -> tuple[Thrown, ...]:
    """Micrometer's names are common words, so they count only where they appear together."""
    for meaning in ("method", "status"):
        if facts.get(f"spring_{meaning}", "none") != "none":
            facts.setdefault(meaning, facts[f"spring_{meaning}"])
    if (uri := facts.get("spring_uri", "none")) not in _NO_SPRING_ROUTE:
        facts.setdefault("route", "/" if uri == "root" else uri)
    if facts.get("status") in ("IO_ERROR", "CLIENT_ERROR"):
        facts.setdefault("error_type", facts["status"])
    thrown = facts.get("spring_exception", "none")
    return () if thrown.lower() == "none" else (Thrown(thrown, _error_text(facts)),)


def _http_status(text: str | None) -> int | None:
    digits = (text or "")[:3]
    return int(digits) if digits.isdecimal() and int(digits) >= 100 else None


def _rpc_status(text: str) -> int | None:
    if text.isdecimal():
        return int(text) if len(text) < 3 else None
    return _GRPC_CODES.index(text.upper()) if text.upper() in _GRPC_CODES else None


def _is_marked(facts: Mapping[str, str], kind: SpanKind, rpc_status: int | None) -> bool:
    if rpc_status and (kind is not SpanKind.SERVER or rpc_status in _GRPC_SERVER_FAULTS):
        return True
    if "error" in facts and facts["error"].lower() != "false":  # Zipkin's tag counts even when it is empty
        return True
    return "error_type" in facts or facts.get("otel_status") == "ERROR"


def _error_text(facts: Mapping[str, str]) -> str:
    text = facts.get("error", "")
    return "" if text.lower() in ("true", "false") else text


def _message(facts: Mapping[str, str]) -> str:
    return facts.get("message") or _error_text(facts) or facts.get("error_type", "")


def _service(service: str, facts: Mapping[str, str]) -> str:
    if service.startswith(_NO_SERVICE):
        return ""
    if "." not in service:
        return service
    # Istio's node id ends in "~NAMESPACE.svc.cluster.local".
    return without_namespace(service, facts.get("namespace") or facts.get("node", "").rpartition("~")[2].split(".")[0])


def _host_and_path(attributes: Attributes, layout: _Layout) -> tuple[str, str | None]:
    path = _first_text(attributes, layout.path)
    path = path and path.partition("?")[0]
    # Spring Cloud Gateway gives a whole URL, whose host is the gateway's own.
    if path and path.startswith(("http://", "https://")) and (whole := _URL.match(path)):
        path = whole[2] or "/"
    if layout.url and (text := _first_text(attributes, layout.url)) is not None and (url := _URL.match(text)):
        return url[1], path or url[2] or "/"
    return "", path


def _rpc_route(facts: Mapping[str, str]) -> str | None:
    if "rpc_method" not in facts:
        return None
    method = facts["rpc_method"].lstrip("/")
    return f"{facts['rpc_service']}/{method}" if "rpc_service" in facts and "/" not in method else method


def _peer(facts: Mapping[str, str], url_host: str) -> str | None:
    if facts.get("callee"):
        return facts["callee"]
    if routed := _URL.match(facts.get("gateway_route", "")):
        url_host = url_host or routed[1]
    cluster = facts.get("cluster", "").rpartition("|")[2].rstrip(";")  # Istio's is "outbound|PORT|SUBSET|HOST"
    named = "" if cluster in _NO_CLUSTER else cluster
    port = f":{facts['port']}" if "port" in facts else ""
    if not named and facts.get("host", "none") != "none":
        # Micrometer names the host alone, while services on one machine differ only by port.
        named = url_host if url_host.startswith(facts["host"] + ":") else facts["host"] + port
    if not (named := named or url_host) and (address := facts.get("address")):
        named = f"[{address}]{port}" if port and ":" in address else address + port
    if ".svc." in named or named.partition(":")[0].endswith(".svc"):
        return named.partition(".")[0]
    return named or (_rpc_route(facts) or "").rpartition("/")[0] or None
