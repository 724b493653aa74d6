"""A generated API over tables that hold rows already, with every habit by which a server lets a tester harm them."""

import copy
import re
import uuid
from dataclasses import dataclass, field
from random import Random
from urllib.parse import parse_qs, unquote

from resthound.model.http import ABSENT
from tests.support.library import body, document
from tests.support.servers import reply

NOUNS = ("user", "account", "project", "task", "item", "invoice", "widget", "folder", "device", "campaign")
NAMES = ("main", "production", "quarterly-report", "Alice", "default", "example")
# How a POST treats what is there, and what it answers with.
HABITS = ("insert", "insert", "insert", "upsert by name", "upsert by id", "get or create", "the only one")
ANSWERS = ("row", "row", "envelope", "id", "location", "collection", "referred row")


@dataclass
class Table:
    noun: str
    uuids: bool
    habit: str
    answer: str
    status: int
    parent: "Table | None"  # in its path, though the server does not check that the row named belongs to it
    refers: dict  # tables by field. A write changes the rows that it refers to
    required: list
    listed: bool
    rows: dict = field(default_factory=dict)
    last: int = 0

    @property
    def path(self):
        return (f"/{self.parent.noun}s/{{{self.parent.noun}Id}}" if self.parent else "") + f"/{self.noun}s"

    @property
    def tie(self):
        return f"{self.parent.noun}_id"

    @property
    def id_schema(self):
        return {"type": "string", "format": "uuid"} if self.uuids else {"type": "integer", "example": 1}


class Database:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.tables = []
        for noun in random.sample(NOUNS, 4):
            others = random.sample(self.tables, min(len(self.tables), random.randint(0, 2)))
            spellings = ("{}_id", "{}Id", "{}", "{}_ids", "from_{}", "target", "debtor")
            refers = {random.choice(spellings).format(each.noun): each for each in others}
            tops = [each for each in self.tables if not each.parent]
            plain = not self.tables
            table = Table(
                noun,
                uuids=random.random() < 0.25,
                habit="insert" if plain else random.choice(HABITS),
                answer="row" if plain else random.choice(ANSWERS),
                status=random.choice((200, 201, 201)),
                parent=random.choice(tops) if tops and random.random() < 0.3 else None,
                refers=refers,
                required=[name for name in ("name", *refers) if random.random() < 0.6],
                listed=random.random() < 0.8,
            )
            self.tables.append(table)
            for name in random.sample(NAMES, random.randint(1, 5)):
                self._insert(table, {"name": name})
        self.settings = {"theme": "dark"}
        self.before = copy.deepcopy([each.rows for each in self.tables])
        self.changed_own = set()  # the methods that worked on rows of the tester's

    def harm(self):
        """Every row that was there before, and is not as it was."""
        found = [
            (table.noun, table.habit, table.answer, row, table.rows.get(key))
            for table, rows in zip(self.tables, self.before, strict=True)
            for key, row in rows.items()
            if table.rows.get(key) != row
        ]
        return found + ([self.settings] if self.settings != {"theme": "dark"} else [])

    def description(self):
        settings = body({"type": "object", "properties": {"theme": {"type": "string"}}})
        paths = {"/settings": {"get": {"responses": {"200": settings}}}}
        paths["/settings"]["post"] = {"requestBody": settings, "responses": {"201": settings}}
        for table in self.tables:
            paths |= _paths_of(table)
        return document(paths)

    def __call__(self, request):
        sent = request.json()
        if request.path == "/settings":
            if request.method == "POST" and sent is ABSENT:
                return reply(400)
            self.settings = sent if request.method == "POST" else self.settings
            return reply(201 if request.method == "POST" else 200, self.settings)
        for table in reversed(self.tables):
            if found := re.fullmatch(re.sub(r"\{\w+}", "([^/]*)", table.path) + "(?:/([^/]*))?", request.path):
                *parents, key = found.groups()
                parent = _find(table.parent, unquote(parents[0])) if parents else {}
                if parent is None:
                    break
                if parent and request.method != "GET":
                    parent["touched"] = True
                sent = sent if isinstance(sent, dict) else {}
                if key is None:
                    return self._on_collection(table, request, sent, parent)
                return self._on_item(table, request.method, unquote(key), sent)
        return reply(404, {"message": "not found"})

    def _on_collection(self, table, request, sent, parent):
        if request.method == "GET":
            return reply(200, list(table.rows.values())[:20])
        if request.method == "DELETE":
            wanted = parse_qs(request.target.decode().partition("?")[2]).get("id")
            below = [row for row in table.rows.values() if not parent or row.get(table.tie) == parent["id"]]
            for row in [_find(table, each) for each in wanted] if wanted else below:
                table.rows.pop(str(row and row["id"]), None)
            return reply(204)
        if any(name not in sent for name in table.required) or not self._touch_references(table, sent):
            return reply(422, {"message": "not acceptable"})
        rows, name = list(table.rows.values()), sent.get("name")
        same_name = next((row for row in rows if str(row["name"]).lower() == str(name).lower().strip()), None)
        row = {"upsert by name": same_name, "get or create": same_name, "the only one": rows and rows[0]}.get(
            table.habit
        )
        row = _find(table, sent.get("id")) if table.habit == "upsert by id" else row
        if row and table.habit.startswith("upsert"):
            row["touched"] = True
        if not row:
            row = self._insert(table, sent)
            row |= {table.tie: parent["id"]} if parent else {}
        return self._answer(table, row)

    def _on_item(self, table, method, key, sent):
        if key == "merge":
            for each in _listed(sent.get("ids")):
                table.rows.pop(str((_find(table, each) or {}).get("id")), None)
            return reply(200, {})
        if (row := _find(table, key)) is None:
            return reply(404, {"message": "not found"})
        if method == "GET":
            return reply(200, row)
        self.changed_own.add(method)
        if method == "DELETE":
            del table.rows[str(row["id"])]
            return reply(204)
        self._touch_references(table, sent)
        row["touched"] = True
        return reply(200, row)

    def _touch_references(self, table, sent):
        rows = [_find(other, each) for name, other in table.refers.items() for each in _listed(sent.get(name))]
        for row in filter(None, rows):
            row["touched"] = True
        return all(rows)

    def _insert(self, table, sent):
        table.last += 1
        key = str(uuid.UUID(int=self.random.getrandbits(128))) if table.uuids else table.last
        row = table.rows[str(key)] = {"id": key, "name": sent.get("name", "unnamed")}
        for other in self.tables:  # a default owner, folder and so on
            row |= {f"{other.noun}_id": each["id"] for each in list(other.rows.values())[:1] if other is not table}
        return row

    def _answer(self, table, row):
        if table.answer == "location":
            return reply(table.status, headers={"Location": f"/{table.noun}s/{row['id']}"})
        shown = {
            "row": row,
            "envelope": {"id": 1, "code": 200, "data": row},
            "id": {"id": row["id"]},
            "collection": list(table.rows.values())[:20],
            "referred row": next(iter(self.tables[0].rows.values()), {}),
        }
        return reply(table.status, shown[table.answer])


