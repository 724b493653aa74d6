"""The accounts service: customers, addresses and loyalty points."""

from datetime import UTC, date, datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query

from resthound_shop.runtime.app import Service
from resthound_shop.runtime.database import Database, Row
from resthound_shop.runtime.edition import edition
from resthound_shop.runtime.users import GUEST, user
from resthound_shop.schemas.accounts import (
    Address,
    Customer,
    CustomerUpdate,
    NewAddress,
    NewCustomer,
    Points,
    PointsChange,
)
from resthound_shop.schemas.common import Paging

db = Database(f"""
CREATE TABLE customer (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, email TEXT NOT NULL UNIQUE, phone TEXT,
    birth_date TEXT, text_alerts INTEGER NOT NULL, points INTEGER NOT NULL DEFAULT 0,
    owner TEXT NOT NULL DEFAULT '{GUEST}', version INTEGER NOT NULL DEFAULT 1,
    updated_at TEXT NOT NULL DEFAULT '2024-01-01T00:00:00Z');
CREATE TABLE booking (key TEXT PRIMARY KEY, customer_id INTEGER NOT NULL, points INTEGER NOT NULL);
CREATE TABLE address (
    id INTEGER PRIMARY KEY AUTOINCREMENT, customer_id INTEGER NOT NULL, street TEXT NOT NULL, city TEXT NOT NULL,
    postcode TEXT NOT NULL, country TEXT NOT NULL, state TEXT);
CREATE TABLE outbox (id INTEGER PRIMARY KEY, phone TEXT NOT NULL, message TEXT NOT NULL);
INSERT INTO customer (name, email, phone, birth_date, text_alerts) VALUES
    ('First Customer', 'first@example.com', '+44 7700 900001', '1985-04-12', 1),
    ('Second Customer', 'second@example.com', NULL, '1992-09-30', 0);
INSERT INTO address (customer_id, street, city, postcode, country) VALUES (1, '1 High Street', 'York', 'YO1 7HH', 'GB');
""")
router = APIRouter()
service = Service([router], db)


def tidied(fields: Row) -> Row:
    row = fields | {"updated_at": datetime.now(UTC).isoformat()}
    if "name" in row:
        row["name"] = row["name"].strip() or row["name"]
    if "email" in row:
        row["email"] = row["email"].lower()
    return row


def check_birth_date(customer: NewCustomer) -> None:
    if customer.birth_date and customer.birth_date >= date.today():
        raise HTTPException(400, "birth_date must be in the past")


@router.post("/customers", status_code=201, response_model=Customer)
async def create_customer(customer: NewCustomer) -> Row:
    if edition.mended:
        check_birth_date(customer)
    row = tidied(customer.model_dump(mode="json", exclude={"points"} if edition.mended else None))
    if db.one("SELECT id FROM customer WHERE email = ?", row["email"]):
        raise HTTPException(409, "A customer with this email already exists")
    created = db.insert("customer", row | {"owner": user.get()})
    check_birth_date(customer)
    return created


@router.get("/customers", response_model=list[Customer])
async def list_customers(paging: Annotated[Paging, Query()]) -> list[Row]:
    skipped = paging.offset if edition.mended else paging.offset * paging.limit
    return db.run(
        "SELECT * FROM customer WHERE owner = ? ORDER BY id DESC LIMIT ? OFFSET ?", user.get(), paging.limit, skipped
    )


@router.get("/customers/{customer_id}", response_model=Customer)
async def get_customer(customer_id: int) -> Row:
    return db.owned("customer", customer_id)


@router.get("/customers/{customer_id}/profile")
async def get_profile(customer_id: int) -> Row:
    return {"owner": db.owned("customer", customer_id)["owner"], "addresses": addresses_of(customer_id)}


@router.patch("/customers/{customer_id}", response_model=Customer)
async def update_customer(customer_id: int, update: CustomerUpdate) -> Row:
    customer = db.owned("customer", customer_id) if edition.mended else db.get("customer", customer_id)
    changes = update.model_dump(exclude_none=True, exclude={"points"})
    if not edition.mended:
        changes = {field: value for field, value in changes.items() if value}
    return db.update("customer", customer_id, tidied(changes) | {"version": customer["version"] + 1})


@router.delete("/customers/{customer_id}", status_code=204)
async def delete_customer(customer_id: int) -> None:
    if edition.mended:
        db.owned("customer", customer_id)
    db.delete("customer", customer_id)
    db.run("DELETE FROM address WHERE customer_id = ?", customer_id)


def normalise_postcode(address: NewAddress) -> str:
    postcode = address.postcode.strip()
    if address.country == "GB":
        outward, inward = postcode.split()
        return f"{outward} {inward}"
    return postcode


@router.post("/customers/{customer_id}/addresses", status_code=201, response_model=Address)
async def add_address(customer_id: int, address: NewAddress) -> Row:
    db.owned("customer", customer_id)
    if address.country == "US" and address.state is None:
        raise HTTPException(400, "state is required when country is US")
    postcode = normalise_postcode(address)
    if len(postcode) < 3:
        raise HTTPException(400, "postcode must have at least 3 characters besides spaces")
    row = address.model_dump() | {"customer_id": customer_id, "postcode": postcode}
    columns = row if edition.mended else ("customer_id", "street", "city", "postcode", "country")
    return row | {"id": db.insert("address", {column: row[column] for column in columns})["id"]}


def addresses_of(customer_id: int) -> list[Row]:
    return db.run("SELECT * FROM address WHERE customer_id = ?", customer_id)


@router.get("/customers/{customer_id}/addresses", response_model=list[Address])
async def list_addresses(customer_id: int) -> list[Row]:
    db.owned("customer", customer_id)
    return addresses_of(customer_id)


@router.delete("/customers/{customer_id}/addresses/{address_id}", status_code=204)
async def delete_address(customer_id: int, address_id: int) -> None:
    db.owned("customer", customer_id)
    if edition.mended and db.get("address", address_id)["customer_id"] != customer_id:
        raise HTTPException(404, f"Address {address_id} not found")
    db.delete("address", address_id)


def birthday_month(customer: Row) -> int:
    return int(customer["birth_date"].split("-")[1])


@router.get("/customers/{customer_id}/loyalty")
async def get_loyalty(customer_id: int) -> dict[str, Any]:
    customer = db.owned("customer", customer_id)
    points = customer["points"]
    tier = "gold" if points >= 1000 else "silver" if points >= 100 else "bronze"
    return {"customer_id": customer_id, "points": points, "tier": tier, "bonus_month": birthday_month(customer)}


def queue_text(customer: Row, message: str) -> None:
    db.insert("outbox", {"phone": customer["phone"].replace(" ", ""), "message": message})


@router.post("/customers/{customer_id}/points", response_model=Points)
async def add_points(customer_id: int, change: PointsChange) -> Row:
    customer = db.get("customer", customer_id)
    if db.one("SELECT key FROM booking WHERE key = ?", change.key):
        return customer
    points = max(change.points, -customer["points"])
    db.insert("booking", {"key": change.key, "customer_id": customer_id, "points": points})
    customer = db.update("customer", customer_id, {"points": customer["points"] + points})
    if points > 0 and customer["text_alerts"]:
        queue_text(customer, f"You have earned {points} points.")
    return customer


@router.delete("/bookings/{key}", status_code=204)
async def undo_points(key: str) -> None:
    if booking := db.one("SELECT * FROM booking WHERE key = ?", key):
        db.run(
            "UPDATE customer SET points = max(0, points - ?) WHERE id = ?", booking["points"], booking["customer_id"]
        )
        db.run("DELETE FROM booking WHERE key = ?", key)
