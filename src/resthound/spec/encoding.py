"""Values to a request. Any value can be sent in any slot: what is wrong on purpose must reach the server."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Final

from resthound.model.api import Api, Content, Operation, Parameter
from resthound.model.http import ABSENT, Request, essence, is_json, is_xml
from resthound.model.slots import BODY, Location, Slot, Values
from resthound.spec.file_types import covers, type_of_file
from resthound.spec.forms import write_form, write_multipart
from resthound.spec.media import BINARY, FORM, JSON, JSON_LINES, TEXT, concrete, content_for
from resthound.spec.scalars import bytes_of, escaped, json_bytes, text_of
from resthound.spec.schemas import Schemas, schemas_of, types_of
from resthound.spec.styles import write_pairs, write_single
from resthound.spec.templates import parse_template
from resthound.spec.xml_bodies import write_xml

_SAFE_IN_SEGMENT: Final = "!$&'()*+,;=:@"
_SAFE_IN_COOKIE: Final = "!#$&'()*+/:<=>?@[]^`{|}"
_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_NOT_IN_TOKEN = re.compile(r"[^A-Za-z0-9!#$%&'*+.^_`|~-]")
_FRAMING: Final = frozenset({b"host", b"content-length", b"transfer-encoding"})  # the transport's own
# Segments that would address another resource: the parent, or the collection in place of one of its members.
_STAND_INS: Final = {"": "%20", ".": "%2E", "..": "%2E%2E"}


@dataclass(frozen=True, slots=True)
class _Plan:
    """What can be worked out once for an operation."""

    segments: tuple[tuple[str, ...], ...]  # as in a Template, with the literals escaped
    fixed_query: tuple[str, ...]
    parameters: Mapping[Slot, Parameter]


@lru_cache(maxsize=8192)
def _plan(operation: Operation) -> _Plan:
    template = parse_template(operation.path)
    segments = tuple(
        tuple(part if index % 2 else escaped(part, _SAFE_IN_SEGMENT) for index, part in enumerate(segment))
        for segment in template.segments
    )
    fixed_query = tuple(escaped(pair, f"{_SAFE_IN_SEGMENT}%/") for pair in template.fixed_query)
    return _Plan(segments, fixed_query, {parameter.slot: parameter for parameter in operation.parameters})


def encode(api: Api, operation: Operation, values: Values, media_type: str | None, base_path: str = "") -> Request:
    plan, schemas = _plan(operation), schemas_of(api)
    variables: dict[str, str] = {}
    query, cookies = list(plan.fixed_query), []
    headers: dict[bytes, tuple[bytes, bytes]] = {}
    for slot, given in values.items():
        if slot.location is Location.BODY or given is ABSENT:
            continue
        parameter = plan.parameters.get(slot) or _undeclared(slot)
        if given is None and not parameter.required and "null" in types_of(schemas.shape(parameter.schema)):
            continue  # no style can spell null; RFC 6570 leaves the parameter out
        value = _as_content(given, parameter, parameter.media_type, schemas) if parameter.media_type else given
        styled = (parameter.name, value, parameter.style, parameter.explode)
        if slot.location is Location.QUERY:
            query += write_pairs(*styled)
        elif slot.location is Location.PATH:
            variables[parameter.name] = write_single(*styled)
        elif slot.location is Location.COOKIE:
            cookies += write_pairs(*styled, _escaped_for_cookie)
        else:
            _set(headers, parameter.name, write_single(*styled, text_of))
    if cookies:
        earlier = [headers[b"cookie"][1].decode(errors="replace")] if b"cookie" in headers else []
        _set(headers, "Cookie", "; ".join(earlier + cookies))
    body = b""
    if values.get(BODY, ABSENT) is not ABSENT:
        chosen = media_type or (operation.bodies[0].media_type if operation.bodies else JSON)
        content = content_for(operation.bodies, chosen) or (*operation.bodies, Content(chosen))[0]
        content_type, body = encode_body(values[BODY], chosen, content, schemas)
        _set(headers, "Content-Type", content_type)
    target = (base_path.rstrip("/") + _path(plan, variables)) + (f"?{'&'.join(query)}" if query else "")
    return Request(operation.method, bytes_of(target), tuple(headers.values()), body)


def encode_body(value: Any, media_type: str, content: Content, schemas: Schemas) -> tuple[str, bytes]:
    """The Content-Type, with any wildcard settled and any boundary added, and the bytes."""
    if media_type == JSON:
        return JSON, json_bytes(value)
    if media_type.endswith("/*") and isinstance(value, str) and not value.isprintable():
        shown = type_of_file(value)
        media_type = shown if shown not in (TEXT, BINARY) and covers(media_type, shown) else media_type
    media_type = concrete(media_type, content, schemas)
    kind = essence(media_type)
    if is_json(kind):
        return media_type, json_bytes(value)
    if kind == FORM and isinstance(value, dict):
        return media_type, write_form(value, content)
    if kind.startswith("multipart/"):
        body, boundary = write_multipart(value if isinstance(value, dict) else {"file": value}, content, schemas)
        return f"{kind}; boundary={boundary}", body
    if is_xml(kind) and not (isinstance(value, str) and value.lstrip().startswith("<")):
        return media_type, write_xml(value, content.schema, schemas)
    if kind in JSON_LINES and not isinstance(value, str):
        return media_type, b"".join(json_bytes(row) + b"\n" for row in (value if isinstance(value, list) else [value]))
    return media_type, bytes_of(text_of(value))


@lru_cache(maxsize=1024)
def _undeclared(slot: Slot) -> Parameter:
    paired = slot.location in (Location.QUERY, Location.COOKIE)
    return Parameter("/".join(slot.tokens), slot.location, style="form" if paired else "simple", explode=paired)


def _as_content(value: Any, parameter: Parameter, media_type: str, schemas: Schemas) -> str:
    return encode_body(value, media_type, Content(media_type, parameter.schema), schemas)[1].decode(errors="replace")


def _escaped_for_cookie(value: Any) -> str:
    return escaped(value, _SAFE_IN_COOKIE)


def _set(headers: dict[bytes, tuple[bytes, bytes]], name: str, text: str) -> None:
    token = _token(name)
    if token.lower() not in _FRAMING:
        headers[token.lower()] = (token, _CONTROL.sub(b" ", bytes_of(text)).strip())


@lru_cache(maxsize=1024)
def _token(name: str) -> bytes:
    return (_NOT_IN_TOKEN.sub("-", name) or "-").encode()


def _path(plan: _Plan, variables: Mapping[str, str]) -> str:
    path = ""
    for parts in plan.segments:
        segment = parts[0]
        for at in range(1, len(parts), 2):
            segment += variables.get(parts[at], "") + parts[at + 1]
        path += f"/{_STAND_INS.get(segment, segment) if len(parts) > 1 else segment}"
    return path