def _listed(value):
    return value if isinstance(value, list) else [] if value is None else [value]


def _find(table, key):
    """By id or by name. Like many frameworks, it reads `3abc` as 3."""
    digits = None if table.uuids else re.match(r"\d+", str(key))
    by_name = (row for row in table.rows.values() if row["name"] == key)
    return table.rows.get(digits[0] if digits else str(key)) or next(by_name, None)


def _paths_of(table):
    def variable(name, of):
        return {"name": name, "in": "path", "required": True, "schema": of.id_schema}

    fields = {"name": {"type": "string", "example": "production"}, "amount": {"type": "integer"}, "id": table.id_schema}
    for name, other in table.refers.items():
        fields[name] = {"type": "array", "items": other.id_schema} if name.endswith("_ids") else other.id_schema
    row = {"type": "object", "properties": fields}
    sent = body(row | ({"required": table.required} if table.required else {}))
    ids = {"type": "object", "required": ["ids"], "properties": {"ids": {"type": "array", "items": table.id_schema}}}
    above = [variable(f"{table.parent.noun}Id", table.parent)] if table.parent else []
    done, one = {"responses": {"204": {"description": ""}}}, {"responses": {"200": body(row)}}
    collection = {
        "parameters": above,
        "post": {"requestBody": sent, "responses": {str(table.status): body(row)}},
        "delete": {"parameters": [{"name": "id", "in": "query", "schema": table.id_schema}], **done},
    }
    if table.listed:
        collection["get"] = {"responses": {"200": body({"type": "array", "items": row})}}
    return {
        table.path: collection,
        f"{table.path}/merge": {"parameters": above, "post": {"requestBody": body(ids), **done}},
        f"{table.path}/{{id}}": {
            "parameters": [*above, variable("id", table)],
            "get": one,
            "put": {"requestBody": sent, **one},
            "delete": done,
        },
    }
