"""The flaws that give no 5xx: each is there, each can be mended, and what only looks like one is none."""

import threading
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from resthound_shop.flaws import FLAWS
from resthound_shop.planted import FAULTS
from studies.shop_flaws import score
from tests.shop.flaw_proofs import INVOICE, PROOFS, Scene, at_once, attributes, soon
from tests.support.shop import ADDRESS, SCENARIOS, Client, new_product, running_shop, trace_id


class FailingProxy(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Forward)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.target = None
        self.plan = []
        self.failed = []

    @contextmanager
    def failing(self, how, times=1):
        self.plan, self.failed = [how] * times, []
        try:
            yield self.failed
        finally:
            self.plan = []
        assert self.failed


class _Forward(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        how = self.server.plan.pop() if self.server.plan else None
        if how:
            self.server.failed.append(self.path)
        status, content = 500, b"{}"
        if how in (None, "dropped"):
            connection = HTTPConnection(self.server.target.removeprefix("http://"))
            connection.request(self.command, self.path, body, dict(self.headers))
            reply = connection.getresponse()
            status, content = reply.status, reply.read()
            connection.close()
        if how in (None, "error"):
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module", params=["present", "mended"])
def edition(request, tmp_path_factory, collector):
    with ExitStack() as stack:
        proxies = {name: stack.enter_context(FailingProxy()) for name in ("stock", "payments", "accounts")}
        urls = {name: proxy.url for name, proxy in proxies.items()}
        folder = tmp_path_factory.mktemp("shop")
        shop = stack.enter_context(running_shop(folder, otlp_endpoint=collector.url, flaws=request.param, proxied=urls))
        for name, proxy in proxies.items():
            proxy.target = shop.urls[name]
            threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
            stack.callback(proxy.shutdown)
        yield (
            shop,
            Scene(Client(shop.url, "alice"), Client(shop.url, "bob"), request.param == "mended", collector, proxies),
        )


@pytest.fixture
def s(edition):
    return edition[1]


def test_each_flaw_has_a_proof_a_line_in_the_manual_and_its_own_check_and_operation():
    manual = (Path(__file__).parents[2] / "docs" / "shop.md").read_text()
    assert [flaw.name for flaw in FLAWS] == list(PROOFS)
    assert len({(flaw.check, flaw.operation) for flaw in FLAWS}) == len(FLAWS)
    for flaw in FLAWS:
        assert f"| `{flaw.name}` | `{flaw.check}` | `{flaw.operation}` | {flaw.service} |" in manual


def test_a_score_matches_by_check_and_operation_and_keeps_the_rest_apart():
    def fault(check, operation, service=None):
        return {"id": check, "title": "", "check": check, "operations": [operation], "service": service}

    faults = [
        fault("race", "POST /categories", "catalog"),
        fault("wrong_listing", "GET /coupons", "gateway"),
        fault("lost_write", "POST /warehouses"),
        fault("server_error", "GET /orders"),
    ]
    result = score(faults)
    assert result["requests"]["found"] == ["percent-sorted-as-text", "category-name-twice"]
    assert result["requests"]["in_right_service"] == ["category-name-twice"]
    assert [fault["id"] for fault in result["unmatched"]] == ["lost_write"]
    assert len(score(faults, mended=True)["unmatched"]) == 3


@pytest.mark.external
class TestRunning:
    @pytest.mark.parametrize("name", PROOFS)
    def test_a_flaw_shows_unless_it_is_mended(self, s, name):
        assert PROOFS[name](s) is not s.mended

    def test_the_flaws_name_operations_of_the_document(self, s):
        paths = s.read("/openapi.json")["paths"]
        assert {flaw.operation for flaw in FLAWS} <= {f"{m.upper()} {path}" for path in paths for m in paths[path]}

    def test_the_crashes_stay(self, edition):
        shop, _ = edition
        for fault in FAULTS:
            trace = trace_id(SCENARIOS[fault.name](Client(shop.url)))
            assert soon(
                lambda trace=trace: [line["fault"] for line in shop.planted() if line["trace_id"] == trace]
            ) == [fault.name]

    def test_other_operations_keep_users_apart(self, s):
        placed = s.order().json()
        order, customer = f"/orders/{placed['id']}", f"/customers/{placed['customer_id']}"
        payment = s.alice.pay(placed["id"])
        s.alice.ok("POST", f"{order}/invoice", {"recipient": "Test", "vat_number": "nl123456789"})
        assert soon(lambda: s.alice.send("GET", f"{order}/invoice").ok)
        for stranger in (s.bob, Client(s.bob.url)):
            for path in (customer, f"{customer}/addresses", f"{customer}/loyalty", order, f"{order}/invoice"):
                assert stranger.send("GET", path, headers={"X-User": "staff"}).status_code == 404
            for path, body in {
                f"{customer}/addresses": ADDRESS,
                f"{order}/payment": INVOICE,
                f"{order}/shipment": {"carrier": "dhl"},
                f"{order}/returns": {"reason": "damaged"},
                f"{order}/invoice": {"recipient": "Test"},
                f"/payments/{payment}/refunds": {},
            }.items():
                assert stranger.send("POST", path, body).status_code == 404
            assert payment not in [row["id"] for row in stranger.ok("GET", "/payments").json()]
            assert placed["customer_id"] not in [row["id"] for row in stranger.ok("GET", "/customers").json()]
            assert placed["id"] not in [row["id"] for row in stranger.ok("GET", "/orders").json()["items"]]

    def test_the_shop_changes_some_values_by_itself(self, s):
        path = f"/customers/{s.alice.customer()}"
        before = s.read(path)
        after = s.alice.ok("PATCH", path, {"name": " Ada ", "email": before["email"].upper(), "points": 9}).json()
        assert after == before | {"name": "Ada", "version": 2, "updated_at": after["updated_at"]} != before
        path = f"/products/{s.alice.create('/products', **new_product(weight_grams=101))}"
        assert [(seen["weight_grams"], seen["views"]) for seen in (s.read(path), s.read(path))] == [(110, 1), (110, 2)]
        assert s.bob.ok("PATCH", path, {"name": "Big jug"}).json()["slug"] == "big-jug"
        warehouse = s.alice.warehouse()
        assert soon(lambda: warehouse in [row["id"] for row in s.read("/warehouses", limit=100)])

    def test_an_order_is_paid_or_cancelled_but_not_both(self, s):
        path = f"/orders/{s.placed()}"
        steps = [(f"{path}/payment", INVOICE), (f"{path}/cancellation",)]
        assert sum(reply.ok for reply in at_once(lambda: s.alice.send("POST", *steps.pop()), 2)) == 1

    @pytest.mark.parametrize("how", ["error", "refused", "dropped"])
    def test_other_writes_are_whole_or_absent_when_a_call_fails(self, s, how):
        product = s.alice.create("/products", **new_product(initial_stock=5))
        order = s.order(product).json()
        payment, customer = s.alice.pay(order["id"]), f"/customers/{order['customer_id']}"
        before = s.read(customer), s.read(f"/payments/{payment}")
        with s.proxies["accounts"].failing(how):
            assert not s.alice.send("POST", f"/payments/{payment}/refunds", {}).ok
        assert (s.read(customer), s.read(f"/payments/{payment}")) == before
        with s.proxies["stock"].failing(how):
            assert not s.alice.send("PATCH", f"/products/{product}", {"name": "Jug"}).ok
        assert s.read(f"/products/{product}")["name"] == "Mug"
        with s.proxies["stock"].failing(how):
            s.alice.ok("POST", f"/orders/{order['id']}/shipment", {"carrier": "dhl"})
        assert soon(lambda: s.stock(product)["reserved"] == 0)
        assert s.stock(product)["available"] == 4
        with s.proxies["stock"].failing(how):
            s.alice.ok("DELETE", f"/products/{product}")
        assert soon(lambda: s.alice.send("GET", f"/products/{product}/stock").status_code == 404)

    def test_a_query_is_a_span(self, s):
        (query,) = [span for _, span in s.spans(s.alice.ok("GET", "/coupons")) if span.name == "SELECT"]
        assert attributes(query)["db.system"] == "sqlite"
        assert attributes(query)["db.statement"].startswith("SELECT * FROM coupon")
