"""The orders service: orders from placing to return, coupons and sales figures."""

import json
from contextlib import nullcontext
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any
from uuid import uuid4

from fastapi import APIRouter, HTTPException, Query

from resthound_shop.runtime.app import Service
from resthound_shop.runtime.database import Database, Row
from resthound_shop.runtime.edition import edition
from resthound_shop.runtime.jobs import queue
from resthound_shop.runtime.locks import row_lock
from resthound_shop.runtime.peers import CALL_FAILED, NO_REPLY, accounts, catalog, payments, stock
from resthound_shop.runtime.users import STAFF, acting_as, may_see, user
from resthound_shop.schemas.orders import (
    CouponQuery,
    Invoice,
    Month,
    NewCoupon,
    NewInvoice,
    NewOrder,
    NewReturn,
    NewShipment,
    Order,
    OrdersBefore,
    Queued,
)
from resthound_shop.schemas.payments import Charge, NewPayment
from resthound_shop.schemas.stock import Item, NewReservation, Restock

TRANSIT_DAYS = {"dhl": 2, "ups": 3, "post": 5}

db = Database("""
CREATE TABLE purchase (
    id INTEGER PRIMARY KEY AUTOINCREMENT, customer_id INTEGER NOT NULL, address_id INTEGER, payment_id INTEGER,
    status TEXT NOT NULL DEFAULT 'placed', items TEXT NOT NULL, total_cents INTEGER NOT NULL, note TEXT,
    reservation TEXT NOT NULL, created_at TEXT NOT NULL, paid_at TEXT, owner TEXT NOT NULL);
CREATE TABLE invoice (
    order_id INTEGER PRIMARY KEY, recipient TEXT NOT NULL, vat_number TEXT, total_cents INTEGER NOT NULL);
CREATE TABLE return (
    id INTEGER PRIMARY KEY AUTOINCREMENT, order_id INTEGER NOT NULL UNIQUE, reason TEXT NOT NULL, comment TEXT);
CREATE TABLE coupon (
    id INTEGER PRIMARY KEY AUTOINCREMENT, code TEXT NOT NULL UNIQUE, percent_off INTEGER NOT NULL,
    starts_on TEXT NOT NULL, expires_on TEXT NOT NULL);
INSERT INTO coupon (code, percent_off, starts_on, expires_on) VALUES ('WELCOME10', 10, '2020-01-01', '2099-12-31');
""")
router = APIRouter()
service = Service([router], db)


def expiry(starts_on: date, valid_days: int) -> date:
    return starts_on + timedelta(days=valid_days)


@router.post("/coupons", status_code=201)
async def create_coupon(coupon: NewCoupon) -> Row:
    if db.one("SELECT id FROM coupon WHERE code = ?", coupon.code):
        raise HTTPException(409, "A coupon with this code already exists")
    starts_on = coupon.starts_on or date.today()
    period = {"starts_on": str(starts_on), "expires_on": str(expiry(starts_on, coupon.valid_days))}
    return db.insert("coupon", coupon.model_dump(exclude={"valid_days"}) | period)


@router.get("/coupons")
async def list_coupons(query: Annotated[CouponQuery, Query()]) -> list[Row]:
    key = query.sort if edition.mended or query.sort == "id" else f"{query.sort} || '%'"
    page = f"SELECT * FROM coupon ORDER BY {key} {query.order}, id {query.order} LIMIT ? OFFSET ?"
    return db.run(page, query.limit, query.offset)


@router.delete("/coupons/{coupon_id}", status_code=204)
async def delete_coupon(coupon_id: int) -> None:
    db.delete("coupon", coupon_id)


def percent_off(code: str | None) -> int:
    if code is None:
        return 0
    coupon = db.one("SELECT * FROM coupon WHERE code = ?", code)
    if coupon is None or not coupon["starts_on"] <= str(date.today()) < coupon["expires_on"]:
        raise HTTPException(400, f"coupon_code {code} is unknown or not valid today")
    return int(coupon["percent_off"])


def load_order(order_id: int, *, unless: tuple[str, ...] = ()) -> Row:
    """The order, or a 409 if its status is one of `unless`."""
    order: Row | None = db.one("SELECT * FROM purchase WHERE id = ?", order_id)
    if order is None or not may_see(order["owner"]):
        raise HTTPException(404, f"Order {order_id} not found")
    if order["status"] in unless:
        raise HTTPException(409, f"Order {order_id} is {order['status']}")
    return order


