"""Public operations on orders, payments and coupons."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import nullcontext
from typing import Annotated

from fastapi import Query, Response

from resthound_shop.runtime.database import Row
from resthound_shop.runtime.edition import edition
from resthound_shop.runtime.peers import accounts, orders, payments
from resthound_shop.runtime.users import STAFF, acting_as
from resthound_shop.schemas.common import Paging, PathId
from resthound_shop.schemas.orders import (
    Coupon,
    CouponQuery,
    Invoice,
    Month,
    NewCoupon,
    NewInvoice,
    NewOrder,
    NewReturn,
    NewShipment,
    Order,
    OrderPage,
    OrderQuery,
    Queued,
    Return,
    Sales,
    Shipment,
)
from resthound_shop.schemas.payments import NewPayment, NewRefund, Payment, Refund
from resthound_shop.services.gateway.relay import problems, public_router, relay

router = public_router("Orders")


@router.post("/coupons", status_code=201, response_model=Coupon, responses=problems(400, 409))
async def create_coupon(body: NewCoupon) -> Response:
    return relay(await orders.send("POST", "/coupons", body))


@router.get("/coupons", response_model=list[Coupon])
async def list_coupons(query: Annotated[CouponQuery, Query()]) -> Response:
    return relay(await orders.send("GET", "/coupons", query=query.model_dump()))


@router.delete("/coupons/{coupon_id}", status_code=204, responses=problems(404))
async def delete_coupon(coupon_id: PathId) -> Response:
    return relay(await orders.send("DELETE", f"/coupons/{coupon_id}"))


@router.post("/orders", status_code=201, response_model=Order, responses=problems(400, 404))
async def place_order(body: NewOrder) -> Response:
    """Reserves the items. What is out of stock goes on back order."""
    return relay(await orders.send("POST", "/orders", body))


def decode_cursor(cursor: str) -> int:
    return int(urlsafe_b64decode(cursor))


@router.get("/orders", response_model=OrderPage)
async def list_orders(query: Annotated[OrderQuery, Query()]) -> Response | OrderPage:
    """Newest first."""
    before = decode_cursor(query.cursor) if query.cursor else None
    reply = await orders.send("GET", "/orders", query=query.model_dump(exclude={"cursor"}) | {"before": before})
    if reply.status != 200:
        return relay(reply)
    items = reply.json()
    cursor = urlsafe_b64encode(b"%d" % items[-1]["id"]).decode() if len(items) == query.limit else None
    return OrderPage(items=items, next_cursor=cursor)


@router.get("/orders/{order_id}", response_model=Order, responses=problems(404))
async def get_order(order_id: PathId) -> Response:
    return relay(await orders.send("GET", f"/orders/{order_id}"))


@router.post("/orders/{order_id}/payment", status_code=201, response_model=Payment, responses=problems(400, 404, 409))
async def pay_order(order_id: PathId, body: NewPayment) -> Response:
    """Charges the order's total."""
    return relay(await orders.send("POST", f"/orders/{order_id}/payment", body))


@router.post("/orders/{order_id}/cancellation", response_model=Order, responses=problems(404, 409))
async def cancel_order(order_id: PathId) -> Response:
    """Only an order that is not yet paid can be cancelled."""
    return relay(await orders.send("POST", f"/orders/{order_id}/cancellation"))


@router.post("/orders/{order_id}/shipment", status_code=201, response_model=Shipment, responses=problems(400, 404, 409))
async def ship_order(order_id: PathId, body: NewShipment) -> Response:
    """The order must be paid."""
    return relay(await orders.send("POST", f"/orders/{order_id}/shipment", body))


@router.post("/orders/{order_id}/returns", status_code=201, response_model=Return, responses=problems(400, 404, 409))
async def return_order(order_id: PathId, body: NewReturn) -> Response:
    """The order must be shipped. Its items go back into stock shortly afterwards."""
    return relay(await orders.send("POST", f"/orders/{order_id}/returns", body))


@router.post("/orders/{order_id}/invoice", status_code=202, response_model=Queued, responses=problems(400, 404, 409))
async def request_invoice(order_id: PathId, body: NewInvoice) -> Response:
    """The invoice is issued in the background, and replaces an earlier one."""
    return relay(await orders.send("POST", f"/orders/{order_id}/invoice", body))


@router.get("/orders/{order_id}/invoice", response_model=Invoice, responses=problems(404))
async def get_invoice(order_id: PathId) -> Response:
    return relay(await orders.send("GET", f"/orders/{order_id}/invoice"))


async def receipt_heading(order: Row) -> str:
    customer = (await accounts.call("GET", f"/customers/{order['customer_id']}")).json()
    return f"Order {order['id']} for {customer['name']}"


def render_receipt(heading: str, order: Row) -> bytes:
    lines = [f"{line['quantity']} x {line['name']}" for line in order["items"]]
    return "\n".join([heading, *lines, f"Total: EUR {order['total_cents'] / 100:.2f}", ""]).encode("latin-1")


@router.get(
    "/orders/{order_id}/receipt",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}, **problems(404)},
)
async def get_receipt(order_id: PathId) -> Response:
    """Plain text for a till printer."""
    with nullcontext() if edition.mended else acting_as(STAFF):
        order = (await orders.call("GET", f"/orders/{order_id}")).accepted()
        heading = await receipt_heading(order)
    return Response(render_receipt(heading, order), media_type="text/plain; charset=iso-8859-1")


@router.get("/payments", response_model=list[Payment])
async def list_payments(query: Annotated[Paging, Query()]) -> Response:
    """Newest first."""
    return relay(await payments.send("GET", "/payments", query=query.model_dump()))


@router.get("/payments/{payment_id}", response_model=Payment, responses=problems(404))
async def get_payment(payment_id: PathId) -> Response:
    return relay(await payments.send("GET", f"/payments/{payment_id}"))


@router.post(
    "/payments/{payment_id}/refunds", status_code=201, response_model=Refund, responses=problems(400, 404, 409)
)
async def refund_payment(payment_id: PathId, body: NewRefund) -> Response:
    return relay(await payments.send("POST", f"/payments/{payment_id}/refunds", body))


@router.get("/reports/sales", response_model=Sales)
async def get_sales(query: Annotated[Month, Query()]) -> Response:
    """The orders paid in one calendar month."""
    return relay(await orders.send("GET", "/reports/sales", query=query.model_dump()))
