"""Customers, their addresses and their loyalty points."""

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from resthound_shop.schemas.common import READ_ONLY, Country, Id, Name

Email = Annotated[
    str,
    Field(
        max_length=64,
        pattern=r"^[A-Za-z0-9_%+-]+(\.[A-Za-z0-9_%+-]+)*@[A-Za-z0-9]+([.-][A-Za-z0-9]+)*$",
        description="Unique among customers, whatever its case.",
        json_schema_extra={"format": "email"},
    ),
]
Phone = Annotated[str, Field(pattern=r"^\+?[0-9][0-9 ]{5,18}$")]
Balance = Annotated[int, Field(ge=0, le=2**53, description="Loyalty points.", json_schema_extra=READ_ONLY)]


class NewCustomer(BaseModel):
    name: Name
    email: Email
    phone: Phone | None = None
    birth_date: date | None = Field(None, description="Must be in the past.")
    text_alerts: bool = Field(False, description="Send a text message when loyalty points are earned.")
    points: Balance = 0


class CustomerUpdate(BaseModel):
    """Fields that are left out or null keep their value."""

    name: Name | None = None
    email: Email | None = None
    phone: Phone | None = None
    text_alerts: bool | None = None
    points: Balance = 0


class Customer(NewCustomer):
    id: Id
    version: int = Field(json_schema_extra=READ_ONLY)
    updated_at: datetime = Field(json_schema_extra=READ_ONLY)


class NewAddress(BaseModel):
    street: Name
    city: Name
    postcode: str = Field(min_length=3, max_length=10)
    country: Country
    state: Name | None = None


class Address(NewAddress):
    id: Id
    customer_id: Id


class Loyalty(BaseModel):
    customer_id: Id
    points: int
    tier: Literal["bronze", "silver", "gold"]
    bonus_month: int = Field(ge=1, le=12, description="The month of the customer's birthday.")


class Points(BaseModel):
    points: int


class PointsChange(Points):
    key: str = Field(description="A change is applied once, however often it is sent.")
