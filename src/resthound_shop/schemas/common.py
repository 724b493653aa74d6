"""Types that several services share."""

from typing import Annotated, Any, Literal

from fastapi import Path
from pydantic import BaseModel, Field

LARGEST_ID = 2**31 - 1
READ_ONLY: dict[str, Any] = {"readOnly": True}

Id = Annotated[int, Field(ge=1, le=LARGEST_ID)]
PathId = Annotated[int, Path(ge=1, le=LARGEST_ID)]
Name = Annotated[str, Field(min_length=1, max_length=100)]
Note = Annotated[str, Field(max_length=1000)]
Cents = Annotated[int, Field(ge=0, le=100_000_000, description="In euro cents.")]
Country = Literal["DE", "FR", "GB", "NL", "US"]


class Problem(BaseModel):
    detail: str


class Paging(BaseModel):
    offset: int = Field(0, ge=0, le=1_000_000)
    limit: int = Field(20, ge=1, le=100)
