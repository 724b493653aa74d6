"""Warehouses, stock levels, reservations and shipping rates."""

from typing import Literal

from pydantic import BaseModel, Field

from resthound_shop.schemas.common import Country, Id, Name

MAIN_WAREHOUSE = 1
HEAVIEST_RATE_GRAMS = 31_500


class NewWarehouse(BaseModel):
    name: Name
    country: Country
    capacity: int = Field(ge=0, le=10_000_000, description="In units.")


class Warehouse(NewWarehouse):
    id: Id


class WarehouseUsage(Warehouse):
    units: int
    utilisation: float


class Adjustment(BaseModel):
    warehouse_id: Id
    delta: int = Field(description="Units received, or written off if negative. The level cannot fall below zero.")


class Transfer(BaseModel):
    from_warehouse_id: Id
    to_warehouse_id: Id = Field(description="Must differ from from_warehouse_id.")
    quantity: int = Field(ge=1, le=10_000)


class Level(BaseModel):
    warehouse_id: Id
    quantity: int


class Stock(BaseModel):
    product_id: Id
    levels: list[Level]
    reserved: int
    available: int


class ForecastQuery(BaseModel):
    days: int = Field(30, ge=0, le=365, description="How many days of orders to look back over.")


class Forecast(BaseModel):
    product_id: Id
    daily_demand: float
    reorder: bool = Field(description="Whether what is available will be gone within two weeks.")


class Item(BaseModel):
    product_id: Id
    quantity: int = Field(ge=1, le=100)


class Restock(BaseModel):
    key: str = Field(description="The units are booked in once, however often this is sent.")


class NewReservation(BaseModel):
    reference: str
    items: list[Item]


class QuoteQuery(BaseModel):
    country: Country
    weight_grams: int = Field(ge=1, le=40_000)
    speed: Literal["standard", "express"] = "standard"


class Quote(BaseModel):
    price_cents: int
    days: int
