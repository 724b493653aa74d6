"""Gives each operation, once, the situations that every run should meet and that a search meets only by luck."""

from collections import deque
from dataclasses import dataclass
from functools import reduce

from msgspec.structs import replace

from resthound.model.slots import BODY, Location, Slot, value_at, walk, with_value
from resthound.model.steps import Intent
from resthound.spec.routes import Role, Route
from resthound.tester import tuning
from resthound.tester.brief import Clock
from resthound.tester.compose.combinations import optional_inputs
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.compose.mutations import BY_NAME, mutate
from resthound.tester.compose.sources import fitting
from resthound.tester.compose.values.scalars import Chance
from resthound.tester.description.forms import Form
from resthound.tester.description.keywords import choices_of
from resthound.tester.policy import Policy
from resthound.tester.scripts.building import Builder
from resthound.tester.scripts.chains import AFTER_DELETE
from resthound.tester.scripts.least import Least, Option
from resthound.tester.scripts.refreshing import Refresher
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.staging import Stager
from resthound.tester.scripts.walking import Walker, out_of_turn
from resthound.tester.strategies.strategy import Strategy, Tried
from resthound.tester.tuning import Mechanism, Tuning
from resthound.tester.world.drafts import Done
from resthound.tester.world.latest import ETAG
from resthound.tester.world.operations import OperationState
from resthound.tester.world.resources import Pick, Resource
from resthound.tester.world.world import World

_MOST_NAMES = 2  # fields of an update that take another resource's value
_MOST_OMITTED = 2  # required inputs of one operation
_DATA = (Location.BODY, Location.QUERY)
_IF_NONE_MATCH = Slot.of(Location.HEADER, "If-None-Match")


