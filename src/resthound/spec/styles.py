"""OpenAPI's parameter styles: a value to text, and back."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Final, TypeAlias

from resthound.model.api import Parameter, Schema
from resthound.model.http import ABSENT
from resthound.spec.scalars import escaped, typed, unescaped
from resthound.spec.schemas import Schemas, is_array, is_object, item_schema, member_schema, types_of

# Texts by decoded name. The texts are still escaped, so that a comma within an item differs from one between items.
Pairs: TypeAlias = dict[str, list[str]]

DELIMITERS: Final = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
_CONTAINERS: Final = (list, dict)
_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_DEEP_LIMIT: Final = 32


def write_pairs(name: str, value: Any, style: str, explode: bool, escape: Callable[[Any], str] = escaped) -> list[str]:
    """The `name=value` pairs of a query, a form or a cookie."""
    if not isinstance(value, list | dict):
        return [f"{escape(name)}={escape(value)}"]
    if style == "deepObject":
        return [f"{escape(key)}={escape(leaf)}" for key, leaf in _leaves(name, value, _DEEP_LIMIT)]
    if not explode:
        delimiter = escape(DELIMITERS[style]) if style in DELIMITERS else ","
        return [f"{escape(name)}={delimiter.join(_items(value, False, escape))}"]
    return _items(value, True, escape) if isinstance(value, dict) else [f"{escape(name)}={escape(v)}" for v in value]


def write_single(name: str, value: Any, style: str, explode: bool, escape: Callable[[Any], str] = escaped) -> str:
    """The one text of a path variable or a header."""
    if style == "simple" and not isinstance(value, _CONTAINERS):
        return escape(value)
    if style == "matrix":
        return "".join(f";{pair}".removesuffix("=") for pair in write_pairs(name, value, "form", explode))
    items = _items(value, explode, escape)
    if style == "label":
        return "." + ("." if explode else ",").join(items)
    return (escape(DELIMITERS[style]) if style in DELIMITERS else ",").join(items)


def _items(value: Any, explode: bool, escape: Callable[[Any], str]) -> list[str]:
    if isinstance(value, list):
        return [escape(item) for item in value]
    if not isinstance(value, dict):
        return [escape(value)]
    if explode:
        return [f"{escape(key)}={escape(item)}" for key, item in value.items()]
    return [escape(part) for pair in value.items() for part in pair]


def _leaves(name: str, value: Any, levels: int) -> Iterator[tuple[str, Any]]:
    if levels and isinstance(value, list | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(f"{name}[{key}]", item, levels - 1)
    else:
        yield name, value


def split_pairs(text: str, separator: str) -> Pairs:
    pairs: Pairs = {}
    for pair in text.split(separator):
        if pair := pair.strip():
            name, _, value = pair.partition("=")
            pairs.setdefault(unescaped(name), []).append(value)
    return pairs


def split_query(text: str) -> Pairs:
    return split_pairs(text.replace("+", "%20"), "&")


def take_all(pairs: Pairs, parameters: list[Parameter], schemas: Schemas) -> dict[str, Any]:
    """The value of each parameter that is there. What is left in `pairs` belongs to none of them."""
    values = {}
    # An exploded object's members look like parameters, so it takes what the others leave.
    for parameter in sorted(parameters, key=lambda one: one.explode and is_object(schemas.shape(one.schema))):
        value = _take(pairs, parameter, schemas)
        if value is not ABSENT:
            values[parameter.name] = value
    return values


def untyped(texts: list[str]) -> Any:
    return unescaped(texts[0]) if len(texts) == 1 else [unescaped(text) for text in texts]


def _take(pairs: Pairs, parameter: Parameter, schemas: Schemas) -> Any:
    name, shape = parameter.name, schemas.shape(parameter.schema)
    if name in pairs:
        texts = pairs.pop(name)
        if len(texts) > 1 or (parameter.explode and is_array(shape) and not _may_be_scalar(shape)):
            items = schemas.shape(item_schema(shape)) if is_array(shape) else shape
            return [typed(unescaped(text), items) for text in texts]
        if parameter.explode:
            return typed(unescaped(texts[0]), shape)
        return _read_joined(texts[0], DELIMITERS.get(parameter.style, ","), False, shape, schemas)
    if parameter.style == "deepObject":
        keys = [key for key in pairs if key.startswith(f"{name}[")]
        leaves = [(_BRACKETS.findall(key, len(name))[:_DEEP_LIMIT], text) for key in keys for text in pairs.pop(key)]
        return _nest(leaves, shape, schemas) if leaves else ABSENT
    if parameter.explode and is_object(shape):
        known = shape.get("properties")
        members = [Parameter(key, parameter.location, member_schema(shape, key)) for key in known or pairs]
        present = [member for member in members if member.name in pairs]
        return take_all(pairs, present, schemas) or ABSENT
    return ABSENT


def _may_be_scalar(shape: Schema) -> bool:
    return bool(set(types_of(shape)) - {"array", "object", "null"})


def _nest(leaves: list[tuple[list[str], str]], shape: Schema, schemas: Schemas) -> Any:
    groups: dict[str, list[tuple[list[str], str]]] = {}
    for index, (keys, text) in enumerate(leaves):
        if keys:
            groups.setdefault(keys[0] or str(index), []).append((keys[1:], text))
    if not groups:
        items = schemas.shape(item_schema(shape)) if is_array(shape) else shape
        values = [typed(unescaped(text), items) for _, text in leaves]
        return values if len(values) > 1 or (is_array(shape) and not _may_be_scalar(shape)) else values[0]
    if not is_object(shape) and all(key.isdecimal() for key in groups):
        return [_nest(group, schemas.shape(item_schema(shape)), schemas) for group in groups.values()]
    return {key: _nest(group, schemas.shape(member_schema(shape, key)), schemas) for key, group in groups.items()}


def read_single(text: str, parameter: Parameter, schemas: Schemas) -> Any:
    """The inverse of `write_single`, for escaped text."""
    shape = schemas.shape(parameter.schema)
    if parameter.style == "matrix" and text.startswith(";"):
        value = _take(split_pairs(text, ";"), parameter, schemas)
        return unescaped(text) if value is ABSENT else value
    delimiter = DELIMITERS.get(parameter.style, ",")
    if parameter.style == "label":
        text, delimiter = text.removeprefix("."), "." if parameter.explode else ","
    return _read_joined(text, delimiter, parameter.explode, shape, schemas)


def _read_joined(text: str, delimiter: str, explode: bool, shape: Schema, schemas: Schemas) -> Any:
    whole = unescaped(text)
    if not (is_array(shape) or is_object(shape)) or (_may_be_scalar(shape) and delimiter not in whole):
        return typed(whole, shape)
    items = schemas.shape(item_schema(shape))
    free_text = is_array(shape) and "enum" not in items and types_of(items) in ([], ["string"])
    # Many clients escape the commas between items too. Only within free text can an escaped one be content.
    if delimiter == "," and (delimiter in text or free_text):
        parts = [unescaped(part) for part in text.split(",")] if text else []
    else:
        parts = whole.split(delimiter) if text else []
    if is_array(shape):
        return [typed(part, items) for part in parts]
    if explode:
        parts = [side for part in parts for side in part.split("=", 1)]
    if len(parts) % 2:
        return typed(whole, shape)
    members = zip(parts[::2], parts[1::2], strict=True)
    return {key: typed(item, schemas.shape(member_schema(shape, key))) for key, item in members}
