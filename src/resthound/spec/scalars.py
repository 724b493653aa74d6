"""JSON values to text and bytes, and text back to the type that a schema gives it. Nothing here raises."""

import json
import re
from decimal import Decimal
from typing import Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

import msgspec

from resthound.model.api import Schema
from resthound.model.http import ABSENT
from resthound.spec.schemas import types_of

_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]*")
_NUMBER = re.compile(r"-?[0-9]{1,4000}(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def json_bytes(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except (ValueError, TypeError, OverflowError, RecursionError):
        return _awkward_json(value)


def _awkward_json(value: Any) -> bytes:
    """Lone surrogates, integers of any length and nesting of any depth. The pending bytes are finished output."""
    written, pending = [], [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list):
            keyed = isinstance(item, dict)
            labels = [json.dumps(str(key)).encode() + b":" for key in item] if keyed else [b""] * len(item)
            parts: list[Any] = [b"{" if keyed else b"["]
            for label, member in zip(labels, item.values() if isinstance(item, dict) else item, strict=True):
                parts += [b"," + label if len(parts) > 1 else label, member]
            pending += reversed([*parts, b"}" if keyed else b"]"])
        elif isinstance(item, bytes):
            written.append(item)
        else:
            written.append((str(Decimal(item)) if type(item) is int else json.dumps(item, default=str)).encode())
    return b"".join(written)


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return ABSENT


def text_of(value: Any) -> str:
    """A string as it is; anything else as JSON writes it."""
    return value if isinstance(value, str) else json_bytes(value).decode()


def bytes_of(text: str) -> bytes:
    """UTF-8. As in Python's file names, U+DC80 to U+DCFF stand for the bytes that UTF-8 text cannot hold."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")


def text_from(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def escaped(value: Any, safe: str = "") -> str:
    text = text_of(value)
    return text if _UNRESERVED.fullmatch(text) else quote_from_bytes(bytes_of(text), safe)


def unescaped(text: str) -> str:
    return text_from(unquote_to_bytes(bytes_of(text))) if "%" in text else text


def typed(text: str, shape: Schema) -> Any:
    """The value that the text spells under the schema; the text itself if it spells none."""
    if "enum" in shape or "const" in shape:
        members = shape["enum"] if "enum" in shape else [shape["const"]]
        if text in members:  # the quick way through a long list
            return text
        for member in members:
            if text_of(member) == text:
                return member
    types = types_of(shape)
    if "boolean" in types and text in ("true", "false"):
        return text == "true"
    if ("integer" in types or "number" in types) and (number := _NUMBER.fullmatch(text)):
        return float(text) if number[1] or number[2] else int(text)
    if "string" in types:
        return text
    if "null" in types and text == "null":
        return None
    if text.startswith(("{", "[")) and ("object" in types or "array" in types or "properties" in shape):
        value = parse_json(text)
        return text if value is ABSENT else value
    return text
