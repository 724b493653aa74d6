"""Judges values against schemas with jsonschema-rs. Nothing is ever fetched."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Final

import jsonschema_rs

from resthound.model.api import REF_PREFIX, Api, Operation, Schema
from resthound.model.http import ABSENT
from resthound.model.slots import BODY, Slot, Values, escape
from resthound.model.text import one_line
from resthound.spec.matching import ENGINE, gave_up, longest_checked
from resthound.spec.media import content_for
from resthound.spec.schemas import (
    ANNOTATIONS,
    HIDDEN_BY,
    SCHEMA_LISTS,
    SCHEMA_MAPS,
    SCHEMA_VALUES,
    Direction,
    referred_name,
    schemas_of,
)

# Formats that every implementation reads alike. What counts as an e-mail address or a URI is a matter of opinion.
CERTAIN_FORMATS: Final = frozenset({"int32", "int64", "date", "date-time", "uuid", "ipv4", "ipv6"})
# For those, what no reading allows. Many servers write an empty text for no value.
_PLAIN_FORMATS: Final = {
    "email": re.compile(r"(?s).+@[^\s@]+"),
    "idn-email": re.compile(r"(?s).+@[^\s@]+"),
    "uri": re.compile(r"(?s)[A-Za-z][A-Za-z0-9+.-]*:.*|\S+"),
    "hostname": re.compile(r"[^\s/@]+"),
    "time": re.compile(r"\d\d:\d\d.*"),
    "byte": re.compile(r"[\w+/=\r\n-]+"),
}
_PLAIN_TESTS: Final = {
    name: lambda text, shape=shape: not text or len(text) > 10_000 or shape.fullmatch(text) is not None
    for name, shape in _PLAIN_FORMATS.items()
}
_INTEGER_BITS: Final = {"int32": 31, "int64": 63}
_NOT_ASSERTED: Final = ANNOTATIONS | {"discriminator", "format", "contentMediaType", "contentEncoding"}
_IN_PLACE: Final = frozenset({"allOf", "anyOf", "oneOf", "then", "else"})  # they speak of the same value
_EAGER_DEFINITIONS: Final = 20  # compiled ahead of need: more means fewer compilations, but dearer ones
_VIOLATION_LIMIT: Final = 100
_CACHE_LIMIT: Final = 20_000
_UNLOADED: Final = "x-unloaded"
_TOO_LONG: Final = "#"  # trips the wire as no definition's name would


@dataclass(frozen=True, slots=True)
class Violation:
    pointer: str  # into the value; for `required`, to the object that lacks the property
    keyword: str
    message: str


@dataclass(slots=True)
class _Compiled:
    """A schema with the definitions that values have reached so far. The others are trip wires."""

    source: Schema  # held, so that its id stays its own
    root: dict[str, Any]
    referred: list[str]
    loaded: dict[str, None] = field(default_factory=dict)
    tripped: list[str] = field(default_factory=list)
    validator: Any = None


class Validator:
    """A `readOnly` property is not required in a request, and is a violation there; `writeOnly` so in replies.

    With `lenient`, a value may fit several branches of a `oneOf` if a discriminator tells them apart, and a reply
    breaks a format such as `email` only where it plainly does.
    """

    def __init__(self, api: Api, *, formats: Iterable[str] = CERTAIN_FORMATS, lenient: bool = False) -> None:
        self._lenient = lenient
        self._definitions = api.definitions
        self._schemas = schemas_of(api)
        self._formats = frozenset(formats)
        self._compiled: dict[tuple[int | str, Direction], _Compiled] = {}
        self._prepared: dict[tuple[str, Direction], tuple[dict[str, Any], list[str]]] = {}
        self._variants: dict[str, tuple[str, frozenset[str]]] = {}  # a definition, and what its heir hides

    def violations(self, schema: Schema, value: Any, direction: Direction) -> list[Violation] | None:
        """None when there is no verdict: the schema cannot be compiled, or the value cannot be examined."""
        if not schema:
            return []
        compiled = self._entry(schema, direction)
        while compiled.validator is not None:
            try:
                valid = compiled.validator.is_valid(value)
                if valid and not compiled.tripped:
                    return []
                errors = [] if valid else list(compiled.validator.iter_errors(value))
            except (ValueError, TypeError, OverflowError):  # a lone surrogate, say, or nesting without end
                return None
            if _TOO_LONG in compiled.tripped:
                compiled.tripped.clear()
                return None
            if not compiled.tripped:
                found = [_violation(e) for e in errors[:_VIOLATION_LIMIT] if not gave_up(e)]
                return list(dict.fromkeys(found)) if found or not errors else None
            self._compile(compiled, compiled.tripped, direction)
        return None

    def request_violations(
        self, operation: Operation, values: Values, media_type: str | None
    ) -> list[tuple[Slot, Violation]] | None:
        """Each violation with the slot where it is. Undeclared slots break no rule."""
        found: list[tuple[Slot, Violation]] = []
        inputs = [(parameter.slot, parameter.schema, parameter.required) for parameter in operation.parameters]
        if operation.bodies:
            content = content_for(operation.bodies, media_type) if media_type else operation.bodies[0]
            inputs.append((BODY, content.schema if content else {}, operation.body_required))
            if content is None and values.get(BODY, ABSENT) is not ABSENT:
                found.append((BODY, Violation("", "mediaType", f"{media_type} is not a documented media type")))
        for slot, schema, required in inputs:
            value = values.get(slot, ABSENT)
            if value is ABSENT:
                found += [(slot, Violation("", "required", f"{slot} is required"))] if required else []
            elif (violations := self.violations(schema, value, "request")) is None:
                return None
            elif violations:
                found += [(Slot(slot.location, slot.pointer + one.pointer), one) for one in violations]
        return found

    def _entry(self, schema: Schema, direction: Direction) -> _Compiled:
        key = (schema["$ref"] if len(schema) == 1 and "$ref" in schema else id(schema), direction)
        if (compiled := self._compiled.get(key)) is None:
            if len(self._compiled) >= _CACHE_LIMIT:
                self._compiled.clear()
            referred: list[str] = []
            compiled = self._compiled[key] = _Compiled(schema, self._prepare(schema, direction, referred), referred)
            self._compile(compiled, referred, direction)
        return compiled

    def _compile(self, compiled: _Compiled, needed: list[str], direction: Direction) -> None:
        queue = list(dict.fromkeys(needed))
        room = len(compiled.loaded) + len(queue) + _EAGER_DEFINITIONS
        for name in queue:  # grows on the way
            if name not in compiled.loaded and len(compiled.loaded) < room:
                compiled.loaded[name] = None
                queue += self._definition(name, direction)[1]
        definitions: dict[str, Any] = {}
        for name in compiled.loaded:
            definitions[name], referred = self._definition(name, direction)
            definitions |= {other: {_UNLOADED: other} for other in referred if other not in compiled.loaded}
        compiled.tripped = []
        try:
            compiled.validator = jsonschema_rs.Draft202012Validator(
                compiled.root | {"$defs": definitions},
                validate_formats=True,
                formats=_PLAIN_TESTS if self._lenient else None,
                pattern_options=ENGINE,
                keywords={_UNLOADED: _trip_wire(compiled.tripped)},
                offline=True,
            )
        except (ValueError, TypeError, OverflowError, jsonschema_rs.ReferencingError):
            compiled.validator = None

    def _definition(self, name: str, direction: Direction) -> tuple[dict[str, Any], list[str]]:
        if (name, direction) not in self._prepared:
            referred: list[str] = []
            source, hidden = self._variants.get(name, (name, frozenset()))
            prepared = self._prepare(self._definitions.get(source, {}), direction, referred, hidden)
            self._prepared[name, direction] = prepared, referred
        return self._prepared[name, direction]

    def _prepare(
        self, schema: Schema, direction: Direction, referred: list[str], hidden: frozenset[str] = frozenset()
    ) -> dict[str, Any]:
        """A copy that holds only what is to be asserted. `hidden` names properties that the direction leaves out."""
        hidden = hidden.union(self._hidden(schema, direction))
        copy: dict[str, Any] = {}
        for key, value in schema.items():
            inherited = hidden if key in _IN_PLACE else frozenset()
            if key in SCHEMA_LISTS:
                copy[key] = [self._prepare(part, direction, referred, inherited) for part in value]
            elif key in SCHEMA_MAPS:
                copy[key] = {name: self._prepare(part, direction, referred) for name, part in value.items()}
            elif key in SCHEMA_VALUES:
                copy[key] = False if value == {"not": {}} else self._prepare(value, direction, referred, inherited)
            elif key not in _NOT_ASSERTED:
                copy[key] = value
        if self._lenient and "oneOf" in copy and self._is_discriminated(schema):
            copy["allOf"] = [*copy.get("allOf", ()), {"anyOf": copy.pop("oneOf")}]
        if name := referred_name(schema):
            referred.append(self._variant(name, direction, hidden) if hidden else name)
            copy["$ref"] = REF_PREFIX + referred[-1]
        if hidden:
            copy["required"] = [name for name in schema.get("required", ()) if name not in hidden]
            for name in hidden.intersection(schema.get("properties", ())):
                copy["properties"][name] = {"not": {"title": HIDDEN_BY[direction]}}
        return _guarding_patterns(copy | self._format_rules(schema, direction))

    def _is_discriminated(self, schema: Schema) -> bool:
        """The discriminator may stand beside the `oneOf`, or in a parent that its branches extend."""
        return any("discriminator" in self._schemas.flatten(each) for each in (schema, *schema["oneOf"]))

    def _variant(self, name: str, direction: Direction, hidden: frozenset[str]) -> str:
        """The definition's name, or that of a copy if it requires a property that a schema beside it hides."""
        flat = self._schemas.flatten(self._definitions.get(name, {}))
        excused = hidden.intersection(flat.get("required", ())).difference(self._hidden(flat, direction))
        if not excused:
            return name
        variant = "!".join((name, *(each.encode(errors="surrogatepass").hex() for each in sorted(excused))))
        self._variants[variant] = name, excused
        return variant

    def _hidden(self, schema: Schema, direction: Direction) -> Iterator[str]:
        for name, member in self._schemas.flatten(schema).get("properties", {}).items():
            if self._schemas.flatten(member).get(HIDDEN_BY[direction]):
                yield name

    def _format_rules(self, schema: Schema, direction: Direction) -> dict[str, Any]:
        name = schema.get("format")
        if self._lenient and direction == "response" and name in _PLAIN_FORMATS:
            return {"format": name}
        if name not in self._formats:
            return {}
        if name not in _INTEGER_BITS:
            return {"format": name}
        low, high = -(1 << _INTEGER_BITS[name]), (1 << _INTEGER_BITS[name]) - 1
        return {"minimum": max(low, schema.get("minimum", low)), "maximum": min(high, schema.get("maximum", high))}


