"""For each flaw, requests that tell whether the shop has it. Each proof returns true if it does."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Barrier
from uuid import uuid4

from tests.support.shop import ADDRESS, ITEM, Client, new_product, trace_id

INVOICE = {"method": "invoice"}
PROOFS = {}


def proof(function):
    PROOFS[function.__name__.replace("_", "-")] = function
    return function


def attributes(span):
    return {attribute.key: attribute.value.string_value for attribute in span.attributes}


def soon(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return result


def at_once(send, count=4):
    barrier = Barrier(count)

    def together(_):
        barrier.wait()
        return send()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(together, range(count)))


def repeatedly(attempt):
    """Requests sent at once need not overlap on a busy machine."""
    return lambda s: any(attempt(s) for _ in range(3 if s.mended else 50))


def race(function):
    PROOFS[function.__name__.replace("_", "-")] = repeatedly(function)


@dataclass
class Scene:
    alice: Client
    bob: Client
    mended: bool  # only for how long to keep trying
    collector: object
    proxies: dict

    def read(self, path, **query):
        return self.alice.ok("GET", path, **query).json()

    def order(self, *products, **fields):
        """The reply to Alice's order of one unit of each product, for a new customer."""
        items = [ITEM | {"product_id": product} for product in products or [1]]
        return self.alice.send("POST", "/orders", {"customer_id": self.alice.customer(), "items": items, **fields})

    def placed(self, *products):
        return self.order(*products).json()["id"]

    def stock(self, product):
        return self.read(f"/products/{product}/stock")

    def spans(self, response):
        """(service, span) of a request. A service exports in order, so a later request's spans come last."""
        self.collector.trace(trace_id(self.alice.ok("GET", "/coupons")), 3)
        return self.collector.trace(trace_id(response), 3, queries=True)

    def settled(self, condition):
        """Whether the condition comes true once the queue has done its work."""
        return soon(condition, 60 if self.mended else 1)


@proof
def others_receipt(s):
    return s.bob.send("GET", f"/orders/{s.placed()}/receipt").ok


@proof
def others_payment(s):
    return s.bob.send("GET", f"/payments/{s.alice.pay(s.placed())}").ok


@proof
def others_orders_by_filter(s):
    return s.bob.ok("GET", "/orders", customer_id=s.order().json()["customer_id"]).json()["items"] != []


@proof
def others_customer_changed(s):
    path = f"/customers/{s.alice.customer()}"
    s.bob.send("PATCH", path, {"name": "Bob"})
    return s.read(path)["name"] == "Bob"


@proof
def others_customer_deleted(s):
    path = f"/customers/{s.alice.customer()}"
    s.bob.send("DELETE", path)
    return s.alice.send("GET", path).status_code == 404


@proof
def others_order_cancelled(s):
    path = f"/orders/{s.placed()}"
    s.bob.send("POST", f"{path}/cancellation")
    return s.read(path)["status"] == "cancelled"


@proof
def others_address_deleted(s):
    customer = s.alice.customer()
    s.bob.send("DELETE", f"/customers/{s.bob.customer()}/addresses/{s.alice.address(customer)}")
    return s.read(f"/customers/{customer}/addresses") == []


@proof
def order_for_others_customer(s):
    customer = s.alice.customer()
    s.bob.send("POST", "/orders", {"customer_id": customer, "items": [ITEM]})
    return s.read("/orders", customer_id=customer)["items"] != []


@proof
def alerts_stay_on(s):
    path = f"/customers/{s.alice.customer(text_alerts=True)}"
    s.alice.ok("PATCH", path, {"text_alerts": False})
    return s.read(path)["text_alerts"]


@proof
def description_erased(s):
    path = f"/products/{s.alice.create('/products', **new_product(description='Blue'))}"
    s.alice.ok("PATCH", path, {"price_cents": 1})
    return s.read(path)["description"] != "Blue"


@proof
def state_not_stored(s):
    path = f"/customers/{s.alice.customer()}/addresses"
    s.alice.create(path, **ADDRESS, state="Holland")
    return s.read(path)[0]["state"] != "Holland"


@proof
def comment_cut_short(s):
    path = f"/products/{s.alice.product()}/reviews"
    s.alice.create(path, author="Test", rating=3, comment="x" * 300)
    return s.read(path)[0]["comment"] != "x" * 300


@proof
def refused_customer_stored(s):
    body = {"name": "Test", "email": f"{uuid4().hex}@example.com", "birth_date": "2999-01-01"}
    assert s.alice.send("POST", "/customers", body).status_code == 400
    return body["email"] in [customer["email"] for customer in s.read("/customers")]


@proof
def refused_update_stored(s):
    path = f"/products/{s.alice.product()}"
    assert s.alice.send("PATCH", path, {"name": "Jug", "category_id": 999_999}).status_code == 404
    return s.read(path)["name"] == "Jug"


@proof
def refused_transfer_arrives(s):
    product = s.alice.product()
    move = {"from_warehouse_id": 1, "to_warehouse_id": s.alice.warehouse(), "quantity": 5}
    assert s.alice.send("POST", f"/products/{product}/stock/transfers", move).status_code == 409
    return s.stock(product)["available"] != 0


@proof
def opening_points(s):
    return s.read(f"/customers/{s.alice.customer(points=500)}")["points"] == 500


@proof
def self_featured(s):
    path = f"/products/{s.alice.product()}"
    s.alice.ok("PATCH", path, {"featured": True})
    return s.read(path)["featured"]


@proof
def max_price_excluded(s):
    category = s.alice.category()
    s.alice.product(category)
    return s.read("/products", category_id=category, max_price=900)["items"] == []


