"""The running shop: its planted faults, its document and its spans."""

import json
import re
from urllib.parse import urlsplit

import jsonschema_rs
import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from resthound_shop.planted import FAULTS
from tests.shop.flaw_proofs import soon
from tests.support.shop import ADDRESS, ITEM, SCENARIOS, TRIGGERS, new_product, trace_id


def noted(shop, responses):
    traces = {trace_id(response) for response in responses}
    return [line for line in shop.planted() if line["trace_id"] in traces]


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_a_planted_fault_is_provoked_and_noted_once_under_its_service(shop, api, collector, fault):
    response = SCENARIOS[fault.name](api)
    if fault.kind == "timeout":  # The caller has given up; the callee is done only when its span arrives.
        collector.trace(trace_id(response), 3)
    if fault.masked:
        assert response.status_code in (200, 201)
    else:
        assert response.status_code == (504 if fault.kind == "timeout" else 500)
        assert response.json() == {"detail": "Internal Server Error"}
    assert len(api.responses) == fault.depth
    assert noted(shop, api.responses) == [
        {"trace_id": trace_id(response), "fault": fault.name, "service": fault.service}
    ]


def browse(api):
    category = api.category()
    product = api.product(category)
    api.product(category)
    warehouse = api.warehouse()
    api.ok("PATCH", f"/products/{product}", {"name": "Large mug"})
    api.create(f"/products/{product}/reviews", author="Test", rating=5)
    api.ok("POST", f"/products/{product}/stock/adjustments", {"warehouse_id": 1, "delta": 9})
    move = {"from_warehouse_id": 1, "to_warehouse_id": warehouse, "quantity": 4}
    api.ok("POST", f"/products/{product}/stock/transfers", move)
    for view in ("", "/price", "/reviews", "/rating", "/stock", "/stock/forecast", "/recommendations"):
        assert api.ok("GET", f"/products/{product}{view}").json()
    assert [found["id"] for found in api.ok("GET", "/products", q="large").json()["items"]] == [product]
    assert api.ok("GET", f"/warehouses/{warehouse}").json()["utilisation"] == 0.04
    api.ok("GET", f"/categories/{category}/price-range")
    api.ok("DELETE", f"/products/{product}")
    api.ok("DELETE", f"/categories/{category}")


def buy(api):
    customer = api.customer(birth_date="1990-05-17")
    address = api.address(customer)
    coupon = api.create("/coupons", code="HALF", percent_off=50)
    order = api.order(customer, address_id=address, coupon_code="HALF")
    payment = api.create(f"/orders/{order}/payment", method="card", card_number="4242424242424242")
    api.ok("POST", f"/orders/{order}/shipment", {"carrier": "ups"})
    api.create(f"/orders/{order}/returns", reason="unwanted")
    api.create(f"/payments/{payment}/refunds", amount_cents=100)
    api.ok("POST", f"/orders/{order}/invoice", {"recipient": "Test", "vat_number": "NL123456789"})
    assert soon(lambda: api.send("GET", f"/orders/{order}/invoice").ok)
    api.ok("POST", f"/orders/{api.order(customer)}/cancellation")
    cursor = api.ok("GET", "/orders", limit=1).json()["next_cursor"]
    assert api.ok("GET", "/orders", limit=1, cursor=cursor).json()["items"][0]["id"] == order
    assert api.ok("GET", f"/orders/{order}").json()["total_cents"] == 650 // 2 + 490
    api.ok("PATCH", f"/customers/{customer}", {"phone": "+31 600000000"})
    for path in (f"/orders/{order}/receipt", f"/payments/{payment}", "/reports/sales?year=2024&month=3"):
        api.ok("GET", path)
    for view in ("", "/addresses", "/loyalty"):
        api.ok("GET", f"/customers/{customer}{view}")
    for path in (f"/coupons/{coupon}", f"/customers/{customer}/addresses/{address}", f"/customers/{customer}"):
        api.ok("DELETE", path)


