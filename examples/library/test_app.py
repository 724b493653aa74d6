"""A small suite with gaps in it, for docs/measure-a-suite.md."""

from app import app
from fastapi.testclient import TestClient

client = TestClient(app)


def test_a_review_sets_the_rating():
    book = client.post("/books", json={"title": "Emma", "author": "Austen"}).json()
    client.post(f"/books/{book['id']}/reviews", json={"stars": 4})
    assert client.get(f"/books/{book['id']}/rating").json() == {"rating": 4}


def test_an_unknown_book_is_not_found():
    assert client.get("/books/0").status_code == 404
