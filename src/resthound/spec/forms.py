"""Form bodies, URL-encoded and multipart, written and read."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Final

from resthound.model.api import Content, Parameter, Schema
from resthound.model.http import ABSENT, essence, is_json, is_xml
from resthound.model.slots import Location
from resthound.spec.file_types import covers, extension_of, type_of_file
from resthound.spec.media import BINARY, JSON, TEXT, concrete
from resthound.spec.scalars import bytes_of, escaped, json_bytes, parse_json, text_from, text_of, typed
from resthound.spec.schemas import Schemas, is_array, item_schema, member_schema
from resthound.spec.styles import read_single, split_query, take_all, untyped, write_pairs, write_single
from resthound.spec.xml_bodies import read_xml, write_xml

_BOUNDARY: Final = b"resthound-boundary"
_UNSAFE_IN_HEAD = re.compile(r'["\\\x00-\x1f\x7f]')
_BOUNDARY_PARAMETER = re.compile(r'boundary=(?:"([^"]+)"|([^\s;]+))', re.IGNORECASE)
_PART_NAME = re.compile(r'^content-disposition:.*?[; ]name=(?:"([^"]*)"|([^\s;]+))', re.IGNORECASE | re.MULTILINE)
_PART_TYPE = re.compile(r"^content-type:(.*)", re.IGNORECASE | re.MULTILINE)
_BROWSER_ESCAPE = re.compile(r"%(22|5C|0D|0A)")


def _style(rule: Mapping[str, Any]) -> tuple[str, bool] | None:
    """A field's style and explode; None if its media type decides how it is written."""
    if "style" not in rule and "explode" not in rule:
        return None
    style = str(rule.get("style", "form"))
    return style, bool(rule.get("explode", style in ("form", "deepObject")))


def part_types(rule: Mapping[str, Any]) -> list[str]:
    """The media types that a field's `encoding` allows."""
    return [each.strip() for each in re.sub(r"[^ -~]", "", str(rule.get("contentType") or "")).split(",")]


def _part_type(rule: Mapping[str, Any]) -> str:
    return part_types(rule)[0]


def write_form(fields: dict[str, Any], content: Content) -> bytes:
    pairs = []
    for name, value in fields.items():
        rule = content.encoding.get(name, {})
        if style := _style(rule):
            pairs += write_pairs(name, value, *style)
        elif rule and is_json(_part_type(rule)):
            pairs += write_pairs(name, json_bytes(value).decode(), "form", True)
        else:
            pairs += write_pairs(name, value if isinstance(value, list) else [value], "form", True)
    return "&".join(pairs).encode()


def read_form(body: bytes, content: Content, schemas: Schemas) -> dict[str, Any]:
    pairs, shape = split_query(text_from(body)), schemas.shape(content.schema)
    fields, parameters = {}, []
    for name in dict.fromkeys([*pairs, *content.encoding]):
        rule = content.encoding.get(name, {})
        if not _style(rule) and name in pairs and is_json(_part_type(rule)):
            fields[name] = _json_or_text(text_of(untyped(pairs.pop(name))))
        elif "[" in name and name.partition("[")[0] in content.encoding:
            continue  # part of a deepObject, which its own name reads
        elif schema := member_schema(shape, name):
            parameters.append(Parameter(name, Location.QUERY, schema, False, *(_style(rule) or ("form", True))))
    fields |= take_all(pairs, parameters, schemas)
    return fields | {name: untyped(texts) for name, texts in pairs.items()}


def _json_or_text(text: str) -> Any:
    value = parse_json(text)
    return text if value is ABSENT else value


def write_multipart(fields: dict[str, Any], content: Content, schemas: Schemas) -> tuple[bytes, str]:
    """The body and its boundary, which is the same each time unless the content holds it."""
    shape = schemas.shape(content.schema)
    parts = [
        part
        for name, value in fields.items()
        for part in _parts(name, value, member_schema(shape, name), content.encoding.get(name, {}), schemas)
    ]
    boundary = _BOUNDARY
    while any(boundary in part for part in parts):
        boundary += b"x"
    body = b"".join(b"--%b\r\n%b\r\n" % (boundary, part) for part in parts)
    return body + b"--%b--\r\n" % boundary, boundary.decode()


