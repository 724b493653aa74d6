"""Runs the demo shop for tests, and provokes each of its planted faults."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.resources import files
from itertools import count
from pathlib import Path
from uuid import uuid4

import requests

from resthound_shop.topology import CALLS
from tests.support.servers import free_port

PATIENCE = 180
START_ATTEMPTS = 3
AUTH_FILE = Path(str(files("resthound_shop") / "users.yaml"))


@dataclass(frozen=True)
class Shop:
    folder: Path
    urls: dict
    processes: dict
    proxies: dict  # service -> the URL at which its callers look for it, where that is not its own

    @property
    def url(self):
        return self.urls["gateway"]

    @property
    def spec_url(self):
        return f"{self.url}/openapi.json"

    @property
    def inject_flags(self):
        """The flags with which `resthound test` listens where the callers look."""
        return [f"--inject={name}={url.rpartition(':')[2]}:{self.urls[name]}" for name, url in self.proxies.items()]

    def planted(self):
        """The ground truth so far: dicts of trace_id, fault and service."""
        texts = [path.read_text() for path in sorted(self.folder.glob("planted-*.jsonl"))]
        return [json.loads(line) for text in texts for line in text.split("\n")[:-1]]


@contextmanager
def running_shop(folder, *, otlp_endpoint=None, errors="terse", flaws="present", proxied=()):
    """All six services, with their data, logs and ground truth in `folder`. Leaving flushes their spans.

    The callers of a service in `proxied` use a port on which you must put a proxy. A mapping gives your proxies' URLs.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for _ in range(START_ATTEMPTS):  # Another process can take a free port before the service binds it.
        with ExitStack() as stack:
            free = (f"http://127.0.0.1:{free_port()}" for _ in count())
            urls = {name: next(free) for name in CALLS}
            shop = Shop(
                folder, urls, {}, proxied if isinstance(proxied, dict) else {name: next(free) for name in proxied}
            )
            stack.callback(_stop, shop.processes)
            for name in CALLS:
                shop.processes[name] = _start(shop, name, otlp_endpoint, errors, flaws)
            if all(_became_ready(shop, name) for name in CALLS):
                yield shop
                return
    logs = "\n".join(path.read_text() for path in folder.glob("*.log"))
    raise RuntimeError(f"the shop did not start:\n{logs}")


def _start(shop, name, otlp_endpoint, errors, flaws):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OTEL_")} | {
        "HOST": "127.0.0.1",
        "PORT": shop.urls[name].rpartition(":")[2],
        "DATA_DIR": str(shop.folder / name),
        "ARTIFACT_DIR": str(shop.folder),
        "SHOP_ERRORS": errors,
        "SHOP_FLAWS": flaws,
        "OTEL_SERVICE_NAME": name,
        "NO_PROXY": "*",
        "no_proxy": "*",
        **({"OTEL_EXPORTER_OTLP_ENDPOINT": otlp_endpoint} if otlp_endpoint else {}),
        **{f"{peer.upper()}_URL": (shop.urls | shop.proxies)[peer] for peer in CALLS[name]},
    }
    with (shop.folder / f"{name}.log").open("ab") as log:
        command = [sys.executable, "-m", "resthound_shop", name]
        return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def _became_ready(shop, name):
    deadline = time.monotonic() + PATIENCE
    while shop.processes[name].poll() is None and time.monotonic() < deadline:
        try:
            if Client(shop.urls[name]).send("GET", "/health").json() == {"service": name}:
                return True
        except requests.RequestException:
            pass
        time.sleep(0.1)
    return False


def _stop(processes):
    try:
        for process in processes.values():
            process.terminate()
        for process in processes.values():
            process.wait(PATIENCE)
    finally:
        for process in processes.values():
            process.kill()
            process.wait()