@proof
def status_filtered_after_paging(s):
    s.alice.pay(s.placed())
    s.placed()
    return s.read("/orders", status="paid", limit=1) == {"items": [], "next_cursor": None}


@proof
def percent_sorted_as_text(s):
    s.alice.create("/coupons", code=uuid4().hex[:16].upper(), percent_off=5)
    percents = [coupon["percent_off"] for coupon in s.read("/coupons", sort="percent_off")]
    return percents != sorted(percents)


@proof
def offset_counts_pages(s):
    made = [s.alice.customer() for _ in range(4)]
    return [customer["id"] for customer in s.read("/customers", limit=2, offset=2)] != [made[1], made[0]]


@proof
def one_review_too_many(s):
    s.alice.create("/products/1/reviews", author="Test", rating=3)
    return len(s.read("/products/1/reviews", limit=1)) > 1


@proof
def deleted_category_listed(s):
    category = s.alice.category()
    s.alice.ok("DELETE", f"/categories/{category}")
    return category in [listed["id"] for listed in s.read("/categories", limit=100)]


@race
def category_name_twice(s):
    body = {"name": uuid4().hex}
    return sum(reply.ok for reply in at_once(lambda: s.alice.send("POST", "/categories", body))) > 1


@race
def adjustment_overwritten(s):
    product = s.alice.product()
    at_once(lambda: s.alice.ok("POST", f"/products/{product}/stock/adjustments", {"warehouse_id": 1, "delta": 1}))
    return s.stock(product)["available"] != 4


@race
def refunded_twice(s):
    path = f"/payments/{s.alice.pay(s.placed())}/refunds"
    return sum(reply.ok for reply in at_once(lambda: s.alice.send("POST", path, {"amount_cents": 1000}))) > 1


@race
def shipped_twice(s):
    order = s.placed()
    s.alice.pay(order)
    replies = at_once(lambda: s.alice.send("POST", f"/orders/{order}/shipment", {"carrier": "dhl"}))
    return sum(reply.ok for reply in replies) > 1


@proof
def query_per_order(s):
    for _ in range(3):
        s.placed()
    few, many = (len(s.spans(s.alice.ok("GET", "/orders", limit=limit))) for limit in (1, 3))
    return many > few


@proof
def call_per_item(s):
    def calls(*products):
        return sum(service == "orders" for service, _ in s.spans(s.order(*products)))

    return calls(1, 2, 3) > calls(1)


@proof
def invoice_job_dies(s):
    path = f"/orders/{s.placed()}/invoice"
    reply = s.alice.send("POST", path, {"recipient": "Test"})
    assert reply.status_code == 202
    (producer,) = [span for _, span in s.spans(reply) if span.kind == span.SPAN_KIND_PRODUCER]
    (consumer,) = soon(
        lambda: [span for _, span in s.collector.spans if producer.span_id in [link.span_id for link in span.links]]
    )
    assert consumer.kind == consumer.SPAN_KIND_CONSUMER
    assert consumer.trace_id != producer.trace_id
    died = consumer.status.code == consumer.status.STATUS_CODE_ERROR
    assert s.alice.send("GET", path).status_code == (404 if died else 200)
    return died


@proof
def restocked_twice(s):
    product = s.alice.product()
    order = s.placed(product)
    s.alice.pay(order)
    s.alice.ok("POST", f"/orders/{order}/shipment", {"carrier": "dhl"})
    reply = s.alice.ok("POST", f"/orders/{order}/returns", {"reason": "unwanted"})
    producers = {span.span_id for _, span in s.spans(reply) if span.kind == span.SPAN_KIND_PRODUCER}
    assert soon(lambda: producers <= {span.parent_span_id for _, span in s.collector.spans})
    return {1: False, 2: True}[s.stock(product)["available"]]


@proof
def refused_order_reserves(s):
    product = s.alice.product()
    assert s.order(product, coupon_code="UNKNOWN").status_code == 400
    return s.stock(product)["reserved"] != 0


@proof
def reserved_twice(s):
    product = s.alice.product()
    with s.proxies["stock"].failing("dropped"):
        reply = s.order(product)
    return s.stock(product)["reserved"] != int(reply.ok)


@proof
def product_without_stock(s):
    category = s.alice.category()
    with s.proxies["stock"].failing("error"):
        assert s.alice.send("POST", "/products", new_product(category_id=category)).status_code >= 500
    return s.read("/products", category_id=category)["items"] != []


@proof
def charged_but_unpaid(s):
    order = s.placed()
    with s.proxies["payments"].failing("dropped"):
        s.alice.send("POST", f"/orders/{order}/payment", INVOICE)
    assert s.read("/payments")[0]["order_id"] == order
    return s.read(f"/orders/{order}")["status"] != "paid"


@proof
def points_never_awarded(s):
    order = s.order().json()
    with s.proxies["accounts"].failing("error"):
        s.alice.pay(order["id"])
    return not s.settled(lambda: s.read(f"/customers/{order['customer_id']}")["points"])


@proof
def cancelled_but_reserved(s):
    product = s.alice.product()
    order = s.placed(product)
    with s.proxies["stock"].failing("refused"):
        s.alice.ok("POST", f"/orders/{order}/cancellation")
    return not s.settled(lambda: s.stock(product)["reserved"] == 0)


@proof
def stock_retry_storm(s):
    with s.proxies["stock"].failing("error", times=100) as failed:
        assert s.alice.send("GET", "/products/1").status_code >= 500
    return {1: False, 18: True}[len(failed)]
