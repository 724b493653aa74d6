"""Makes resources to experiment on, and the requests that read and update exactly one of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as replace_fields
from typing import Any, NamedTuple

from msgspec.structs import replace

from resthound.checks.fields import Item, Path, alike, pointer, written
from resthound.checks.writes.roles import READ_BACK, SET_UP
from resthound.checks.writes.views import View
from resthound.model.http import ABSENT, is_json
from resthound.model.secret_names import is_secret_field
from resthound.model.slots import BODY, Location, Slot, value_at, with_value
from resthound.model.steps import Ref
from resthound.spec.routes import Role, Route
from resthound.tester import tuning
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.compose.telling import Teller
from resthound.tester.description.forms import Form, Input
from resthound.tester.description.keywords import coerced
from resthound.tester.description.routes import disrupts
from resthound.tester.policy import Policy
from resthound.tester.rebinding import Rebinder
from resthound.tester.scripts.experiments import Experiment, Experiments, observed
from resthound.tester.scripts.listings.parameters import with_longest_page
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.walking import Walker
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.world import World

Changes = Mapping[Slot, Any]
_NONE: Changes = {}
_PLAINEST = 2  # a creation has all of its own fields, then only texts, then only what has worked


class Subject(NamedTuple):
    creator: Route
    writer: Route  # an update, or the creator itself
    reader: Route


@dataclass(slots=True)
class Specimen:
    subject: Subject
    creation: Done
    reading: Draft
    latest: Done  # the last read
    given: dict[Path, Any] = field(default_factory=dict)  # what our requests have set

    @property
    def item(self) -> Item:
        return View(observed(READ_BACK, self.latest), observed(SET_UP, self.creation))


@dataclass
class Specimens:
    world: World
    composer: Composer
    walker: Walker
    policy: Policy
    teller: Teller
    experiments: Experiments
    rebinder: Rebinder

    def __post_init__(self) -> None:
        self._plainness: dict[Route, int] = {}
        self._subjects: dict[Route, list[Subject]] = {}
        self.lagging: set[Route] = set()  # creators whose resources show a write only after a while

    def recipe(self, creator: Route) -> Done | None:
        """A plain request that created something, if possible on parents that are still there."""
        made = [each for each in self.world.operations[creator.key].recipes if each.made and self._creates(each)]
        return max(made, key=lambda each: _fitness(each.draft), default=None)

    def _creates(self, done: Done) -> bool:
        return self.policy.may_send(done.route) and not disrupts(done.route) and done.draft.raw_body is None

    def subjects(self) -> Iterator[Subject]:
        for route in self.world.routes.values():
            if route.role is not Role.READ and (recipe := self.recipe(route)):
                if route not in self._subjects:
                    self._subjects[route] = list(self._subjects_of(recipe))
                yield from (each for each in self._subjects[route] if self.policy.may_send(each.writer))

    def _subjects_of(self, recipe: Done) -> Iterator[Subject]:
        assert recipe.made is not None
        readers = (each for each in self.world.item_routes(recipe.made, Role.READ) if each.operation.method == "GET")
        creator = recipe.route
        if (reader := next(readers, None) or self.reader_at(creator)) is None:
            return
        yield Subject(creator, creator, reader)
        item = reader.shape if reader.is_item else f"{reader.shape}/{{}}"
        for route in self.world.routes.values():
            operation = route.operation
            if route.role is Role.READ or not operation.bodies or disrupts(route) or route is creator:
                continue
            below = route.shape.startswith(f"{item}/") and "{}" not in route.shape[len(item) :]
            if route.shape == item and operation.method != "DELETE":
                yield Subject(creator, route, reader)
            elif operation.method in ("PUT", "PATCH") and below and reader.is_item:
                yield Subject(creator, route, self.reader_at(route) or reader)
            elif operation.method == "PUT" and route.shape == reader.home and self._takes_id(route):
                yield Subject(creator, route, reader)

    def _takes_id(self, route: Route) -> bool:
        return BODY.child("id") in self.composer.form(route).inputs

    def reader_at(self, route: Route) -> Route | None:
        siblings = self.world.by_shape[route.shape]
        return next((each for each in siblings if each.operation.method == "GET" and self.policy.may_send(each)), None)

    def create(
        self, creator: Route, experiment: Experiment, role: str, changes: Changes = _NONE, *, new_parents: bool = False
    ) -> Script[Done | None]:
        """With a value in as many of its own fields as the server takes. A change to ABSENT leaves one out."""
        recipe = self.recipe(creator)
        owner = recipe.made.owner if recipe and recipe.made else None
        draft = recipe and (yield from self.experiments.afresh(recipe, new_parents=new_parents, identity=owner))
        while draft:
            plainness = self._plainness.get(creator, 0)
            full = self.teller.setting(self.filled(draft, plainness), list(changes.items()))
            done = yield from experiment.send(full, role)
            if done is None or done.ok or changes or plainness == _PLAINEST:
                return done
            self._plainness[creator] = plainness + 1
            draft = self.composer.again(draft)
        return None

    def takes_everything(self, creator: Route) -> bool:
        return not self._plainness.get(creator)

    def filled(self, draft: Draft, plainness: int | None = None) -> Draft:
        plainness = self._plainness.get(draft.route, 0) if plainness is None else plainness
        fields = self.teller.fields(draft.form) if plainness < _PLAINEST else []
        fields = [each for each in fields if not plainness or self.teller.is_prose(each)]
        fields = [each for each in fields if each.slot not in draft.picks and each.slot not in draft.invented]
        values = ((each.slot, self.teller.other(draft.form, each)) for each in fields)
        changed = self.teller.setting(draft, [(slot, value) for slot, value in values if value is not ABSENT])
        return self.composer.keeping_rules(changed)

    def make(
        self,
        subject: Subject,
        experiment: Experiment,
        changes: Changes = _NONE,
        roles: tuple[str, str] = (SET_UP, SET_UP),
    ) -> Script[Specimen | None]:
        """Creates one, and reads it. `roles` are those of these two requests."""
        done = yield from self.create(subject.creator, experiment, roles[0], changes)
        reading = self.reading(subject, done) if done else None
        read = yield from experiment.send(reading, roles[1], pause=self.lag(subject))
        if read and read.exchange.status == 404 and subject.creator not in self.lagging and experiment.is_survey:
            read = yield from experiment.send(reading, roles[1], pause=tuning.LOOK_AGAIN)
            self.lagging.update([subject.creator] if read and read.ok else [])
        if not (done and reading and read):
            return None
        specimen = Specimen(subject, done, reading, read, written(done.draft.values))
        return specimen if specimen.item else None

    def lag(self, subject: Subject) -> float:
        return tuning.LOOK_AGAIN if subject.creator in self.lagging else 0

    def reading(self, subject: Subject, creation: Done) -> Draft | None:
        own = self._subjects[subject.creator][0].reader
        if not own.is_item:
            return with_longest_page(self.beside(creation.draft, own)) if creation.made else None
        anchor = self.walker.addressing(own, creation.made) if creation.made else None
        return anchor and self.beside(anchor, subject.reader)

    def beside(self, anchor: Draft, route: Route) -> Draft:
        """The least request to the route, with the anchor's path and identity."""
        recipes = self.world.operations[route.key].recipes
        form = self.composer.form(route)
        wish = Wish(
            anchor.path_resources(), combination="required", media_type=form.media_type, identity=anchor.identity
        )
        draft = replace(self.composer.compose(route, wish), identity=anchor.identity)
        for slot, value in recipes[0].draft.values.items() if recipes else ():
            if slot.location is Location.QUERY and slot in draft.values and slot not in draft.picks:
                draft = draft.with_literal(slot, value)
        places = {each.place: each.slot for each in anchor.route.variables}
        for variable in (each for each in route.variables if each.place in places):
            source = places[variable.place]
            draft = draft.with_literal(variable.slot, anchor.values[source])
            if source in anchor.picks:
                draft = replace(draft, picks={**draft.picks, variable.slot: anchor.picks[source]})
        return draft

    def read(self, specimen: Specimen, experiment: Experiment, role: str, pause: float = 0) -> Script[bool]:
        done = yield from experiment.send(specimen.reading, role, pause=pause)
        if done and replace_fields(specimen, latest=done).item:
            specimen.latest = done
        return specimen.latest is done

    def write(self, specimen: Specimen, experiment: Experiment, role: str, changes: Changes) -> Script[Done | None]:
        done = yield from experiment.send(self.writing(specimen, changes), role)
        if done and done.ok:
            taken = {slot.tokens for slot in done.draft.picks if slot.within(BODY)}
            specimen.given |= {path: value for path, value in written(done.draft.values).items() if path not in taken}
        return done

    def fields(self, subject: Subject) -> list[Input]:
        return self.teller.fields(self.form(subject))

    def form(self, subject: Subject) -> Form:
        """A JSON Patch does not list its fields, so they are the creation's."""
        form = self.composer.form(subject.writer)
        return self.composer.form(subject.creator) if is_json_patch(form) else form

    def writing(self, specimen: Specimen, changes: Changes) -> Draft | None:
        """An update that changes only these. A PUT repeats all else that the resource holds, a PATCH what it must."""
        subject, made = specimen.subject, specimen.creation.made
        listed = made and subject.reader.shape == subject.creator.shape and not subject.reader.is_item
        anchor = self.walker.addressing(subject.writer, made) if made and listed and subject.writer.is_item else None
        if listed and subject.writer.is_item and anchor is None:
            return None
        draft = self.beside(anchor or specimen.reading, subject.writer)
        if is_json_patch(draft.form):
            steps = [{"op": "replace", "path": pointer(slot.tokens), "value": value} for slot, value in changes.items()]
            return draft.with_literal(BODY, steps)
        draft = self.teller.setting(draft, list(changes.items()))
        replaces = draft.route.operation.method != "PATCH"
        for slot in self._leaves(draft.form, specimen.subject):
            if slot not in changes and (replaces or value_at(draft.values, slot) is not ABSENT):
                draft = self._repeating(draft, slot, specimen)
        return draft

    def _leaves(self, form: Form, subject: Subject) -> Sequence[Slot]:
        inputs = (each for slot, each in form.inputs.items() if slot.location is Location.BODY and slot != BODY)
        plain = (each for each in inputs if not any(map(str.isdecimal, each.slot.tokens)))
        found = [each.slot for each in plain if "properties" not in each.schema and each.slot != form.open_object()]
        return list(dict.fromkeys([*found, *(each.slot for each in self.fields(subject))]))

    def _repeating(self, draft: Draft, slot: Slot, specimen: Specimen) -> Draft:
        item, schema, creation = specimen.item, draft.form.schema_of(slot), specimen.creation.draft
        place, given = item.place(slot.tokens), specimen.given.get(slot.tokens, ABSENT)
        value = coerced(schema, item.at(place)) if place else ABSENT
        if slot in creation.picks and value_at(creation.values, slot) == given:
            return replace(draft.with_literal(slot, given), picks={**draft.picks, slot: creation.picks[slot]})
        if given is not ABSENT and (place is None or value == given or is_secret_field(slot.name)):
            return draft.with_literal(slot, given)
        if place is None or value is None or not self.composer.supplies.generator.is_valid(schema, value):
            return draft.with_literal(slot, given) if given is not ABSENT and alike(given, value) else draft
        return self.taking(draft.with_literal(slot, value), slot, specimen.latest, Slot.of(Location.BODY, *place))

    def taking(self, draft: Draft, slot: Slot, source: Done, place: Slot) -> Draft:
        """Notes that the slot's value is from a reply, so that a replay takes it from the new one."""
        pick = self.rebinder.pick(Ref(source.id, place), value_at(draft.values, slot), None, source)
        if pick is None:
            return draft
        values = with_value(draft.values, slot, coerced(draft.form.schema_of(slot), pick.value))
        return replace(draft, values=values, picks={**draft.picks, slot: pick})


def _fitness(draft: Draft) -> tuple[bool, bool, int]:
    """What stands on the run's own resources can be made again on a fresh database."""
    own = all(draft.picks.get(each.slot) and draft.picks[each.slot].resource.ours for each in draft.route.variables)
    return own, draft.is_live(), -len(draft.picks)


def is_json_patch(form: Form) -> bool:
    media_type = form.media_type or ""
    return ("json-patch" in media_type and form.route.operation.method == "PATCH" and _is_list(form)) or (
        is_json(media_type) and BODY.child(0).child("op") in form.inputs
    )


def _is_list(form: Form) -> bool:
    return BODY in form.inputs and "properties" not in form.inputs[BODY].schema