@dataclass
class Encounters(Strategy):
    tuning: Tuning
    clock: Clock
    world: World
    composer: Composer
    policy: Policy
    builder: Builder
    walker: Walker
    refresher: Refresher
    stager: Stager
    least: Least
    chance: Chance

    def __post_init__(self) -> None:
        self._tried = Tried()
        self._waiting: deque[Script[None]] = deque()
        self._last: deque[Script[None]] = deque()  # a large API has hundreds of these, which would starve the rest

    def opening(self) -> Script[None] | None:
        waiting = self._waiting or self._last
        return waiting.popleft() if waiting and self.clock.progress >= tuning.EXPERIMENTS_FROM else None

    def on_reply(self, done: Done) -> None:
        route, draft = done.route, done.draft
        state = self.world.operations[route.key]
        if not (done.ok and draft.intent is Intent.VALID and state.recipes and self.policy.may_send(route)):
            return
        if self._tried.is_new(route, "omitting") and route.role is not Role.DELETE and optional_inputs(draft.form):
            self._waiting.append(self._omit_required(state))
        if done.made and BODY in draft.values and self._tried.is_new(route, "capitals"):
            self._waiting.append(self._create_twice_in_capitals(state))
        if route.role is Role.READ:
            if self._tried.is_new(route) and any(each.status == "304" for each in route.operation.replies):
                self._waiting.append(self._revalidate(state))
            birth = draft.target.birth if draft.target and not route.is_item else None
            if birth and self._tried.is_new(route, "empty") and _is_filled(draft.target):
                self._last.append(self._read_empty(route, birth.route))
        elif route.role is not Role.DELETE:
            if self._tried.is_new(route) and route.role is Role.WRITE and route.is_item:
                self._waiting.append(self._take_names(state))
                if route.operation.method == "PUT":
                    self._waiting.append(self._put_anew(state))
            if draft.target and not done.made and BODY in draft.values and self._tried.is_new(route, "twice"):
                self._waiting.append(self._send_twice(state))
            for resource in self.stager.references(draft).values():
                is_apart = resource not in draft.path_resources()
                if is_apart and self.world.deleters(resource) and self._tried.is_new(route, resource.nouns):
                    self._waiting.append(self._delete_referred(done, resource))

    def _revalidate(self, state: OperationState) -> Script[None]:
        """A read with the tag that it has just been given."""
        draft = self.composer.again((yield from self.least.stage(state)))
        done = yield draft
        if done and done.ok and done.exchange.response and done.exchange.response.header(ETAG.name):
            tagged = self.composer.supplies.carrier.copying(draft, _IF_NONE_MATCH, ETAG)
            yield out_of_turn(tagged, "with the tag of the last reply", [done])

    def _read_empty(self, view: Route, creator: Route) -> Script[None]:
        """A sum, an average or a newest item of a resource that holds nothing yet."""
        done = yield from self.builder.produce(creator)
        if done and done.made and (draft := self.walker.addressing(view, done.made)):
            yield replace(draft, after=(done.id,), choices=())

    def _send_twice(self, state: OperationState) -> Script[None]:
        """The second changes nothing, or reports nothing newer."""
        done = yield from self.refresher.send(self.composer.again((yield from self.least.stage(state))))
        if done and done.ok:
            yield from self.refresher.send(out_of_turn(done.draft, "sent twice", [done]))

    def _put_anew(self, state: OperationState) -> Script[None]:
        """Where a PUT also creates, it has no earlier values to fall back on."""
        yield from self.builder.attempt(state.route, Wish(combination="required", creating=True))

    def _omit_required(self, state: OperationState) -> Script[None]:
        """Code for an optional input may count on a required one, before anything has checked that it is there."""
        form = state.recipes[0].draft.form
        required = [slot for slot, wanted in form.inputs.items() if wanted.required and _is_outermost(slot)]
        if required and self.tuning.uses(Mechanism.MUTATION):
            stage = yield from self.least.stage(state)
            optional = [slot for slot in optional_inputs(stage.form) if slot.location in _DATA]
            full = reduce(self.composer.including, optional, self.composer.again(stage))
            for slot in required[:_MOST_OMITTED]:
                if draft := mutate(full, slot, BY_NAME["left out"], self.chance):
                    yield replace(draft, note=f"{draft.note}, among all the optional inputs", choices=())

    def _create_twice_in_capitals(self, state: OperationState) -> Script[None]:
        """A server may look for a name as it was sent, and store it in lower case."""
        draft = plain = self.composer.again((yield from self.least.stage(state)))
        for slot in sorted(plain.invented):
            name = value_at(draft.values, slot)
            if slot.within(BODY) and isinstance(name, str) and fitting([name.capitalize()], draft.form.schema_of(slot)):
                draft = replace(draft, values=with_value(draft.values, slot, name.capitalize()))
        if draft.values != plain.values and (done := (yield draft)) and done.ok:
            yield out_of_turn(done.draft, "sent twice, with names in capitals", [done])

    def _delete_referred(self, write: Done, referred: Resource) -> Script[None]:
        """A write refers to a new resource, which is then deleted. What was written is read afterwards."""
        assert referred.birth is not None
        made = yield from self.builder.produce(referred.birth.route)
        if made is None or made.made is None:
            return
        draft = self.composer.again(write.draft, {referred: made.made})
        done = (yield from self.refresher.send(draft)) if draft.is_live() else None
        if done and done.ok and (deleted := (yield from self.walker.delete(made.made, after=[done]))) and deleted.ok:
            holder = done.made or done.draft.target
            readers = self.world.item_routes(holder, Role.READ) if holder else []
            if holder and readers and (read := self.walker.addressing(readers[0], holder)):
                yield out_of_turn(read, AFTER_DELETE, [done, deleted])

    def _take_names(self, state: OperationState) -> Script[None]:
        """An update gives a resource the name that another has. Both are made for it."""
        form = state.recipes[0].draft.form
        creation = self.world.history.creation(state.recipes[-1].draft.target)
        if creation is None or not any(slot.inner and slot.within(BODY) for slot in form.inputs):
            return
        other = yield from self.builder.produce(creation.route)
        if other and (names := _names(other, form)[:_MOST_NAMES]):
            stage = yield from self.least.stage(state)
            for slot, pick in names if stage.target and stage.target.ours and stage.target is not other.made else ():
                draft = self.least.draft(stage, Option(slot, pick.value))
                draft = replace(draft, picks={**draft.picks, slot: pick})
                yield from self.refresher.send(out_of_turn(draft, f"{slot}: what another resource has", [other]))


def _is_filled(resource: Resource | None) -> bool:
    return bool(resource and (resource.changes or resource.dependants))


def _is_outermost(slot: Slot) -> bool:
    """A query parameter, or a field of the body itself."""
    return (slot.location, len(slot.inner)) in ((Location.QUERY, 0), (Location.BODY, 1))


def _names(creation: Done, form: Form) -> list[tuple[Slot, Pick]]:
    """The fields of an update that the created resource has too, with a text that its creation chose."""
    draft = creation.draft
    texts = [value for _, value in walk(draft.values) if isinstance(value, str)]
    texts.sort(key=lambda text: all(value_at(draft.values, slot) != text for slot in draft.invented))
    found = {
        slot: Pick(record, slot.name)
        for record in reversed(creation.made.records if creation.made else ())
        for slot, wanted in form.inputs.items()
        if slot.inner and slot.within(BODY) and "0" not in slot.inner and not choices_of(wanted.schema)
        if isinstance(record.data, dict) and record.data.get(slot.name) in texts
    }
    return sorted(found.items(), key=lambda each: texts.index(each[1].value))
