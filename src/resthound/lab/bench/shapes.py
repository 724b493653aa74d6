"""Turns a parsed document into dataclasses, with errors that name the place."""

import re
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from resthound.model.errors import UsageError, nearest

T = TypeVar("T")

_WORDS = {
    "`str`": "text",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a mapping",
    "`null`": "nothing",
    "Expected": "expected",
    "Invalid enum value": "there is no",
    "Object missing required field": "it needs",
}


def shaped(data: Any, kind: type[T], place: str) -> T:
    """Unknown keys are errors, a key left empty is as good as absent, and numbers may stand for text and back."""
    try:
        return msgspec.convert(_tidy(data, inspect.type_info(kind), place), kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).replace(" | null", "").partition(" - at `$")
        problem = re.sub("|".join(_WORDS), lambda found: _WORDS[found[0]], problem)
        raise UsageError(f"{within(place, path.strip('`.'))}: {problem}") from None


def check_keys(keys: Iterable[str], known: Collection[str], place: str) -> None:
    for key in keys:
        if key not in known:
            raise UsageError(f"{place}: unknown key {key!r}", hint=nearest(key, known))


def within(place: str, key: str) -> str:
    return f"{place}: {key}" if key else place


def _tidy(data: Any, shape: inspect.Type, place: str) -> Any:
    match shape, data:
        case inspect.UnionType(types=(first, inspect.NoneType())), _:
            return _tidy(data, first, place)
        case inspect.DataclassType(fields=fields), dict():
            known = {field.name: field.type for field in fields}
            check_keys(data, known, place)
            return {key: _tidy(data[key], known[key], within(place, key)) for key in data if data[key] is not None}
        case inspect.DictType(value_type=value), dict():
            # msgspec's own errors would not name the key.
            if isinstance(value, inspect.DataclassType):
                return {key: shaped(item, value.cls, within(place, key)) for key, item in data.items()}
            return {key: _tidy(item, value, within(place, key)) for key, item in data.items()}
        case inspect.VarTupleType(item_type=item), list():
            return [_tidy(each, item, place) for each in data]
        case inspect.VarTupleType(item_type=item), str() | int():
            return [_tidy(data, item, place)]
        case inspect.StrType(), bool() | int() | float():
            return str(data).lower()
    return data
