"""What differs between two descriptions of one API: what is new to test, and what breaks clients."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from resthound.model.api import Api, Content, Operation, Schema
from resthound.model.http import is_json
from resthound.model.slots import BODY, Location, Slot, walk
from resthound.model.steps import Step
from resthound.spec.schemas import Direction, Schemas, schemas_of, types_of
from resthound.spec.templates import VARIABLE
from resthound.spec.validation import Validator

_MOST_FIELDS = 500  # of one body
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_RULES = (*_LOWER, *_UPPER, "pattern", "format", "multipleOf", "default")


@dataclass(frozen=True, slots=True)
class _Field:
    schema: Schema
    required: bool
    types: frozenset[str]  # none if it allows any
    choices: tuple[Any, ...] | None

    @property
    def rules(self) -> tuple[Any, ...]:
        return self.required, self.types, self.choices, *map(self.schema.get, _RULES)


class _Contract(NamedTuple):
    inputs: Mapping[Slot, _Field]
    outputs: Mapping[Slot, _Field]  # of the first documented success


class Changes:
    """Operations go by their keys in the new description. One whose path variables were only renamed is the same."""

    def __init__(self, old: Api, new: Api) -> None:
        self._old, self._new = old, new
        by_shape = {VARIABLE.sub("{}", key): key for key in new.operations if key not in old.operations}
        found = {key: key if key in new.operations else by_shape.get(VARIABLE.sub("{}", key)) for key in old.operations}
        self.keys = {before: now for before, now in found.items() if now}
        self.added = frozenset(new.operations) - frozenset(self.keys.values())
        self.breaking = [f"{key} was removed" for key in old.operations if key not in self.keys]
        self._changed: dict[str, tuple[Operation, _Contract, _Contract]] = {}
        self._validators = Validator(old), Validator(new)
        for before, now in self.keys.items() if old is not new else ():
            self._compare(old.operations[before], new.operations[now])
        self.changed = frozenset(self._changed)

    def _compare(self, old: Operation, new: Operation) -> None:
        was, now = _contract(schemas_of(self._old), old), _contract(schemas_of(self._new), new)
        names = _renamed(old, new)
        was = was._replace(inputs={names.get(slot, slot): field for slot, field in was.inputs.items()})
        if _outline(old, was) != _outline(new, now):
            self._changed[new.key] = old, was, now
            breaks = [*_envelope_breaks(old, new), *_input_breaks(was.inputs, now.inputs)]
            breaks += _output_breaks(was.outputs, now.outputs)
            self.breaking += [f"{new.key}: {words}" for words in breaks]

    def moved(self, step: Step) -> Step:
        """A step of the old description in the names of the new one."""
        key = self.keys.get(step.operation, step.operation)
        if key == step.operation:
            return step
        names = _renamed(self._old.operations[step.operation], self._new.operations[key])
        return replace(
            step,
            operation=key,
            values={names.get(slot, slot): value for slot, value in step.values.items()},
            refs={names.get(slot, slot): ref for slot, ref in step.refs.items()},
            invented=tuple(names.get(slot, slot) for slot in step.invented),
        )

    def new_inputs(self, step: Step) -> list[Slot]:
        """Where a step uses an input, a value or a media type that only the new description allows."""
        if step.operation not in self._changed:
            return []
        old, was, now = self._changed[step.operation]
        offered = {body.media_type for body in self._new.operations[step.operation].bodies}
        if BODY in step.values and step.media_type in offered - {body.media_type for body in old.bodies}:
            return [BODY]
        found: list[Slot] = []
        for slot, value in walk(step.values):
            place = _any_item(slot)
            if place in now.inputs and not any(map(slot.within, found)):
                before = was.inputs.get(place)
                if before is None or self._newly_allowed(before, now.inputs[place], value):
                    found.append(slot)
        return found

    def _newly_allowed(self, was: _Field, now: _Field, value: Any) -> bool:
        if was.rules == now.rules or isinstance(value, dict | list):
            return False
        old, new = self._validators
        return bool(old.violations(was.schema, value, "request")) and not new.violations(now.schema, value, "request")


def _any_item(slot: Slot) -> Slot:
    return Slot.of(slot.location, *slot.root.tokens, *("0" if token.isdecimal() else token for token in slot.inner))


def _renamed(old: Operation, new: Operation) -> dict[Slot, Slot]:
    pairs = zip(VARIABLE.findall(old.path), VARIABLE.findall(new.path), strict=True)
    return {Slot.of(Location.PATH, before): Slot.of(Location.PATH, now) for before, now in pairs}


def _contract(schemas: Schemas, operation: Operation) -> _Contract:
    inputs: dict[Slot, _Field] = {}
    for parameter in operation.parameters:
        inputs |= _fields(schemas, parameter.slot, parameter.schema, parameter.required, "request")
    if body := _usual(operation.bodies):
        inputs |= _fields(schemas, BODY, body.schema, operation.body_required, "request")
    successes = sorted((reply for reply in operation.replies if reply.status[0] == "2"), key=lambda reply: reply.status)
    shown = next(filter(None, (_usual(reply.contents) for reply in successes)), None)
    return _Contract(inputs, _fields(schemas, BODY, shown.schema, True, "response") if shown else {})


def _usual(contents: tuple[Content, ...]) -> Content | None:
    return min(contents, key=lambda content: (not is_json(content.media_type), content.media_type), default=None)


def _fields(schemas: Schemas, root: Slot, schema: Schema, required: bool, direction: Direction) -> dict[Slot, _Field]:
    listed = [((), schema, required)]
    nested = islice(schemas.fields(schema, direction=direction), _MOST_FIELDS)
    found = {}
    for tokens, part, needed in (*listed, *((field.tokens, field.schema, field.required) for field in nested)):
        slot = Slot.of(root.location, *root.tokens, *tokens)
        found[slot] = _field(schemas, part, needed)
        if items := found[slot].schema.get("items"):
            found[slot.child(0)] = _field(schemas, items, False)
    return found


def _field(schemas: Schemas, schema: Schema, required: bool) -> _Field:
    shape = schemas.shape(schema)
    leaves = [flat for _, flat in schemas.branches(schema) if "anyOf" not in flat and "oneOf" not in flat]
    listed = [flat.get("enum", [None] if flat.get("type") == "null" else None) for flat in leaves]
    choices = tuple(each for some in listed for each in some or ()) if listed and None not in listed else None
    typed = all(map(types_of, leaves))
    return _Field(shape, required, frozenset(types_of(shape) if typed else ()), choices)


def _outline(operation: Operation, contract: _Contract) -> tuple[Any, ...]:
    fields = [{slot: field.rules for slot, field in side.items()} for side in contract]
    replies = {reply.status: {content.media_type for content in reply.contents} for reply in operation.replies}
    bodies = {body.media_type for body in operation.bodies}
    return fields, replies, bodies, set(operation.security), operation.summary, operation.description


def _envelope_breaks(old: Operation, new: Operation) -> Iterator[str]:
    if (not old.security or () in old.security) and new.security and () not in new.security:
        yield "it now needs credentials"
    accepted = {body.media_type for body in new.bodies}
    yield from (f"it no longer takes {body.media_type}" for body in old.bodies if body.media_type not in accepted)
    for reply in old.replies:
        if reply.status.isdecimal() and reply.status[0] == "2":
            now = new.reply_for(int(reply.status))
            if now is None:
                yield f"it no longer answers {reply.status}"
                continue
            given = {content.media_type for content in now.contents}
            lost = [content.media_type for content in reply.contents if content.media_type not in given]
            yield from (f"it no longer answers with {media_type}" for media_type in lost)


def _holder_in(slot: Slot, fields: Mapping[Slot, _Field]) -> bool:
    """Of a whole object that came or went, only the object is named."""
    return not slot.inner or Slot.of(slot.location, *slot.tokens[:-1]) in fields


def _input_breaks(old: Mapping[Slot, _Field], new: Mapping[Slot, _Field]) -> Iterator[str]:
    for slot, now in new.items():
        was = old.get(slot)
        if now.required and (not was.required if was else _holder_in(slot, old)):
            yield f"{slot} is now required"
        if was is None:
            continue
        if _beyond(was.types, now.types):
            yield f"{slot} was {_typed(was)} and must now be {_typed(now)}"
        elif now.choices is not None and was.choices is None:
            yield f"{slot} now takes only listed values"
        elif now.choices is not None and (lost := [each for each in was.choices or () if each not in now.choices]):
            yield f"{slot} no longer takes {', '.join(map(repr, lost))}"
        yield from (f"{slot} now has {rule} {now.schema[rule]}" for rule in _tightened(was.schema, now.schema))
    yield from (f"{slot} was removed" for slot in old if slot not in new and slot != BODY and _holder_in(slot, new))


def _tightened(old: Schema, new: Schema) -> Iterator[str]:
    for rule in (*_LOWER, *_UPPER):
        unset = 0 if rule in ("minLength", "minItems") else None
        was, now = old.get(rule, unset), new.get(rule)
        if now is not None and (was is None or (now > was if rule in _LOWER else now < was)):
            yield rule
    if "pattern" in new and new["pattern"] != old.get("pattern"):
        yield "pattern"


def _output_breaks(old: Mapping[Slot, _Field], new: Mapping[Slot, _Field]) -> Iterator[str]:
    for slot, was in old.items():
        now, name = new.get(slot), f"the response's {slot}"
        if now is None:
            if slot != BODY and _holder_in(slot, new):
                yield f"{name} was removed"
        elif was.required and not now.required:
            yield f"{name} may now be missing"
        elif _beyond(now.types, was.types):
            yield f"{name} was {_typed(was)} and may now be {_typed(now)}"
        elif was.choices is not None and (more := [each for each in now.choices or () if each not in was.choices]):
            yield f"{name} may now be {', '.join(map(repr, more))}"


def _beyond(types: frozenset[str], allowed: frozenset[str]) -> bool:
    return bool(allowed) and (not types or bool(types - allowed - ({"integer"} if "number" in allowed else set())))


def _typed(field: _Field) -> str:
    return " or ".join(sorted(field.types)) or "anything"