def _guarding_patterns(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema, changed so that a text too long for its pattern trips the wire in place of being matched."""

    def guarded(condition: dict[str, Any], rule: dict[str, Any]) -> dict[str, Any]:
        return {"if": condition, "then": rule, "else": {_UNLOADED: _TOO_LONG}}

    if (pattern := schema.pop("pattern", None)) is not None:
        rule = guarded({"maxLength": longest_checked(pattern)}, {"pattern": pattern})
        schema["allOf"] = [*schema.get("allOf", ()), rule]
    if schema.get("patternProperties"):
        longest = min(map(longest_checked, schema["patternProperties"]))
        return guarded({"propertyNames": {"maxLength": longest}}, schema)
    return schema


def _trip_wire(tripped: list[str]) -> type:
    """A keyword that allows any value, and notes which definition was wanted."""

    class TripWire:
        def __init__(self, _schema: Any, name: str, _path: Any) -> None:
            self._name = name

        def validate(self, _value: Any) -> None:
            tripped.append(self._name)

    return TripWire


def _violation(error: jsonschema_rs.ValidationError) -> Violation:
    pointer = "".join(f"/{escape(token)}" for token in error.instance_path)
    keyword = error.kind.name
    if keyword == "not" and (marker := error.kind.as_dict()["schema"].get("title")):
        return Violation(pointer, marker, f"a {marker} property is present")
    message = error.message  # the value comes first and may be long; the reason comes last
    return Violation(pointer, keyword, one_line(message if len(message) <= 200 else f"{message[:80]}…{message[-119:]}"))
