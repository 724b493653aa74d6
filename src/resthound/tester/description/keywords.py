"""What a flattened schema's own keywords say about a single value."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from resthound.model.api import Schema
from resthound.spec.matching import matches
from resthound.spec.schemas import types_of

_INTEGER_BITS = {"int8": 8, "int16": 16, "int32": 32, "int64": 64}
_IMPLIED_TYPES = (
    ("object", ("properties", "required", "additionalProperties", "minProperties", "patternProperties")),
    ("array", ("items", "prefixItems", "minItems", "maxItems")),
    ("number", ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")),
    ("string", ("pattern", "minLength", "maxLength", "format")),
)
_FORMAT_SHAPES = {
    "date": re.compile(r"\d{4}-\d\d-\d\d"),
    "date-time": re.compile(r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)"),
    "uuid": re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"),
    "email": re.compile(r"[^@\s]+@[^@\s]+"),
    "uri": re.compile(r"[A-Za-z][\w+.-]*:\S+"),
    "byte": re.compile(r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"),
}
_DECIMAL = re.compile(r"[-+]?([0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})([eE][-+]?[0-9]{1,2})?")
_TYPE_NAMES = {
    type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"
}  # fmt: skip


def type_of(value: Any) -> str:
    return _TYPE_NAMES[type(value)]


def likely_types(schema: Schema) -> tuple[str, ...]:
    """The declared types, else the one that the other keywords imply, else none."""
    if schema.get("type"):
        return tuple(types_of(schema))
    if listed := choices_of(schema):
        return tuple(_TYPE_NAMES[kind] for kind in dict.fromkeys(map(type, listed)))
    return next(((name,) for name, keywords in _IMPLIED_TYPES if any(word in schema for word in keywords)), ())


def main_type(schema: Schema) -> str | None:
    if type(declared := schema.get("type")) is str and declared != "null":
        return declared
    return next((name for name in likely_types(schema) if name != "null"), None)


def choices_of(schema: Schema) -> Sequence[Any]:
    listed: Sequence[Any] = [schema["const"]] if "const" in schema else schema.get("enum", ())
    return listed


def _is_among(value: Any, listed: Sequence[Any]) -> bool:
    if value not in (0, 1):
        return value in listed
    return any(value == each and isinstance(value, bool) == isinstance(each, bool) for each in listed)  # True == 1


def bounds_of(schema: Schema, *, integer: bool) -> tuple[float | None, float | None]:
    """The least and the greatest value allowed. Integers never pass through a float."""
    low, high = schema.get("minimum"), schema.get("maximum")
    if integer:
        low, high = None if low is None else math.ceil(low), None if high is None else math.floor(high)
    if (above := schema.get("exclusiveMinimum")) is not None:
        above = math.floor(above) + 1 if integer else math.nextafter(above, math.inf)
        low = above if low is None else max(low, above)
    if (below := schema.get("exclusiveMaximum")) is not None:
        below = math.ceil(below) - 1 if integer else math.nextafter(below, -math.inf)
        high = below if high is None else min(high, below)
    if integer and (bits := _INTEGER_BITS.get(schema.get("format", ""))):
        edge = 1 << (bits - 1)
        low, high = -edge if low is None else max(low, -edge), edge - 1 if high is None else min(high, edge - 1)
    return low, high


def fits(schema: Schema, value: Any) -> bool:
    """A quick check of the value itself, not of what it holds, nor of combinators."""
    kind, allowed = type_of(value), likely_types(schema) if "type" in schema else ()
    if allowed and kind not in allowed and not (kind == "integer" and "number" in allowed):
        return False
    if ("enum" in schema or "const" in schema) and not _is_among(value, choices_of(schema)):
        return False
    if kind == "string":
        shape = _FORMAT_SHAPES.get(schema.get("format", ""))
        return (
            schema.get("minLength", 0) <= len(value) <= schema.get("maxLength", math.inf)
            and (shape is None or shape.fullmatch(value) is not None)
            and ("pattern" not in schema or matches(schema["pattern"], value) is not False)
        )
    if kind in ("integer", "number"):
        low, high = bounds_of(schema, integer=kind == "integer")
        step = schema.get("multipleOf")
        return (
            (low is None or value >= low)
            and (high is None or value <= high)
            and (not step or _is_whole(Decimal(str(value)) / Decimal(str(step))))
        )
    if kind == "array":
        return bool(schema.get("minItems", 0) <= len(value) <= schema.get("maxItems", math.inf))
    return True


def _is_whole(number: Decimal) -> bool:
    return number.is_finite() and number.as_integer_ratio()[1] == 1  # a reply may hold NaN or 1e999


def coerced(schema: Schema, value: Any) -> Any:
    """The value as the schema's type where it can be spelled so: the id 7 for a string, "7" for an integer."""
    wanted = main_type(schema)
    if wanted == "string" and type(value) in (int, float):
        return str(value)
    if wanted in ("integer", "number") and isinstance(value, str) and re.fullmatch(r"[-+]?[0-9]{1,30}", value):
        return int(value)
    if wanted == "number" and isinstance(value, str) and _DECIMAL.fullmatch(value):
        return float(value)
    return value
