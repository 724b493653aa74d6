"""A server with old faults that depend on stored data, in which a test can plant a regression."""

import copy
import itertools
import re
import threading
from urllib.parse import parse_qs

from tests.support.servers import reply

CRASH = reply(500, {"message": "Internal Server Error"})


def _body(required, **properties):
    schema = {"type": "object", "required": required, "properties": properties}
    return {"required": True, "content": {"application/json": {"schema": schema}}}


def _answers(status, *fields):
    schema = {"type": "object", "properties": {name: {"type": "integer"} for name in fields}}
    described = {"description": "", "content": {"application/json": {"schema": schema}}}
    return {"responses": {str(status): described, "default": {"description": ""}}}


ID = {"parameters": [{"name": "orderId", "in": "path", "required": True, "schema": {"type": "integer"}}]}
LIMIT = {"name": "limit", "in": "query", "schema": {"type": "integer", "minimum": 0, "maximum": 50}}
REFERENCE = {"type": "string", "maxLength": 30, "examples": ["ORD-1001"]}
SPEC = {
    "openapi": "3.1.0",
    "info": {"title": "Orders", "version": "1"},
    "paths": {
        "/orders": {
            "post": {"requestBody": _body(["reference"], reference=REFERENCE), **_answers(201, "id")},
            "get": {"parameters": [LIMIT], **_answers(200)},
        },
        "/orders/{orderId}": {
            **ID,
            "get": _answers(200, "id"),
            "delete": {"responses": {"default": {"description": ""}}},
        },
        "/orders/{orderId}/lines": {
            **ID,
            "post": {"requestBody": _body(["size"], size={"enum": ["S", "M", "L"]}), **_answers(200)},
        },
        "/orders/{orderId}/average": {**ID, "get": _answers(200)},
    },
}


def spec_with(path, method, operation):
    spec = copy.deepcopy(SPEC)
    spec["paths"].setdefault(path, {})[method] = operation
    return spec


def references(folder):
    """A dictionary that has the tester use one reference again and again."""
    (folder / "values.json").write_text('{"reference": ["ORD-1001"]}')
    return (folder / "values.json",)


class Orders:
    """Its faults: a reference that is taken, a limit of 0, and the average of an order without lines.

    `slip(request, response)` may give another response, and `mended` turns the faults into refusals.
    """

    def __init__(self, first_id=7001, slip=lambda *_: None, mended=False):
        self.ids, self.slip = itertools.count(first_id, 13), slip
        self.fault = reply(409, {"message": "no"}) if mended else CRASH
        self.orders, self.requests, self.lock = {}, [], threading.Lock()

    def __call__(self, request):
        with self.lock:
            self.requests.append(request)
            response = self.answer(request, request.json() if isinstance(request.json(), dict) else {})
            return self.slip(request, response) or response

    def answer(self, request, body):
        found = re.fullmatch(r"/orders(?:/([^/]+)(/lines|/average)?)?", request.path)
        if not found or (found[1] and found[1] not in self.orders):
            return reply(404, {"message": "not found"})
        if not found[1]:
            return self.create(body) if request.method == "POST" else self.count(parse_qs(request.query))
        order = self.orders[found[1]]
        if found[2] == "/lines":
            if body.get("size") not in ("S", "M", "L"):
                return reply(400, {"message": "size must be S, M or L"})
            order["lines"].append(body["size"])
        elif found[2] and not order["lines"]:
            return self.fault
        elif request.method == "DELETE":
            del self.orders[found[1]]
            return reply(204)
        return reply(200, {"id": int(found[1])})

    def create(self, body):
        reference = body.get("reference")
        if not isinstance(reference, str) or len(reference) > 30:
            return reply(400, {"message": "reference must be a string"})
        if any(order["reference"] == reference for order in self.orders.values()):
            return self.fault
        self.orders[str(number := next(self.ids))] = {"reference": reference, "lines": []}
        return reply(201, {"id": number})

    def count(self, query):
        return self.fault if query.get("limit") == ["0"] else reply(200, {"count": len(self.orders)})
