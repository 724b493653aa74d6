"""A catalogue of articles, in the styles that real APIs use, with flaws that can be switched on.

Without flaws it still does all that a sound server may do to confuse a check: it trims and rounds, keeps a clock, a
version and derived fields, hides drafts, ignores a setting that does not apply,
and has a flag that adds items and a level that is a threshold.
"""

import json
import re
import time
from copy import deepcopy
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from tests.support.library import document
from tests.support.servers import reply

KINDS = ["book", "game", "tool"]
FIELDS = {
    "title": {"type": "string", "minLength": 1, "maxLength": 80},
    "notes": {"type": "string", "maxLength": 400},
    "kind": {"type": "string", "enum": KINDS},
    "price": {"type": "number", "minimum": 0, "maximum": 500},
    "level": {"type": "integer", "minimum": 0, "maximum": 5},
    "draft": {"type": "boolean"},
    "grams": {"type": "integer", "minimum": 1, "maximum": 5000},
    "keywords": {"type": "array", "items": {"type": "string"}},
    "place": {"type": "object", "properties": {"room": {"type": "string"}, "rack": {"type": "string"}}},
}
OWN = {name: {"type": kind, "readOnly": True} for name, kind in [("id", "integer"), ("likes", "integer")]}
DEFAULTS = {"notes": "", "kind": "book", "price": 1, "level": 0, "draft": False, "grams": 100, "keywords": []}
TYPES = {"string": str, "number": int | float, "integer": int, "boolean": bool, "array": list, "object": dict}


@dataclass(frozen=True)
class Style:
    envelope: str | None = None  # around every body
    update: str = "PATCH"  # or PUT, POST, merge or json-patch
    paging: str = "offset"  # or page, page0, cursor, link or header
    sorting: str = "sign"  # or direction, enum or comma
    lag: float = 0  # seconds before a read shows a write


def _query(name, kind="string", description="", **schema):
    return {"name": name, "in": "query", "description": description, "schema": {"type": kind, **schema}}


def described(style):
    def wrapped(schema):
        return {"type": "object", "required": [key], "properties": {key: schema}} if (key := style.envelope) else schema

    def body(schema, media_type="application/json"):
        return {"required": True, "content": {media_type: {"schema": schema}}}

    def answer(status, schema=None):
        content = {"content": {"application/json": {"schema": schema}}} if schema else {}
        return {"responses": {status: {"description": "", **content}, "4XX": {"description": ""}}}

    article = wrapped({"type": "object", "properties": OWN | FIELDS})
    new = wrapped({"type": "object", "required": ["title"], "properties": FIELDS})
    step = {"type": "object", "properties": {"op": {"enum": ["replace"]}, "path": {"type": "string"}, "value": {}}}
    update = {
        "PATCH": body(wrapped({"type": "object", "properties": FIELDS | {"mirrored": {"type": "boolean"}}})),
        "merge": body(wrapped({"type": "object", "properties": FIELDS}), "application/merge-patch+json"),
        "json-patch": body({"type": "array", "items": step}, "application/json-patch+json"),
    }.get(style.update, body(new))
    paging = {
        "offset": _query("offset", "integer", minimum=0),
        "page": _query("page", "integer", minimum=1),
        "page0": _query("page", "integer"),
    }.get(style.paging, _query("cursor"))
    sorting = {
        "sign": [_query("sort", description="title or price; a minus reverses")],
        "comma": [_query("sort", description="title or price, as in price,desc")],
        "enum": [_query("sort", enum=["title_asc", "title_desc", "price_asc", "price_desc", "best"])],
        "direction": [_query("sort_by", enum=["title", "price"]), _query("order", enum=["asc", "desc"])],
    }[style.sorting]
    filters = [_query("kind", enum=KINDS), _query("min_price", "number"), _query("level", "integer")]
    listing = [
        _query("limit", "integer", minimum=1, maximum=100),
        paging,
        *sorting,
        *filters,
        _query("draft", "boolean"),
    ]
    shelf, own = (
        [{"name": name, "in": "path", "required": True, "schema": {"type": "integer"}}] for name in ("shelf_id", "id")
    )
    method = style.update.lower() if style.update in ("PUT", "POST") else "patch"
    return document({
        "/shelves": {"post": answer("201", {"type": "object", "properties": {"id": OWN["id"]}})},
        "/shelves/{shelf_id}/articles": {
            "parameters": shelf,
            "get": {"parameters": listing, **answer("200")},
            "post": {"requestBody": body(new), **answer("201", article)},
        },
        "/shelves/{shelf_id}/articles/{id}": {
            "parameters": shelf + own,
            "get": answer("200", article),
            method: {"requestBody": update, **answer("200", article)},
            "delete": answer("204"),
        },
    })  # fmt: skip


class Refused(Exception):
    pass


