"""Has writes refused, and reads what they could have changed: their resource, their list, and what they name."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

from msgspec.structs import replace

from resthound.checks.writes import partial
from resthound.checks.writes.roles import AGAIN, BEFORE, CONTROL, READ_BACK, SET_UP, WRITE
from resthound.model.faults import Check
from resthound.model.http import ABSENT
from resthound.model.slots import BODY, Slot, value_at, walk
from resthound.model.steps import ANONYMOUS, IMPOSTOR, Intent
from resthound.spec.routes import Role, Route
from resthound.tester import tuning
from resthound.tester.brief import Clock
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.spoiling import TAKEN, Spoil, spoiled, spoils
from resthound.tester.compose.telling import Teller
from resthound.tester.description.forms import generic
from resthound.tester.description.keywords import fits
from resthound.tester.description.routes import disrupts
from resthound.tester.policy import Policy
from resthound.tester.scripts.experiments import Experiment, Experiments
from resthound.tester.scripts.listings.parameters import with_longest_page
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.specimens import Specimens, Subject, is_json_patch
from resthound.tester.scripts.walking import Walker
from resthound.tester.strategies.agenda import Agenda
from resthound.tester.strategies.strategy import Share, Strategy
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.world import World

_PER_ROUND = 3  # ways to be refused
_HEARD = 2  # refusals and failures of one operation that the search met, and that are tried again here
_WATCHED = 3
_LATE_REFUSALS = (402, 409, 412, 423, 424)
_VARYING = re.compile(r"\w*\d\w*|'[^']*'")


@dataclass(frozen=True, slots=True)
class _Stage:
    request: Callable[[], Draft]  # a sound one, with new values each time
    reads: list[Draft]


@dataclass
class PartialWrites(Strategy):
    clock: Clock
    share: Share
    random: Random
    world: World
    composer: Composer
    policy: Policy
    walker: Walker
    teller: Teller
    experiments: Experiments
    specimens: Specimens

    def __post_init__(self) -> None:
        self._agenda = Agenda[Route | Done](self.clock, self.share, self.random, rounds=3)
        self._heard: defaultdict[Route, dict[object, Done]] = defaultdict(dict)
        self._tried: set[object] = set()
        self._updates: dict[Route, Subject] = {}
        self._shown: set[Route] = set()

    def on_reply(self, done: Done) -> None:
        draft, status = done.draft, done.exchange.status
        late = status == 500 or status in _LATE_REFUSALS or (status in (400, 422) and draft.intent is Intent.VALID)
        if late and done.exchange.response and not draft.part and draft.raw_body is None and self._is_write(done.route):
            ours = draft.identity not in (ANONYMOUS, IMPOSTOR) and draft.is_live() and not draft.injection
            searched = draft.intent in (Intent.VALID, Intent.INVALID) and BODY in draft.values
            if ours and searched and len(heard := self._heard[done.route]) < _HEARD:
                heard.setdefault(done.cause or (status, _VARYING.sub("", done.exchange.response.text[:200])), done)

    def _is_write(self, route: Route) -> bool:
        changes = route.role in (Role.CREATE, Role.WRITE, Role.ACT) and not disrupts(route)
        return changes and bool(route.operation.bodies) and route not in self._shown and self.policy.may_send(route)

    def opening(self) -> Script[None] | None:
        topic = self._agenda.next(self._topics)
        return self._survey(topic) if topic else None

    def _topics(self) -> Iterator[Route | Done]:
        self._updates = {each.writer: each for each in self.specimens.subjects() if each.writer is not each.creator}
        for route in filter(self._is_write, self.world.routes.values()):
            if route in self._updates or self._recipe(route):
                yield route
            yield from self._heard[route].values()

    def _recipe(self, route: Route) -> Done | None:
        """One whose path names only what the run made."""
        recipes = (each for each in self.world.operations[route.key].recipes if BODY in each.draft.values)
        ours = [each for each in recipes if not route.variables or (each.draft.target and each.draft.target.ours)]
        own = [each for each in ours if route.variables or route.role is not Role.WRITE]
        return max(own, key=lambda each: (len(list(walk(each.draft.values))), each.draft.is_live()), default=None)

    def _survey(self, topic: Route | Done) -> Script[None]:
        route, experiment = topic if isinstance(topic, Route) else topic.route, self.experiments.survey()
        if isinstance(topic, Done):
            self._agenda.close(topic)
        stage = yield from self._stage(topic, experiment)
        ways = self._ways(topic, stage) if stage and stage.reads else []
        if not stage or not ways:
            self._agenda.close(topic)
            return
        before = yield from self._read(stage, experiment, BEFORE)
        for way in ways:
            self._tried.add((route, way and way.trial))
            done = yield from experiment.send((yield from self._prepared(stage, way, experiment)), WRITE)
            if done is None or (done.ok and way is ways[-1]):
                continue
            after = yield from self._read(stage, experiment, READ_BACK)
            for at, (old, new) in enumerate(zip(before, after, strict=True)):
                refused = old and new and partial.is_refused(done.exchange)
                if old and new and refused and any(partial.effects(done.draft.values, old.exchange, new.exchange)):
                    if not (yield from self._goes_on(stage, way, at, new, experiment)):
                        yield from self._repeat(topic, way, at)
                    return
            if way and partial.is_refused(done.exchange) and all(each and each.ok for each in (*before, *after)):
                self.experiments.note_sound(Check.PARTIAL_WRITE, partial.KEPT, route.key, way.trial)
            before = after

    def _goes_on(
        self, stage: _Stage, way: Spoil | None, watched: int, before: Done, experiment: Experiment
    ) -> Script[bool]:
        """Whether a batch keeps just its sound item also when the bad one is first. Then each item stands alone."""
        if way is None or way.value is TAKEN:
            return False
        draft = spoiled(stage.request(), way.slot, way.value, self.teller)
        if (batch := _batch(draft)) is None or not way.slot.within(batch.child(1)):
            return False
        done = yield from experiment.send(draft.with_literal(batch, value_at(draft.values, batch)[::-1]), WRITE)
        after = yield from experiment.send(stage.reads[watched], READ_BACK)
        if not (done and after):
            return False
        kept = list(partial.effects(done.draft.values, before.exchange, after.exchange))
        return 0 < len(kept) < len(value_at(draft.values, batch))

    def _ways(self, topic: Route | Done, stage: _Stage) -> list[Spoil | None]:
        """None stands for the request as it is."""
        if isinstance(topic, Done):
            return [self._spoil_of(topic)]
        found = [each for each in spoils(stage.request(), self.teller) if (topic, each.trial) not in self._tried]
        found = [each for each in found if each.value is not TAKEN or topic in self._updates or "1" in each.slot.tokens]
        if len(found) <= _PER_ROUND:
            self._agenda.close(topic)
        return list(found[:_PER_ROUND])

    def _spoil_of(self, heard: Done) -> Spoil | None:
        """What made an update fail, to be sent along with changes that tell."""
        slot = heard.draft.mutated
        spoils_body = slot and heard.route in self._updates and slot.within(BODY) and slot != BODY
        return Spoil(-1, slot, value_at(heard.draft.values, slot)) if slot and spoils_body else None

    def _stage(self, topic: Route | Done, experiment: Experiment) -> Script[_Stage | None]:
        route = topic if isinstance(topic, Route) else topic.route
        subject = self._updates.get(route)
        if (
            subject
            and not is_json_patch(self.composer.form(route))
            and (isinstance(topic, Route) or self._spoil_of(topic))
        ):
            return (yield from self._update_stage(subject, experiment))
        original = topic if isinstance(topic, Done) else self._recipe(route)
        target = original and original.draft.target
        if original is None or (route.variables and not (target and target.ours)):
            return None
        anew = not experiment.is_survey or route.role is Role.ACT
        draft = yield from self.experiments.afresh(original, new_parents=anew, within=experiment)
        if draft is None:
            return None
        as_it_was = isinstance(topic, Done)
        return _Stage(lambda: self.composer.again(draft) if as_it_was else self._telling(draft), self._watched(draft))

    def _update_stage(self, subject: Subject, experiment: Experiment) -> Script[_Stage | None]:
        if not (specimen := (yield from self.specimens.make(subject, experiment))):
            return None
        form, kept = self.specimens.form(subject), set(map(str, specimen.reading.values.values()))
        held = {each: specimen.item.get(each.slot.tokens) for each in self.teller.fields(form)}
        fields = [each for each, value in held.items() if value is not ABSENT and str(value) not in kept]

        if (first := self.specimens.writing(specimen, {})) is None:
            return None

        def request() -> Draft:
            values = {each.slot: self.teller.other(form, each, held[each]) for each in fields}
            changes = {slot: new for slot, new in values.items() if new is not ABSENT}
            return self.specimens.writing(specimen, changes) or first

        return _Stage(request, [specimen.reading])

    def _telling(self, draft: Draft) -> Draft:
        """With names that a read can be searched for, and amounts that a counter does not move by."""
        draft = self.composer.again(draft)
        changes: list[tuple[Slot, Any]] = []
        for slot, value in walk({BODY: draft.values[BODY]}):
            wanted = draft.form.inputs.get(slot)
            if wanted and slot not in draft.picks and not self.teller.refers(draft.form, wanted):
                if type(value) is int and value < 2 and fits(wanted.schema, 2):
                    changes.append((slot, 2))
                elif isinstance(value, str) and self.teller.is_prose(wanted):
                    changes.append((slot, self.teller.other(draft.form, wanted, value)))
        return self.teller.setting(draft, [(slot, value) for slot, value in changes if value is not ABSENT])

    def _watched(self, draft: Draft) -> list[Draft]:
        route, reads = draft.route, list[Draft | None]()
        listers = (each for each in self.world.routes.values() if each.shape == route.shape.rpartition("/")[0])
        batch_of = next((each for each in listers if each.has_items and not each.is_item), None)
        if reader := self.specimens.reader_at(route) or (batch_of and self.specimens.reader_at(batch_of)):
            reads.append(with_longest_page(self.specimens.beside(draft, reader)))
        picks = ((draft.form.input_at(generic(slot)), pick) for slot, pick in draft.picks.items() if slot.within(BODY))
        named = [pick.resource for wanted, pick in picks if self.teller.refers(draft.form, wanted)]
        for resource in dict.fromkeys(filter(None, [None if route.is_item else draft.target, *named])):
            readers = (each for each in self.world.item_routes(resource, Role.READ) if each.operation.method == "GET")
            if (reader := next(readers, None)) and not (
                route.role is Role.CREATE and resource is draft.target and reads
            ):
                reads.append(self.walker.addressing(reader, resource, draft.identity))
        return [each for each in reads if each][:_WATCHED]

    def _prepared(self, stage: _Stage, way: Spoil | None, experiment: Experiment) -> Script[Draft | None]:
        """For a name that is taken, another resource is made first. In a list, the first item takes it."""
        draft = stage.request()
        if way is None or way.value is not TAKEN:
            return spoiled(draft, way.slot, way.value, self.teller) if way else draft
        source, subject = draft, self._updates.get(draft.route)
        if way.slot == generic(way.slot):
            sibling = subject and (yield from self.specimens.create(subject.creator, experiment, SET_UP))
            if not (sibling and sibling.ok):
                return None
            source = sibling.draft
        name = value_at(source.values, generic(way.slot))
        return None if name is ABSENT else spoiled(draft, way.slot, name, self.teller)

    def _read(self, stage: _Stage, experiment: Experiment, role: str) -> Script[list[Done | None]]:
        results = []
        for draft in stage.reads:
            results.append((yield from experiment.send(draft, role)))
        return results

    def _repeat(self, topic: Route | Done, way: Spoil | None, watched: int) -> Script[None]:
        """The wait lets a server take back what it had begun."""
        route = topic if isinstance(topic, Route) else topic.route
        experiment = self.experiments.suspect(Check.PARTIAL_WRITE, partial.KEPT, route.key, way.trial if way else "")
        stage = yield from self._stage(topic, experiment)
        if not stage or watched >= len(stage.reads):
            return
        request, read = (yield from self._prepared(stage, way, experiment)), stage.reads[watched]
        yield from experiment.send(read, CONTROL)
        yield from experiment.send(read, BEFORE)
        done = yield from experiment.send(request, WRITE)
        if done and not done.ok:
            yield from experiment.send(replace(read, after=(done.id,)), AGAIN, pause=tuning.LOOK_AGAIN)
        if partial.kept(experiment.observations()):
            self._shown.add(route)


def _batch(draft: Draft) -> Slot | None:
    """The list that is all of the body. One beside other fields, as an order's lines are, is part of one thing."""
    body = draft.values.get(BODY)
    slot = BODY.child(next(iter(body))) if isinstance(body, dict) and len(body) == 1 else BODY
    return slot if isinstance(value_at(draft.values, slot), list) else None
