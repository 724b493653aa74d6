"""Makes anew, as one user, all that a request stands on, so that an experiment has resources of its own."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Flag, auto
from random import Random

from msgspec.structs import replace

from resthound.checks.privacy import SET_UP
from resthound.checks.readings import Call
from resthound.model.slots import BODY, Location, Slot, value_at, walk, with_value
from resthound.model.steps import Intent
from resthound.spec.routes import Role, Route
from resthound.tester import tuning
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.description.forms import generic
from resthound.tester.description.keywords import choices_of, fits
from resthound.tester.graph.graph import Graph
from resthound.tester.renaming import another
from resthound.tester.scripts.experiments import Experiment
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.walking import Walker
from resthound.tester.world.drafts import Done, Draft, Sent
from resthound.tester.world.resources import Resource
from resthound.tester.world.world import World

_LONGEST = 12  # requests of one stage
_HOPELESS = 3  # failures, after which a user is taken to be unable; twice as many if it has worked
_CHANGES = 3  # of one resource
_DESCRIBING = ("name", "title", "email", "value", "path")  # attributes that seldom refer by themselves
_WORD = 4  # characters, from which a text can be made anew


class Way(Flag):
    """What it takes for a request to work again."""

    PLAIN = 0
    NEW_TEXTS = auto()  # so that nothing else has them
    HISTORY = auto()  # the changes that its resources had been through
    OWN = auto()  # new resources in place of those that were there before, which may be used up


WAYS = (Way.NEW_TEXTS | Way.OWN, Way.NEW_TEXTS | Way.HISTORY | Way.OWN, Way.PLAIN, Way.HISTORY)


@dataclass
class Stager:
    world: World
    graph: Graph
    composer: Composer
    walker: Walker
    random: Random

    def __post_init__(self) -> None:
        self.ways: dict[Route, Way] = {}  # that worked last
        self.failures: Counter[tuple[Route, str | None]] = Counter()  # in a row, of one user

    def recipes(self, route: Route) -> list[Done]:
        """Those that worked, the simplest first. An empty update can show little."""
        history, recipes = self.world.history, self.world.operations[route.key].recipes
        return sorted(
            recipes,
            key=lambda each: (
                route.role is Role.WRITE and not each.draft.values.get(BODY),
                len(history.case(each, changes=False, after=False)),
            ),
        )

    def references(self, draft: Draft) -> dict[Slot, Resource]:
        """The run's own resources that it names outside its path."""
        picks = ((slot, pick) for slot, pick in draft.picks.items() if slot.location is not Location.PATH)
        return {slot: pick.resource for slot, pick in picks if pick.resource.birth and self.refers(draft, slot)}

    def stand_ins(self, draft: Draft) -> dict[Resource, Resource]:
        """For each resource that it refers to and the run did not make, the most used of that kind that the run did."""
        found = {}
        for slot, pick in draft.picks.items():
            if slot.location is not Location.PATH and not pick.resource.birth and self.refers(draft, slot):
                alike = (each for each in self.world.pool.created if each.nouns == pick.resource.nouns)
                if model := max(alike, key=lambda each: each.dependants, default=None):
                    found[pick.resource] = model
        return found

    def refers(self, draft: Draft, slot: Slot) -> bool:
        """Whether the input names another resource, as `project_id` does, and `project` too."""
        need = self.graph.need(draft.route, draft.form.input_at(generic(slot)))
        if need is None or need.own:
            return False
        of_a_kind = any(noun in self.graph.resources and weight >= tuning.SURE_NOUN for noun, weight in need.nouns)
        return of_a_kind or (need.identifying and need.attribute not in _DESCRIBING)

    def with_new_texts(self, draft: Draft) -> Draft:
        for slot, value in list(walk(draft.values)):
            schema = draft.form.schema_of(slot)
            free = slot.location is Location.BODY and isinstance(value, str) and len(value) >= _WORD
            if free and slot not in draft.invented and not choices_of(schema) and not self.refers(draft, slot):
                new = another(value, self.random)
                if new != value and fits(schema, new) and schema.get("format") in (None, "email"):
                    draft = draft.with_literal(slot, new)
                    draft = replace(draft, invented=draft.invented | {slot})
        return draft

    def along(self, draft: Draft, shape: str, identity: str | None) -> Draft | None:
        """A read of the request's own path, or of a beginning of it."""
        route = next((each for each in self.world.by_shape.get(shape, ()) if each.operation.method == "GET"), None)
        places = {variable.place for variable in draft.route.variables}
        if route is None or any(variable.place not in places for variable in route.variables):
            return None
        return self.at_path_of(self.composer.compose(route, Wish(combination="required", identity=identity)), draft)

    def at_path_of(self, draft: Draft, other: Draft) -> Draft:
        places = {variable.place: variable.slot for variable in other.route.variables}
        for variable in draft.route.variables:
            draft = _with_input(draft, variable.slot, other, places[variable.place])
        return draft

    def reading(self, resource: Resource, identity: str | None) -> Draft | None:
        routes = (each for each in self.world.item_routes(resource, Role.READ)[:2] if each.operation.method == "GET")
        return next(filter(None, (self.walker.addressing(route, resource, identity) for route in routes)), None)

    def parts_of(self, resource: Resource, identity: str | None) -> Iterator[Draft]:
        """The other reads that have worked on a resource of its kind, such as that of its children."""
        routes = (route for noun in sorted(resource.nouns) for route in self.world.users.get(noun, ()))
        items = self.world.item_routes(resource, Role.READ)[:1]
        for route in dict.fromkeys(routes):
            targets = (each.draft.target for each in self.world.operations[route.key].recipes)
            suits = route.operation.method == "GET" and any(each and each.nouns == resource.nouns for each in targets)
            if suits and route not in items and (draft := self.walker.addressing(route, resource, identity)):
                yield draft


