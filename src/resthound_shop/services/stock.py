"""The stock service: warehouses, stock levels, reservations and shipping rates."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from resthound_shop.runtime.app import Service
from resthound_shop.runtime.database import Database, Row
from resthound_shop.runtime.edition import edition
from resthound_shop.runtime.truth import ledger
from resthound_shop.schemas.common import Paging
from resthound_shop.schemas.stock import (
    HEAVIEST_RATE_GRAMS,
    MAIN_WAREHOUSE,
    Adjustment,
    ForecastQuery,
    NewReservation,
    NewWarehouse,
    Quote,
    QuoteQuery,
    Restock,
    Transfer,
    Warehouse,
    WarehouseUsage,
)

RATE_RETRY_SECONDS = (0.5, 1.0)
DIRECTORY_LAG_SECONDS = 0.3

db = Database(f"""
CREATE TABLE warehouse (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, country TEXT NOT NULL, capacity INTEGER NOT NULL,
    listed_at REAL NOT NULL);
CREATE TABLE restock (key TEXT PRIMARY KEY);
CREATE TABLE product (id INTEGER PRIMARY KEY);
CREATE TABLE level (
    product_id INTEGER, warehouse_id INTEGER, quantity INTEGER NOT NULL, PRIMARY KEY (product_id, warehouse_id));
CREATE TABLE reservation (
    reference TEXT, product_id INTEGER, quantity INTEGER NOT NULL, dispatched INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (reference, product_id));
CREATE TABLE rate (up_to_grams INTEGER PRIMARY KEY, price_cents INTEGER NOT NULL);
INSERT INTO warehouse VALUES ({MAIN_WAREHOUSE}, 'Main', 'DE', 100000, 0);
INSERT INTO product VALUES (1), (2), (3), (4);
INSERT INTO level SELECT id, {MAIN_WAREHOUSE}, 500 FROM product;
INSERT INTO rate VALUES (2000, 490), (10000, 990), ({HEAVIEST_RATE_GRAMS}, 1990);
""")
router = APIRouter()
service = Service([router], db)


@router.post("/warehouses", status_code=201, response_model=Warehouse)
async def create_warehouse(warehouse: NewWarehouse) -> Row:
    return db.insert("warehouse", warehouse.model_dump() | {"listed_at": time.time() + DIRECTORY_LAG_SECONDS})


@router.get("/warehouses", response_model=list[Warehouse])
async def list_warehouses(paging: Annotated[Paging, Query()]) -> list[Row]:
    listed = "SELECT * FROM warehouse WHERE listed_at <= ? ORDER BY id LIMIT ? OFFSET ?"
    return db.run(listed, time.time(), paging.limit, paging.offset)


@router.get("/warehouses/{warehouse_id}", response_model=WarehouseUsage)
async def get_warehouse(warehouse_id: int) -> Row:
    warehouse = db.get("warehouse", warehouse_id)
    units = sum(level["quantity"] for level in db.run("SELECT * FROM level WHERE warehouse_id = ?", warehouse_id))
    return warehouse | {"units": units, "utilisation": units / warehouse["capacity"]}


@router.put("/items/{product_id}")
async def register_item(product_id: int, opening: Adjustment) -> Row:
    db.run("INSERT OR IGNORE INTO product VALUES (?)", product_id)
    store_level(product_id, opening.warehouse_id, opening.delta)
    return await get_stock(product_id)


@router.delete("/items/{product_id}", status_code=204)
async def delete_item(product_id: int) -> None:
    db.run("DELETE FROM product WHERE id = ?", product_id)
    db.run("DELETE FROM level WHERE product_id = ?", product_id)


@router.get("/items/{product_id}")
async def get_stock(product_id: int) -> Row:
    db.get("product", product_id)
    levels = db.run("SELECT warehouse_id, quantity FROM level WHERE product_id = ?", product_id)
    held = db.one(
        "SELECT total(quantity) AS units FROM reservation WHERE product_id = ? AND NOT dispatched", product_id
    )
    reserved = int(held["units"])
    available = sum(level["quantity"] for level in levels) - reserved
    return {"product_id": product_id, "levels": levels, "reserved": reserved, "available": available}


def level_of(product_id: int, warehouse_id: int) -> int:
    level = db.one("SELECT quantity FROM level WHERE product_id = ? AND warehouse_id = ?", product_id, warehouse_id)
    return level["quantity"] if level else 0


def store_level(product_id: int, warehouse_id: int, quantity: int) -> None:
    db.run("INSERT OR REPLACE INTO level VALUES (?, ?, ?)", product_id, warehouse_id, quantity)


@router.post("/items/{product_id}/adjustments")
async def adjust(product_id: int, adjustment: Adjustment) -> Row:
    db.get("product", product_id)
    db.get("warehouse", adjustment.warehouse_id)
    quantity = level_of(product_id, adjustment.warehouse_id) + adjustment.delta
    if quantity < 0:
        raise HTTPException(409, "The stock level cannot fall below zero")
    if not edition.mended:
        await db.round_trip()
    store_level(product_id, adjustment.warehouse_id, quantity)
    return await get_stock(product_id)


@router.post("/items/{product_id}/transfers")
async def transfer(product_id: int, move: Transfer) -> Row:
    db.get("product", product_id)
    if move.from_warehouse_id == move.to_warehouse_id:
        raise HTTPException(400, "to_warehouse_id must differ from from_warehouse_id")
    db.get("warehouse", move.from_warehouse_id)
    db.get("warehouse", move.to_warehouse_id)
    source = db.one("SELECT * FROM level WHERE product_id = ? AND warehouse_id = ?", product_id, move.from_warehouse_id)
    left = source["quantity"] - move.quantity
    if left >= 0 or not edition.mended:
        store_level(product_id, move.to_warehouse_id, level_of(product_id, move.to_warehouse_id) + move.quantity)
    if left < 0:
        raise HTTPException(409, f"quantity must be at most {source['quantity']}")
    store_level(product_id, move.from_warehouse_id, left)
    return await get_stock(product_id)


@router.get("/items/{product_id}/forecast")
async def get_forecast(product_id: int, window: Annotated[ForecastQuery, Query()]) -> Row:
    available = (await get_stock(product_id))["available"]
    recent = "SELECT quantity FROM reservation WHERE product_id = ? AND created_at >= datetime('now', ?)"
    demand = sum(row["quantity"] for row in db.run(recent, product_id, f"-{window.days} days")) / window.days
    return {"product_id": product_id, "daily_demand": demand, "reorder": available <= 14 * demand}


@router.post("/reservations", status_code=201)
async def reserve(reservation: NewReservation) -> Row:
    reference = reservation.reference
    db.run_many(
        "INSERT INTO reservation (reference, product_id, quantity) VALUES (?, ?, ?)",
        [(reference, item.product_id, item.quantity) for item in reservation.items],
    )
    return {"reference": reference}


def reserved_items(reference: str) -> list[Row]:
    if items := db.run("SELECT * FROM reservation WHERE reference = ? AND NOT dispatched", reference):
        return items
    raise HTTPException(404, f"Reservation {reference} not found")


@router.delete("/reservations/{reference}", status_code=204)
async def release(reference: str) -> None:
    reserved_items(reference)
    db.run("DELETE FROM reservation WHERE reference = ?", reference)


def move_reserved(reference: str, direction: int) -> None:
    """Books a reservation's units out of the main warehouse, or back into it."""
    db.run(
        """UPDATE level SET quantity = max(0, min(level.quantity + ? * reservation.quantity, 0x7fffffffffffffff))
        FROM reservation WHERE reference = ? AND reservation.product_id = level.product_id AND warehouse_id = ?""",
        direction,
        reference,
        MAIN_WAREHOUSE,
    )


