"""Builds a value by walking its schema. A `Guide` makes the choices that the schema leaves open."""

from typing import Any

from resthound.model.api import Schema
from resthound.model.http import ABSENT
from resthound.model.slots import Slot
from resthound.spec.limits import DEPTH_LIMIT, sizes_of
from resthound.spec.schemas import ANYTHING, Schemas
from resthound.spec.validation import Validator
from resthound.tester.compose.values.patterns import text_matching
from resthound.tester.compose.values.scalars import Chance, random_number, random_string
from resthound.tester.description.keywords import choices_of, fits, likely_types

_NO_PROPERTIES: Schema = {}
_CHECKED_AFTERWARDS = frozenset({"oneOf", "anyOf", "not", "if", "dependentSchemas", "contains", "propertyNames"})
_DEEPEST_OPTIONAL = 5
_MOST_ITEMS = 1000
_LONG_LIST = 100  # from a longer enum, a few members are tried in place of all
_ROOM = 300  # values in one request, after which optional ones are left out


class Guide:
    """The plainest choices: nothing optional, nothing supplied."""

    wants_items = True  # whether a list gets an item that its schema does not ask for

    wants_fields = False  # whether an inner object gets a property that its schema does not ask for

    def refine(self, slot: Slot, schema: Schema) -> Schema:
        """The schema with whatever more is known of the slot."""
        return schema

    def supply(self, slot: Slot, schema: Schema) -> Any:
        """A value from elsewhere, or ABSENT to have one made."""
        return ABSENT

    def wants(self, slot: Slot) -> bool:
        """Whether to include an optional property."""
        return False

    def insists(self, slot: Slot) -> bool:
        """Whether the slot must have a value, however deep it lies."""
        return False