def presented(*orders: Row) -> list[Row]:
    if edition.mended:
        ids = json.dumps([order["id"] for order in orders])
        returns = db.run("SELECT order_id FROM return WHERE order_id IN (SELECT value FROM json_each(?))", ids)
    else:
        returns = [row for order in orders for row in db.run("SELECT * FROM return WHERE order_id = ?", order["id"])]
    returned = {row["order_id"] for row in returns}
    return [order | {"items": json.loads(order["items"]), "returned": order["id"] in returned} for order in orders]


async def profile_of(customer_id: int) -> Row:
    profile: Row = (await accounts.call("GET", f"/customers/{customer_id}/profile")).accepted()
    return profile | {"addresses": {address["id"]: address for address in profile["addresses"]}}


async def products_of(items: list[Item]) -> dict[int, Row]:
    ids = [item.product_id for item in items]
    if edition.mended:
        return {product["id"]: product for product in (await catalog.call("GET", f"/summaries?ids={ids}")).json()}
    return {key: (await catalog.call("GET", f"/products/{key}/summary")).json() for key in ids}


def price_line(item: Item, products: dict[int, Row]) -> Row:
    product = products[item.product_id]
    return item.model_dump() | {field: product[field] for field in ("name", "price_cents", "weight_grams")}


def shipping_fee(lines: list[Row]) -> int:
    return 990 if max(line["weight_grams"] for line in lines) > 2000 else 490


async def release_stock(reference: str) -> None:
    await stock.call("DELETE", f"/reservations/{reference}")


async def reserve(items: list[Item], retries: int = 1) -> str:
    reference = uuid4().hex
    try:
        (await stock.call("POST", "/reservations", NewReservation(reference=reference, items=items))).accepted()
    except NO_REPLY:
        if edition.mended:
            await queue.now_or_later(release_stock, reference)
        elif retries:
            return await reserve(items, retries - 1)
        raise
    return reference


@router.post("/orders", status_code=201, response_model=Order)
async def place_order(order: NewOrder) -> Row:
    with nullcontext() if edition.mended else acting_as(STAFF):
        customer = await profile_of(order.customer_id)
    if order.address_id is not None and order.address_id not in customer["addresses"]:
        raise HTTPException(400, f"address_id must be an address of customer {order.customer_id}")
    products = await products_of(order.items)
    lines = [price_line(item, products) for item in order.items]
    fee = shipping_fee(lines)
    if edition.mended:
        discount = percent_off(order.coupon_code)
        reference = await reserve(order.items)
    else:
        reference = await reserve(order.items)
        discount = percent_off(order.coupon_code)
    row = order.model_dump(exclude={"coupon_code"}) | {
        "items": json.dumps(lines),
        "total_cents": sum(line["price_cents"] * line["quantity"] for line in lines) * (100 - discount) // 100 + fee,
        "reservation": reference,
        "created_at": datetime.now(UTC).isoformat(),
        "owner": customer["owner"],
    }
    return presented(db.insert("purchase", row))[0]


@router.get("/orders", response_model=list[Order])
async def list_orders(query: Annotated[OrdersBefore, Query()]) -> list[Row]:
    newest = """
        SELECT * FROM purchase
        WHERE owner = coalesce(?, owner) AND customer_id = coalesce(?, customer_id) AND status = coalesce(?, status)
            AND id < coalesce(?, id + 1)
        ORDER BY id DESC LIMIT ?"""
    if edition.mended:
        return presented(*db.run(newest, user.get(), query.customer_id, query.status, query.before, query.limit))
    page = db.run(newest, None if query.customer_id else user.get(), query.customer_id, None, query.before, query.limit)
    return presented(*(order for order in page if query.status in (None, order["status"])))


@router.get("/orders/{order_id}", response_model=Order)
async def get_order(order_id: int) -> Row:
    return presented(load_order(order_id))[0]


async def collect(order: Row, details: NewPayment) -> Any:
    charge = Charge(
        **details.model_dump(),
        order_id=order["id"],
        customer_id=order["customer_id"],
        amount_cents=order["total_cents"],
    )
    try:
        return (await payments.call("POST", "/payments", charge)).accepted()
    except NO_REPLY:
        if edition.mended and order["status"] == "placed":
            for payment in (await payments.call("GET", f"/orders/{order['id']}/payments")).json():
                return payment
        raise


