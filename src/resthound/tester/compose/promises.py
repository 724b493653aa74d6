"""Whether a description promises that a field which an operation takes is also stored.

A schema that requests share with replies lists the server's own fields too, and ignoring those is right.
"""

import re
from dataclasses import dataclass
from typing import Any

from resthound.checks.fields import is_empty
from resthound.model.http import ABSENT
from resthound.model.slots import BODY, Slot
from resthound.spec.names import IDENTIFIERS
from resthound.spec.routes import Route
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.telling import Teller
from resthound.tester.description.forms import Input
from resthound.tester.description.keywords import choices_of
from resthound.tester.world.world import World

_CONDITION = re.compile(
    r"\b(ignored?|only|deprecated|must be|requires?|cannot|can't|immutable|unless|if|when|no effect|unused|computed"
    r"|generated|automatically)\b",
    re.IGNORECASE,
)


@dataclass
class Promises:
    world: World
    composer: Composer
    teller: Teller

    def is_conditional(self, wanted: Input) -> bool:
        return bool(_CONDITION.search(wanted.description))

    def is_a_name(self, wanted: Input) -> bool:
        """Names are often tidied, and often fixed once they are given."""
        return wanted.words[-1] in IDENTIFIERS.keys() - {"title", "value"}

    def to_store(self, writer: Route, reader: Route, wanted: Input) -> bool:
        own = not self._is_shared(writer, reader, wanted)
        return own and self._is_data(wanted) and not self.is_conditional(wanted)

    def to_update(self, writer: Route, reader: Route, wanted: Input, held: Any, *, settable: bool) -> bool:
        """`settable`: the creation stored our value. A text of the server's own is likely one of a few."""
        if wanted.kind == "string" and not choices_of(wanted.schema) and not is_empty(held) and not settable:
            return False
        if self._is_own(writer, reader, wanted) and (settable or self._is_data(wanted)):
            return True
        fixed = choices_of(wanted.schema) or (self.is_a_name(wanted) and wanted.words != ("name",))
        return settable and not fixed and (wanted.kind != "string" or self.teller.is_prose(wanted))

    def may_be_blank(self, creator: Route, wanted: Input) -> bool:
        at_creation = self.composer.form(creator).inputs.get(wanted.slot)
        optional = at_creation is not None and not at_creation.required and not wanted.required
        return optional and self.teller.is_prose(wanted) and not self.is_a_name(wanted)

    def default(self, creator: Route, wanted: Input) -> Any:
        return wanted.schema.get("default", self.composer.form(creator).schema_of(wanted.slot).get("default", ABSENT))

    def replaces_with(self, writer: Route, written: Slot, other: Slot) -> bool:
        """Whether a PATCH of one field may replace the object that holds both. A merge patch may not."""
        form, operation = self.composer.form(writer), writer.operation
        merges = "merge" in f"{form.media_type} {operation.summary} {operation.description}".lower()
        holder = Slot.of(written.location, *written.tokens[:1])
        if operation.method != "PATCH" or merges or len(written.tokens) < 2 or holder == form.open_object():
            return False
        return other.within(holder)

    def _is_data(self, wanted: Input) -> bool:
        """As opposed to a setting, which may apply only to some resources or only on some installations."""
        number = wanted.kind in ("integer", "number") and not choices_of(wanted.schema)
        return number or self.teller.is_prose(wanted) or wanted.schema.get("format") in ("date", "date-time")

    def _is_own(self, writer: Route, reader: Route, wanted: Input) -> bool:
        """Whether its schema was written for updates alone."""
        routes = (each for each in self.world.routes.values() if each.operation.method == "POST")
        creators = (each for each in routes if each.home == reader.home and each is not writer)
        same = any(self._names(each) == self._names(writer) for each in creators)
        return (
            wanted.slot in self.composer.form(writer).inputs
            and not same
            and not self._is_shared(writer, reader, wanted)
        )

    def _names(self, route: Route) -> set[Slot]:
        return {slot for slot in self.composer.form(route).inputs if slot.within(BODY)}

    def _is_shared(self, writer: Route, reader: Route, wanted: Input) -> bool:
        schemas = self.composer.supplies.generator.schemas
        replies = [
            content.schema for reply in reader.operation.replies if reply.status[0] == "2" for content in reply.contents
        ]
        owners = {each.owner for schema in replies for each in schemas.fields(schema, direction="response", depth=3)}
        holder = Slot.of(wanted.slot.location, *wanted.slot.tokens[:-1])
        names_itself = any(
            holder.child(name) in self.composer.form(writer).inputs for name in ("id", "created_at", "createdAt")
        )
        return names_itself or (wanted.owner is not None and wanted.owner in owners)
