"""Categories, products and reviews."""

from typing import Annotated

from pydantic import BaseModel, Field

from resthound_shop.schemas.common import READ_ONLY, Cents, Id, Name, Note

Grams = Annotated[int, Field(ge=1, le=100_000)]
Featured = Annotated[bool, Field(description="Chosen by the shop's editors.", json_schema_extra=READ_ONLY)]


class NewCategory(BaseModel):
    name: Name
    description: Note | None = None


class Category(NewCategory):
    id: Id


class PriceRange(BaseModel):
    category_id: Id
    products: int
    lowest_cents: Cents
    highest_cents: Cents


class ProductFields(BaseModel):
    sku: str = Field(pattern=r"^[A-Z]{2,4}-[0-9]{3,6}$", description="Unique among products.", examples=["TEA-2041"])
    name: Name
    category_id: Id
    price_cents: Cents
    weight_grams: Grams = 500
    description: Note | None = None


class NewProduct(ProductFields):
    initial_stock: int = Field(0, ge=0, le=10_000, description="Units to book into the main warehouse.")


class ProductUpdate(BaseModel):
    name: Name | None = None
    category_id: Id | None = None
    price_cents: Cents | None = None
    weight_grams: Grams | None = None
    description: Note | None = None
    featured: Featured = False


class ProductSummary(ProductFields):
    id: Id
    slug: str
    featured: Featured


class Product(ProductSummary):
    category_name: str
    views: int
    available: int = Field(description="Units on hand less units reserved; negative when on back order.")


class ProductQuery(BaseModel):
    q: str | None = Field(None, max_length=100, description="Words to look for in product names.")
    category_id: Id | None = None
    min_price: Cents | None = Field(None, description="The lowest price_cents to include.")
    max_price: Cents | None = Field(
        None, description="The highest price_cents to include. Must not be less than min_price."
    )
    sort: str = Field("newest", max_length=20, description="One of `newest`, `name` or `price`.")
    page: int = Field(1, ge=1)
    page_size: int = Field(20, ge=1, le=100)


class ProductPage(BaseModel):
    items: list[ProductSummary]
    page: int
    total: int


class Price(BaseModel):
    product_id: Id
    currency: str
    amount: float


class NewReview(BaseModel):
    author: Name
    rating: int = Field(ge=1, le=5)
    comment: Note | None = None


class Review(NewReview):
    id: Id
    product_id: Id


class Rating(BaseModel):
    product_id: Id
    reviews: int
    average: float
