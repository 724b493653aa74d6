"""A request back to values, and any body to a JSON value. Text that does not fit its schema stays text."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from resthound.model.api import Api, Content, Match, Operation, Parameter, Schema
from resthound.model.http import ABSENT, Message, Request, Response, is_json, is_xml
from resthound.model.slots import BODY, Location, Slot
from resthound.spec.forms import read_form, read_multipart
from resthound.spec.media import FORM, JSON_LINES, content_for
from resthound.spec.scalars import bytes_of, escaped, parse_json, text_from, typed, unescaped
from resthound.spec.schemas import Schemas, is_array, is_object, schemas_of
from resthound.spec.styles import Pairs, read_single, split_pairs, split_query, take_all, untyped
from resthound.spec.templates import parse_template
from resthound.spec.xml_bodies import read_xml

_UNDESCRIBED = Content("")


@dataclass(frozen=True, slots=True)
class _Plan:
    """What can be worked out once for an operation."""

    path: list[tuple[Parameter, Schema | None]]  # with its shape, if it is one plain value
    headers: list[Parameter]
    query: list[Parameter]
    cookies: list[Parameter]
    fixed_query: list[str]  # names


@lru_cache(maxsize=8192)
def _plan(operation: Operation, schemas: Schemas) -> _Plan:
    def declared(location: Location) -> list[Parameter]:
        return [parameter for parameter in operation.parameters if parameter.location is location]

    def plain_shape(parameter: Parameter) -> Schema | None:
        shape = schemas.shape(parameter.schema)
        styled = parameter.media_type or parameter.style in ("matrix", "label")
        return None if styled or is_array(shape) or is_object(shape) else shape

    return _Plan(
        [(parameter, plain_shape(parameter)) for parameter in declared(Location.PATH)],
        declared(Location.HEADER),
        declared(Location.QUERY),
        declared(Location.COOKIE),
        [unescaped(pair.partition("=")[0]) for pair in parse_template(operation.path).fixed_query],
    )


def decode(api: Api, match: Match, request: Request) -> dict[Slot, Any]:
    """The declared parameters that are there, any other query parameters, and the body if it can be read."""
    values, bodies = decode_parameters(api, match, request), match.operation.bodies
    if request.body:
        content = content_for(bodies, request.header("content-type") or "") or next(iter(bodies), _UNDESCRIBED)
        body = _request_body(request, content, schemas_of(api))
        if body is not ABSENT:
            values[BODY] = body
    return values


def decode_parameters(api: Api, match: Match, request: Request) -> dict[Slot, Any]:
    schemas = schemas_of(api)
    plan = _plan(match.operation, schemas)
    values: dict[Slot, Any] = {}
    for parameter, shape in plan.path:
        if (text := match.path_values.get(parameter.name)) is not None:
            value = _single(escaped(text, ",;="), parameter, schemas) if shape is None else typed(text, shape)
            values[parameter.slot] = value
    for parameter in plan.headers:
        if texts := _header_texts(request, parameter.name):
            text = ",".join(texts)
            listed = is_array(schemas.shape(parameter.schema)) and not parameter.media_type
            values[parameter.slot] = _single(
                escaped(text.replace(", ", ",") if listed else text, ","), parameter, schemas
            )
    if written := request.target.partition(b"?")[2]:
        query = split_query(text_from(written))
        values |= _paired(query, plan.query, schemas)
        for name, texts in query.items():
            if name not in plan.fixed_query:
                values[Slot.of(Location.QUERY, name)] = untyped(texts)
    if plan.cookies:
        values |= _paired(split_pairs(";".join(_header_texts(request, "cookie")), ";"), plan.cookies, schemas)
    return values


def decode_body(message: Message, schema: Schema, schemas: Schemas) -> Any:
    """JSON, XML or a form as a JSON value, else ABSENT. A body of no stated type is tried as JSON."""
    return _structured(message, Content(message.media_type, schema), schemas)


def _is_structured(kind: str) -> bool:
    return is_json(kind) or is_xml(kind) or kind == FORM or kind.startswith("multipart/")


def _structured(message: Message, content: Content, schemas: Schemas) -> Any:
    kind = message.media_type
    if not message.body:
        return ABSENT
    if not kind or is_json(kind):
        return message.json()
    if is_xml(kind):
        return read_xml(message.content, content.schema, schemas)
    if kind == FORM:
        return read_form(message.content, content, schemas)
    if kind.startswith("multipart/"):
        return read_multipart(message.content, message.header("content-type") or "", content, schemas)
    return ABSENT


def _request_body(message: Message, content: Content, schemas: Schemas) -> Any:
    kind = message.media_type
    if is_json(kind):
        return message.json()
    shape = schemas.shape(content.schema)
    if (not kind or _is_structured(kind)) and not (is_xml(kind) and shape.get("type") == "string"):
        return _structured(message, content, schemas)
    text = text_from(message.content)
    if kind in JSON_LINES and shape.get("type") != "string":
        rows = [parse_json(line) for line in text.split("\n") if line.strip()]
        return ABSENT if ABSENT in rows else rows if is_array(shape) or len(rows) != 1 else rows[0]
    return typed(text, shape)


def _header_texts(request: Request, name: str) -> list[str]:
    wanted = bytes_of(name.lower())
    return [text_from(value).strip(" \t") for key, value in request.headers if key.lower() == wanted]


def _single(text: str, parameter: Parameter, schemas: Schemas) -> Any:
    if not parameter.media_type:
        return read_single(text, parameter, schemas)
    message = Response(0, ((b"content-type", bytes_of(parameter.media_type)),), bytes_of(unescaped(text)))
    value = _request_body(message, Content(parameter.media_type, parameter.schema), schemas)
    return unescaped(text) if value is ABSENT else value


def _paired(pairs: Pairs, parameters: list[Parameter], schemas: Schemas) -> dict[Slot, Any]:
    by_name = {
        parameter.name: _single(pairs.pop(parameter.name)[-1], parameter, schemas)
        for parameter in parameters
        if parameter.media_type and parameter.name in pairs
    }
    by_name |= take_all(pairs, [parameter for parameter in parameters if not parameter.media_type], schemas)
    return {parameter.slot: by_name[parameter.name] for parameter in parameters if parameter.name in by_name}