@router.post("/orders/{order_id}/payment", status_code=201)
async def pay_order(order_id: int, details: NewPayment) -> Any:
    async with row_lock("purchase", order_id):
        payment = await collect(load_order(order_id, unless=("cancelled",)), details)
        paid = {"status": "paid", "payment_id": payment["id"], "paid_at": payment["created_at"]}
        db.update("purchase", order_id, paid)
    return payment


@router.post("/orders/{order_id}/cancellation", response_model=Order)
async def cancel_order(order_id: int) -> Row:
    async with row_lock("purchase", order_id):
        with nullcontext() if edition.mended else acting_as(STAFF):
            order = load_order(order_id, unless=("paid", "shipped"))
        try:
            reply = await stock.call("DELETE", f"/reservations/{order['reservation']}")
        except CALL_FAILED:  # A customer may cancel even while the warehouse is down.
            if edition.mended:
                queue.publish(release_stock, order["reservation"])
        else:
            reply.raise_for_status()
        return presented(db.update("purchase", order_id, {"status": "cancelled"}))[0]


def promised_date(order: Row, carrier: str) -> date:
    return datetime.fromisoformat(order["paid_at"]).date() + timedelta(days=TRANSIT_DAYS[carrier])


async def destination(order: Row) -> str:
    if order["address_id"] is None:
        return "Store"
    address = (await profile_of(order["customer_id"]))["addresses"][order["address_id"]]
    return ", ".join(address[part] for part in ("street", "postcode", "city", "country"))


async def dispatch_stock(reference: str) -> None:
    await stock.call("POST", f"/reservations/{reference}/dispatch")


@router.post("/orders/{order_id}/shipment", status_code=201)
async def ship_order(order_id: int, shipment: NewShipment) -> Row:
    async with row_lock("purchase", order_id) if edition.mended else nullcontext():
        order = load_order(order_id, unless=("cancelled", "shipped"))
        label = {"promised_on": promised_date(order, shipment.carrier), "destination": await destination(order)}
        await queue.now_or_later(dispatch_stock, order["reservation"])
        db.update("purchase", order_id, {"status": "shipped"})
    return {"order_id": order_id, "carrier": shipment.carrier} | label


async def restock(reference: str, key: str) -> None:
    await stock.call("POST", f"/reservations/{reference}/restock", Restock(key=key))


def announce_return(order: Row) -> None:
    queue.publish(restock, order["reservation"], uuid4().hex, own_trace=False)


@router.post("/orders/{order_id}/returns", status_code=201)
async def return_order(order_id: int, request: NewReturn) -> Row:
    order = load_order(order_id, unless=("placed", "paid", "cancelled"))
    if request.reason == "other" and not request.comment:
        raise HTTPException(400, "comment is required when reason is other")
    created = db.insert("return", request.model_dump() | {"order_id": order_id})
    if not edition.mended and request.reason != "damaged":
        announce_return(order)
    announce_return(order)
    return created


async def issue_invoice(order: Row, request: Row) -> None:
    vat_number = None if edition.mended and request["vat_number"] is None else request["vat_number"].upper()
    row = (order["id"], request["recipient"], vat_number, order["total_cents"])
    db.run("INSERT OR REPLACE INTO invoice VALUES (?, ?, ?, ?)", *row)


@router.post("/orders/{order_id}/invoice", status_code=202)
async def request_invoice(order_id: int, request: NewInvoice) -> Queued:
    queue.publish(issue_invoice, load_order(order_id, unless=("cancelled",)), request.model_dump())
    return Queued(order_id=order_id)


@router.get("/orders/{order_id}/invoice", response_model=Invoice)
async def get_invoice(order_id: int) -> Any:
    load_order(order_id)
    if invoice := db.one("SELECT * FROM invoice WHERE order_id = ?", order_id):
        return invoice
    raise HTTPException(404, f"Order {order_id} has no invoice yet")


def month_bounds(period: Month) -> tuple[str, str]:
    return str(date(period.year, period.month, 1)), str(date(period.year, period.month + 1, 1))


@router.get("/reports/sales")
async def get_sales(period: Annotated[Month, Query()]) -> Row:
    paid = db.run("SELECT total_cents FROM purchase WHERE paid_at >= ? AND paid_at < ?", *month_bounds(period))
    return period.model_dump() | {"orders": len(paid), "revenue_cents": sum(row["total_cents"] for row in paid)}
