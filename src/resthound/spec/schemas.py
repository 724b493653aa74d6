"""Views of schemas in the one form: references followed, allOf merged, nested fields listed."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Final, Literal, TypeAlias

from resthound.model.api import REF_PREFIX, Api, Schema

Direction: TypeAlias = Literal["request", "response"]

# The keyword that keeps a property out of each direction.
HIDDEN_BY: Final[Mapping[Direction, str]] = {"request": "readOnly", "response": "writeOnly"}
ANNOTATIONS: Final = frozenset(
    {"title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "xml"}
)
SCHEMA_LISTS: Final = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
SCHEMA_MAPS: Final = frozenset({"properties", "patternProperties", "dependentSchemas"})
SCHEMA_VALUES: Final = frozenset(
    {"items", "additionalProperties", "unevaluatedProperties", "unevaluatedItems", "propertyNames", "contains"}
    | {"not", "if", "then", "else", "contentSchema"}
)
ANYTHING: Final[Schema] = {}
NOTHING: Final[Schema] = {"not": {}}

_CACHE_LIMIT: Final = 100_000
_CHAIN_LIMIT: Final = 100  # references followed in a row
_BRANCH_LIMIT: Final = 500


@dataclass(frozen=True, slots=True)
class Field:
    tokens: tuple[str, ...]
    schema: Schema  # flattened
    required: bool  # by the object that holds it
    owner: str | None  # the definition that the holding object is, if it is one


def referred_name(schema: Schema) -> str | None:
    reference: str | None = schema.get("$ref")
    return reference.removeprefix(REF_PREFIX) if reference else None


def types_of(schema: Schema) -> list[str]:
    """The types that a flattened schema states; none if it allows any."""
    stated = schema.get("type", [])
    return [stated] if isinstance(stated, str) else list(stated)


def is_array(shape: Schema) -> bool:
    types = types_of(shape)
    return "array" in types if types else "items" in shape


def is_object(shape: Schema) -> bool:
    types = types_of(shape)
    return "object" in types if types else "properties" in shape


def item_schema(shape: Schema) -> Schema:
    items: Schema = shape.get("items", ANYTHING)
    return items


def member_schema(shape: Schema, name: str) -> Schema:
    member: Schema = shape.get("properties", ANYTHING).get(name, shape.get("additionalProperties", ANYTHING))
    return member


class Schemas:
    def __init__(self, definitions: Mapping[str, Schema]) -> None:
        self._definitions = definitions
        # By identity. Each entry holds its schema, so that the id cannot pass to another.
        self._flat: dict[int, tuple[Schema, Schema]] = {}
        self._shapes: dict[int, tuple[Schema, Schema]] = {}
        self._open: list[str] = []  # definitions being flattened

    def flatten(self, schema: Schema) -> Schema:
        """The schema with its own `$ref` followed and its `allOf` merged. Not to be edited."""
        if "$ref" not in schema and "allOf" not in schema:
            return schema
        return _cached(self._flat, schema, self._flatten)

    def shape(self, schema: Schema) -> Schema:
        """All that a value may look like, whichever branch it takes: for reading and writing, not for judging."""
        flat = self.flatten(schema)
        return _cached(self._shapes, flat, self._shape) if "anyOf" in flat or "oneOf" in flat else flat

    def name_of(self, schema: Schema) -> str | None:
        """The definition that the schema refers to, also through a wrapper that only extends it or allows null."""
        if "$ref" in schema:
            return referred_name(schema)
        for keyword in ("allOf", "anyOf", "oneOf"):
            parts = [part for part in schema.get(keyword, ()) if part.get("type") != "null"]
            names = [name for name in map(self.name_of, parts) if name]
            if len(names) == 1 and (keyword == "allOf" or len(parts) == 1):
                return names[0]
        return None

    def branches(self, schema: Schema) -> list[tuple[str | None, Schema]]:
        """The flattened schema, then every oneOf and anyOf branch below it, each with its definition's name."""
        found: list[tuple[str | None, Schema]] = []
        pending = deque([(self.name_of(schema), schema)])
        seen = set()
        while pending and len(found) < _BRANCH_LIMIT:
            name, branch = pending.popleft()
            flat = self.flatten(branch)
            if id(flat) not in seen:
                seen.add(id(flat))
                found.append((name, flat))
                parts = (*flat.get("oneOf", ()), *flat.get("anyOf", ()))
                pending += [(self.name_of(part) or name, part) for part in parts]
        return found

    def fields(self, schema: Schema, *, direction: Direction, depth: int = 4) -> Iterator[Field]:
        """Properties up to `depth` names deep, shallow ones first, each once. A definition is not entered in itself."""
        pending: deque[tuple[tuple[str, ...], Schema, int, frozenset[int]]] = deque([((), schema, depth, frozenset())])
        seen: set[object] = set()  # places, and places with each schema that they were met with
        while pending and depth > 0:
            tokens, holder, levels, above = pending.popleft()
            branches = [(name, flat) for name, flat in self.branches(holder) if id(flat) not in above]
            inside = above | {id(flat) for _, flat in branches}
            objects = [flat for _, flat in branches if "properties" in flat]
            for owner, flat in branches:
                if "items" in flat:
                    pending.appendleft(((*tokens, "0"), flat["items"], levels, inside))
                for name, member in flat.get("properties", {}).items():
                    place, flat_member = (*tokens, name), self.flatten(member)
                    if flat_member.get(HIDDEN_BY[direction]) or (place, id(flat_member)) in seen:
                        continue
                    if place not in seen:
                        required = name in branches[0][1].get("required", ()) or all(
                            name in other.get("required", ()) for other in objects
                        )
                        yield Field(place, flat_member, required, owner)
                    seen.update((place, (place, id(flat_member))))
                    if levels > 1:
                        pending.append((place, member, levels - 1, inside))

    def _flatten(self, schema: Schema) -> Schema:
        parts = [self._definition(name)] if (name := referred_name(schema)) else []
        parts += [self._inherited(self.flatten(part)) for part in schema.get("allOf", ())]
        if own := {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}:
            parts.append(own)
        merged = parts[0] if parts else ANYTHING
        for part in parts[1:]:
            merged = merge(merged, part)
        return merged

    def _definition(self, name: str) -> Schema:
        if name in self._open or len(self._open) > _CHAIN_LIMIT:
            return ANYTHING
        self._open.append(name)
        try:
            return self.flatten(self._definitions.get(name, ANYTHING))
        finally:
            self._open.pop()

    def _inherited(self, parent: Schema) -> Schema:
        """A parent may list its heirs as alternatives. For one of those heirs, the choice has been made."""
        for keyword in ("oneOf", "anyOf"):
            if self._open and any(referred_name(branch) == self._open[-1] for branch in parent.get(keyword, ())):
                return {key: value for key, value in parent.items() if key != keyword}
        return parent

    def _shape(self, schema: Schema) -> Schema:
        shape: dict[str, Any] = {}
        types: dict[str, None] = {}
        for _, flat in self.branches(schema):
            properties = {**flat.get("properties", {}), **shape.get("properties", {})}
            shape = {**flat, **shape, **({"properties": properties} if properties else {})}
            types |= dict.fromkeys(types_of(flat))
        return {key: value for key, value in shape.items() if key not in ("anyOf", "oneOf")} | {"type": list(types)}