class Catalogue:
    def __init__(self, style, *flaws):
        self.style, self.flaws = style, set(flaws)
        self.shelves, self.count, self.past = {}, 0, {}

    def __call__(self, request):
        if (request.method, request.path) == ("POST", "/shelves"):
            self.shelves[len(self.shelves) + 1] = {}
            return reply(201, {"id": len(self.shelves)})
        found = re.fullmatch(r"/shelves/(\d{1,9})/articles(?:/(\d{1,9}))?", request.path)
        shelf = self.shelves.get(int(found[1])) if found else None
        article = shelf.get(int(found[2])) if shelf and found[2] else None
        if shelf is None or (found[2] and (article is None or article.get("_deleted"))):
            return reply(404, {"error": "not found"})
        try:
            if article is None:
                return self._list(shelf, request) if request.method == "GET" else self._create(shelf, request)
            if request.method == "DELETE":
                article["_deleted"] = True
                return reply(204)
            return self._read(article) if request.method == "GET" else self._update(article, request)
        except (Refused, ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
            return reply(422, {"error": "refused"})

    def _shown(self, article):
        public = {name: value for name, value in article.items() if not name.startswith("_")}
        return public | {"slug": article["title"].lower()[:9], "gross": round(article["price"] * 1.2, 2)}

    def _answer(self, status, article):
        return reply(
            status, {self.style.envelope: self._shown(article)} if self.style.envelope else self._shown(article)
        )

    def _read(self, article):
        earlier = [old for then, old in self.past.get(article["id"], ()) if then > time.monotonic() - self.style.lag]
        return self._answer(200, earlier[0] if earlier else article)

    def _sent(self, request):
        sent = json.loads(request.body)
        if request.method == "PATCH" and self.style.update == "json-patch":
            fields = {}
            for step in sent:
                *holders, name = step["path"].split("/")[1 + bool(self.style.envelope) :]
                (fields.setdefault(holders[0], {}) if holders else fields)[name] = step["value"]
            return fields
        return dict(sent[self.style.envelope] if self.style.envelope else sent)

    def _apply(self, article, sent):
        for name, schema in FIELDS.items():
            if name not in sent:
                continue
            value = sent[name]
            if not isinstance(value, TYPES[schema["type"]]) or value not in schema.get("enum", [value]):
                raise Refused
            if isinstance(value, str) and not schema.get("minLength", 0) <= len(value) <= schema.get("maxLength", 9):
                raise Refused
            if "maximum" in schema and not 0 <= value <= schema["maximum"]:
                raise Refused
            if name == "place":
                value = (
                    article.get(name, {}) if self.style.update != "PATCH" and "nested" not in self.flaws else {}
                ) | value
            if name == "grams":
                value += -value % 100
            if name == "notes" and "cut" in self.flaws:
                value = value[:255]
            article[name] = (
                value.strip().capitalize() if name == "title" else round(value, 1) if name == "price" else value
            )
        if "likes" in self.flaws and isinstance(sent.get("likes"), int):
            article["likes"] = sent["likes"]

    def _create(self, shelf, request):
        sent = self._sent(request)
        article = {
            "id": self.count + 1,
            "title": sent["title"],
            "likes": 0,
            "mirrored": False,
            "version": 1,
            **DEFAULTS,
        }
        if "leak" in self.flaws and isinstance(sent["title"], str):
            self.count += 1
            shelf[article["id"]] = article
        self._apply(article, sent)
        self.count = article["id"]
        shelf[article["id"]] = article | ({"keywords": []} if "create" in self.flaws else {})
        return self._answer(201, article)

    def _update(self, article, request):
        sent, old = self._sent(request), deepcopy(article)
        if "update" in self.flaws:
            sent.pop("notes", None)
        if "zero" in self.flaws and not sent.get("level", 1):
            del sent["level"]
        if "reset" in self.flaws:
            sent.setdefault("keywords", [])
        changed = article if "partial" in self.flaws else deepcopy(article)
        self._apply(changed, sent)
        self.past.setdefault(article["id"], []).append((time.monotonic(), old))
        article.update(changed, version=article["version"] + 1, updated_at=time.time())
        return self._answer(200, article)

    def _list(self, shelf, request):
        query, flaws = dict(parse_qsl(request.query)), self.flaws
        items = [each for each in shelf.values() if "deleted" in flaws or not each.get("_deleted")]
        items = items[:-1] if "newest" in flaws else items
        items = [each for each in items if query.get("draft") == "true" or not each["draft"]]
        items = [each for each in items if each["level"] >= int(query.get("level", 0))]
        if "kind" in query and "filter" not in flaws:
            items = [each for each in items if each["kind"] == query["kind"]]
        least = float(query.get("min_price", -1))
        items = [each for each in items if each["price"] > least or (each["price"] == least and "bound" not in flaws)]
        size = int(query.get("limit", 20))
        if "sort-page" in flaws:
            return self._page(items, size, query, request, lambda page: self._sorted(page, query))
        return self._page(self._sorted(items, query), size, query, request, list)

    def _sorted(self, items, query):
        asked = f"{query.get('sort', '')}{query.get('sort_by', '')}{query.get('order', '')}"
        if not (name := next((each for each in ("title", "price") if each in asked), None)):
            return items
        reverse = (asked.startswith("-") or "desc" in asked) and "reverse" not in self.flaws
        as_text = name == "title" or "text-order" in self.flaws
        return sorted(items, key=lambda each: str(each[name]).lower() if as_text else each[name], reverse=reverse)

    def _page(self, items, size, query, request, arranged):
        paging, shift = self.style.paging, ("skip" in self.flaws) - ("repeat" in self.flaws)
        start = {
            "offset": lambda: int(query.get("offset", 0)),
            "page": lambda: (int(query.get("page", 1)) - 1) * size,
            "page0": lambda: int(query.get("page", 0)) * size,
        }.get(paging, lambda: int(query.get("cursor", "at0")[2:]))()
        if start < 0 or not 1 <= size <= 100:
            raise Refused
        start += shift * (start > 0)
        page = [self._shown(each) for each in arranged(items[start : start + size + ("limit" in self.flaws)])]
        cursor = f"at{start + size}" if start + size + ("tail" in self.flaws) < len(items) else None
        link = cursor and f"{request.path}?{urlencode(query | {'cursor': cursor})}"
        if paging in ("offset", "header"):
            return reply(200, page, {"Link": f'<{link}>; rel="next"'} if link and paging == "header" else {})
        more = {"cursor": {"meta": {"next_cursor": cursor}}, "link": {"next": link}}.get(paging, {"total": len(items)})
        return reply(200, {self.style.envelope or "items": page, **more})
