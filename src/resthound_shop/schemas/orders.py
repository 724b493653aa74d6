"""Orders, what happens to them, and coupons."""

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from resthound_shop.schemas.common import Id, Name, Note, Paging
from resthound_shop.schemas.stock import Item

CouponCode = Annotated[str, Field(pattern=r"^[A-Z0-9]{4,16}$")]
Status = Literal["placed", "paid", "shipped", "cancelled"]


class CouponFields(BaseModel):
    code: CouponCode
    percent_off: int = Field(ge=1, le=90)


class NewCoupon(CouponFields):
    starts_on: date | None = Field(None, description="Today if left out.")
    valid_days: int = Field(30, ge=1)


class Coupon(CouponFields):
    id: Id
    starts_on: date
    expires_on: date


class CouponQuery(Paging):
    sort: Literal["id", "percent_off"] = "id"
    order: Literal["asc", "desc"] = "asc"


class NewOrder(BaseModel):
    customer_id: Id
    items: list[Item] = Field(max_length=20)
    address_id: Id | None = Field(
        None, description="One of the customer's addresses. Leave it out to collect in store."
    )
    coupon_code: CouponCode | None = None
    note: Note | None = None


class Line(Item):
    name: str
    price_cents: int
    weight_grams: int


class Order(BaseModel):
    id: Id
    customer_id: Id
    address_id: Id | None
    payment_id: Id | None
    status: Status
    items: list[Line]
    total_cents: int
    note: str | None
    returned: bool
    created_at: datetime


class OrderFilter(BaseModel):
    customer_id: Id | None = None
    status: Status | None = None
    limit: int = Field(20, ge=1, le=100)


class OrderQuery(OrderFilter):
    cursor: str | None = Field(None, max_length=40, description="The next_cursor of the page before.")


class OrdersBefore(OrderFilter):
    before: Id | None = None


class OrderPage(BaseModel):
    items: list[Order]
    next_cursor: str | None


class NewShipment(BaseModel):
    carrier: Literal["dhl", "ups", "post"]


class Shipment(NewShipment):
    order_id: Id
    destination: str
    promised_on: date


class NewReturn(BaseModel):
    reason: Literal["damaged", "wrong_item", "unwanted", "other"]
    comment: Note | None = Field(None, description="Required if reason is other.")


class Return(NewReturn):
    id: Id
    order_id: Id


class NewInvoice(BaseModel):
    recipient: Name
    vat_number: str | None = Field(None, pattern=r"^[A-Za-z]{2}[0-9]{8,12}$", description="For businesses.")


class Queued(BaseModel):
    order_id: Id


class Invoice(NewInvoice):
    order_id: Id
    total_cents: int


class Month(BaseModel):
    year: int = Field(ge=2000, le=2100)
    month: int = Field(ge=1, le=12)


class Sales(Month):
    orders: int
    revenue_cents: int