class Stage:
    """One user's twins of earlier resources. Those that it is `lent` are another's, and it leaves them as they are."""

    def __init__(self, stager: Stager, experiment: Experiment, identity: str | None, role: str = SET_UP) -> None:
        self._stager, self._experiment, self.identity, self._role = stager, experiment, identity, role
        self.twins: dict[Resource, Resource] = {}
        self.lent: dict[Resource, Resource] = {}
        self._seen: set[int] = set()
        self._sent = 0

    def make(self, resource: Resource) -> Script[Resource | None]:
        creation = self._stager.world.history.creation(resource)
        if creation and resource not in self.twins and creation.id not in self._seen:
            yield from self.repeat(creation, self._role)
        return self.twins.get(resource)

    def repeat(self, original: Sent, role: str) -> Script[Done | None]:
        """Sends it on twins of its resources, in one way after another until it works."""
        stager, route, done = self._stager, original.route, None
        self._seen.add(original.id)
        useful = Way.NEW_TEXTS | (Way.HISTORY if self._has_history(original) else Way.PLAIN)
        useful |= Way.OWN if stager.stand_ins(original.draft) else Way.PLAIN
        for way in dict.fromkeys(each & useful for each in (stager.ways.get(route, WAYS[0]), *WAYS)):
            if stager.failures[route, self.identity] >= _HOPELESS or self._sent >= _LONGEST:
                break
            done = yield from self._experiment.send((yield from self.prepare(original, way)), role)
            self._sent += 1
            if done and done.ok:
                stager.ways[route], stager.failures[route, self.identity] = way, -_HOPELESS
                self.twins.update({original.made: done.made} if original.made and done.made else {})
                return done
            if done is None or done.exchange.status in (0, 401, 403, 429):
                break
        stager.failures[route, self.identity] += done is not None
        return None

    def prepare(self, original: Sent, way: Way) -> Script[Draft | None]:
        """The request on twins, not yet sent. What this user cannot make is used as it is, unless the path names it."""
        draft = original.draft
        for resource in self.supports(original):
            if resource not in self.lent:
                twin = yield from self.make(resource)
                if twin is None and resource in draft.path_resources():
                    return None
                if twin and Way.HISTORY in way:
                    yield from self.change(resource, original)
        for resource, model in self._stager.stand_ins(draft).items() if Way.OWN in way else ():
            if twin := (yield from self.make(model)):
                self.twins[resource] = twin
        return self.rebuilt(draft, way)

    def supports(self, original: Sent) -> list[Resource]:
        named = [*original.draft.path_resources(), *self._stager.references(original.draft).values()]
        return [each for each in dict.fromkeys(named) if each.birth and each is not original.made]

    def change(self, resource: Resource, before: Sent) -> Script[None]:
        for change in self._changes(resource, before):
            if change.id not in self._seen and self._sent < _LONGEST:
                self._seen.add(change.id)
                self._sent += 1
                draft = yield from self.prepare(change, self._stager.ways.get(change.route, Way.PLAIN) & ~Way.HISTORY)
                done = yield from self._experiment.send(draft, self._role)
                self.twins.update({change.made: done.made} if change.made and done and done.made else {})

    def _changes(self, resource: Resource, before: Sent) -> list[Sent]:
        """The last of each operation."""
        changes = self._stager.world.history.find(resource.changes_before(before.id))
        latest = {each.route: each for each in changes if each.route.role is not Role.DELETE}
        latest.pop(before.route, None)
        return sorted(latest.values(), key=lambda each: each.id)[-_CHANGES:]

    def _has_history(self, original: Sent) -> bool:
        return any(self._changes(each, original) for each in self.supports(original))

    def rebuilt(self, original: Draft, way: Way = Way.PLAIN) -> Draft:
        stager, twins = self._stager, self.twins | self.lent
        draft = stager.composer.again(original, twins)
        # A borrowed title or price is as good as a literal, and would bring its source into the case.
        kept = {
            slot: pick
            for slot, pick in draft.picks.items()
            if slot.location is Location.PATH or pick is not original.picks.get(slot) or stager.refers(draft, slot)
        }
        draft = self._with_holders(replace(draft, picks=kept, identity=self.identity, intent=Intent.SEQUENCE), original)
        return stager.with_new_texts(draft) if Way.NEW_TEXTS in way else draft

    def _with_holders(self, draft: Draft, original: Draft) -> Draft:
        """In /repos/{owner}/{repo}, the twin of a repository may have another owner."""
        variables, supplies = draft.route.variables, self._stager.composer.supplies
        for position, variable in enumerate(variables):
            old = original.picks.get(variable.slot)
            inner = [draft.picks.get(each.slot) for each in variables[position + 1 :]]
            twin = next((each for each in inner if each and each.resource.birth), None)
            need = supplies.graph.need(draft.route, draft.form.input_at(variable.slot))
            is_twin = old and old.resource in self.twins | self.lent
            if twin and need and not is_twin and (pick := supplies.binder.companion(twin, variable, need)):
                values = with_value(draft.values, variable.slot, pick.value)
                draft = replace(draft, values=values, picks={**draft.picks, variable.slot: pick})
        return draft


def calls(experiment: Experiment) -> list[Call]:
    """As the check will see them."""
    return [Call(role, done.exchange, done.draft.step()) for role, done in experiment.sent]


def _with_input(draft: Draft, slot: Slot, source: Draft, other: Slot) -> Draft:
    draft = draft.with_literal(slot, value_at(source.values, other))
    picks = {**draft.picks, slot: source.picks[other]} if other in source.picks else draft.picks
    return replace(draft, picks=picks, invented=draft.invented | ({slot} if other in source.invented else set()))
