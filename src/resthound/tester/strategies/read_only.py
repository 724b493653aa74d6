"""Sends values for the fields that the description calls read-only, and reads them back."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from random import Random
from typing import Any

from resthound.checks.fields import Path, written
from resthound.checks.writes import read_only
from resthound.checks.writes.roles import BEFORE, READ_BACK, SET_UP
from resthound.model.api import Schema
from resthound.model.faults import Check
from resthound.model.http import ABSENT
from resthound.model.slots import BODY, Location, Slot
from resthound.model.steps import ATTEMPT
from resthound.tester.brief import Clock
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.sources import invent
from resthound.tester.compose.telling import Teller
from resthound.tester.description.forms import Input
from resthound.tester.description.keywords import main_type
from resthound.tester.scripts.experiments import Experiment, Experiments
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.specimens import Changes, Specimen, Specimens, Subject, is_json_patch
from resthound.tester.strategies.agenda import Agenda
from resthound.tester.strategies.strategy import Share, Strategy

_SAYS_SO = re.compile(r"^\W*(read[- ]?only|output only)\b|\(read[- ]?only\)", re.IGNORECASE)
_ALONE = 3  # fields that are tried one at a time, after all together were refused
_REPEATS = 3  # for one operation


@dataclass
class ReadOnly(Strategy):
    clock: Clock
    share: Share
    random: Random
    composer: Composer
    teller: Teller
    experiments: Experiments
    specimens: Specimens

    def __post_init__(self) -> None:
        self._agenda = Agenda[Subject](self.clock, self.share, self.random, rounds=2)
        self._fields: dict[Subject, dict[Path, Schema]] = {}

    def opening(self) -> Script[None] | None:
        subject = self._agenda.next(lambda: filter(self._read_only, self.specimens.subjects()))
        return subject and self._survey(subject)

    def _read_only(self, subject: Subject) -> dict[Path, Schema]:
        """By their place in the reader's reply. Not those that this operation says it takes."""
        if subject not in self._fields:
            schemas, form = self.composer.supplies.generator.schemas, self.specimens.form(subject)
            replies = (each for each in subject.reader.operation.replies if each.status[0] == "2")
            described = [content.schema for reply in replies for content in reply.contents[:1]]
            described += [form.content.schema] if form.content else []
            taken = {
                each.slot.name
                for each in form.inputs.values()
                if each.slot.location is Location.BODY and not _is_read_only(each.schema)
            }
            fields = (each for schema in described for each in schemas.fields(schema, direction="response", depth=3))
            self._fields[subject] = {
                each.tokens: schemas.shape(each.schema)
                for each in fields
                if form.content and _is_read_only(each.schema) and each.tokens[-1] not in taken
                if main_type(schemas.shape(each.schema)) in ("string", "integer", "number", "boolean")
            }
        return self._fields[subject]

    def _survey(self, subject: Subject) -> Script[None]:
        experiment = self.experiments.survey()
        if not (specimen := (yield from self.specimens.make(subject, experiment))):
            return
        self._agenda.close(subject)
        values = self._values(specimen)
        suspects = (yield from self._try(specimen, experiment, values)) if values else []
        if suspects is None:
            suspects = []
            for slot in self.random.sample(sorted(values), min(len(values), _ALONE)) if len(values) > 1 else ():
                suspects += (yield from self._try(specimen, experiment, {slot: values[slot]})) or []
        for slot in suspects[:_REPEATS]:
            yield from self._repeat(subject, slot)

    def _values(self, specimen: Specimen) -> Changes:
        """A read-only field of a nested resource, such as its owner's id, may well choose that resource."""
        subject, item, form = specimen.subject, specimen.item, self.specimens.form(specimen.subject)
        in_path, values = set(map(str, specimen.reading.values.values())), dict[Slot, Any]()
        holder = BODY if item.has_own(form.open_object().name) else form.open_object()
        for path, schema in self._read_only(subject).items():
            place = item.place(path)
            if place is None or place[:-1] != item.root:
                continue
            slot, held = holder.child(place[-1]), item.at(place)
            is_key = str(held) in in_path and slot.name.lower().endswith(("id", "key", "slug", "name", "number"))
            if is_key and subject.writer is not subject.creator:  # it would move, and be lost to us
                continue
            wanted = Input(slot, schema, False)
            values[slot] = (
                invent(schema, self.teller.chance)
                if wanted.words[-1:] == ("id",)
                else self.teller.other(form, wanted, held)
            )
        return {slot: value for slot, value in values.items() if value is not ABSENT}

    def _try(self, specimen: Specimen, experiment: Experiment, values: Changes) -> Script[list[Slot] | None]:
        """The fields that took the value. None if it was refused."""
        subject, before = specimen.subject, specimen.item
        if subject.writer is subject.creator:
            other = yield from self.specimens.make(subject, experiment, values, (ATTEMPT, READ_BACK))
            if other is None:
                return None
            write, after = other.creation, other.item
        else:
            done = yield from self.specimens.write(specimen, experiment, ATTEMPT, self._with_a_change(specimen, values))
            if not (done and done.ok):
                return None
            yield from self.specimens.read(specimen, experiment, READ_BACK, self.specimens.lag(subject))
            write, after = done, specimen.item
        sent = written(write.draft.values)
        tried = [slot for slot in values if slot.tokens in sent]
        taken = [slot for slot in tried if read_only.is_taken(slot.tokens, sent[slot.tokens], before, after)]
        self._note_sound(subject, [slot for slot in tried if slot not in taken])
        return taken

    def _note_sound(self, subject: Subject, slots: Iterable[Slot]) -> None:
        for slot in slots:
            self.experiments.note_sound(Check.READ_ONLY_WRITTEN, read_only.STORED, subject.writer.key, slot.pointer)

    def _with_a_change(self, specimen: Specimen, values: Changes) -> Changes:
        """A write that names nothing writable may be refused, or skipped."""
        form = self.specimens.form(specimen.subject)
        for each in self.teller.fields(form) if not is_json_patch(self.composer.form(specimen.subject.writer)) else ():
            held = specimen.item.get(each.slot.tokens)
            free = self.teller.is_prose(each) and held not in specimen.reading.values.values()
            if free and each.slot not in values and (value := self.teller.other(form, each, held)) is not ABSENT:
                return {each.slot: value, **values}
        return values

    def _repeat(self, subject: Subject, slot: Slot) -> Script[None]:
        experiment = self.experiments.suspect(
            Check.READ_ONLY_WRITTEN, read_only.STORED, subject.writer.key, slot.pointer, slot.pointer
        )
        if not (specimen := (yield from self.specimens.make(subject, experiment, roles=(SET_UP, BEFORE)))):
            return
        if subject.writer is not subject.creator and (change := self._with_a_change(specimen, {})):
            yield from self.specimens.write(specimen, experiment, SET_UP, change)
            yield from self.specimens.read(specimen, experiment, BEFORE, self.specimens.lag(subject))
        if slot in (values := self._values(specimen)):
            yield from self._try(specimen, experiment, {slot: values[slot]})


def _is_read_only(schema: Schema) -> bool:
    return bool(schema.get("readOnly") or _SAYS_SO.search(schema.get("description", "")))
