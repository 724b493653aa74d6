"""An API with users: private folders of notes, and posts that all may read. Each flaw is there only if it is named."""

import re
import threading
import time
from contextlib import nullcontext
from itertools import count

from tests.support.servers import reply

ACCESS_FLAWS = {
    ("read", "GET /folders/{folder_id}/export"),
    ("change", "PATCH /folders/{folder_id}"),
    ("delete", "DELETE /posts/{post_id}"),
    ("action", "POST /folders/{folder_id}/seal"),
    ("own_parent", "GET /folders/{folder_id}/notes/{note_id}"),
    ("reference", "POST /copies"),
    ("listing", "GET /archive/folders"),
}
RACES = {
    ("duplicate", "POST /folders"),
    ("done_twice", "POST /folders/{folder_id}/seal"),
    ("lost_update", "POST /posts/{post_id}/like"),
    ("lost_update", "PATCH /folders/{folder_id}"),
    ("crash", "POST /copies"),
}
_TEXT = {"type": "string", "minLength": 8, "maxLength": 40}
_OPERATIONS = {
    "GET /folders": None,
    "POST /folders": ({"name": _TEXT}, ["name"]),
    "GET /archive/folders": None,
    "GET /folders/{folder_id}": None,
    "PATCH /folders/{folder_id}": ({"motto": _TEXT, "remark": _TEXT}, []),
    "GET /folders/{folder_id}/export": None,
    "POST /folders/{folder_id}/seal": None,
    "POST /folders/{folder_id}/notes": ({"text": _TEXT}, ["text"]),
    "GET /folders/{folder_id}/notes/{note_id}": None,
    "POST /copies": ({"folder_id": {"type": "integer"}}, ["folder_id"]),
    "GET /posts": None,
    "POST /posts": ({"text": _TEXT}, ["text"]),
    "GET /posts/{post_id}": None,
    "PUT /posts/{post_id}": ({"text": _TEXT}, ["text"]),
    "DELETE /posts/{post_id}": None,
    "POST /posts/{post_id}/like": None,
}


def users(*names, **roles):
    return [
        {"name": name, "bearer": f"token-{name}"} | ({"role": roles[name]} if name in roles else {}) for name in names
    ]


def document():
    paths = {}
    for key, body in _OPERATIONS.items():
        method, path = key.split()
        variables = re.findall(r"{(\w+)}", path)
        parameters = [
            {"name": name, "in": "path", "required": True, "schema": {"type": "integer"}} for name in variables
        ]
        operation = {"parameters": parameters, "responses": {"default": {"description": ""}}}
        if body:
            schema = {"type": "object", "properties": body[0], "required": body[1]}
            operation["requestBody"] = {"required": True, "content": {"application/json": {"schema": schema}}}
        paths.setdefault(path, {})[method.lower()] = operation
    return {"openapi": "3.0.3", "info": {"title": "Folders", "version": "1"}, "paths": paths}


class Refusal(Exception):
    pass


class Folders:
    """The user `root` may do anything, though its list of folders has only its own. Reading a post counts a view."""

    def __init__(self, flaws=()):
        self.flaws = set(flaws)
        self.folders, self.notes, self.posts = {}, {}, {}
        self._ids, self._lock, self._copying = count(1000), threading.Lock(), threading.Lock()

    def __call__(self, request):
        user = (request.header("authorization") or "").removeprefix("Bearer token-")
        key = next((key for key in _OPERATIONS if self._fits(key, request)), None)
        fields, body = _OPERATIONS.get(key), request.json()
        if user not in ("alice", "bob", "root") or key is None:
            return reply(404 if key is None else 401, {}, {"WWW-Authenticate": "Bearer"})
        if fields and not self._is_valid(body, *fields):
            return reply(400, {})
        ids = [int(each) for each in re.findall(r"\d+", request.path)]
        racy = any(flaw in RACES and flaw[1] == key for flaw in self.flaws)
        with nullcontext() if racy else self._lock:
            try:
                return reply(*self._serve(key, user, body, ids, lambda: racy and time.sleep(0.1)))
            except Refusal as refusal:
                return reply(refusal.args[0], {})

    def _fits(self, key, request):
        return re.fullmatch(re.sub(r"{\w+}", r"[0-9]{1,9}", key), f"{request.method} {request.path}")

    def _is_valid(self, body, properties, required):
        kinds = {name: int if schema["type"] == "integer" else str for name, schema in properties.items()}
        return (
            isinstance(body, dict)
            and set(required) <= set(body)
            and all(type(body[name]) is kinds.get(name) for name in body)
        )

    def _own(self, table, number, user, unchecked=False):
        if number not in table:
            raise Refusal(404)
        if user not in (table[number]["owner"], "root") and not unchecked:
            raise Refusal(403)
        return table[number]

    def _add(self, table, **fields):
        number = next(self._ids)
        table[number] = {"id": number, **fields}
        return 201, table[number]

    def _serve(self, key, user, body, ids, wait):
        flawed = any(flaw in ACCESS_FLAWS and flaw[1] == key for flaw in self.flaws)
        folders = list(self.folders.values())[::-1]
        if "/posts" in key:
            return self._serve_post(key, user, body, ids, wait, flawed)
        match key:
            case "GET /folders":
                return 200, [each for each in folders if each["owner"] == user][:10]
            case "GET /archive/folders":
                return 200, [each if flawed else {"id": each["id"], "name": each["name"]} for each in folders[:10]]
            case "POST /folders":
                if any(each["name"] == body["name"] for each in folders):
                    raise Refusal(409)
                wait()
                return self._add(self.folders, **body, owner=user, motto="", remark="", sealed=False)
            case "POST /copies":
                folder = self._own(self.folders, body["folder_id"], user, flawed)
                if not self._copying.acquire(blocking=False):
                    return 500, {"error": "the copier is busy"}
                wait()
                self._copying.release()
                return 200, {"copied": folder["name"]}
        folder = self._own(self.folders, ids[0], user, flawed and len(ids) == 1)
        match key.rpartition("}")[2] or key.split()[0]:
            case "/export":
                return 200, f"# {folder['name']}"
            case "/seal":
                if folder["sealed"]:
                    raise Refusal(409)
                wait()
                folder["sealed"] = True
            case "/notes":
                return self._add(self.notes, **body, folder_id=ids[0])
            case "PATCH":
                changed = folder | body
                wait()
                folder.update(changed)
            case "GET" if ids[1:]:
                if ids[1] not in self.notes or (self.notes[ids[1]]["folder_id"] != ids[0] and not flawed):
                    raise Refusal(404)
                return 200, self.notes[ids[1]]
        return 200, folder

    def _serve_post(self, key, user, body, ids, wait, flawed):
        if key == "GET /posts":
            return 200, list(self.posts.values())[:10]
        if key == "POST /posts":
            return self._add(self.posts, **body, owner=user, likes=0, views=0)
        post = self._own(self.posts, ids[0], user, flawed or key.startswith(("GET", "POST")))
        match key.split()[0]:
            case "GET":
                post["views"] += 1
            case "PUT":
                post.update(body)
            case "DELETE":
                del self.posts[ids[0]]
            case "POST":
                likes = post["likes"]
                wait()
                post["likes"] = likes + 1
        return 200, post
