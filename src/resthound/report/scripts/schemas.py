"""A response's schema as the `jsonschema` package can check it. It knows no `writeOnly`, and compiles with `re`."""

import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

import jsonschema_rs

from resthound.model.api import REF_PREFIX, Api, Schema
from resthound.model.http import ABSENT
from resthound.spec.matching import ENGINE
from resthound.spec.schemas import HIDDEN_BY, SCHEMA_LISTS, SCHEMA_MAPS, SCHEMA_VALUES, schemas_of


def schema_broken_by(body: Any, schema: Schema, api: Api) -> Any:
    """None if that package would not see what is wrong with the body, so that a test could never fail."""
    loosened = _standalone(schema, api)
    parts, flatten = list(_parts(loosened)), schemas_of(api).flatten
    members = (member for part in parts for member in part.get("properties", {}).items())
    hidden = {name for name, member in members if flatten(member).get(HIDDEN_BY["response"])}
    for part in parts:
        if "required" in part:
            part["required"] = [name for name in part["required"] if name not in hidden]
        if "pattern" in part and not _is_pythons(part["pattern"]):
            del part["pattern"]
    return loosened if body is ABSENT or _breaks(body, loosened) else None


def _standalone(schema: Schema, api: Api) -> Any:
    """The schema with the definitions that it leads to."""
    definitions: dict[str, Any] = {}
    pending: list[Any] = [schema]
    while pending:
        for name in re.findall(f'"{re.escape(REF_PREFIX)}([^"]+)"', json.dumps(pending.pop(), default=dict)):
            if name not in definitions and name in api.definitions:
                definitions[name] = api.definitions[name]
                pending.append(definitions[name])
    return json.loads(json.dumps(dict(schema) | ({"$defs": definitions} if definitions else {}), default=dict))


def _parts(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield schema
    for key, value in schema.items():
        if key in SCHEMA_VALUES:
            yield from _parts(value)
        elif key in SCHEMA_LISTS or key in SCHEMA_MAPS or key == "$defs":
            for part in value if key in SCHEMA_LISTS else value.values():
                yield from _parts(part)


def _is_pythons(pattern: str) -> bool:
    with warnings.catch_warnings(action="error"):  # `re` warns of what other engines read differently
        try:
            re.compile(pattern)
        except (re.error, OverflowError, FutureWarning):
            return False
    return True


def _breaks(body: Any, schema: Any) -> bool:
    try:
        validator = jsonschema_rs.Draft202012Validator(
            schema, validate_formats=False, pattern_options=ENGINE, offline=True
        )
        return not validator.is_valid(body)
    except (ValueError, TypeError, OverflowError, jsonschema_rs.ReferencingError):
        return False
