import pytest

from resthound.capture.traces.conventions import build_span, thrown_in
from resthound.model.traces import SpanKind, Thrown

ISTIO = {"http.status_code": "0", "error": "true", "istio.namespace": "run-7", "response_flags": "UH"}
ISTIO |= {"upstream_cluster": "outbound|80|v1|stock.run-7.svc.cluster.local", "http.url": "http://stock/a?b"}
SPRING = {"method": "GET", "uri": "/pets/{id}", "status": "500", "outcome": "SERVER_ERROR", "http.url": "/pets/7"}


@pytest.mark.parametrize(
    ("kind", "attributes", "expected"),
    [
        (
            "server",
            {"http.method": "GET", "http.status_code": "503", "http.target": "/a?b"},
            {"method": "GET", "status": 503, "path": "/a", "error": True},
        ),
        ("server", {"http.status_code": 200, "http.response.status_code": 404}, {"status": 404, "error": False}),
        ("server", {"http.request.method": "_OTHER", "http.request.method_original": "ODD"}, {"method": "ODD"}),
        ("server", {"server.address": "itself"}, {"peer": None}),
        ("client", {"net.peer.name": "stock", "net.peer.port": 81}, {"peer": "stock:81"}),
        ("client", {"url.full": "http://me:secret@stock:81/a?key=1"}, {"peer": "stock:81", "path": "/a"}),
        ("client", {"peer.service": "stock", "server.address": "10.0.0.1"}, {"peer": "stock"}),
        ("client", {"error.type": "TimeoutError"}, {"error": True, "message": "TimeoutError", "status": None}),
        (
            "client",
            ISTIO,
            {"service": "web", "peer": "stock", "status": None, "error": True, "route": None, "message": ""},
        ),
        ("server", {"node_id": "sidecar~10.0.0.1~web-1.run-7~run-7.svc.cluster.local"}, {"service": "web"}),
        (
            "server",
            {"user.name": "ann", "db.system": "sqlite"},
            {"service": "web.run-7", "attributes": {"db.system": "sqlite"}},
        ),
        (
            "server",
            SPRING | {"exception": "none"},
            {"method": "GET", "route": "/pets/{id}", "path": "/pets/7", "status": 500, "exceptions": ()},
        ),
        (
            "server",
            SPRING | {"exception": "NullPointerException", "error": "no pet"},
            {"exceptions": (Thrown("NullPointerException", "no pet"),)},
        ),
        ("server", SPRING | {"uri": "NOT_FOUND", "status": "404"}, {"route": None, "error": False}),
        (
            "client",
            SPRING | {"status": "IO_ERROR", "client.name": "vets", "http.url": "http://vets:81/"},
            {"status": None, "error": True, "peer": "vets:81"},
        ),
        ("client", {"method": "get_multi", "status": "500"}, {"method": None, "status": None}),
        (
            "client",
            {"rpc.service": "a.Cart", "rpc.method": "Get", "rpc.grpc.status_code": 5},
            {"route": "a.Cart/Get", "rpc_status": 5, "error": True},
        ),
        ("server", {"rpc.grpc.status_code": 5}, {"error": False}),
        (
            "server",
            {"rpc.method": "a.Cart/Get", "rpc.response.status_code": "UNAVAILABLE"},
            {"route": "a.Cart/Get", "rpc_status": 14, "error": True},
        ),
        ("internal", {"error": ""}, {"error": True}),
        ("internal", {"error": False}, {"error": False}),
        (
            "internal",
            {"otel.status_code": "ERROR", "otel.status_description": "why"},
            {"error": True, "message": "why"},
        ),
    ],
)
def test_every_convention_gives_the_same_fields(kind, attributes, expected):
    span = build_span("t", "s", None, "web.run-7", "GET", SpanKind(kind), 1, 2, attributes)
    assert {name: getattr(span, name) for name in expected} == expected


def test_asgis_send_span_is_not_a_failure_of_its_own():
    attributes = {"http.status_code": 500}
    span = build_span("t", "s", "p", "web", "GET /a http send", SpanKind.INTERNAL, 1, 2, attributes, failed=True)
    assert (span.status, span.error) == (None, False)


def test_only_exception_events_are_exceptions_and_a_long_stack_keeps_both_ends():
    assert thrown_in("retry", {"message": "again"}) == ()
    [thrown] = thrown_in("error", {"error.kind": "IOError", "stack": "first" + "x" * 100_000 + "last"})
    assert (thrown.type, thrown.stack[:5], thrown.stack[-4:]) == ("IOError", "first", "last")
    assert len(thrown.stack) < 40_000


def test_the_newest_name_of_a_grpc_status_is_read():
    attributes = {"rpc.system.name": "grpc", "rpc.status_code": "NOT_FOUND"}
    span = build_span("1" * 32, "1" * 16, None, "stock", "Get", SpanKind.SERVER, 0, 1, attributes)
    assert (span.rpc_status, span.error) == (5, False)
