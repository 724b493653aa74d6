"""Answers every bug with the same bare 500. uvicorn logs each stack after the reply, with no time, path or id."""

import asyncio
import logging
import os
import threading
import time

from fastapi import FastAPI

app = FastAPI()


def divide(number):
    return 1 // (number % 2)


def look_up(number):
    return {0: 0, 2: 2}[number % 3]


def parse(number):
    return int("x" if number % 2 == 0 else "1")


def audit():
    raise PermissionError("the audit file is read-only")


def sweep():
    while True:
        time.sleep(0.23)
        try:
            raise ConnectionError("the cache is away")
        except ConnectionError:
            logging.exception("the sweep failed")


def expected(path):
    """The function that a request fails in, if any."""
    _, kind, number = path.split("/")
    first = "divide" if kind == "prices" else "parse"
    return first if int(number) % 2 == 0 else "look_up" if int(number) % 3 == 1 else None


@app.get("/prices/{number}")
async def price(number: int):
    await asyncio.sleep(0.003)
    return [divide(number), look_up(number)]


@app.get("/names/{number}")
async def name(number: int):
    await asyncio.sleep(0.003)
    return [parse(number), look_up(number)]


@app.post("/notes")
async def note():
    try:
        audit()
    except PermissionError:
        logging.exception("no audit for %s", os.environ.get("SECRET"))


for count in range(12):
    app.get(f"/quiet{count}")(lambda limit=0: limit)

if os.environ.get("NOISY"):
    threading.Thread(target=sweep, daemon=True).start()
if os.environ.get("SPAN_EVENTS"):
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.instrumentation.fastapi import FastAPIInstrumentor
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(os.environ["SPAN_EVENTS"])))
    FastAPIInstrumentor.instrument_app(app, tracer_provider=provider)