class Client:
    """Calls the shop, each request under a trace id of its own, and keeps the responses."""

    def __init__(self, url, user=None):
        self.url = url.rstrip("/")
        self.login = {"Authorization": f"Bearer shop-token-{user}"} if user else {}
        self.responses = []

    def send(self, method, path, body=None, *, data=None, headers=None, **query):
        headers = {"traceparent": f"00-{uuid4().hex}-{uuid4().hex[:16]}-01", **self.login, **(headers or {})}
        with requests.Session() as session:
            session.trust_env = False
            response = session.request(
                method, self.url + path, json=body, data=data, params=query, headers=headers, timeout=PATIENCE
            )
        self.responses.append(response)
        return response

    def ok(self, method, path, body=None, **query):
        response = self.send(method, path, body, **query)
        assert 200 <= response.status_code < 300, f"{method} {path}: {response.status_code} {response.text}"
        return response

    def create(self, path, **body):
        return self.ok("POST", path, body).json()["id"]

    def customer(self, **fields):
        return self.create("/customers", **{"name": "Test", "email": f"{uuid4().hex}@example.com", **fields})

    def address(self, customer):
        return self.create(f"/customers/{customer}/addresses", **ADDRESS)

    def category(self):
        return self.create("/categories", name=uuid4().hex)

    def product(self, category=1):
        return self.create("/products", **new_product(category_id=category))

    def warehouse(self, capacity=100):
        return self.create("/warehouses", name="Annex", country="NL", capacity=capacity)

    def order(self, customer=1, **fields):
        return self.create("/orders", customer_id=customer, items=[ITEM], **fields)

    def pay(self, order):
        return self.create(f"/orders/{order}/payment", method="invoice")


def trace_id(response):
    """The trace id that a `Client` sent. A proxy in between may have replaced it."""
    return response.request.headers["traceparent"].split("-")[1]


ADDRESS = {"street": "2 Canal Street", "city": "Delft", "postcode": "2611 AA", "country": "NL"}
ITEM = {"product_id": 1, "quantity": 1}


def new_product(**fields):
    number = uuid4().int
    letters = "".join(chr(ord("A") + (number >> shift) % 26) for shift in (0, 8, 16, 24))
    return {"sku": f"{letters}-{number % 10**6:06}", "name": "Mug", "category_id": 1, "price_cents": 900, **fields}


def _receipt_deleted_customer(api):
    customer = api.customer()
    order = api.order(customer)
    api.ok("DELETE", f"/customers/{customer}")
    return api.send("GET", f"/orders/{order}/receipt")


def _deleted_category(api):
    category = api.category()
    product = api.product(category)
    api.ok("DELETE", f"/categories/{category}")
    return api.send("GET", f"/products/{product}")


def _twice(api, path, body=None):
    api.ok("POST", path, body)
    return api.send("POST", path, body)


def _ship_to_deleted_address(api):
    address = api.address(1)
    order = api.order(address_id=address)
    api.pay(order)
    api.ok("DELETE", f"/customers/1/addresses/{address}")
    return api.send("POST", f"/orders/{order}/shipment", {"carrier": "dhl"})


def _return_twice(api):
    order = api.order()
    api.pay(order)
    api.ok("POST", f"/orders/{order}/shipment", {"carrier": "dhl"})
    return _twice(api, f"/orders/{order}/returns", {"reason": "damaged"})


def _refund_deleted_customer(api):
    customer = api.customer()
    payment = api.pay(api.order(customer))
    api.ok("DELETE", f"/customers/{customer}")
    return api.send("POST", f"/payments/{payment}/refunds", {})


def _pay(api, order, **payment):
    return api.send("POST", f"/orders/{order}/payment", payment)


def _order(api, *items):
    return api.send("POST", "/orders", {"customer_id": 1, "items": items})


