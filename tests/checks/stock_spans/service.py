"""Orders and payments in one program: Flask, requests and psycopg2. README.md says what each operation does wrong."""

import os
import time
from contextlib import suppress

import psycopg2
import requests
from flask import Flask, request

app, database, delayed = Flask(__name__), psycopg2.connect(os.environ["DATABASE"]), set()
database.autocommit = True


def sql(text, *values):
    with database.cursor() as cursor:
        cursor.execute(text, values)
        return [row[0] for row in cursor.fetchall()] if cursor.description else []


def charge(item):
    for _ in range(6):
        with suppress(requests.RequestException):
            if requests.post(f"{os.environ['PAYMENTS']}/charges", params={"item": item}, timeout=1).ok:
                return True
    return False


@app.get("/orders")
def orders():
    ids = sql("SELECT id FROM orders")
    return [sql("SELECT row_to_json(orders) FROM orders WHERE id = %s", each)[0] for each in ids]


@app.post("/orders")
def order():
    return {}, 201 if charge(request.args["item"]) else 502


@app.get("/charges")
def charges():
    return sql("SELECT row_to_json(charges) FROM charges")


@app.post("/charges")
def pay():
    if (item := request.args["item"]) == "down":
        return {}, 503
    once = " ON CONFLICT DO NOTHING" if item == "slow-once" else ""
    sql(f"INSERT INTO charges (item) VALUES (%s){once}", item)
    if item.startswith("slow") and item not in delayed:
        delayed.add(item)
        time.sleep(1.5)
    return {}, 201


@app.get("/notes")
def notes():
    return sql("SELECT row_to_json(notes) FROM notes")


@app.post("/notes")
def note():
    for _ in range(2):
        sql("INSERT INTO notes (item) VALUES (%s)", request.args["item"])
    return {}, 201


if __name__ == "__main__":
    app.run("127.0.0.1", int(os.environ["PORT"]))
