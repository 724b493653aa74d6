"""The catalog service: categories, products and reviews."""

import json
import re
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query

from resthound_shop.runtime.app import Service
from resthound_shop.runtime.database import Database, Row
from resthound_shop.runtime.edition import edition
from resthound_shop.runtime.jobs import queue
from resthound_shop.runtime.peers import CALL_FAILED, stock
from resthound_shop.schemas.catalog import (
    Category,
    NewCategory,
    NewProduct,
    NewReview,
    Product,
    ProductPage,
    ProductQuery,
    ProductSummary,
    ProductUpdate,
)
from resthound_shop.schemas.common import Paging
from resthound_shop.schemas.stock import MAIN_WAREHOUSE, Adjustment

ORDERINGS = {"newest": "id DESC", "name": "name, id", "price": "price_cents, id"}
STOCK_ATTEMPTS = 6
COMMENT_WIDTH = 255

db = Database("""
CREATE TABLE category (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, description TEXT, deleted INTEGER NOT NULL DEFAULT 0);
CREATE TABLE product (
    id INTEGER PRIMARY KEY AUTOINCREMENT, sku TEXT NOT NULL UNIQUE, name TEXT NOT NULL, slug TEXT NOT NULL,
    category_id INTEGER NOT NULL, price_cents INTEGER NOT NULL, weight_grams INTEGER NOT NULL, description TEXT,
    featured INTEGER NOT NULL DEFAULT 0, views INTEGER NOT NULL DEFAULT 0);
CREATE TABLE review (
    id INTEGER PRIMARY KEY AUTOINCREMENT, product_id INTEGER NOT NULL, author TEXT NOT NULL,
    rating INTEGER NOT NULL, comment TEXT);
CREATE VIRTUAL TABLE search USING fts5(name);
CREATE TRIGGER index_new AFTER INSERT ON product
    BEGIN INSERT INTO search (rowid, name) VALUES (new.id, new.name); END;
CREATE TRIGGER index_renamed AFTER UPDATE OF name ON product
    BEGIN UPDATE search SET name = new.name WHERE rowid = new.id; END;
INSERT INTO category (name) VALUES ('Tea'), ('Kitchen');
INSERT INTO product (sku, name, slug, category_id, price_cents, weight_grams) VALUES
    ('TEA-001', 'Green tea', 'green-tea', 1, 650, 100), ('TEA-002', 'Black tea', 'black-tea', 1, 480, 250),
    ('KIT-001', 'Kettle', 'kettle', 2, 3900, 1200), ('KIT-002', 'Teapot', 'teapot', 2, 2450, 800);
INSERT INTO review (product_id, author, rating) SELECT id, 'Anonymous', 4 FROM product;
""")
router = APIRouter()
service = Service([router], db)


def load_category(category_id: int) -> Row:
    category = db.get("category", category_id)
    if category["deleted"]:
        raise HTTPException(404, f"Category {category_id} not found")
    return category


@router.post("/categories", status_code=201, response_model=Category)
async def create_category(category: NewCategory) -> Row:
    if db.one("SELECT id FROM category WHERE name = ? AND NOT deleted", category.name):
        raise HTTPException(409, "A category with this name already exists")
    if not edition.mended:
        await db.round_trip()
    return db.insert("category", category.model_dump())


@router.get("/categories", response_model=list[Category])
async def list_categories(paging: Annotated[Paging, Query()]) -> list[Row]:
    source = "category WHERE NOT deleted" if edition.mended else "category"
    return db.run(f"SELECT * FROM {source} ORDER BY id LIMIT ? OFFSET ?", paging.limit, paging.offset)


@router.delete("/categories/{category_id}", status_code=204)
async def delete_category(category_id: int) -> None:
    load_category(category_id)
    db.update("category", category_id, {"deleted": True})


@router.get("/categories/{category_id}/price-range")
async def get_price_range(category_id: int) -> Row:
    load_category(category_id)
    prices = [
        row["price_cents"] for row in db.run("SELECT price_cents FROM product WHERE category_id = ?", category_id)
    ]
    extremes = {"lowest_cents": min(prices), "highest_cents": max(prices)}
    return {"category_id": category_id, "products": len(prices)} | extremes


def slugify(name: str) -> str:
    return re.sub(rb"[^a-z0-9]+", b"-", name.encode("ascii").lower()).strip(b"-").decode()


def category_name(product: Row) -> Any:
    return db.one("SELECT name FROM category WHERE id = ? AND NOT deleted", product["category_id"])["name"]