@router.post("/reservations/{reference}/dispatch")
async def dispatch(reference: str) -> Row:
    """What the main warehouse lacks is sent straight from the supplier."""
    reserved_items(reference)
    move_reserved(reference, -1)
    db.run("UPDATE reservation SET dispatched = 1 WHERE reference = ?", reference)
    return {"reference": reference}


@router.post("/reservations/{reference}/restock", status_code=204)
async def restock(reference: str, request: Restock) -> None:
    if not db.one("SELECT key FROM restock WHERE key = ?", request.key):
        db.insert("restock", request.model_dump())
        move_reserved(reference, 1)


async def find_rate(grams: int) -> Row:
    """Tries again when there is no rate, in case the table is being reloaded."""
    band = "SELECT * FROM rate WHERE up_to_grams >= ? ORDER BY up_to_grams"
    if rates := db.run(band, grams):
        return rates[0]
    ledger.note_stall()
    for pause in RATE_RETRY_SECONDS:
        await asyncio.sleep(pause)
        if rates := db.run(band, grams):
            return rates[0]
    raise HTTPException(404, "No carrier takes this parcel")


@router.get("/quotes")
async def get_quote(parcel: Annotated[QuoteQuery, Query()]) -> Quote:
    price = (await find_rate(parcel.weight_grams))["price_cents"]
    zone = {"DE": 1, "US": 3}.get(parcel.country, 2)
    if parcel.speed == "express":
        return Quote(price_cents=2 * price * zone, days=zone)
    return Quote(price_cents=price * zone, days=3 * zone)
