"""Public operations on the catalog."""

from typing import Annotated

from fastapi import Query, Response

from resthound_shop.runtime.edition import edition
from resthound_shop.runtime.errors import JSON
from resthound_shop.runtime.peers import catalog
from resthound_shop.schemas.catalog import (
    Category,
    NewCategory,
    NewProduct,
    NewReview,
    Price,
    PriceRange,
    Product,
    ProductPage,
    ProductQuery,
    ProductSummary,
    ProductUpdate,
    Rating,
    Review,
)
from resthound_shop.schemas.common import Paging, PathId
from resthound_shop.services.gateway.currency import convert
from resthound_shop.services.gateway.relay import problems, public_router, relay

Currency = Annotated[str, Query(pattern=r"^[A-Z]{3}$", description="An ISO 4217 code.")]
CATALOG_ATTEMPTS = 3

router = public_router("Catalog")


@router.post("/categories", status_code=201, response_model=Category, responses=problems(400, 409))
async def create_category(body: NewCategory) -> Response:
    """The name must be unique."""
    return relay(await catalog.send("POST", "/categories", body))


@router.get("/categories", response_model=list[Category])
async def list_categories(query: Annotated[Paging, Query()]) -> Response:
    return relay(await catalog.send("GET", "/categories", query=query.model_dump()))


@router.delete("/categories/{category_id}", status_code=204, responses=problems(404))
async def delete_category(category_id: PathId) -> Response:
    return relay(await catalog.send("DELETE", f"/categories/{category_id}"))


@router.get("/categories/{category_id}/price-range", response_model=PriceRange, responses=problems(404))
async def get_price_range(category_id: PathId) -> Response:
    return relay(await catalog.send("GET", f"/categories/{category_id}/price-range"))


@router.post("/products", status_code=201, response_model=Product, responses=problems(400, 404, 409))
async def create_product(body: NewProduct) -> Response:
    return relay(await catalog.send("POST", "/products", body))


@router.get("/products", response_model=ProductPage, responses=problems(400))
async def list_products(query: Annotated[ProductQuery, Query()]) -> Response:
    return relay(await catalog.send("GET", "/products", query=query.model_dump()))


@router.get("/products/{product_id}", response_model=Product, responses=problems(404))
async def get_product(product_id: PathId) -> Response:
    for _ in range(1 if edition.mended else CATALOG_ATTEMPTS):
        reply = await catalog.send("GET", f"/products/{product_id}")
        if reply.status != 503:
            break
    return relay(reply)


@router.patch("/products/{product_id}", response_model=Product, responses=problems(400, 404))
async def update_product(product_id: PathId, body: ProductUpdate) -> Response:
    """Changes only the fields that are sent."""
    return relay(await catalog.send("PATCH", f"/products/{product_id}", body))


@router.delete("/products/{product_id}", status_code=204, responses=problems(404))
async def delete_product(product_id: PathId) -> Response:
    return relay(await catalog.send("DELETE", f"/products/{product_id}"))


@router.get("/products/{product_id}/price", responses=problems(404))
async def get_price(product_id: PathId, currency: Currency = "EUR") -> Price:
    """The product's price at the current exchange rate."""
    product = (await catalog.call("GET", f"/products/{product_id}/summary")).accepted()
    return Price(product_id=product_id, currency=currency, amount=convert(product["price_cents"], currency))


@router.get("/products/{product_id}/recommendations", response_model=list[ProductSummary], responses=problems(404))
async def list_recommendations(product_id: PathId) -> Response:
    """Up to five similar products. The list may be empty."""
    reply = await catalog.send("GET", f"/products/{product_id}/recommendations")
    return Response(b"[]", media_type=JSON) if reply.status >= 500 else relay(reply)


@router.post("/products/{product_id}/reviews", status_code=201, response_model=Review, responses=problems(400, 404))
async def add_review(product_id: PathId, body: NewReview) -> Response:
    return relay(await catalog.send("POST", f"/products/{product_id}/reviews", body))


@router.get("/products/{product_id}/reviews", response_model=list[Review], responses=problems(404))
async def list_reviews(product_id: PathId, query: Annotated[Paging, Query()]) -> Response:
    return relay(await catalog.send("GET", f"/products/{product_id}/reviews", query=query.model_dump()))


@router.get("/products/{product_id}/rating", response_model=Rating, responses=problems(404))
async def get_rating(product_id: PathId) -> Response:
    return relay(await catalog.send("GET", f"/products/{product_id}/rating"))