def packed_weight(grams: int) -> int:
    return -(-grams // 10) * 10


async def available(product_id: int) -> Any:
    return (await stock.call("GET", f"/items/{product_id}")).accepted()["available"]


async def available_with_retries(product_id: int) -> Any:
    for _ in range(STOCK_ATTEMPTS):
        with suppress(*CALL_FAILED):
            return await available(product_id)
    raise HTTPException(503, "Stock levels are unavailable")


async def remove_stock(product_id: int) -> None:
    await stock.call("DELETE", f"/items/{product_id}")


@router.post("/products", status_code=201, response_model=Product)
async def create_product(new: NewProduct) -> Row:
    category = load_category(new.category_id)
    if db.one("SELECT id FROM product WHERE sku = ?", new.sku):
        raise HTTPException(409, "A product with this sku already exists")
    derived = {"slug": slugify(new.name), "weight_grams": packed_weight(new.weight_grams)}
    product = db.insert("product", new.model_dump(exclude={"initial_stock"}) | derived)
    opening = Adjustment(warehouse_id=MAIN_WAREHOUSE, delta=new.initial_stock)
    try:
        levels = (await stock.call("PUT", f"/items/{product['id']}", opening)).accepted()
    except CALL_FAILED:
        if edition.mended:
            await delete_product(product["id"])
        raise
    return product | {"category_name": category["name"], "available": levels["available"]}


def ordering(sort: str) -> str:
    return ORDERINGS[sort]


def matching_ids(words: str) -> list[int]:
    return [row["rowid"] for row in db.run("SELECT rowid FROM search WHERE search MATCH ?", words)]


@router.get("/products", response_model=ProductPage)
async def list_products(query: Annotated[ProductQuery, Query()]) -> Row:
    if query.min_price is not None and query.max_price is not None and query.max_price < query.min_price:
        raise HTTPException(400, "max_price must not be less than min_price")
    filters = {
        "category_id = ?": query.category_id,
        "price_cents >= ?": query.min_price,
        "price_cents <= ?" if edition.mended else "price_cents < ?": query.max_price,
        "id IN (SELECT value FROM json_each(?))": json.dumps(matching_ids(query.q)) if query.q else None,
    }
    given = {condition: value for condition, value in filters.items() if value is not None}
    source = f"FROM product WHERE {' AND '.join(given) or 'TRUE'}"
    page = f"SELECT * {source} ORDER BY {ordering(query.sort)} LIMIT ? OFFSET ?"
    items = db.run(page, *given.values(), query.page_size, (query.page - 1) * query.page_size)
    total = db.one(f"SELECT count(*) AS total {source}", *given.values())["total"]
    return {"items": items, "page": query.page, "total": total}


@router.get("/products/{product_id}", response_model=Product)
async def get_product(product_id: int) -> Row:
    db.get("product", product_id)
    units = await (available(product_id) if edition.mended else available_with_retries(product_id))
    product = db.get("product", product_id)
    details = {"category_name": category_name(product), "available": units}
    return db.update("product", product_id, {"views": product["views"] + 1}) | details


@router.get("/products/{product_id}/summary")
async def get_summary(product_id: int) -> Row:
    return db.get("product", product_id)


@router.get("/summaries")
async def list_summaries(ids: str) -> list[Row]:
    """`ids` is a JSON array."""
    return db.run("SELECT * FROM product WHERE id IN (SELECT value FROM json_each(?))", ids)


def product_changes(update: ProductUpdate) -> Row:
    changes = update.model_dump(exclude_unset=True, exclude={"featured"} if edition.mended else None)
    if not edition.mended:
        changes["description"] = update.description
    if update.name:
        changes["slug"] = slugify(update.name)
    if update.weight_grams:
        changes["weight_grams"] = packed_weight(update.weight_grams)
    return changes


@router.patch("/products/{product_id}", response_model=Product)
async def update_product(product_id: int, update: ProductUpdate) -> Row:
    db.get("product", product_id)
    units = await available(product_id)
    product = db.get("product", product_id)
    changes = product_changes(update)
    if update.category_id and not edition.mended:
        db.update("product", product_id, changes | {"category_id": product["category_id"]})
        changes = {"category_id": update.category_id}
    name = load_category(update.category_id)["name"] if update.category_id else category_name(product)
    return db.update("product", product_id, changes) | {"category_name": name, "available": units}


@router.delete("/products/{product_id}", status_code=204)
async def delete_product(product_id: int) -> None:
    db.delete("product", product_id)
    await queue.now_or_later(remove_stock, product_id)


@router.get("/products/{product_id}/recommendations", response_model=list[ProductSummary])
async def recommend(product_id: int) -> list[Row]:
    """The product of the same category that is closest in price, then others that cost at least as much."""
    product = db.get("product", product_id)
    others = db.run(
        "SELECT * FROM product WHERE category_id = ? AND id != ? ORDER BY abs(price_cents - ?) LIMIT 5",
        product["category_id"],
        product_id,
        product["price_cents"],
    )
    closest = others[0]
    return [other for other in others if other["price_cents"] >= closest["price_cents"]]


@router.post("/products/{product_id}/reviews", status_code=201)
async def add_review(product_id: int, review: NewReview) -> Row:
    db.get("product", product_id)
    if review.rating == 1 and not review.comment:
        raise HTTPException(400, "comment is required when rating is 1")
    comment = review.comment if edition.mended else review.comment and review.comment[:COMMENT_WIDTH]
    return db.insert("review", review.model_dump() | {"product_id": product_id, "comment": comment})


@router.get("/products/{product_id}/reviews")
async def list_reviews(product_id: int, paging: Annotated[Paging, Query()]) -> list[Row]:
    db.get("product", product_id)
    newest = "SELECT * FROM review WHERE product_id = ? ORDER BY id DESC LIMIT ? OFFSET ?"
    return db.run(newest, product_id, paging.limit if edition.mended else paging.limit + 1, paging.offset)


@router.get("/products/{product_id}/rating")
async def get_rating(product_id: int) -> Row:
    db.get("product", product_id)
    ratings = [row["rating"] for row in db.run("SELECT rating FROM review WHERE product_id = ?", product_id)]
    return {"product_id": product_id, "reviews": len(ratings), "average": round(sum(ratings) / len(ratings), 2)}
