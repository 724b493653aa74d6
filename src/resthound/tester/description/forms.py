"""The inputs of one operation in one media type, and how to find them by the names that people and servers use."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from resthound.model.api import Content, Schema
from resthound.model.http import ABSENT, is_json
from resthound.model.slots import BODY, Location, Slot, follow
from resthound.spec.limits import sizes_of
from resthound.spec.names import Words, squashed, words
from resthound.spec.routes import Route
from resthound.spec.schemas import ANYTHING, Schemas, item_schema
from resthound.tester.description.keywords import main_type
from resthound.tester.vocabulary import ENVELOPES, PROSE

# HTTP's own machinery, which a description sometimes lists as parameters.
_TRANSPORT_HEADERS = frozenset({"host", "content-length", "transfer-encoding", "connection", "content-type", "expect"})
_MOST_FIELDS = 250
_NAME_IN_TEXT = re.compile(r"[A-Za-z_][\w-]*(?:[./][\w-]+|\[\w*\])*")


def generic(slot: Slot) -> Slot:
    """The slot with every array index as 0, which stands for any item."""
    pointer = _generic_pointer(slot.pointer)
    return slot if pointer == slot.pointer or not slot.inner else Slot(slot.location, pointer)


@lru_cache(maxsize=65536)
def _generic_pointer(pointer: str) -> str:
    return re.sub(r"(?<=/)\d+(?=/|$)", "0", pointer)


@dataclass(frozen=True, eq=False)
class Input:
    slot: Slot  # generic
    schema: Schema  # flattened
    required: bool  # by what holds it
    description: str = ""
    owner: str | None = None  # the definition that holds it

    @cached_property
    def words(self) -> Words:
        return words(self.slot.name)

    @cached_property
    def kind(self) -> str | None:
        return main_type(self.schema)


class Form:
    def __init__(self, route: Route, content: Content | None, schemas: Schemas, taken: frozenset[Slot]) -> None:
        """`taken` are the slots that the user's credentials and headers fill."""
        self.route = route
        self.content = content
        self.media_type = content.media_type if content else None
        self._schemas = schemas
        headers = _TRANSPORT_HEADERS | {slot.name.lower() for slot in taken if slot.location is Location.HEADER}
        self.roots: dict[Slot, Schema] = {}
        self.inputs: dict[Slot, Input] = {}
        self._examples: dict[Slot, list[Any]] = {}
        for parameter in route.operation.parameters:
            if parameter.slot in taken or (parameter.location is Location.HEADER and parameter.name.lower() in headers):
                continue
            self._add_root(parameter.slot, parameter.schema, parameter.required, parameter.description)
        if content is not None:
            self._add_root(BODY, content.schema, route.operation.body_required, "")

    def _add_root(self, root: Slot, schema: Schema, required: bool, description: str) -> None:
        """What is optional and beyond the limits is no input, nor is anything inside it."""
        affordable = sizes_of(self._schemas).allows
        if not (affordable(schema) or required or root == BODY):
            return
        self.roots[root] = schema
        left_out: list[Slot] = []
        self._add(root, schema, required, description, None)
        for field in islice(self._schemas.fields(schema, direction="request", depth=3), _MOST_FIELDS):
            slot = Slot.of(root.location, *root.tokens, *field.tokens)
            if not (affordable(field.schema) and affordable(item_schema(field.schema))):
                left_out.append(slot)
            if not any(map(slot.within, left_out)):
                self._add(slot, field.schema, field.required, "", field.owner)

    def _add(self, slot: Slot, schema: Schema, required: bool, description: str, owner: str | None) -> None:
        for _ in range(3):  # arrays of arrays, but not of themselves for ever
            shape = self._schemas.shape(schema)
            description = description or shape.get("description", "")
            self.inputs.setdefault(slot, Input(slot, shape, required, description, owner))
            if "items" not in shape:
                break
            slot, schema, required = slot.child(0), shape["items"], True

    def input_at(self, slot: Slot, schema: Schema = ANYTHING) -> Input:
        """The input at a generic slot. One that is not listed, being deep or undeclared, is added."""
        if (found := self.inputs.get(slot)) is None:
            found = self.inputs[slot] = Input(slot, schema, False, schema.get("description", ""))
            self._examples.clear()
        return found

    def schema_of(self, slot: Slot) -> Schema:
        found = self.inputs.get(generic(slot))
        return found.schema if found else ANYTHING

    def examples(self, slot: Slot) -> list[Any]:
        """The slot's own examples and default, and its part of the examples of whatever holds it."""
        if (found := self._examples.get(slot)) is None:
            schema = self.schema_of(slot)
            default = [schema["default"]] if "default" in schema else []
            found = self._examples[slot] = [*self._holders_examples(slot), *schema.get("examples", ()), *default]
        return found

    def _holders_examples(self, slot: Slot) -> Iterator[Any]:
        holder, inner = slot.root, slot.inner
        given = list(self.content.examples) if self.content and holder == BODY else []
        for index, token in enumerate(inner):
            given += self.schema_of(holder).get("examples", ())
            given = [part for example in given if (part := follow(example, inner[index : index + 1])) is not ABSENT]
            holder = holder.child(token)
        yield from given

    @cached_property
    def json_reply(self) -> str | None:
        """What to ask for: a success's JSON type, or JSON first where a success has no documented body.

        Asked for anything at all, Laravel and Rails take us for a browser, and redirect in place of explaining.
        """
        replies = self.route.operation.replies
        offered = [content.media_type for reply in replies if reply.status[0] == "2" for content in reply.contents]
        if found := next(filter(is_json, offered), None):
            return found
        # A success may have a body that is not documented, so anything else will do too.
        return None if offered else "application/json, */*;q=0.8"

    @cached_property
    def _by_name(self) -> dict[str, list[Slot]]:
        names: dict[str, list[Slot]] = {}
        for slot in self.inputs:
            if slot.tokens and not slot.tokens[-1].isdecimal():
                names.setdefault(squashed(slot.name), []).append(slot)
        return names

    def find(self, tokens: Sequence[str]) -> Slot | None:
        """The input that a path such as `body.address.zipCode` most likely means, however it is spelled."""
        names = [squashed(token) for token in tokens if not token.isdecimal()]
        candidates = self._by_name.get(squashed("".join(tokens))) or self._by_name.get(names[-1] if names else "", [])

        def likeness(slot: Slot) -> tuple[int, bool, int]:
            own = {slot.location.value, *map(squashed, slot.tokens)}
            return len(own.intersection(names)), slot.location is not Location.PATH, -len(slot.tokens)

        best = max(candidates, key=likeness, default=None)
        if best is not None and best.location is Location.PATH and len(names) > 1 and names[0] != "path":
            return None  # `data.id` is not the path's `id`
        return best

    def mentions(self, text: str) -> list[Slot]:
        """The inputs that a text names, in order, also when spelled as words: "the departure date"."""
        spans = list(_NAME_IN_TEXT.finditer(text))
        found: list[Slot] = []
        index = 0
        while index < len(spans):
            for length in (3, 2, 1):
                run = spans[index : index + length]
                if length > 1:
                    slot = self._by_name.get(squashed("".join(span[0] for span in run)), [None])[0]
                    slot = slot if len(run) == length else None
                else:
                    quoted = index == 0 or text[run[0].start() - 1] in "`'\"[/."
                    prose = run[0][0].lower() in PROSE and not quoted
                    slot = None if prose else self.find(re.findall(r"[\w-]+", run[0][0]))
                if slot is not None:
                    found.append(slot)
                    break
            index += length
        return list(dict.fromkeys(found))

    def open_object(self) -> Slot:
        """Where an undeclared property most likely belongs: an envelope such as `data`, else the body itself."""
        for name in ENVELOPES:
            if (slot := BODY.child(name)) in self.inputs and self.inputs[slot].kind in ("object", None):
                return slot
        return BODY

    def optional_holders(self, slot: Slot) -> list[Slot]:
        """The innermost optional input that is, or holds, the slot: leaving that out leaves the slot out."""
        for length in range(len(slot.inner), -1, -1):
            holder = Slot.of(slot.location, *slot.root.tokens, *slot.inner[:length])
            if holder != BODY and holder in self.inputs and not self.inputs[holder].required:
                return [holder]
        return []


def family(form: Form, slot: Slot | None) -> object:
    """Inputs that likely share their handling code: `page` everywhere, or one variable in all paths below it."""
    if slot is None:
        return None
    if slot.location is Location.PATH:
        return next((each.place for each in form.route.variables if each.slot == slot), slot)
    if slot.location is Location.BODY:
        return (form.inputs[slot].owner or form.route.home, slot.pointer) if slot != BODY else BODY
    return slot
