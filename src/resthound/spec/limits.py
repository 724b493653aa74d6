"""Schemas that would cost too much to check a value against, or to make a value for."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Final

from resthound.model.api import Operation, Schema
from resthound.spec.schemas import ANYTHING, Schemas, referred_name, types_of

PART_LIMIT: Final = 5000  # schemas that apply to one value
SIZE_LIMIT: Final = 1 << 20  # of the smallest value that a schema allows
DEPTH_LIMIT: Final = 24  # of that value
VALUE_BYTES: Final = 200  # what one value counts for besides its text, since it costs as much to make

_TOO_MANY_PARTS: Final = "x-too-many-parts"
_PLACEHOLDER: Final[Schema] = {_TOO_MANY_PARTS: True}
_TANGLED: Final = 1e30
_ENDLESS: Final = float("inf")
_LONGEST_CHAIN: Final = 100
_IMPLIED: Final = (("object", "required"), ("array", "minItems"), ("string", "minLength"))


def without_tangles(definitions: Mapping[str, Schema]) -> tuple[dict[str, Schema], list[str]]:
    """The definitions, and the names of those that had too many parts and now allow any value.

    An `allOf` that names the one before it twice doubles at each level, and a validator follows every path.
    """
    counts: dict[str, int] = {}

    def of_name(name: str, chain: int) -> int:
        if name not in counts and chain < _LONGEST_CHAIN:
            counts[name] = 0  # for a circle
            counts[name] = parts(definitions.get(name, ANYTHING), chain + 1)
        return counts.get(name, 0)

    def parts(schema: Schema, chain: int) -> int:
        inner = [part for keyword in ("allOf", "anyOf", "oneOf") for part in schema.get(keyword, ())]
        inner += [schema[keyword] for keyword in ("not", "if", "then", "else") if keyword in schema]
        # A long flat list, such as an enum written as `oneOf`, is as large as it looks, and counts for nothing.
        own = of_name(name, chain) + 1 if (name := referred_name(schema)) else 0
        return own + sum(parts(part, chain) for part in inner)

    tangled = [name for name in definitions if of_name(name, 0) > PART_LIMIT]
    return {**definitions, **dict.fromkeys(tangled, _PLACEHOLDER)}, tangled


class Sizes:
    """The size of the smallest value that a request may hold under a schema. Where unsure, it errs low."""

    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._known: dict[tuple[int, int], tuple[Schema, float]] = {}  # each holds its schema, to keep its id

    def of(self, schema: Schema, depth: int = 0) -> float:
        key = (id(schema), depth)
        if key not in self._known:
            self._known[key] = schema, 0  # for a parent that lists its heirs
            self._known[key] = schema, self._measure(self._schemas.flatten(schema), depth)
        return self._known[key][1]

    def allows(self, schema: Schema) -> bool:
        return self.of(schema) <= SIZE_LIMIT

    def obstacle(self, operation: Operation) -> str | None:
        """Why no request can be made for the operation, if so."""
        size = sum(self.of(each.schema) for each in operation.parameters if each.required)
        size += min((self.of(content.schema) for content in operation.bodies), default=0)
        if size == _ENDLESS:
            return f"its request requires itself, or must nest deeper than the limit of {DEPTH_LIMIT} levels"
        if size >= _TANGLED:
            return f"its request needs a schema with more than the limit of {PART_LIMIT:,} parts"
        return f"its smallest request is over the limit of {SIZE_LIMIT >> 20} MB" if size > SIZE_LIMIT else None

    def _measure(self, flat: Schema, depth: int) -> float:
        if depth > DEPTH_LIMIT:
            return _ENDLESS
        if _TOO_MANY_PARTS in flat:
            return _TANGLED
        kinds = types_of(flat) or [kind for kind, keyword in _IMPLIED if keyword in flat]
        own = VALUE_BYTES + min((self._contents(flat, kind, depth) for kind in kinds), default=0)
        choices = [flat[keyword] for keyword in ("anyOf", "oneOf") if flat.get(keyword)]
        return max([own, *(min(self.of(part, depth) for part in parts) for parts in choices)])

    def _contents(self, flat: Schema, kind: str, depth: int) -> float:
        if kind == "string":
            return float(min(flat.get("minLength", 0), SIZE_LIMIT))
        if kind == "array" and (count := min(flat.get("minItems", 0), SIZE_LIMIT)):
            return float(count * self.of(ANYTHING if "prefixItems" in flat else flat.get("items", ANYTHING), depth + 1))
        if kind == "object":
            members = [flat.get("properties", ANYTHING).get(name, ANYTHING) for name in flat.get("required", ())]
            sent = [member for member in members if not self._schemas.flatten(member).get("readOnly")]
            return sum(self.of(member, depth + 1) for member in sent)
        return 0


@lru_cache(maxsize=8)
def sizes_of(schemas: Schemas) -> Sizes:
    return Sizes(schemas)
