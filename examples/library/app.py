"""A small API with mistakes in it: `resthound test --url http://localhost:8000 -- uvicorn app:app`."""

from itertools import count

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

app = FastAPI(title="Library")
books = {}
ids = count(1)
NOT_FOUND = {404: {"description": "No such book"}}


class Book(BaseModel):
    title: str
    author: str


class Review(BaseModel):
    stars: int


@app.post("/books", status_code=201, responses={400: {"description": "Unreadable"}})
async def add_book(book: Book):
    number = next(ids)
    books[number] = {"id": number, **book.model_dump(), "stars": []}
    return books[number]


@app.get("/books/{id}", responses=NOT_FOUND)
async def read_book(id: int):
    if id not in books:
        raise HTTPException(404)
    return books[id]


@app.delete("/books/{id}", status_code=204, responses=NOT_FOUND)
async def remove_book(id: int):
    del books[id]


@app.post("/books/{id}/reviews", status_code=204, responses={**NOT_FOUND, 400: {"description": "Unreadable"}})
async def review_book(id: int, review: Review):
    (await read_book(id))["stars"].append(min(max(review.stars, 1), 5))


@app.get("/books/{id}/rating", responses=NOT_FOUND)
async def rate_book(id: int):
    stars = (await read_book(id))["stars"]
    return {"rating": sum(stars) / len(stars)}
