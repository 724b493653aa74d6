"""The branch that a value's discriminator names, wherever in the value one stands."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from resthound.model.api import Schema
from resthound.model.slots import escape
from resthound.spec.schemas import Schemas, item_schema

_PLACES_READ = 2000  # objects and arrays of one value


class Discriminators:
    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._branches: dict[str, Schema] = {}  # one object for each, since views are cached by identity
        self._reaching: dict[int, tuple[Schema, bool]] = {}

    def named(self, schema: Schema, value: Any) -> Iterator[tuple[str, Schema, Any]]:
        """A pointer, the branch that the object there names, and that object."""
        if id(schema) not in self._reaching:
            self._reaching[id(schema)] = schema, self._reaches_one(schema)
        pending = deque([("", schema, value)] if self._reaching[id(schema)][1] else [])
        for _ in range(_PLACES_READ):
            if not pending:
                return
            pointer, schema, value = pending.popleft()
            flat = self._without_null(schema)
            inner: list[tuple[Any, Schema | None, Any]] = []
            if isinstance(value, list) and "prefixItems" not in flat:
                inner = [(at, item_schema(flat), item) for at, item in enumerate(value[:_PLACES_READ])]
            elif isinstance(value, dict):
                if branch := self._branch(flat, value):
                    yield pointer, branch, value
                    flat = self._schemas.flatten(branch)
                others = None if "patternProperties" in flat else flat.get("additionalProperties")
                inner = [(key, flat.get("properties", {}).get(key, others), item) for key, item in value.items()]
            pending += [
                (f"{pointer}/{escape(key)}", member, item)
                for key, member, item in inner
                if member and isinstance(item, dict | list)
            ]

    def _without_null(self, schema: Schema) -> Schema:
        flat = self._schemas.flatten(schema)
        others = [each for each in _alternatives(flat) if each.get("type") != "null"]
        only = len(others) == 1 and "discriminator" not in flat and "properties" not in flat
        return self._schemas.flatten(others[0]) if only else flat

    def _branch(self, flat: Schema, value: dict[str, Any]) -> Schema | None:
        """The discriminator may stand beside the alternatives, or in a parent that they all extend."""
        discriminator = flat.get("discriminator")
        if discriminator is None:
            alternatives = (each for each in _alternatives(flat) if each.get("type") != "null")
            inherited = [self._schemas.flatten(each).get("discriminator") for each in alternatives]
            discriminator = inherited[0] if inherited and inherited.count(inherited[0]) == len(inherited) else None
        name = value.get(discriminator["propertyName"]) if discriminator else None
        reference = discriminator["mapping"].get(name) if discriminator and isinstance(name, str) else None
        return self._branches.setdefault(reference, {"$ref": reference}) if reference else None

    def _reaches_one(self, schema: Schema) -> bool:
        pending = [schema]
        seen: dict[int, Schema] = {}
        while pending and len(seen) < _PLACES_READ:
            flat = self._schemas.flatten(pending.pop())
            if "discriminator" in flat:
                return True
            if id(flat) not in seen:
                seen[id(flat)] = flat
                pending += [*_alternatives(flat), *flat.get("properties", {}).values()]
                pending += filter(None, (flat.get("items"), flat.get("additionalProperties")))
        return bool(pending)


def _alternatives(flat: Schema) -> list[Schema]:
    return [*flat.get("oneOf", ()), *flat.get("anyOf", ())]
