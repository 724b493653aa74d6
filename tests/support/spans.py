"""Spans as they go over the wire, from builders and from the real OpenTelemetry SDK."""

import asyncio

from opentelemetry import trace
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from resthound.model.http import Exchange, Request, Response

CALLER = "00000000000000ca"


def trace_id(number):
    return f"{0xABC:016x}{number:016x}"


def span_id(number):
    return f"{number:016x}"


def sent(number=1, status=500, request_id=None):
    """An exchange whose request carried trace `number`."""
    request = Request("GET", b"/", ((b"traceparent", f"00-{trace_id(number)}-{CALLER}-01".encode()),))
    return Exchange(number, request, Response(status), trace_id=trace_id(number), request_id=request_id)


def otlp_span(number=1, own=1, parent=CALLER, kind=2, attributes=None, **fields):
    values = [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for key, value in (attributes or {}).items()
    ]
    ids = {"traceId": trace_id(number), "spanId": span_id(own), "parentSpanId": parent}
    return ids | {"name": "GET", "kind": kind, "startTimeUnixNano": "1000", "attributes": values} | fields


def otlp_json(*spans, service="gateway"):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]}


def otlp_protobuf(*spans, service="gateway"):
    """The same spans that `otlp_json` takes."""
    data = TracesData()
    resource = data.resource_spans.add()
    resource.resource.attributes.add(key="service.name").value.string_value = service
    scope = resource.scope_spans.add()
    for span in spans:
        ids = [bytes.fromhex(span[key]) for key in ("traceId", "spanId", "parentSpanId")]
        built = scope.spans.add(trace_id=ids[0], span_id=ids[1], parent_span_id=ids[2], kind=span["kind"])
        built.name, built.start_time_unix_nano = span["name"], int(span["startTimeUnixNano"])
        built.end_time_unix_nano = int(span.get("endTimeUnixNano", 0))
        for pair in span["attributes"]:
            value = built.attributes.add(key=pair["key"]).value
            if "intValue" in pair["value"]:
                value.int_value = int(pair["value"]["intValue"])
            else:
                value.string_value = pair["value"]["stringValue"]
    return data.SerializeToString()


def zipkin_span(number=1, own=1, parent=CALLER, kind="SERVER", service="gateway", **fields):
    ids = {"traceId": trace_id(number), "id": span_id(own), "parentId": parent}
    return ids | {"kind": kind, "timestamp": 1000, "duration": 5, "localEndpoint": {"serviceName": service}} | fields


def fail_in_stock(make_exporter, number, entry_attributes=None):
    """Traces, with the SDK, a request that `gateway` passes to `stock`, which raises."""
    providers = [TracerProvider(resource=Resource({"service.name": name})) for name in ("gateway", "stock")]
    for provider in providers:
        provider.add_span_processor(SimpleSpanProcessor(make_exporter()))
    gateway, stock = (provider.get_tracer("test") for provider in providers)
    context = TraceContextTextMapPropagator().extract({"traceparent": f"00-{trace_id(number)}-{CALLER}-01"})
    failed = {"http.request.method": "GET", "http.response.status_code": 500}
    with (
        gateway.start_as_current_span("GET /a", context, trace.SpanKind.SERVER, failed | (entry_attributes or {})),
        gateway.start_as_current_span(
            "GET", kind=trace.SpanKind.CLIENT, attributes=failed | {"url.full": "http://stock:81/b/1"}
        ),
        stock.start_as_current_span(
            "GET /b/{id}", kind=trace.SpanKind.SERVER, attributes=failed | {"http.route": "/b/{id}"}
        ) as span,
    ):
        try:
            raise KeyError("sku")
        except KeyError as error:
            span.record_exception(error)
    for provider in providers:
        provider.shutdown()


def assert_failed_in_stock(spans):
    by_role = {(span.service, span.kind): span for span in spans}
    entry, call, callee = by_role["gateway", "server"], by_role["gateway", "client"], by_role["stock", "server"]
    assert len(spans) == 3
    assert (entry.parent_id, call.parent_id, callee.parent_id) == (CALLER, entry.span_id, call.span_id)
    assert {(span.status, span.error, span.method) for span in spans} == {(500, True, "GET")}
    assert (call.peer, call.path, callee.route) == ("stock:81", "/b/1", "/b/{id}")
    assert entry.start <= callee.start <= callee.end
    [thrown] = callee.exceptions
    assert (thrown.type, thrown.message) == ("KeyError", "'sku'")
    assert "fail_in_stock" in thrown.stack


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.02)
