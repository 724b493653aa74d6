"""The values that the user pinned, which every request carries."""

from typing import Any

from resthound.model.slots import Location, Slot, Values, value_at
from resthound.tester.compose.sources import NamedValues
from resthound.tester.description.forms import Form, Input
from resthound.tester.description.keywords import coerced
from resthound.tester.world.drafts import Draft


class Pins:
    def __init__(self, pinned: NamedValues) -> None:
        self._pinned = pinned
        self._inputs: dict[Form, list[Input]] = {}

    def has(self, form: Form, wanted: Input) -> bool:
        return any(wanted.slot.within(each.slot) for each in self.of(form))

    def is_for_operation(self, form: Form, wanted: Input) -> bool:
        """Whether the user named the operation along with the value."""
        entry = self._pinned.entry(form, wanted)
        return entry is not None and entry.operation is not None

    def put_into(self, draft: Draft) -> Draft | None:
        """None if what the request is meant to try is at odds with a pinned value."""
        form = draft.form
        for wanted in self.of(form):
            if draft.raw_body is not None and wanted.slot.location is Location.BODY:
                return None
            allowed = [coerced(wanted.schema, value) for value in self._pinned.lookup(form, wanted)]
            for slot in _places(draft.values, wanted.slot):
                if not any(_same(value_at(draft.values, slot), value) for value in allowed):
                    if draft.mutated and (slot.within(draft.mutated) or draft.mutated.within(slot)):
                        return None
                    draft = draft.with_literal(slot, allowed[0])
        return draft

    def of(self, form: Form) -> list[Input]:
        if form not in self._inputs:
            self._inputs[form] = [each for each in form.inputs.values() if self._pinned.lookup(form, each)]
        return self._inputs[form]


def _places(values: Values, slot: Slot) -> list[Slot]:
    """The generic slot in each item of the lists that hold it."""
    places = [slot.root]
    for token in slot.inner:
        sizes = [
            len(held) if token == "0" and isinstance(held := value_at(values, each), list) else 0 for each in places
        ]
        places = [
            each.child(step)
            for each, size in zip(places, sizes, strict=True)
            for step in [*map(str, range(size))] or [token]
        ]
    return places


def _same(one: Any, other: Any) -> bool:
    return type(one) is type(other) and bool(one == other)
