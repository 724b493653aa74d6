"""A stateful API of 20 operations that answers quickly: python -m benchmarks.bookshop PORT

It validates its input, explains its refusals and has two faults, so that a tester does all of its usual work.
"""

import json
import sys
from contextlib import suppress
from itertools import count, islice

import jsonschema_rs
from aiohttp import web

ID = {"type": "integer", "format": "int64", "minimum": 1}
NAME = {"type": "string", "minLength": 1, "maxLength": 60}
ADDRESS = {
    "type": "object",
    "required": ["city"],
    "properties": {"street": NAME, "city": NAME, "postcode": {"type": "string", "pattern": "^[0-9]{5}$"}},
}
# For each collection its path and its fields, of which the first two are required.
COLLECTIONS = {
    "author": ("/authors", {"name": NAME, "email": {"type": "string", "format": "email"}, "address": ADDRESS}),
    "book": (
        "/books",
        {
            "title": NAME,
            "authorId": ID,
            "isbn": {"type": "string", "pattern": "^97[89]-[0-9]{10}$"},
            "price": {"type": "number", "minimum": 0},
            "published": {"type": "string", "format": "date"},
            "binding": {"type": "string", "enum": ["paper", "cloth", "digital"]},
            "tags": {"type": "array", "maxItems": 5, "items": NAME},
            "inPrint": {"type": "boolean"},
        },
    ),
    "review": (
        "/books/{bookId}/reviews",
        {"stars": {"type": "integer", "minimum": 1, "maximum": 5}, "text": {"type": "string", "maxLength": 500}},
    ),
    "order": ("/orders", {"bookId": ID, "quantity": {"type": "integer", "minimum": 1}, "shipTo": ADDRESS}),
}


def input_schema(fields):
    return {"type": "object", "required": list(fields)[:2], "properties": fields}


def document():
    def content(schema, text="The result"):
        return {"description": text, "content": {"application/json": {"schema": schema}}}

    def operation(path, status, reply, body=None, query=()):
        names = [part[1:-1] for part in path.split("/") if part.startswith("{")]
        parameters = [{"name": name, "in": "path", "required": True, "schema": ID} for name in names]
        parameters += [{"name": name, "in": "query", "schema": schema} for name, schema in query]
        problem = content({"type": "object", "properties": {"message": {"type": "string"}}}, "Refused")
        described = {"parameters": parameters, "responses": {status: reply, "400": problem, "404": problem}}
        return described | ({"requestBody": content(body) | {"required": True}} if body else {})

    paths = {}
    for kind, (path, fields) in COLLECTIONS.items():
        sent, shown, one = input_schema(fields), input_schema({"id": ID} | fields), f"{path}/{{{kind}Id}}"
        query = (("limit", {"type": "integer", "minimum": 1, "maximum": 20}), ("search", NAME))
        paths[path] = {
            "get": operation(path, "200", content({"type": "array", "items": shown}), query=query),
            "post": operation(path, "201", content(shown), sent),
        }
        paths[one] = {
            "get": operation(one, "200", content(shown)),
            "put": operation(one, "200", content(shown), sent),
            "delete": operation(one, "204", {"description": "Deleted"}),
        }
    return {"openapi": "3.0.3", "info": {"title": "Bookshop", "version": "1"}, "paths": paths}


def refusal(kind, message):
    return kind(text=json.dumps({"message": message}), content_type="application/json")


class Collection:
    def __init__(self, kind, fields, items):
        self._kind, self._fields, self._all, self._items = kind, fields, items, items[kind]
        self._validator = jsonschema_rs.Draft4Validator(input_schema(fields))
        self._ids = count(1)

    def _require(self, values):
        for kind, items in self._all.items():
            if (key := values.get(f"{kind}Id")) is not None and str(key) not in items:
                raise refusal(web.HTTPNotFound, f"no such {kind}: {key}")

    async def _read(self, request):
        try:
            sent = json.loads(await request.read())
            self._validator.validate(sent)
        except jsonschema_rs.ValidationError as error:
            place = ".".join(map(str, error.instance_path)) or "body"
            raise refusal(web.HTTPBadRequest, f"{place}: {error.message[:200]}") from None
        except (ValueError, RecursionError):
            raise refusal(web.HTTPBadRequest, "the body is not JSON") from None
        self._require(sent)
        if self._kind == "order" and sent["quantity"] > 2**31:
            raise refusal(web.HTTPInternalServerError, f"integer overflow in total of {sent['quantity']} items")
        return {name: value for name, value in sent.items() if name in self._fields}

    async def many(self, request):
        self._require(request.match_info)
        if request.method == "POST":
            item = await self._read(request) | {"id": next(self._ids)}
            self._items[str(item["id"])] = item
            return web.json_response(item, status=201)
        if "'" in request.query.get("search", ""):
            raise refusal(web.HTTPInternalServerError, "unterminated string in query")
        with suppress(ValueError):
            if 1 <= (limit := int(request.query.get("limit", 5))) <= 20:
                return web.json_response(list(islice(reversed(self._items.values()), limit)))
        raise refusal(web.HTTPBadRequest, "limit must be between 1 and 20")

    async def one(self, request):
        self._require(request.match_info)
        key = request.match_info[f"{self._kind}Id"]
        if request.method == "DELETE":
            del self._items[key]
            return web.Response(status=204)
        if request.method == "PUT":
            self._items[key] = await self._read(request) | {"id": int(key)}
        return web.json_response(self._items[key])


def application():
    async def spec(_):
        return web.json_response(document())

    app, items = web.Application(), {kind: {} for kind in COLLECTIONS}
    app.router.add_get("/openapi.json", spec)
    for kind, (path, fields) in COLLECTIONS.items():
        collection = Collection(kind, fields, items)
        app.add_routes(web.route(method, path, collection.many) for method in ("GET", "POST"))
        app.add_routes(web.route(method, f"{path}/{{{kind}Id}}", collection.one) for method in ("GET", "PUT", "DELETE"))
    return app


if __name__ == "__main__":
    web.run_app(application(), host="127.0.0.1", port=int(sys.argv[1]), access_log=None)