@lru_cache(maxsize=8)
def schemas_of(api: Api) -> Schemas:
    """One set of cached views for everything that works on the API."""
    return Schemas(api.definitions)


def _cached(cache: dict[int, tuple[Schema, Schema]], schema: Schema, make: Callable[[Schema], Schema]) -> Schema:
    entry = cache.get(id(schema))
    if entry is None:
        if len(cache) >= _CACHE_LIMIT:
            cache.clear()
        entry = cache[id(schema)] = (schema, make(schema))
    return entry[1]


def merge(first: Schema, second: Schema) -> Schema:
    """One schema for the values that two flattened ones allow. Where one keyword cannot say both, the second wins."""
    merged = {**first, **second}
    for key in first.keys() & second.keys() & _MERGERS.keys():
        if first[key] != second[key]:
            merged[key] = _MERGERS[key](first[key], second[key])
    if merged.get("type") == [] or merged.get("enum") == []:
        return NOTHING
    for part in (first, second):
        if part.get("additionalProperties") == NOTHING and "patternProperties" not in part and "properties" in merged:
            kept = {*part.get("properties", ()), *merged.get("required", ())}
            merged["properties"] = {name: member for name, member in merged["properties"].items() if name in kept}
    return merged


def _both(first: Schema, second: Schema) -> Schema:
    return {"allOf": [first, second]} if first and second and first != second else first or second


def _both_by_name(first: Mapping[str, Schema], second: Mapping[str, Schema]) -> dict[str, Schema]:
    return {name: _both(first.get(name, ANYTHING), second.get(name, ANYTHING)) for name in {**first, **second}}


def _common_types(first: Any, second: Any) -> str | list[str]:
    ours, theirs = types_of({"type": first}), types_of({"type": second})
    common = [name for name in ours if name in theirs]
    if "number" not in common and all({"integer", "number"} & set(side) for side in (ours, theirs)):
        common = list(dict.fromkeys([*common, "integer"]))
    return common[0] if len(common) == 1 else common


def _common_members(first: list[Any], second: list[Any]) -> list[Any]:
    texts = {member for member in second if isinstance(member, str)}
    return [member for member in first if member in (texts if isinstance(member, str) else second)]


def _common_multiple(first: float, second: float) -> float:
    return math.lcm(first, second) if isinstance(first, int) and isinstance(second, int) else max(first, second)


_SIZED: Final = ("Length", "Items", "Properties", "Contains")
_MERGERS: Final[dict[str, Callable[[Any, Any], Any]]] = {
    **dict.fromkeys(("minimum", "exclusiveMinimum", *(f"min{thing}" for thing in _SIZED)), max),
    **dict.fromkeys(("maximum", "exclusiveMaximum", *(f"max{thing}" for thing in _SIZED)), min),
    **dict.fromkeys(("items", "additionalProperties", "propertyNames"), _both),
    **dict.fromkeys(SCHEMA_MAPS, _both_by_name),
    "type": _common_types,
    "multipleOf": _common_multiple,
    "enum": _common_members,
    "required": lambda first, second: list(dict.fromkeys([*first, *second])),
    "examples": lambda first, second: [*second, *first],
    "dependentRequired": lambda first, second: {
        name: [*first.get(name, ()), *second.get(name, ())] for name in {**first, **second}
    },
    "not": lambda first, second: {"anyOf": [first, second]},
    "oneOf": lambda first, second: [_both(branch, {"oneOf": second}) for branch in first],
    "anyOf": lambda first, second: [_both(branch, {"anyOf": second}) for branch in first],
}
