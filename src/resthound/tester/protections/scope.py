"""Holds a write to what the run created: it replaces or drops every other name, or refuses the request."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from resthound.model.http import ABSENT
from resthound.model.slots import BODY, Location, Slot, value_at, walk
from resthound.spec.routes import Route
from resthound.tester.compose.mutations import UNKNOWN
from resthound.tester.compose.sources import has_few_names, invent
from resthound.tester.compose.values.realistic import realistic
from resthound.tester.compose.values.scalars import Chance
from resthound.tester.description.forms import Form, Input, generic
from resthound.tester.description.keywords import choices_of, fits, type_of
from resthound.tester.protections.pins import Pins
from resthound.tester.protections.references import Naming, References
from resthound.tester.world.drafts import Draft
from resthound.tester.world.ownership import Key, Ownership

_DATE = re.compile(r"\d{4}-\d\d-\d\d(?![\da-f-])")
_READ_AS_SMALL_NUMBER = re.compile(r"\d{1,7}(?!\d)(?![\da-f]*-[\da-f]{4}-)")  # "3abc" is 3 to MySQL, Rails and parseInt
_HUGE, _VERY_LONG = 2**31 - 1, 200


@dataclass(slots=True)
class Review:
    """One request on its way through."""

    draft: Draft
    chance: Chance
    made_up: set[Slot] = field(default_factory=set)
    ours: dict[Slot, Key] = field(default_factory=dict)
    pinned: list[Input] = field(default_factory=list)
    lacking: list[Slot] = field(default_factory=list)  # needed inputs that name nothing of ours
    refused: bool = False


class Scope:
    def __init__(
        self, references: References, ownership: Ownership, pins: Pins, guards: Callable[[Form, Input], Naming | None]
    ) -> None:
        self._references = references
        self._ownership = ownership
        self._pins = pins
        self._guards = guards
        self._few_names: dict[Input, bool] = {}

    def review(self, draft: Draft, chance: Chance, is_taken: Callable[[Slot, str], bool]) -> Review:
        """`is_taken` tells the texts that must not be sent in any input."""
        review = Review(draft, chance)
        # An empty variable would leave the path of the whole collection.
        review.refused = any(draft.values.get(each.slot) in (None, "", [], {}) for each in draft.route.variables)
        # Backwards, so that dropping an item of a list moves none that is still to come.
        for slot, value in reversed(list(walk(draft.values))):
            if value is None or isinstance(value, dict | list) or value_at(review.draft.values, slot) is ABSENT:
                continue
            wanted = draft.form.inputs.get(generic(slot)) or Input(generic(slot), {"type": type_of(value)}, False)
            naming = self._guards(draft.form, wanted)
            if self._pins.has(draft.form, wanted):
                review.pinned += [wanted] if naming else []
            elif naming and not (
                _DATE.match(str(value)) and slot.location is not Location.PATH and naming is Naming.REFERENCE
            ):
                self._judge(review, slot, wanted, value, naming)
            elif type(value) is str and "enum" not in wanted.schema and is_taken(slot, value):
                self._amend(review, slot, wanted, Naming.KEY)
        if review.made_up or review.draft.made_up:
            review.draft = replace(review.draft, made_up=frozenset(review.made_up))
        return review

    def _judge(self, review: Review, slot: Slot, wanted: Input, value: Any, naming: Naming) -> None:
        draft = review.draft
        if key := self._references.own_key(draft.route, slot, value, draft.values):
            review.ours[slot] = key
        elif self._is_made_up(draft, slot, wanted, value):
            names_new = naming is Naming.KEY or _is_written_item(draft.route, slot)
            review.made_up |= {slot} if names_new or slot.location is not Location.PATH else set()
            review.draft = replace(draft, vetted=True) if slot == draft.mutated else draft
            review.lacking += [] if names_new or draft.form.optional_holders(wanted.slot) else [slot]
        elif slot.location is not Location.PATH:
            self._amend(review, slot, wanted, naming)
        elif not self._is_part_of_address(review, slot, wanted, value):
            review.lacking.append(slot)
            review.refused = True

    def _amend(self, review: Review, slot: Slot, wanted: Input, naming: Naming) -> None:
        draft = review.draft
        optional = draft.form.optional_holders(wanted.slot)
        if (draft.mutated and slot.within(draft.mutated)) or (draft.raw_body is not None and slot.within(BODY)):
            review.refused = True
            return
        fresh = ABSENT if optional and naming is Naming.REFERENCE else self._make_up(wanted, review.chance)
        if fresh is not ABSENT:
            draft = draft.with_literal(slot, fresh)
            review.draft = replace(draft, invented=draft.invented | {slot})
            review.made_up.add(slot)
            review.lacking += [slot] if naming is Naming.REFERENCE else []
        elif optional:
            holder = Slot.of(slot.location, *slot.tokens[: len(optional[0].tokens)])
            review.draft = draft.with_literal(holder, ABSENT)
            review.made_up = {each for each in review.made_up if not each.within(holder)}
            review.ours = {each: key for each, key in review.ours.items() if not each.within(holder)}
            review.refused |= any(each.slot.within(optional[0]) for each in self._pins.of(draft.form))
        else:
            review.lacking.append(slot)
            review.refused = True

    def _make_up(self, wanted: Input, chance: Chance) -> Any:
        value = realistic(wanted.words, wanted.schema, chance) if wanted.words[-1:] == ("email",) else ABSENT
        value = invent(wanted.schema, chance) if value is ABSENT else value
        return value if self._is_unguessable(wanted, value) else ABSENT

    def _is_made_up(self, draft: Draft, slot: Slot, wanted: Input, value: Any) -> bool:
        spoiling = draft.spoiling if slot == draft.mutated else None
        if spoiling is None and slot == draft.mutated and draft.vetted:  # from a recording
            return True
        if spoiling is None:
            return slot in draft.invented and slot not in draft.picks and self._is_unguessable(wanted, value)
        if spoiling.mutation == UNKNOWN.name:
            return self._is_unguessable(wanted, value)
        if isinstance(value, str) and isinstance(old := spoiling.old, str) and value.startswith(old):
            return self._ownership.is_unique(old) or (spoiling.was_invented and self._is_unguessable(wanted, old))
        copied = any(each == value and other != slot for other, each in walk(draft.values))
        extreme = abs(value) >= _HUGE if type(value) is int else isinstance(value, str) and len(value) >= _VERY_LONG
        return extreme and not copied

    def _is_unguessable(self, wanted: Input, value: Any) -> bool:
        """A date, or one of a pattern's few alternatives, may well exist though it is long."""
        if wanted not in self._few_names:
            self._few_names[wanted] = bool(choices_of(wanted.schema)) or has_few_names(wanted.schema)
        few = self._few_names[wanted] and fits(wanted.schema, value)
        misread = isinstance(value, str) and "pattern" not in wanted.schema and _READ_AS_SMALL_NUMBER.match(value)
        return is_long(value) and not few and not misread

    def _is_part_of_address(self, review: Review, slot: Slot, wanted: Input, value: Any) -> bool:
        """Whether the value only says where something of ours is, as the owner does in /repos/{owner}/{repo}."""
        route, values = review.draft.route, review.draft.values
        position = next(index for index, each in enumerate(route.variables) if each.slot == slot.root)
        keys = [self._references.own_key(route, each.slot, values.get(each.slot), values) for each in route.variables]
        if value in choices_of(wanted.schema) and any(keys[:position]):
            return True
        variable = route.variables[position]
        for other, key in zip(route.variables[position + 1 :], keys[position + 1 :], strict=True):
            if key and key.scope.get(variable.place) == str(value):
                return True
            if key and key.unique and other.collection == variable.collection:
                return any(value == held for record in key.resource.records for _, held in walk({BODY: record.data}))
        return False


def _is_written_item(route: Route, slot: Slot) -> bool:
    return route.is_item and slot == route.variables[-1].slot and route.operation.method in ("PUT", "POST")


def is_long(value: Any) -> bool:
    """Too long or too large to be, by chance, the name of something that exists."""
    if isinstance(value, str):
        return len(value) >= 8 and "/" not in value
    return type(value) is int and abs(value) >= 10**8
