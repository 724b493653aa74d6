"""Ways to have a request refused for one input, those first that a server may notice only after it has begun."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from resthound.model.api import Schema
from resthound.model.http import ABSENT
from resthound.model.slots import BODY, Location, Slot, value_at, walk, with_value
from resthound.model.steps import Intent
from resthound.tester.compose.sources import invent
from resthound.tester.compose.telling import Teller
from resthound.tester.description.forms import Input, generic
from resthound.tester.description.keywords import bounds_of, choices_of
from resthound.tester.world.drafts import Draft

TAKEN = object()  # stands for the value that another resource has in that field
_SCHEMA = 3  # the rank from which a value breaks the schema
_MANY = 10**6
_LONGEST = 5000


class Spoil(NamedTuple):
    rank: int  # the lower, the likelier to be noticed late
    slot: Slot
    value: Any

    @property
    def trial(self) -> str:
        return f"{self.slot.pointer} {self.rank}"


def spoils(draft: Draft, teller: Teller) -> list[Spoil]:
    """In a list it is the last item that is spoiled, so that there is a sound one before it."""
    form, found = draft.form, list[Spoil]()
    held = {slot: value for slot, value in walk(draft.values) if slot.location is Location.BODY}
    for slot, wanted in list(form.inputs.items()):
        inside = next((at for at, token in enumerate(slot.tokens) if token.isdecimal()), None)
        if slot.location is not Location.BODY or slot == BODY or (inside is not None and slot not in held):
            continue
        if teller.composer.supplies.pinned.lookup(form, wanted) or wanted.kind == "object":
            continue
        place = slot if inside is None else Slot.of(slot.location, *slot.tokens[:inside], 1, *slot.tokens[inside + 1 :])
        refers = slot in draft.picks or teller.refers(form, wanted)
        found += [Spoil(rank - (inside is not None), place, value) for rank, value in _values(wanted, teller, refers)]
    # A framework checks the schema before anything is done, so two breaches will do. The last field's tell most.
    plain = sorted((each for each in found[::-1] if each.rank >= _SCHEMA), key=lambda each: each.rank)
    return sorted((each for each in found if each.rank < _SCHEMA), key=lambda each: each.rank) + plain[:2]


def _values(wanted: Input, teller: Teller, refers: bool) -> Iterator[tuple[int, Any]]:
    schema: Schema = wanted.schema
    if wanted.kind == "array":
        return
    if choices_of(schema):
        yield 3, teller.chance.word()
    elif refers:
        if (absent := invent(schema, teller.chance)) is not ABSENT:
            yield 0, absent
    elif wanted.kind in ("integer", "number"):
        low, high = bounds_of(schema, integer=True)
        yield 1, _MANY if high is None else min(high, _MANY)
        yield 2 if low is None or low < -1 else 4, -1 if low is None or low < -1 else low - 1
    elif schema.get("format") in ("date", "date-time"):
        time = "T12:00:00Z" * (schema["format"] == "date-time")
        yield 1, f"2090-01-01{time}"
        yield 2, f"1971-01-01{time}"
    elif wanted.kind == "string":
        if wanted.words[-1:] in (
            ("name",),
            ("email",),
            ("slug",),
            ("key",),
            ("code",),
            ("sku",),
            ("title",),
            ("login",),
        ):
            yield 1, TAKEN
        if (
            "format" in schema
            or "pattern" in schema
            or wanted.words[-1:] in (("email",), ("url",), ("date",), ("color",))
        ):
            yield 3, "not valid!"
        elif schema.get("maxLength", _LONGEST) < _LONGEST:
            yield 3, "x" * (schema["maxLength"] + 1)
        else:
            yield 3 if wanted.required else 5, ""


def spoiled(draft: Draft, slot: Slot, value: Any, teller: Teller) -> Draft:
    """With the value in the slot. A list gets a second item for it, made like its first."""
    if (inside := next((at for at, token in enumerate(slot.tokens) if token == "1"), None)) is not None:
        holder = Slot.of(slot.location, *slot.tokens[:inside])
        if isinstance(items := value_at(draft.values, holder), list) and len(items) == 1:
            copies = {_second(each, inside): pick for each, pick in draft.picks.items() if each.within(holder.child(0))}
            draft = replace(draft, values=with_value(draft.values, holder, items * 2), picks={**draft.picks, **copies})
            for each in sorted(each for each in draft.invented if each.within(holder.child(0))):
                name = invent(draft.form.schema_of(generic(each)), teller.chance)
                draft = draft if name is ABSENT else draft.with_literal(_second(each, inside), name)
    draft = teller.setting(draft, [(slot, value)])
    return replace(draft, invented=draft.invented - {slot}, mutated=slot, intent=Intent.SEQUENCE)


def _second(slot: Slot, inside: int) -> Slot:
    return Slot.of(slot.location, *slot.tokens[:inside], 1, *slot.tokens[inside + 1 :])
