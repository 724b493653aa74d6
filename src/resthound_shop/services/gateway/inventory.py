"""Public operations on warehouses, stock and shipping."""

from typing import Annotated

from fastapi import Query, Response

from resthound_shop.runtime.peers import stock
from resthound_shop.schemas.common import Paging, PathId
from resthound_shop.schemas.stock import (
    Adjustment,
    Forecast,
    ForecastQuery,
    NewWarehouse,
    Quote,
    QuoteQuery,
    Stock,
    Transfer,
    Warehouse,
    WarehouseUsage,
)
from resthound_shop.services.gateway.relay import problems, public_router, relay

# Quotes are shown while the customer types, so a late one is useless.
QUOTE_SECONDS = 0.5

router = public_router("Inventory")


@router.post("/warehouses", status_code=201, response_model=Warehouse, responses=problems(400))
async def create_warehouse(body: NewWarehouse) -> Response:
    return relay(await stock.send("POST", "/warehouses", body))


@router.get("/warehouses", response_model=list[Warehouse])
async def list_warehouses(query: Annotated[Paging, Query()]) -> Response:
    """A new warehouse can take a moment to appear."""
    return relay(await stock.send("GET", "/warehouses", query=query.model_dump()))


@router.get("/warehouses/{warehouse_id}", response_model=WarehouseUsage, responses=problems(404))
async def get_warehouse(warehouse_id: PathId) -> Response:
    return relay(await stock.send("GET", f"/warehouses/{warehouse_id}"))


@router.get("/products/{product_id}/stock", response_model=Stock, responses=problems(404))
async def get_stock(product_id: PathId) -> Response:
    return relay(await stock.send("GET", f"/items/{product_id}"))


@router.post("/products/{product_id}/stock/adjustments", response_model=Stock, responses=problems(400, 404, 409))
async def adjust_stock(product_id: PathId, body: Adjustment) -> Response:
    return relay(await stock.send("POST", f"/items/{product_id}/adjustments", body))


@router.post("/products/{product_id}/stock/transfers", response_model=Stock, responses=problems(400, 404, 409))
async def transfer_stock(product_id: PathId, body: Transfer) -> Response:
    """Moves units from one warehouse to another."""
    return relay(await stock.send("POST", f"/items/{product_id}/transfers", body))


@router.get("/products/{product_id}/stock/forecast", response_model=Forecast, responses=problems(404))
async def get_forecast(product_id: PathId, query: Annotated[ForecastQuery, Query()]) -> Response:
    return relay(await stock.send("GET", f"/items/{product_id}/forecast", query=query.model_dump()))


@router.get("/shipping/quote", response_model=Quote, responses=problems(404, 504))
async def get_shipping_quote(query: Annotated[QuoteQuery, Query()]) -> Response:
    return relay(await stock.send("GET", "/quotes", query=query.model_dump(), timeout=QUOTE_SECONDS))
