"""The operations of a description, with their replies, links and security."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Final
from urllib.parse import unquote

from resthound.model.api import Link, Operation, Reply
from resthound.model.slots import tokens_of
from resthound.spec.inputs import InputReader
from resthound.spec.media import JSON
from resthound.spec.references import Documents, Node
from resthound.spec.templates import parse_template

_METHODS: Final = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_METHOD_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
_STATUS = re.compile(r"[1-5](\d\d|XX)")
# How web frameworks write a variable: <int:id>, {id:[0-9]+}, {+id}, {id*} and /:id.
_FRAMEWORK_VARIABLE = re.compile(
    r"<(?:[^<>/]*:)?(\w+)>|\{[+*]{0,2}([\w.-]+)(?:\*|\?|:(?:[^{}]|\{[^{}]*\})+)\}|\{[+*]{1,2}([\w.-]+)\}|(?<=/):(\w+)"
)
# gRPC's transcoding writes several segments as one variable: {name=shelves/*/books/*}.
_RESOURCE_NAME = re.compile(r"\{([\w.]+)=([^{}]+)\}")


@dataclass(frozen=True, slots=True)
class Entry:
    """An operation as it stands in a document."""

    method: str
    path: str
    node: Node
    shared_parameters: Node


def find_entries(documents: Documents) -> dict[str, Entry]:
    """By operation key, in document order."""
    entries: dict[str, Entry] = {}
    for written, item in _path_items(documents):
        # Siblings of a $ref stay in their own file, as their references are relative to it.
        target = documents.resolved(item.holding({"$ref": item["$ref"].value})) if "$ref" in item else item
        members = dict(target.entries()) | dict(item.entries())
        shared = members.get("parameters", item["parameters"])
        path = _repaired_path(documents, written, item, members)
        for key, member in _by_method(documents, members):
            node = documents.resolved(member)
            if not isinstance(node.value, dict):
                documents.warn(member, "the operation is not described")
            entry = Entry(key.upper(), path, node, shared)
            if entries.setdefault(f"{entry.method} {path}", entry) is not entry:
                documents.warn(member, f"{entry.method} {path} is described twice; the first is used")
    return entries


def _by_method(documents: Documents, members: dict[str, Node]) -> Iterator[tuple[str, Node]]:
    for key, member in members.items():
        if key.lower() in _METHODS:
            yield key, member
        elif key == "additionalOperations":
            for method, operation in member.entries():
                if _METHOD_NAME.fullmatch(method):
                    yield method, operation
                else:
                    documents.warn(operation, f"{method!r} is ignored: it is no method")


def _path_items(documents: Documents) -> Iterator[tuple[str, Node]]:
    for section in ("paths", "x-ms-paths"):
        for written, item in documents.resolved(documents.root[section]).entries():
            if not written.startswith("x-"):
                yield written, item


def _spelled_out(found: re.Match[str]) -> str:
    """The last star keeps the variable's name, and each other one is named after its collection."""
    parts = found[2].split("/")
    stars = [at for at, part in enumerate(parts) if part in ("*", "**")]
    for at in stars:
        parts[at] = f"{{{found[1]}}}" if at == stars[-1] else f"{{{parts[at - 1].strip('{}') if at else found[1]}_id}}"
    return "/".join(parts)


def _repaired_path(documents: Documents, written: str, item: Node, members: dict[str, Node]) -> str:
    def variable(found: re.Match[str]) -> str:
        lists = [node["parameters"] for _, node in _by_method(documents, members)]
        lists += [members["parameters"]] if "parameters" in members else []
        names = {documents.resolved(entry)["name"].text for holder in lists for entry in holder.elements()}
        # A colon may be meant literally, as may a variable's odd name: the declared parameters tell.
        literal = found[0][1:-1] in names - set(found.groups()) or (found[4] and found[4] not in names)
        return found[0] if literal else f"{{{found[found.lastindex or 0]}}}"

    path = _FRAMEWORK_VARIABLE.sub(variable, _RESOURCE_NAME.sub(_spelled_out, written.strip()))
    if path != written.strip():
        documents.warn(item, "a variable is written in a framework's own way; read as {name}")
    if not path.startswith("/"):
        documents.warn(item, "the path has no leading slash; one is added")
        path = f"/{path}"
    if "?" in path or "#" in path:
        documents.warn(item, "the path holds a query or a fragment; a fixed query is sent, a fragment is not")
    return path


class OperationReader:
    def __init__(self, documents: Documents, inputs: InputReader) -> None:
        self._documents = documents
        self._inputs = inputs
        self._entries = find_entries(documents)
        self._by_id = {entry.node["operationId"].text: key for key, entry in reversed(self._entries.items())}

    def read(self) -> dict[str, Operation]:
        return {key: self._operation(entry) for key, entry in self._entries.items()}

    def _operation(self, entry: Entry) -> Operation:
        node = entry.node
        inputs = self._inputs.read(parse_template(entry.path), entry.shared_parameters, node)
        security = node["security"] if node["security"].value is not None else self._documents.root["security"]
        return Operation(
            method=entry.method,
            path=entry.path,
            parameters=inputs.parameters,
            bodies=inputs.bodies,
            body_required=inputs.body_required,
            replies=tuple(self._replies(node)),
            security=tuple(tuple(name for name, _ in way.entries()) or way.texts for way in security.elements()),
            operation_id=node["operationId"].text or None,
            tags=node["tags"].texts,
            summary=node["summary"].text,
            description=node["description"].text,
            deprecated=node["deprecated"].flag,
            dependencies=node["x-dependencies"].texts,
        )

    def _replies(self, operation: Node) -> Iterator[Reply]:
        produces = self._inputs.media_types(operation, "produces")
        for written, entry in self._documents.resolved(operation["responses"]).entries():
            status = "default" if written.lower() == "default" else written.strip().upper()
            if status == "default" or _STATUS.fullmatch(status):
                node = self._documents.resolved(entry)
                contents = self._inputs.contents(node, produces or (JSON,))
                assumed = not produces and node["content"].value is None
                links, description = tuple(self._links(node)), node["description"].text or node.text
                yield Reply(status, contents, links, description, assumed, self._inputs.headers(node))
            elif not written.startswith("x-"):
                self._documents.warn(entry, f"the response {written!r} is ignored: it is no status code")

    def _links(self, reply: Node) -> Iterator[Link]:
        for _, entry in (*reply["links"].entries(), *reply["x-links"].entries()):
            node = self._documents.resolved(entry)
            if key := self._linked(node):
                parameters: dict[str, Any] = {name: value.value for name, value in node["parameters"].entries()}
                yield Link(key, parameters)
            elif node.value is not None:
                self._documents.warn(node, "a link to an unknown operation is ignored")

    def _linked(self, link: Node) -> str | None:
        if link["operationId"].text:
            return self._by_id.get(link["operationId"].text)
        tokens = tokens_of(unquote(link["operationRef"].text.partition("#")[2]))
        key = f"{tokens[-1].upper()} {tokens[-2]}" if len(tokens) >= 2 else ""
        return key if key in self._entries else None
