"""A recording of one service with several mistakes, some of them made in many places."""

from resthound.model.steps import Step
from tests.support.failures import GENERIC
from tests.support.known_faults import python_stack
from tests.support.traffic import exchange, recording_of

OVERFLOW = "OverflowError: Python int too large to convert to SQLite INTEGER"
LISTS = ("/assets", "/assets/events", "/events")


def families_recording(path):
    """The overflows come first, and the one crash that a valid request causes comes last."""
    named = {"type": "object", "properties": {"name": {"type": "string"}, "id": {"type": "integer"}}}
    replies = {"200": {"description": "", "content": {"application/json": {"schema": named}}}}
    limit = {"name": "limit", "in": "query", "schema": {"type": "integer"}}
    paths = {each: {"get": {"parameters": [limit], "responses": replies}} for each in (*LISTS, "/users", "/shutdown")}
    paths["/pools"] = {"post": {"responses": {"201": {"description": ""}}}}
    pool = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
    paths["/pools/{id}"] = {"get": {"parameters": [pool, limit], "responses": replies}}
    sent = [(f"GET {each}?limit={2**70}", 500, python_stack(f"list{at}", OVERFLOW)) for at, each in enumerate(LISTS)]
    sent += [(f"GET {each}", 200, {"name": None}) for each in (*LISTS, "/users")]
    sent += [
        ("POST /pools", 201, {"id": "pool-17"}),
        ("GET /pools/pool-17", 200, {}),
        ("GET /pools/pool-17?limit=0", 500, GENERIC),
    ]
    headers = {"Authorization": "Bearer s3cret-t0ken-value"}
    exchanges = [exchange(number, *each, headers=headers) for number, each in enumerate(sent, 1)]
    spec = {"openapi": "3.0.3", "info": {"title": "Assets", "version": "1"}, "paths": paths}
    settings = {"url": "http://127.0.0.1:9", "skipped": {"GET /shutdown": "it was filtered out"}}
    return recording_of(path, exchanges, spec=spec, settings=settings, steps={10: Step("GET /pools/{id}", after=(8,))})