class Generator:
    def __init__(self, schemas: Schemas, validator: Validator, chance: Chance) -> None:
        self.schemas = schemas
        self.validator = validator
        self.chance = chance
        self._merged: dict[tuple[int, ...], tuple[tuple[Schema, ...], Schema]] = {}
        self._writable: dict[int, tuple[Schema, list[str]]] = {}
        self._sizes = sizes_of(schemas)
        self._room = 0

    def value(self, schema: Schema, slot: Slot, guide: Guide) -> Any:
        self._room = _ROOM
        return self._value(schema, slot, guide, 0)

    def merged(self, *parts: Schema) -> Schema:
        key = tuple(map(id, parts))
        if key not in self._merged:  # the parts are kept, so that their ids stay theirs
            self._merged[key] = parts, self.schemas.flatten({"allOf": list(parts)})
        return self._merged[key][1]

    def is_valid(self, schema: Schema, value: Any) -> bool:
        return not self.validator.violations(schema, value, "request")

    def _value(self, schema: Schema, slot: Slot, guide: Guide, depth: int) -> Any:
        self._room -= 1
        if depth > DEPTH_LIMIT or self._room < -20 * _ROOM:
            return None
        flat = self.schemas.flatten(schema)
        if _CHECKED_AFTERWARDS.isdisjoint(flat):
            return self._plain(flat, slot, guide, depth)
        value = None
        for attempt in range(12 if depth < 3 else 4):
            # The guide's own choices may be what fails, so later attempts do without them.
            chooser = guide if attempt < 3 else _Varied(self.chance) if attempt % 2 else Guide()
            value = self._plain(self._branch(flat, attempt, depth), slot, chooser, depth)
            if self.is_valid(flat, value):
                break
        return value

    def _branch(self, flat: Schema, attempt: int, depth: int) -> Schema:
        """The schema with one alternative of each choice merged in."""
        random = self.chance.random
        for _ in range(8):
            keyword = next((word for word in ("oneOf", "anyOf") if flat.get(word)), None)
            if keyword is None:
                break
            if depth > _DEEPEST_OPTIONAL:  # a tree must end somewhere
                flat = self._alternative(flat, keyword, min(flat[keyword], key=self._sizes.of))
                continue
            possible = list(filter(self._sizes.allows, flat[keyword])) or flat[keyword]
            filled = [part for part in possible if likely_types(self.schemas.flatten(part)) != ("null",)]
            flat = self._alternative(flat, keyword, random.choice(filled or possible))
        if "if" in flat and attempt:
            taken = (flat["if"], flat.get("then", ANYTHING)) if attempt % 2 else (flat.get("else", ANYTHING),)
            return self.merged(flat, *taken)
        return flat

    def _alternative(self, flat: Schema, keyword: str, chosen: Schema) -> Schema:
        key = (id(flat), id(chosen), 0)
        if key not in self._merged:
            rest = {word: value for word, value in flat.items() if word not in (keyword, "discriminator")}
            inner = self.schemas.flatten(chosen)
            if inner.get(keyword) == flat[keyword]:  # a child that inherits its parent's list of children
                inner = {word: value for word, value in inner.items() if word != keyword}
            self._merged[key] = (flat, chosen), self.merged(rest, inner, _tag(flat, chosen))
        return self._merged[key][1]

    def _plain(self, flat: Schema, slot: Slot, guide: Guide, depth: int) -> Any:
        schema = guide.refine(slot, flat)
        supplied = guide.supply(slot, schema)
        if supplied is not ABSENT:
            return supplied
        random = self.chance.random
        if listed := choices_of(schema):
            some = random.sample(listed, 10) if len(listed) > _LONG_LIST else listed
            return random.choice([each for each in some if each is not None and fits(schema, each)] or listed)
        if depth > _DEEPEST_OPTIONAL and {"object", "null"} <= set(likely_types(schema)):
            return None
        kinds = [kind for kind in likely_types(schema) if kind != "null"]
        match random.choice(kinds) if kinds else "null" if "type" in schema else "string":
            case "object":
                return self._object(schema, slot, guide, depth)
            case "array":
                return self._array(schema, slot, guide, depth)
            case "integer" | "number" as kind:
                return random_number(schema, self.chance, integer=kind == "integer")
            case "boolean":
                return random.random() < 0.5
            case "null":
                return None
        return random_string(schema, self.chance)

    def _object(self, schema: Schema, slot: Slot, guide: Guide, depth: int) -> dict[str, Any]:
        declared = schema.get("properties", _NO_PROPERTIES)
        if id(declared) not in self._writable:  # the properties are kept, so that their id stays theirs
            self._writable[id(declared)] = declared, [name for name in declared if self._is_writable(declared[name])]
        writable = self._writable[id(declared)][1]
        names = [name for name in schema.get("required", ()) if name in writable or name not in declared]
        roomy = depth < _DEEPEST_OPTIONAL and self._room > 0
        for name in writable:
            if name not in names and len(names) < schema.get("maxProperties", _MOST_ITEMS):
                child = slot.child(name)
                if (guide.insists(child) or (roomy and guide.wants(child))) and self._sizes.allows(declared[name]):
                    names.append(name)
        for name in names:  # grows as it goes, which follows chains of dependencies
            names += [other for other in schema.get("dependentRequired", {}).get(name, ()) if other not in names]
        fewest = min(schema.get("minProperties", int(guide.wants_fields and depth > 0 and bool(writable))), _MOST_ITEMS)
        if fewest > len(names):
            spare = [name for name in writable if name not in names and self._sizes.allows(declared[name])]
            names += spare[: fewest - len(names)]
        parts = {name: declared.get(name, _other_properties(schema)) for name in names}
        is_map = not declared and (schema.get("patternProperties") or likely_types(_other_properties(schema)))
        for _ in range(max(fewest - len(parts), int(bool(is_map) and roomy and schema.get("maxProperties") != 0))):
            parts.update([self._new_property(schema)])
        value = {name: self._value(part, slot.child(name), guide, depth + 1) for name, part in parts.items()}
        return self._named_by_discriminator(schema, value)

    def _named_by_discriminator(self, schema: Schema, value: dict[str, Any]) -> dict[str, Any]:
        """For inheritance without `oneOf`: the tag must name a kind that the mapping knows."""
        discriminator = schema.get("discriminator") or {}
        name, mapping = discriminator.get("propertyName"), discriminator.get("mapping") or {}
        if name in value and isinstance(value[name], str) and value[name] not in mapping:
            own = [tag for tag, target in mapping.items() if self.schemas.flatten({"$ref": target}) is schema]
            allowed = self.schemas.flatten(schema.get("properties", {}).get(name, ANYTHING))
            value[name] = next((tag for tag in own or mapping if fits(allowed, tag)), value[name])
        return value

    def _is_writable(self, schema: Schema) -> bool:
        flat = self.schemas.flatten(schema)
        return not flat.get("readOnly") and flat.get("not") != {}

    def _new_property(self, schema: Schema) -> tuple[str, Schema]:
        for pattern, part in schema.get("patternProperties", {}).items():
            return text_matching(pattern, self.chance.random, 1), part
        names = self.schemas.flatten(schema.get("propertyNames", ANYTHING))
        listed = choices_of(names)
        name = self.chance.random.choice(listed) if listed else random_string(names, self.chance)
        return str(name), _other_properties(schema)

    def _array(self, schema: Schema, slot: Slot, guide: Guide, depth: int) -> list[Any]:
        parts = list(schema.get("prefixItems", ()))
        item = schema.get("items", ANYTHING)
        if "contains" in schema:
            parts += [self.merged(item, schema["contains"])] * min(schema.get("minContains", 1), _MOST_ITEMS)
        roomy = (guide.wants_items and depth < _DEEPEST_OPTIONAL and self._room > 0) or guide.insists(slot.child(0))
        usual = (
            (2 if self.chance.random.random() < 0.1 else 1) if roomy and not parts and self._sizes.allows(item) else 0
        )
        fewest = min(schema.get("minItems", 0), _MOST_ITEMS)
        parts += [item] * (max(fewest, usual) - len(parts))
        items: list[Any] = []
        for part in parts[: schema.get("maxItems")]:
            for attempt in range(12):
                value = self._value(part, slot.child(len(items)), _Varied(self.chance) if attempt else guide, depth + 1)
                if value not in items or (len(items) < fewest and not schema.get("uniqueItems")):
                    items.append(value)
                    break
                if len(items) >= fewest:
                    break
        return items


class _Varied(Guide):
    def __init__(self, chance: Chance) -> None:
        self.random = chance.random

    def wants(self, slot: Slot) -> bool:
        return self.random.random() < 0.5


def _other_properties(schema: Schema) -> Schema:
    part = schema.get("additionalProperties")
    return part if isinstance(part, dict) and "not" not in part else ANYTHING


def _tag(flat: Schema, chosen: Schema) -> Schema:
    """What a discriminator asks of the chosen alternative."""
    discriminator = flat.get("discriminator") or {}
    for tag, target in (discriminator.get("mapping") or {}).items():
        if target == chosen.get("$ref"):
            name = discriminator["propertyName"]
            return {"required": [name], "properties": {name: {"const": tag}}}
    return ANYTHING
