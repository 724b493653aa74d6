"""A whole response body against its schema: JSON, XML, JSON lines and server-sent events."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from resthound.checks.bodies import general_place, is_masked, is_whole
from resthound.model.api import Schema
from resthound.model.http import ABSENT, Response, is_json, is_xml
from resthound.model.nesting import is_too_deep
from resthound.model.slots import follow, tokens_of
from resthound.spec.discriminators import Discriminators
from resthound.spec.media import EVENTS, JSON_LINES
from resthound.spec.scalars import parse_json
from resthound.spec.schemas import ANYTHING, Schemas, is_array, is_object, item_schema, member_schema, types_of
from resthound.spec.streams import EVENT_FIELDS, events_of, lines_of
from resthound.spec.validation import Validator, Violation
from resthound.spec.xml_bodies import local_name, parse_xml, read_xml

_VIOLATIONS_READ = 50
_ITEMS_READ = 200
_CONCATENATED = "application/stream+json"  # many values in a row, with nothing certain between them
_XML_DECLARATION = re.compile(r"\A\ufeff?\s*<\?xml[^>]*\?>")


class Breach(NamedTuple):
    root: str  # what the violation points into: the body, or one item of a stream
    place: tuple[str, ...]  # its pointer, free of indexes and of keys that vary
    violation: Violation


def can_judge(media_type: str) -> bool:
    structured = is_json(media_type) or is_xml(media_type) or media_type in (*JSON_LINES, EVENTS)
    return structured and media_type != _CONCATENATED


class BodyJudge:
    def __init__(self, schemas: Schemas, validator: Validator) -> None:
        self._schemas, self._validator = schemas, validator
        self._discriminators = Discriminators(schemas)

    def breaches(self, response: Response, schema: Schema) -> str | list[Breach]:
        """Text says why the body cannot be read at all."""
        # A string schema often describes the raw body, as with a file to download.
        may_be_raw = "string" in self._schemas.flatten(schema).get("type", ())
        if response.media_type in (*JSON_LINES, EVENTS):
            return [] if may_be_raw else self._of_stream(response, schema)
        if not is_whole(response):
            return []
        if is_xml(response.media_type):
            return [] if may_be_raw else self._of_xml(response, schema)
        body = response.json()
        if body is ABSENT:
            return [] if may_be_raw or is_masked(response.text) else "is not JSON" if response.body else "is empty"
        if may_be_raw and isinstance(body, int | float):  # raw text that happens to read as JSON: 42, true
            return []
        return self._of_value("body", schema, body)

    def _of_value(self, root: str, schema: Schema, value: Any) -> list[Breach]:
        found = (self._validator.violations(schema, value, "response") or [])[:_VIOLATIONS_READ]
        breaches = [Breach(root, self._place(schema, each.pointer), each) for each in found]
        # A value may fit some branch, and yet not the one that it names.
        for pointer, branch, part in self._discriminators.named(schema, value):
            if len(breaches) < _VIOLATIONS_READ and not any(each.violation.pointer == pointer for each in breaches):
                for each in self._validator.violations(branch, part, "response") or ():
                    place = self._place(schema, pointer) + self._place(branch, each.pointer)
                    breaches.append(Breach(root, place, replace(each, pointer=pointer + each.pointer)))
        return [each for each in breaches if not _is_hidden(each.violation, value)]

    def _place(self, schema: Schema, pointer: str) -> tuple[str, ...]:
        return general_place(self._schemas, schema, tokens_of(pointer))

    def _of_stream(self, response: Response, schema: Schema) -> str | list[Breach]:
        """Documents describe a stream as an array of its items, or as one item."""
        if response.status == 206 or (response.coding not in ("", "identity") and response.content is response.body):
            return []
        shape = self._schemas.shape(schema)
        item = item_schema(shape) if is_array(shape) else schema
        if response.media_type == EVENTS:
            events = islice(events_of(response.text), _ITEMS_READ)
            return [breach for event in events for breach in self._of_event(event, item)]
        if response.body and (whole := response.json()) is not ABSENT and not self._of_value("", schema, whole):
            return []
        breaches = []
        for line in islice(lines_of(response.text, ended=is_whole(response)), _ITEMS_READ):
            if is_too_deep(line.encode()):
                continue
            if (value := parse_json(line)) is ABSENT:
                return [] if is_masked(line) else "has a line that is not JSON"
            if (found := self._of_value("item", item, value)) and self._of_value("", schema, value):
                breaches += found
        return breaches

    def _of_event(self, event: dict[str, Any], item: Schema) -> list[Breach]:
        """A schema describes either the event with its fields, or what its data holds."""
        shape = self._schemas.shape(item)
        fields = set(shape.get("properties", ()))
        data = ABSENT if is_too_deep(event["data"].encode()) else parse_json(event["data"])
        if "data" not in fields or not fields <= {*EVENT_FIELDS, "comment"}:
            return self._of_data(item, data)
        if isinstance(data, dict) and "data" in data:  # the schema may be that of an envelope within the data
            return []
        held = member_schema(shape, "data")
        if "string" not in types_of(inner := self._schemas.shape(held)):
            return self._of_data(held, data)
        return self._of_value("event", item, event) + self._of_data(inner.get("contentSchema", ANYTHING), data)

    def _of_data(self, schema: Schema, data: Any) -> list[Breach]:
        """Heartbeats and end marks stand between the items, and are seldom described."""
        known = self._schemas.shape(schema).get("properties", {})
        return self._of_value("event.data", schema, data) if isinstance(data, dict) and known.keys() & data else []

    def _of_xml(self, response: Response, schema: Schema) -> str | list[Breach]:
        if not response.body:
            return "is empty"
        data = response.content
        if parse_xml(data) is None:  # its character set may be the header's, or one that the parser lacks
            data = _XML_DECLARATION.sub("", response.text).encode()
            if parse_xml(data) is None:
                return [] if "<!DOCTYPE" in response.text or is_masked(response.text) else "is not XML"
        body = read_xml(data, schema, self._schemas)
        found = [] if body is ABSENT else self._of_value("body", schema, body)
        text = response.text.lower()
        return [each for each in found if self._holds_in_xml(each.violation, schema, body, text)]

    def _holds_in_xml(self, violation: Violation, schema: Schema, body: Any, text: str) -> bool:
        """Libraries lay out lists, nulls and attributes as they like, so only a simple value proves anything."""
        tokens = tokens_of(violation.pointer)
        shape, value = self._schemas.shape(schema), follow(body, tokens)
        for token in tokens:
            shape = self._schemas.shape(item_schema(shape) if is_array(shape) else member_schema(shape, token))
        if violation.keyword == "required":
            return any(f'"{name}"' in violation.message and tag not in text for name, tag in self._simple(shape))
        if isinstance(value, dict | list | None) or is_array(shape) or is_object(shape):
            return False
        if isinstance(value, str) and (not value or value != value.strip()):
            return False
        return violation.keyword not in ("type", "anyOf", "oneOf") or not _may_spell_a_scalar(str(value))

    def _simple(self, shape: Schema) -> Iterator[tuple[str, str]]:
        """The properties that must have an element or attribute of their own, each with its lower-case name."""
        for name, member in shape.get("properties", {}).items():
            inner = self._schemas.shape(member)
            is_named = set(inner.get("xml", ())) <= {"name", "namespace", "prefix", "attribute"}
            if is_named and types_of(inner) and not {"array", "object", "null"} & set(types_of(inner)):
                yield name, local_name(name, inner).lower()


def _may_spell_a_scalar(text: str) -> bool:
    """XML Schema also writes 1 for true, and +5, .5 or INF for a number."""
    try:
        float(text)
    except ValueError:
        return text.lower() in ("true", "false", "null", "none")
    return True


def _is_hidden(violation: Violation, body: Any) -> bool:
    """A masked value proves nothing, except that it is there. What holds it may still have the wrong shape."""
    if violation.keyword in ("required", "additionalProperties", "writeOnly"):
        return False
    value = follow(body, tokens_of(violation.pointer))
    return is_masked(value) and not (
        isinstance(value, dict | list) and violation.keyword in ("type", "minItems", "maxItems")
    )
