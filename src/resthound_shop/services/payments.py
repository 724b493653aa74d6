"""The payments service: charges and refunds, and the loyalty points that go with them."""

from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import uuid4

from fastapi import APIRouter, HTTPException, Query

from resthound_shop.runtime.app import Service
from resthound_shop.runtime.database import Database, Row
from resthound_shop.runtime.edition import edition
from resthound_shop.runtime.jobs import queue
from resthound_shop.runtime.locks import row_lock
from resthound_shop.runtime.peers import CALL_FAILED, NO_REPLY, accounts
from resthound_shop.runtime.users import user
from resthound_shop.schemas.accounts import PointsChange
from resthound_shop.schemas.common import Paging
from resthound_shop.schemas.payments import Charge, NewRefund, Payment, Refund

db = Database("""
CREATE TABLE payment (
    id INTEGER PRIMARY KEY AUTOINCREMENT, order_id INTEGER NOT NULL UNIQUE, customer_id INTEGER NOT NULL,
    method TEXT NOT NULL, instalments INTEGER NOT NULL, card_last_digits TEXT, card_fingerprint INTEGER,
    amount_cents INTEGER NOT NULL, refunded_cents INTEGER NOT NULL DEFAULT 0, points INTEGER NOT NULL,
    created_at TEXT NOT NULL, owner TEXT NOT NULL);
CREATE TABLE refund (
    id INTEGER PRIMARY KEY AUTOINCREMENT, payment_id INTEGER NOT NULL, amount_cents INTEGER NOT NULL, reason TEXT);
CREATE TABLE method (name TEXT PRIMARY KEY, most_instalments INTEGER NOT NULL);
INSERT INTO method VALUES ('bank_transfer', 3), ('card', 12), ('invoice', 6);
""")
router = APIRouter()
service = Service([router], db)


def last_digits(payment: Row) -> Any:
    return payment["card_number"][-4:]


def fingerprint(payment: Row) -> int:
    return int(payment["card_number"]) % 1_000_003


async def award_points(payment: Row) -> None:
    change = PointsChange(points=payment["points"], key=f"payment-{payment['id']}")
    await accounts.call("POST", f"/customers/{payment['customer_id']}/points", change)


@router.post("/payments", status_code=201, response_model=Payment)
async def charge(request: Charge) -> Row:
    most = db.one("SELECT most_instalments FROM method WHERE name = ?", request.method)["most_instalments"]
    if request.instalments > most:
        raise HTTPException(400, f"instalments must be at most {most} when method is {request.method}")
    row = request.model_dump()
    if request.method == "card":
        row |= {"card_last_digits": last_digits(row), "card_fingerprint": fingerprint(row)}
    del row["card_number"]
    points = 1 + request.amount_cents // 100
    row |= {"points": points, "created_at": datetime.now(UTC).isoformat(), "owner": user.get()}
    payment = db.insert("payment", row)
    if edition.mended:
        await queue.now_or_later(award_points, payment)
    else:
        with suppress(*CALL_FAILED):  # The money has moved, so the payment stands even without its points.
            await award_points(payment)
    return payment


@router.get("/payments", response_model=list[Payment])
async def list_payments(paging: Annotated[Paging, Query()]) -> list[Row]:
    newest = "SELECT * FROM payment WHERE owner = ? ORDER BY id DESC LIMIT ? OFFSET ?"
    return db.run(newest, user.get(), paging.limit, paging.offset)


@router.get("/payments/{payment_id}", response_model=Payment)
async def get_payment(payment_id: int) -> Row:
    return db.owned("payment", payment_id) if edition.mended else db.get("payment", payment_id)


@router.get("/orders/{order_id}/payments", response_model=list[Payment])
async def find_payments(order_id: int) -> list[Row]:
    return db.run("SELECT * FROM payment WHERE order_id = ?", order_id)


def points_to_revoke(points: int, amount: int, remaining: int) -> int:
    return round(points * amount / remaining)


async def restore_points(key: str) -> None:
    await accounts.call("DELETE", f"/bookings/{key}")


async def revoke_points(customer_id: int, points: int) -> Any:
    change = PointsChange(points=-points, key=uuid4().hex)
    try:
        reply = await accounts.call("POST", f"/customers/{customer_id}/points", change)
    except NO_REPLY:
        await queue.now_or_later(restore_points, change.key)
        raise
    return reply.json()["points"]


@router.post("/payments/{payment_id}/refunds", status_code=201, response_model=Refund)
async def refund(payment_id: int, request: NewRefund) -> Row:
    async with row_lock("payment", payment_id) if edition.mended else nullcontext():
        return await pay_back(payment_id, request)


async def pay_back(payment_id: int, request: NewRefund) -> Row:
    payment = db.owned("payment", payment_id)
    remaining = payment["amount_cents"] - payment["refunded_cents"]
    amount = request.amount_cents or remaining
    if amount > remaining:
        raise HTTPException(409, f"amount_cents must be at most {remaining}")
    points = points_to_revoke(payment["points"], amount, remaining)
    balance = await revoke_points(payment["customer_id"], points)
    changes = {"refunded_cents": payment["refunded_cents"] + amount, "points": payment["points"] - points}
    db.update("payment", payment_id, changes)
    row = db.insert("refund", {"payment_id": payment_id, "amount_cents": amount, "reason": request.reason})
    return row | {"points_balance": balance}
