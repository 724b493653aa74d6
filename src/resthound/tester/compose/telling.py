"""Valid values that tell: each differs from what the field holds, so that a read shows whether it was stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from resthound.checks.fields import alike, as_number
from resthound.model.api import Schema
from resthound.model.http import ABSENT
from resthound.model.secret_names import is_secret_field
from resthound.model.slots import BODY, Location, Slot, value_at
from resthound.spec.names import words
from resthound.spec.schemas import item_schema
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.values.realistic import realistic
from resthound.tester.compose.values.scalars import Chance, random_number, random_string
from resthound.tester.description.forms import Form, Input
from resthound.tester.description.keywords import bounds_of, choices_of, fits, main_type
from resthound.tester.vocabulary import ADDRESS_WORDS, BOOKKEEPING, INSTRUCTIONS, NOT_REFERENCES, PEOPLE
from resthound.tester.world.drafts import Draft

_TRIES = 8
_MOST_FIELDS = 40
_IN_A_LIST = 3
_FAR = 137
_WORD = 9  # letters of a text that is ours alone
_OPEN_FIELDS: dict[str, Schema] = {
    "remark": {"type": "string"},
    "weight": {"type": "integer"},
    "flagged": {"type": "boolean"},
}


@dataclass
class Teller:
    composer: Composer
    chance: Chance

    def fields(self, form: Form) -> list[Input]:
        """The body's own values: no reference to another resource, no secret, nothing that the server keeps."""
        body = [each for slot, each in form.inputs.items() if slot.location is Location.BODY]
        found = [each for each in body if each.slot != BODY and self._is_own_value(form, each)]
        holder = form.inputs.get(form.open_object())
        if holder and holder.kind == "object" and holder.schema.get("additionalProperties", True) in (True, {}):
            named = (each for each in body if each.slot.tokens[:-1] == holder.slot.tokens and each is not holder)
            if all(each.slot.name in _OPEN_FIELDS for each in named):  # it may hold anything
                return [Input(holder.slot.child(name), schema, False) for name, schema in _OPEN_FIELDS.items()]
        return found[:_MOST_FIELDS]

    def _is_own_value(self, form: Form, field: Input) -> bool:
        schema, name = field.schema, field.words
        inner = self._items(schema) if field.kind == "array" else schema
        if any(map(str.isdecimal, field.slot.tokens)) or main_type(inner) in ("object", "array", None) or not name:
            return False
        if schema.get("writeOnly") or schema.get("deprecated") or inner.get("format") in ("binary", "byte", "password"):
            return False
        if is_secret_field(field.slot.name) or name[0] in INSTRUCTIONS or is_bookkeeping(field.slot.name):
            return False
        return not self.composer.supplies.pinned.lookup(form, field) and not self.refers(form, field)

    def refers(self, form: Form, field: Input) -> bool:
        graph = self.composer.supplies.graph
        need = graph.need(form.route, form.inputs.get(field.slot.child(0)) or field)
        if need is None or need.words[-1] in NOT_REFERENCES:
            return False
        if need.attribute in ("id", "uuid", "ref", "sha"):
            return True
        things = graph.resources | PEOPLE
        return not need.own and not things.isdisjoint(need.words[-2:] if need.attribute else need.words[-1:])

    def _items(self, schema: Schema) -> Schema:
        return self.composer.supplies.generator.schemas.shape(item_schema(schema))

    def other(self, form: Form, field: Input, *present: Any) -> Any:
        """A value unlike all of these and unlike the default. ABSENT if the field has no room for one."""
        schema = self.composer.rulebook(form).refine(field.slot, field.schema)
        avoided = [each for each in present if each is not ABSENT] or [schema.get("default")]
        for attempt in range(_TRIES):
            value = self._value(field.slot, schema, likely=attempt < _TRIES // 2)
            if value is not ABSENT and fits(schema, value) and not any(alike(value, each) for each in avoided):
                return value
        return ABSENT

    def far(self, field: Input, value: Any, held: Any) -> Any:
        """For a number, one so far from what is held that no rounding and no cap makes them equal."""
        if type(value) not in (int, float) or not value or choices_of(field.schema):
            return value
        now, (low, high) = as_number(held) or 0, bounds_of(field.schema, integer=True)
        near = max(int(now) // 10, int(low or 1)) if now >= _FAR else min(_FAR + 10 * int(now), int(high or 10**6))
        return next((each for each in (near, int(low or 1)) if fits(field.schema, each) and each != now), value)

    def _value(self, slot: Slot, schema: Schema, *, likely: bool) -> Any:
        kind, chance, name = main_type(schema), self.chance, words(slot.name)
        if choices := [each for each in choices_of(schema) if each is not None]:
            return chance.random.choice(choices)
        if kind == "boolean":
            return likely
        if kind == "array":
            count = max(schema.get("minItems", 0), min(_IN_A_LIST, schema.get("maxItems", _IN_A_LIST)))
            items = [self._value(slot, self._items(schema), likely=likely) for _ in range(min(count, 20))]
            return ABSENT if ABSENT in items else [each for at, each in enumerate(items) if each not in items[:at]]
        value = realistic(name, schema, chance)
        if kind in ("integer", "number"):
            if value is ABSENT or not (likely and value > 1):
                value = random_number({"minimum": 2, **schema} if likely else schema, chance, integer=True)
            return value
        if value is not ABSENT or not ADDRESS_WORDS.isdisjoint(name[-1:]):
            return value
        word = chance.word(_WORD)
        return word if "format" not in schema and fits(schema, word) else random_string(schema, chance)

    def is_prose(self, field: Input) -> bool:
        """Whether any text should do."""
        sample = realistic(field.words, field.schema, self.chance)
        limited = any(keyword in field.schema for keyword in ("enum", "const", "format", "pattern"))
        return field.kind == "string" and not limited and (sample is ABSENT or sample.endswith("."))

    def setting(self, draft: Draft, changes: Sequence[tuple[Slot, Any]]) -> Draft:
        """With these values, and with what else the objects that hold them require."""
        for slot, value in changes:
            holder = Slot.of(slot.location, *slot.tokens[:-1])
            if slot in draft.form.inputs and not isinstance(value_at(draft.values, holder), dict):
                draft = self.composer.including(draft, slot)
            was_invented = slot in draft.invented
            draft = draft.with_literal(slot, value)
            is_ours = isinstance(value, str) and ((len(value) == _WORD and value.isalpha()) or "@" in value)
            if (is_ours or was_invented) and value and not choices_of(draft.form.schema_of(slot)):
                draft = replace(draft, invented=draft.invented | {slot})
        return draft


def is_bookkeeping(name: str) -> bool:
    found = words(name)
    return found[-1:] in (("id",), ("uuid",)) or not BOOKKEEPING.isdisjoint(found)