# Each takes a Client and returns the response that hit the fault. They read the seeded rows, and never spoil them.
SCENARIOS = {
    "unknown-currency": lambda api: api.send("GET", "/products/1/price", currency="JPY"),
    "malformed-cursor": lambda api: api.send("GET", "/orders", cursor="abc"),
    "receipt-not-latin-1": lambda api: api.send("GET", f"/orders/{api.order(api.customer(name='顧客'))}/receipt"),
    "receipt-deleted-customer": _receipt_deleted_customer,
    "email-taken-on-update": lambda api: api.send("PATCH", "/customers/2", {"email": "first@example.com"}),
    "postcode-without-space": lambda api: api.send(
        "POST", "/customers/1/addresses", ADDRESS | {"country": "GB", "postcode": "YO17HH"}
    ),
    "loyalty-without-birth-date": lambda api: api.send("GET", f"/customers/{api.customer()}/loyalty"),
    "text-without-phone": lambda api: _pay(api, api.order(api.customer(text_alerts=True)), method="invoice"),
    "page-overflow": lambda api: api.send("GET", "/products", page=2**63 - 1),
    "unknown-sort-key": lambda api: api.send("GET", "/products", sort="weight"),
    "search-syntax": lambda api: api.send("GET", "/products", q="it's"),
    "slug-not-ascii": lambda api: api.send("POST", "/products", new_product(name="Café")),
    "null-in-product-update": lambda api: api.send("PATCH", "/products/1", {"price_cents": None}),
    "rating-without-reviews": lambda api: api.send("GET", f"/products/{api.product()}/rating"),
    "empty-category-prices": lambda api: api.send("GET", f"/categories/{api.category()}/price-range"),
    "only-product-in-category": lambda api: api.send("GET", f"/products/{api.product(api.category())}/recommendations"),
    "deleted-category": _deleted_category,
    "heavy-parcel-retries": lambda api: api.send("GET", "/shipping/quote", country="DE", weight_grams=40_000),
    "level-overflow": lambda api: api.send(
        "POST", "/products/1/stock/adjustments", {"warehouse_id": 1, "delta": 2**63}
    ),
    "forecast-over-no-days": lambda api: api.send("GET", "/products/1/stock/forecast", days=0),
    "repeated-order-line": lambda api: _order(api, ITEM, ITEM),
    "zero-capacity": lambda api: api.send("GET", f"/warehouses/{api.warehouse(capacity=0)}"),
    "transfer-never-stocked": lambda api: api.send(
        "POST",
        "/products/1/stock/transfers",
        {"from_warehouse_id": api.warehouse(), "to_warehouse_id": 1, "quantity": 1},
    ),
    "december-report": lambda api: api.send("GET", "/reports/sales", year=2024, month=12),
    "coupon-expiry-overflow": lambda api: api.send(
        "POST", "/coupons", {"code": "FOREVER", "percent_off": 5, "valid_days": 2**31 - 1}
    ),
    "order-without-items": _order,
    "order-unknown-product": lambda api: _order(api, ITEM | {"product_id": 999_999}),
    "ship-before-payment": lambda api: api.send("POST", f"/orders/{api.order()}/shipment", {"carrier": "dhl"}),
    "cancel-twice": lambda api: _twice(api, f"/orders/{api.order()}/cancellation"),
    "ship-to-deleted-address": _ship_to_deleted_address,
    "return-twice": _return_twice,
    "card-without-number": lambda api: _pay(api, api.order(), method="card"),
    "card-number-with-spaces": lambda api: _pay(api, api.order(), method="card", card_number="4242 4242 4242 4242"),
    "pay-twice": lambda api: _twice(api, f"/orders/{api.order()}/payment", {"method": "invoice"}),
    "refund-nothing-left": lambda api: _twice(api, f"/payments/{api.pay(api.order())}/refunds", {}),
    "refund-deleted-customer": _refund_deleted_customer,
}


def _at_url(scenario):
    return lambda url: scenario(Client(url))


# Fault name -> function of a base URL, which returns the `requests.Response` that hit the fault.
TRIGGERS = {name: _at_url(scenario) for name, scenario in SCENARIOS.items()}