def conforming_operation(document, response):
    """The id of the operation that was called, having checked the response against it."""
    path = re.sub(r"\d+", "{}", urlsplit(response.url).path)
    item = next(item for template, item in document["paths"].items() if re.sub(r"{\w+}", "{}", template) == path)
    operation = item[response.request.method.lower()]
    documented = operation["responses"][str(response.status_code)]
    if response.status_code != 204:
        media_type = response.headers["Content-Type"].partition(";")[0]
        schema = documented["content"][media_type]["schema"] | {"components": document["components"]}
        jsonschema_rs.validate(schema, response.json() if media_type == "application/json" else response.text)
    return operation["operationId"]


def test_every_operation_has_a_happy_path_that_matches_the_document(shop, api):
    document = api.ok("GET", "/openapi.json").json()
    api.responses.clear()
    browse(api)
    buy(api)
    for collection in ("/customers", "/categories", "/warehouses", "/coupons", "/payments"):
        assert api.ok("GET", collection).json()
    assert noted(shop, api.responses) == []
    # The one call with a short time-out, which a starved machine can miss.
    assert any(api.send("GET", "/shipping/quote", country="FR", weight_grams=31_500).ok for _ in range(20))
    reached = {conforming_operation(document, response) for response in api.responses if response.ok}
    assert reached == {operation["operationId"] for item in document["paths"].values() for operation in item.values()}


HOSTILE_JSON = [
    '"\\ud800"',
    '"a\\u0000b"',
    "NaN",
    "-Infinity",
    "1e999",
    str(2**64),
    str(-(2**64)),
    "[[]]",
    "null",
    "true",
]
VALID_BODIES = {
    "/customers": {"name": "Test", "email": "odd@example.com", "phone": "123456", "birth_date": "1990-01-01"},
    "/customers/2/addresses": ADDRESS,
    "/products": new_product(description="Blue", initial_stock=1),
    "/orders": {"customer_id": 2, "items": [ITEM], "note": "Ring twice"},
}


@pytest.mark.parametrize("path", VALID_BODIES)
def test_hostile_values_hit_nothing_unplanted(shop, api, path):
    for field in VALID_BODIES[path]:
        template = json.dumps(VALID_BODIES[path] | {field: "@@"})
        for value in HOSTILE_JSON:
            api.send("POST", path, data=template.replace('"@@"', value), headers={"Content-Type": "application/json"})
    for media_type in ("application/json", "text/plain", "multipart/form-data"):
        api.send("POST", path, data=b"\xff\x00{", headers={"Content-Type": media_type})
    assert [response.request.body for response in api.responses if response.status_code >= 500] == []
    assert noted(shop, api.responses) == []


def test_spans_follow_a_failure_down_to_the_exception(shop, collector):
    spans = collector.trace(trace_id(TRIGGERS["pay-twice"](shop.url)), 5)
    assert [(service, span.kind) for service, span in spans] == [
        ("gateway", Span.SPAN_KIND_SERVER),
        ("gateway", Span.SPAN_KIND_CLIENT),
        ("orders", Span.SPAN_KIND_SERVER),
        ("orders", Span.SPAN_KIND_CLIENT),
        ("payments", Span.SPAN_KIND_SERVER),
    ]
    assert [span.parent_span_id for _, span in spans[1:]] == [span.span_id for _, span in spans[:-1]]
    assert spans[0][1].name == "POST /orders/{order_id}/payment"
    (event,) = spans[-1][1].events
    details = {attribute.key: attribute.value.string_value for attribute in event.attributes}
    assert details["exception.type"] == "sqlite3.IntegrityError"
    assert "in charge" in details["exception.stacktrace"]
    assert not re.search("pay-twice|truth|ledger", details["exception.stacktrace"])


def test_a_masked_failure_shows_in_the_trace(shop, collector):
    spans = collector.trace(trace_id(TRIGGERS["text-without-phone"](shop.url)), 7)
    assert [service for service, span in spans if span.events] == ["accounts"]


def test_health_is_not_traced(api, collector):
    health = api.ok("GET", "/health")
    collector.trace(trace_id(api.ok("GET", "/coupons")), 3)
    assert collector.trace(trace_id(health), 0) == []