def _parts(name: str, value: Any, schema: Schema, rule: Mapping[str, Any], schemas: Schemas) -> Iterator[bytes]:
    shape, style = schemas.shape(schema), _style(rule)
    if isinstance(value, list):
        schema = item_schema(shape)
        shape = schemas.shape(schema)
        if style and not style[1] and shape.get("format") != "binary":
            value = write_single(name, value, *style, text_of)
    label = _UNSAFE_IN_HEAD.sub(lambda found: escaped(found[0]), name)
    declared = _part_type(rule) or _part_type({"contentType": shape.get("contentMediaType")})
    media_type = concrete(declared, Content(declared, schema), schemas)
    textual = not declared or declared.startswith("text/") or is_json(media_type) or is_xml(media_type)
    is_file = shape.get("format") == "binary" or not textual
    for item in value if isinstance(value, list) else [value]:
        head = f'Content-Disposition: form-data; name="{label}"'
        part_type = media_type or (BINARY if is_file else JSON if isinstance(item, dict | list) else "")
        if is_file:
            # Servers judge an upload by its file name and its type, and few take `.bin`.
            kind = type_of_file(text_of(item))
            if (
                (not declared and kind != TEXT)
                or kind in part_types(rule)
                or (declared.endswith("/*") and covers(declared, kind))
            ):
                part_type = kind
            head += f'; filename="upload.{extension_of(kind if part_type == BINARY else essence(part_type))}"'
        if part_type:
            head += f"\r\nContent-Type: {part_type}"
        if is_xml(part_type) and isinstance(item, dict):
            data = write_xml(item, schema, schemas)
        else:
            data = json_bytes(item) if is_json(part_type) and not is_file else bytes_of(text_of(item))
        yield bytes_of(head) + b"\r\n\r\n" + data


def read_multipart(body: bytes, content_type: str, content: Content, schemas: Schemas) -> Any:
    boundary = _BOUNDARY_PARAMETER.search(content_type)
    chunks = (b"\r\n" + body).split(b"\r\n--" + bytes_of(boundary[1] or boundary[2])) if boundary else []
    if len(chunks) < 2 or not chunks[-1].startswith(b"--"):
        return ABSENT
    parts: dict[str, list[tuple[str, bytes]]] = {}
    for chunk in chunks[1:-1]:
        head, _, data = chunk.partition(b"\r\n\r\n")
        if named := _PART_NAME.search(text_from(head)):
            name = _BROWSER_ESCAPE.sub(lambda found: chr(int(found[1], 16)), named[1] or named[2] or "")
            part_type = _PART_TYPE.search(text_from(head))
            parts.setdefault(name, []).append((part_type[1] if part_type else "", data))
    shape = schemas.shape(content.schema)
    return {
        name: _read_field(found, member_schema(shape, name), content.encoding.get(name, {}), schemas)
        for name, found in parts.items()
    }


def _read_field(parts: list[tuple[str, bytes]], schema: Schema, rule: Mapping[str, Any], schemas: Schemas) -> Any:
    shape, style = schemas.shape(schema), _style(rule)
    each = schemas.shape(item_schema(shape)) if is_array(shape) else shape
    if style and not style[1] and len(parts) == 1 and each.get("format") != "binary":
        joined = Parameter("", Location.QUERY, schema, False, *style)
        return read_single(escaped(text_from(parts[0][1]), ","), joined, schemas)
    values = [_read_part(part_type, data, each, schemas) for part_type, data in parts]
    return values if len(values) > 1 or (is_array(shape) and not isinstance(values[0], list)) else values[0]


def _read_part(part_type: str, data: bytes, shape: Schema, schemas: Schemas) -> Any:
    text = text_from(data)
    if shape.get("format") == "binary":
        return text
    if is_xml(part_type) and "properties" in shape and (value := read_xml(data, shape, schemas)) is not ABSENT:
        return value
    return _json_or_text(text) if is_json(part_type) else typed(text, shape)
