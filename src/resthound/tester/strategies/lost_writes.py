"""Writes values and reads them back. What seems lost is tried again, alone, on a fresh resource."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from resthound.checks.fields import Item, alike, is_empty, written
from resthound.checks.writes import lost
from resthound.checks.writes.roles import AGAIN, BEFORE, CONTROL, READ_BACK, SET_UP, WRITE
from resthound.model.faults import Check
from resthound.model.http import ABSENT
from resthound.model.slots import Location, Slot, value_at
from resthound.tester import tuning
from resthound.tester.brief import Clock
from resthound.tester.compose.promises import Promises
from resthound.tester.compose.telling import Teller
from resthound.tester.description.forms import Input
from resthound.tester.description.keywords import choices_of, fits
from resthound.tester.scripts.experiments import Experiment, Experiments
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.specimens import Changes, Specimen, Specimens, Subject
from resthound.tester.strategies.agenda import Agenda
from resthound.tester.strategies.strategy import Share, Strategy
from resthound.tester.world.drafts import Done

_ALONE = 3  # fields that are written one at a time, to see what else changes
_SPLITS = 4  # further writes to find out which fields of a refused one the server takes
_REPEATS = 3  # of suspicions about one operation
_LONG, _LONGEST = 300, 2000  # characters: past the 255 of many columns, and as far as a stated limit is followed
_FOREIGN = "é漢😀"
_EMPTY = {"integer": 0, "number": 0, "array": [], "string": ""}


@dataclass(slots=True)
class _Survey:
    specimen: Specimen
    experiment: Experiment
    fields: dict[Slot, Input]
    stored: set[Slot] = field(default_factory=set)  # seen to be stored by this operation
    ignored: dict[Slot, tuple[Any, Any]] = field(default_factory=dict)  # what was there, and what was sent
    echoed: set[Slot] = field(default_factory=set)
    damaged: dict[Slot, Any] = field(default_factory=dict)
    reset: dict[Slot, tuple[Any, Slot]] = field(default_factory=dict)  # what was there, and the field that was written


@dataclass
class LostWrites(Strategy):
    clock: Clock
    share: Share
    random: Random
    teller: Teller
    promises: Promises
    experiments: Experiments
    specimens: Specimens

    def __post_init__(self) -> None:
        self._agenda = Agenda[Subject](self.clock, self.share, self.random, rounds=2)
        self._repeated: set[object] = set()
        self._repeats: Counter[object] = Counter()

    def opening(self) -> Script[None] | None:
        subject = self._agenda.next(lambda: filter(self.specimens.fields, self.specimens.subjects()))
        return subject and self._survey(subject)

    def _survey(self, subject: Subject) -> Script[None]:
        experiment = self.experiments.survey()
        if not (specimen := (yield from self.specimens.make(subject, experiment))):
            return
        in_path = set(map(str, specimen.reading.values.values()))  # to change one of these is to move the resource
        held = {each: specimen.item.get(each.slot.tokens) for each in self.specimens.fields(subject)}
        fields = {each.slot: each for each, value in held.items() if value is not ABSENT and str(value) not in in_path}
        survey = _Survey(specimen, experiment, fields)
        if subject.writer is subject.creator:
            yield from self._creations(survey)
        if subject.writer is not subject.creator or subject.writer.operation.method == "PUT":
            survey = _Survey(specimen, experiment, fields)
            yield from self._updates(survey)
            yield from self._repeat_updates(survey)

    def _creations(self, survey: _Survey) -> Script[None]:
        subject, specimen = survey.specimen.subject, survey.specimen
        self._note(survey, specimen.creation, None)
        for slot, (_, value) in survey.ignored.items():
            wanted, got = survey.fields[slot], specimen.item.get(slot.tokens)
            plain = is_empty(got) or got == wanted.schema.get("default")
            if slot in survey.echoed or (plain and self.promises.to_store(subject.writer, subject.reader, wanted)):
                yield from self._repeat_creation(subject, lost.NOT_STORED, wanted, self.teller.far(wanted, value, got))
        long = self._long_texts(survey) if self._agenda.visits[subject] == 1 else {}
        if long and (other := (yield from self.specimens.make(subject, survey.experiment, long))):
            survey.specimen = other
            self._note(survey, other.creation, None)
        for slot, value in survey.damaged.items():
            yield from self._repeat_creation(subject, lost.ALTERED, survey.fields[slot], value)

    def _updates(self, survey: _Survey) -> Script[None]:
        fields = sorted(survey.fields.values(), key=lambda each: (not _is_free(each), self.promises.is_a_name(each)))
        alone = fields[:_ALONE] if self._agenda.visits[survey.specimen.subject] == 1 else fields[::-1][:_ALONE]
        yield from self._write(survey, self._others(survey, alone[:1]))
        if rest := [each for each in fields if each not in alone]:
            yield from self._write(survey, self._others(survey, rest))
        for each in alone[1:]:
            yield from self._write(survey, self._others(survey, [each]))
        yield from self._write(survey, self._long_texts(survey))
        yield from self._write(survey, self._empties(survey))
        if doubtful := {slot: value for slot, (_, value) in survey.ignored.items() if slot not in survey.echoed}:
            # An option may count only while its switch is on.
            switches = {slot: True for slot, each in survey.fields.items() if each.kind == "boolean"}
            if switches.keys() - doubtful.keys():
                yield from self._write(survey, switches | doubtful)

    def _others(self, survey: _Survey, fields: Sequence[Input]) -> Changes:
        form, item = self.specimens.form(survey.specimen.subject), survey.specimen.item
        values = {each.slot: self.teller.other(form, each, item.get(each.slot.tokens)) for each in fields}
        return {slot: value for slot, value in values.items() if value is not ABSENT}

    def _long_texts(self, survey: _Survey) -> Changes:
        """Only where a short text came back exactly, as it does not from a field that the server tidies."""
        texts, specimen = {}, survey.specimen
        for slot, each in survey.fields.items():
            exact = slot in survey.stored and specimen.item.get(slot.tokens) == specimen.given.get(slot.tokens)
            length = min(each.schema.get("maxLength", _LONG), _LONGEST)
            if exact and length > 20 and self.teller.is_prose(each) and not self.promises.is_a_name(each):
                word = self.teller.chance.word
                texts[slot] = f"{word(8)}{_FOREIGN}{word(length - 8 - len(_FOREIGN.encode()))}"
        return texts

    def _empties(self, survey: _Survey) -> Changes:
        """Zero, false and the empty list are values too, which a careless `if value:` drops."""
        values: dict[Slot, Any] = {}
        for slot, each in survey.fields.items():
            held = survey.specimen.item.get(slot.tokens)
            empty = not held if each.kind == "boolean" else _EMPTY.get(each.kind or "", ABSENT)
            allowed = each.kind != "string" or self.promises.may_be_blank(survey.specimen.subject.creator, each)
            if slot in survey.stored and empty is not ABSENT and fits(each.schema, empty) and allowed and held != empty:
                values[slot] = empty
        return values

    def _write(self, survey: _Survey, changes: Changes) -> Script[None]:
        pending, splits = [list(changes.items())] if changes else [], _SPLITS
        specimen = survey.specimen
        while pending:
            some, before, given = pending.pop(), specimen.item, dict(specimen.given)
            done = yield from self.specimens.write(specimen, survey.experiment, WRITE, dict(some))
            if done and done.ok:
                lag = self.specimens.lag(specimen.subject)
                if not (yield from self.specimens.read(specimen, survey.experiment, READ_BACK, lag)):
                    return
                self._note(survey, done, before, [slot for slot, _ in some])
                self._note_resets(survey, before, given, [slot for slot, _ in some])
            elif done and len(some) > 1 and splits:
                pending += [some[: len(some) // 2], some[len(some) // 2 :]]
                splits -= 2

    def _note(self, survey: _Survey, write: Done, before: Item | None, slots: Sequence[Slot] = ()) -> None:
        after, sent, key = survey.specimen.item, written(write.draft.values), write.route.key
        for slot in (slots or survey.fields) if lost.is_done(write.exchange) else ():
            value, got = sent.get(slot.tokens, ABSENT), after.get(slot.tokens)
            if value is ABSENT:
                continue
            if lost.is_damaged(value, got):
                survey.damaged[slot] = value
            elif alike(value, got):
                survey.stored.add(slot)
                if slot in survey.ignored and alike(value, survey.ignored[slot][1]):
                    del survey.ignored[slot]
                kind = lost.ALTERED if _FOREIGN in str(value) else lost.NOT_STORED
                self.experiments.note_sound(Check.LOST_WRITE, kind, key, _trial(slot, value, creating=before is None))
            elif lost.is_ignored(slot.tokens, value, before or after, after):
                survey.ignored.setdefault(slot, (got, value))
                echo = Item(write.exchange).get(slot.tokens)
                survey.echoed.update([slot] if echo is not ABSENT and alike(value, echo) else [])

    def _note_resets(self, survey: _Survey, before: Item, given: dict[Any, Any], slots: Sequence[Slot]) -> None:
        """Fields that held a value of ours, and now hold none or their default. A derived field does neither."""
        subject, after = survey.specimen.subject, survey.specimen.item
        for slot, each in survey.fields.items() if len(slots) == 1 else ():
            old, new = before.get(slot.tokens), after.get(slot.tokens)
            is_ours = slot.tokens in given and alike(given[slot.tokens], old)
            if is_ours and slot not in slots and not self.promises.replaces_with(subject.writer, slots[0], slot):
                if alike(old, new):
                    self.experiments.note_sound(
                        Check.LOST_WRITE, lost.OTHER_FIELD, subject.writer.key, _pair(slot, slots[0])
                    )
                elif is_empty(new) or new == self.promises.default(subject.creator, each):
                    survey.reset.setdefault(slot, (old, slots[0]))

    def _repeat_updates(self, survey: _Survey) -> Script[None]:
        subject, made_with = survey.specimen.subject, written(survey.specimen.creation.draft.values)
        wait = tuning.LOOK_AGAIN if survey.stored else tuning.LOOK_AGAIN_IF_NOTHING_SHOWS
        for slot, (old, value) in sorted(survey.ignored.items(), key=lambda each: not _is_free(survey.fields[each[0]])):
            wanted = survey.fields[slot]
            settable = slot.tokens in made_with and alike(made_with[slot.tokens], old)
            evident = slot in survey.echoed or (slot in survey.stored and not _has_states(wanted))
            if self.promises.is_conditional(wanted) and slot not in survey.echoed:
                continue
            if evident or self.promises.to_update(subject.writer, subject.reader, wanted, old, settable=settable):
                prepared = {slot: old} if slot in survey.stored else {}
                changes = {slot: self.teller.far(wanted, value, old)}
                shown = yield from self._repeat(subject, lost.NOT_STORED, slot, prepared, changes, wait)
                if shown and not survey.stored:  # the whole write is lost, which is one fault
                    self._agenda.close(subject)
                    return
        for slot, value in survey.damaged.items():
            yield from self._repeat(subject, lost.ALTERED, slot, {}, {slot: value}, 0)
        for slot in sorted(survey.reset, key=lambda each: not _is_free(survey.fields[each]))[:2]:
            yield from self._repeat_reset(survey, slot)

    def _repeat_reset(self, survey: _Survey, slot: Slot) -> Script[None]:
        """A flag or a state may rightly follow one other field, as `verified` follows an address. Not two."""
        subject, (old, cause) = survey.specimen.subject, survey.reset[slot]
        causes = [survey.fields[cause]]
        if not (_is_free(causes[0]) and _is_free(survey.fields[slot])):
            others = [survey.fields[each] for each in sorted(survey.stored - {slot, cause})]
            causes += sorted(others, key=lambda each: not _is_free(each))[:1]
            if len(causes) < 2:
                return
        if changes := self._others(survey, causes[-1:]):
            yield from self._repeat(subject, lost.OTHER_FIELD, slot, {slot: old}, changes, tuning.LOOK_AGAIN)

    def _begin(self, subject: Subject, kind: str, slot: Slot, trial: str) -> Experiment | None:
        """None if it has been tried, or this operation has had its share."""
        key = subject.writer, kind
        if (key, slot) in self._repeated or self._repeats[key] >= _REPEATS:
            return None
        self._repeated.add((key, slot))
        self._repeats[key] += 1
        return self.experiments.suspect(Check.LOST_WRITE, kind, subject.writer.key, trial, slot.pointer)

    def _repeat(
        self, subject: Subject, kind: str, slot: Slot, prepared: Changes, changes: Changes, wait: float
    ) -> Script[bool]:
        trial = _trial(slot, changes[slot]) if slot in changes else _pair(slot, next(iter(changes)))
        experiment, specimens = self._begin(subject, kind, slot, trial), self.specimens
        specimen = experiment and (yield from specimens.make(subject, experiment, roles=(SET_UP, BEFORE)))
        if not experiment or not specimen:
            return False
        prepared = {each: self._renewed(value) for each, value in prepared.items()}
        held, lag = specimen.item.get(slot.tokens), specimens.lag(subject)
        is_ready = not is_empty(held) and alike(specimen.given.get(slot.tokens), held) and type(held) is not bool
        if prepared and not is_ready and held != prepared[slot]:
            yield from specimens.write(specimen, experiment, SET_UP, prepared)
            yield from specimens.read(specimen, experiment, BEFORE, lag)
        if kind == lost.OTHER_FIELD:
            yield from specimens.read(specimen, experiment, CONTROL)
        changes = {each: self._unlike(specimen, each, value) for each, value in changes.items()}
        done = yield from specimens.write(specimen, experiment, WRITE, changes)
        return bool(done and done.ok) and (yield from self._look_twice(specimen, experiment, wait))

    def _repeat_creation(self, subject: Subject, kind: str, wanted: Input, value: Any) -> Script[None]:
        slot, specimens = wanted.slot, self.specimens
        if experiment := self._begin(subject, kind, slot, _trial(slot, value, creating=True)):
            other = self.teller.other(specimens.form(subject), wanted, value) if wanted.required else ABSENT
            control = yield from specimens.make(subject, experiment, {slot: other}, (SET_UP, BEFORE))
            made = control and (
                yield from specimens.make(subject, experiment, {slot: self._renewed(value)}, (WRITE, READ_BACK))
            )
            if made:
                wait = tuning.LOOK_AGAIN if kind == lost.NOT_STORED else 0
                yield from specimens.read(made, experiment, AGAIN, wait)
                self._conclude(subject, experiment)

    def _look_twice(self, specimen: Specimen, experiment: Experiment, wait: float) -> Script[bool]:
        yield from self.specimens.read(specimen, experiment, READ_BACK)
        first = specimen.item.body
        yield from self.specimens.read(specimen, experiment, AGAIN, max(wait, self.specimens.lag(specimen.subject)))
        shown = self._conclude(specimen.subject, experiment)
        sent = next(done for role, done in experiment.sent if role == WRITE).draft.values
        slot = Slot(Location.BODY, experiment.about)
        if not shown and first != specimen.item.body and alike(value_at(sent, slot), specimen.item.get(slot.tokens)):
            self.specimens.lagging.add(specimen.subject.creator)
            self._repeats[specimen.subject.writer, lost.NOT_STORED] = _REPEATS - 1
        return shown

    def _conclude(self, subject: Subject, experiment: Experiment) -> bool:
        kind = experiment.kind.split(":")[1]
        shown = lost.VERDICTS.by_kind[kind](experiment.observations()) is not None
        if shown and kind == lost.OTHER_FIELD:
            self._repeats[subject.writer, kind] = _REPEATS
        return shown

    def _unlike(self, specimen: Specimen, slot: Slot, value: Any) -> Any:
        """The value, or one like it if the fresh resource happens to hold it already."""
        held = specimen.item.get(slot.tokens)
        if not alike(value, held):
            return self._renewed(value)
        form = self.specimens.form(specimen.subject)
        other = self.teller.other(form, next(each for each in self.teller.fields(form) if each.slot == slot), held)
        return value if other is ABSENT else other

    def _renewed(self, value: Any) -> Any:
        """A text of ours may have to be unique."""
        ours = isinstance(value, str) and re.match(rf"[a-z]{{9}}$|[a-z]{{8}}{_FOREIGN}|[a-z]{{6}}\w*@", value)
        return self.teller.chance.word(6) + value[6:] if ours else value


def _trial(slot: Slot, value: Any, *, creating: bool = False) -> str:
    return f"{slot.pointer}{' empty' * is_empty(value)}{' at creation' * creating}"


def _pair(kept: Slot, written: Slot) -> str:
    return f"{kept.pointer} beside {written.pointer}"


def _has_states(wanted: Input) -> bool:
    return bool(choices_of(wanted.schema))


def _is_free(wanted: Input) -> bool:
    """Whether it holds data, as opposed to a state that may depend on other fields."""
    dated = wanted.schema.get("format") in ("date", "date-time") or wanted.words[-1] in ("at", "date", "time")
    return wanted.kind != "boolean" and not _has_states(wanted) and not dated
