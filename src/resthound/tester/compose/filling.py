"""Fills the slots of one request: for each, the value agent ranks the sources and the first that fits is used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from resthound.model.api import Schema
from resthound.model.http import ABSENT, is_json
from resthound.model.slots import BODY, Location, Slot, Values, value_at
from resthound.spec.routes import Role
from resthound.tester import tuning
from resthound.tester.agents import Choice, Team
from resthound.tester.compose.binding import Binder, Scene
from resthound.tester.compose.carrying import Carrier
from resthound.tester.compose.constraints.rulebook import Rulebook
from resthound.tester.compose.permissions import Permissions
from resthound.tester.compose.sources import Accepted, NamedValues, defused, fitting, invent
from resthound.tester.compose.uploads import Files, is_file
from resthound.tester.compose.values.generator import Generator, Guide
from resthound.tester.compose.values.realistic import realistic
from resthound.tester.description.forms import Form, Input, generic
from resthound.tester.description.keywords import coerced, main_type
from resthound.tester.graph.graph import Graph
from resthound.tester.graph.needs import Need
from resthound.tester.tuning import Mechanism
from resthound.tester.world.pool import is_usable
from resthound.tester.world.resources import Pick, Resource

_CONTAINERS = ("object", "array")


class Wish(Struct, frozen=True):
    """What a script wants of a request. The agents decide the rest."""

    focus: Sequence[Resource] = ()  # resources to use where they fit, the most wanted first
    wants_deleted: bool = False
    combination: str | None = None
    media_type: str | None = None
    insist: frozenset[Slot] = frozenset()
    template: Values = {}  # values to use where no live resource is called for
    given: Mapping[Slot, Pick] = {}  # values to use whatever the agents think
    discovering: bool = False
    creating: bool = False  # a PUT is to make a new item, not to replace one
    identity: str | None = None  # who is to send it


@dataclass(frozen=True, slots=True)
class Supplies:
    graph: Graph
    binder: Binder
    team: Team
    limits: Permissions
    generator: Generator
    pinned: NamedValues
    suggested: NamedValues
    accepted: Accepted
    carrier: Carrier
    files: Files


class Filler(Guide):
    def __init__(self, supplies: Supplies, form: Form, rulebook: Rulebook, wish: Wish) -> None:
        self._supplies = supplies
        self._uses = supplies.team.tuning.uses
        self._random = supplies.team.random
        self._form = form
        self._rulebook = rulebook
        self._wish = wish
        self.scene = Scene(form, wish.focus, wish.wants_deleted)
        self.combination = "required"
        self.wants_fields = form.media_type == "application/x-www-form-urlencoded"  # which cannot spell an empty object
        self.optional: dict[Slot, bool] = {}  # what the combination decided
        self.insisted: set[Slot] = set(wish.insist)
        self.picks: dict[Slot, Pick] = {}
        self.invented: set[Slot] = set()
        self.choices: list[Choice] = []

    def refine(self, slot: Slot, schema: Schema) -> Schema:
        return self._rulebook.refine(generic(slot), schema)

    def insists(self, slot: Slot) -> bool:
        return bool(self.insisted) and any(wanted.within(generic(slot)) for wanted in self.insisted)

    def wants(self, slot: Slot) -> bool:
        if self._wish.template:
            return value_at(self._wish.template, slot) is not ABSENT
        slot = generic(slot)
        wanted = self.optional.get(slot)
        if wanted is None:
            if self.combination == "example":
                wanted = bool(self._form.examples(slot))
            else:
                share = {"required": 0.0, "bare": 0.0, "flags": 0.0, "plain": tuning.PLAIN_INNER_CHANCE}.get(
                    self.combination, tuning.INNER_CHANCE
                )
                wanted = self._random.random() < share / max(len(slot.inner) - 2, 1)
        return wanted and self._random.random() < tuning.SUSPECT_INPUT_CHANCE ** self._rulebook.suspicion[slot]

    def supply(self, slot: Slot, schema: Schema) -> Any:
        supplies, plain = self._supplies, generic(slot)
        wanted = self._form.input_at(plain, schema)
        if pinned := supplies.pinned.lookup(self._form, wanted):
            return coerced(schema, self._random.choice(pinned))
        kind = main_type(schema)
        if kind in _CONTAINERS:
            return self._whole_example(slot, wanted, schema)
        if (
            kind is None and slot == BODY and is_json(self._form.media_type or "")
        ):  # "anything" nearly always means an object
            return (
                {} if (value := self._whole_example(slot, wanted, schema)) is ABSENT and "not" not in schema else value
            )
        if is_file(self._form, wanted) and (content := self._file(wanted, schema)) is not ABSENT:
            return content
        if (pick := self._wish.given.get(plain)) and fitting([pick.value], schema):
            return self.take(slot, pick, schema)
        if (
            plain in self._rulebook.unique
            and (name := self._from("invented", slot, wanted, schema, None)) is not ABSENT
        ):
            return name
        need = supplies.graph.need(self._form.route, wanted) if self._uses(Mechanism.GRAPH) else None
        promise = self._promise(need)
        given = value_at(self._wish.template, slot) if self._wish.template else ABSENT
        if given is not ABSENT and promise < tuning.OVERRIDING_EDGE and not (need and need.own):
            return given
        if kind == "boolean" and self.combination == "flags" and "enum" not in schema and "const" not in schema:
            return True
        state = (
            self._form.route.key,
            plain,
            promise >= tuning.SURE_EDGE,
        )  # failures for want of a good source are then forgotten
        for source in supplies.team.source.ranked(state, self._priors(wanted, kind, need, promise)):
            value = self._from(source, slot, wanted, schema, need)
            if value is not ABSENT or source == "random":
                self.choices.append(Choice(supplies.team.source, state, source, plain))
                return value
        return ABSENT

    def _file(self, wanted: Input, schema: Schema) -> Any:
        """The value agent learns which kind of file the operation takes."""
        supplies, state = self._supplies, (self._form.route.key, wanted.slot, "file")
        priors = supplies.files.priors(self._form, wanted, real=self._uses(Mechanism.REALISM))
        for kind in supplies.team.source.ranked(state, priors):
            for content in fitting(supplies.files.contents(kind, self._form, wanted), schema):
                self.choices.append(Choice(supplies.team.source, state, kind, wanted.slot))
                return content
        return ABSENT

    def _promise(self, need: Need | None) -> float:
        if need is None:
            return 0
        if self._wish.discovering and need.identifying and not need.own:
            self._supplies.binder.discover(need, self.scene)
        return self._supplies.binder.promise(need)

    def _priors(self, wanted: Input, kind: str | None, need: Need | None, promise: float) -> dict[str, float]:
        route, schema = self._form.route, wanted.schema
        if kind == "boolean" or "enum" in schema:
            return tuning.CLOSED_SOURCES
        priors = dict(tuning.SOURCES)
        if need is None:
            return priors
        # The last variable of a PUT or POST may be the name of what it is to create.
        names_new = (
            route.is_item and wanted.slot == route.variables[-1].slot and route.role in (Role.CREATE, Role.WRITE)
        )
        if (need.own and route.role is not Role.WRITE) or (
            names_new and (route.role is Role.CREATE or self._wish.creating)
        ):
            priors |= {
                **tuning.OWN_NAME_SOURCES,
                "dependency": min(promise, tuning.BORROWED_NAME_PRIOR),
            }
            if self._wish.creating and names_new:
                return {"invented": 1, "random": 0}
            if self._supplies.limits.is_guarded(self._form, wanted.slot):
                return {name: priors[name] for name in ("invented", "realistic", "dependency", "random")}
            return priors
        is_lookup = route.role is Role.ACT and not need.variable  # a login, say, as opposed to making something new
        if is_lookup and self._uses(Mechanism.TOGETHER) and self._sent_with(wanted.slot):
            priors["companion"] = tuning.COMPANION_PRIOR
        if promise:
            priors["dependency"] = promise * (
                tuning.REFERENCE_PRIOR_SCALE if need.identifying or need.nouns else tuning.LOOKALIKE_PRIOR_SCALE
            )
        limits, is_target = self._supplies.limits, route.is_item and wanted.slot == route.variables[-1].slot
        if limits.needs_ours(route) if is_target else need.variable and limits.is_guarded(self._form, wanted.slot):
            # An example or a small number may name something that was there before, and the policy would refuse it.
            return {
                "dependency": promise * tuning.REFERENCE_PRIOR_SCALE,
                "invented": tuning.NEW_NAME_PRIOR if names_new else tuning.INVENTED_ID_PRIOR,
                "suggested": tuning.SUGGESTED_TARGET_PRIOR,
            }
        if names_new and route.operation.method != "PATCH":
            priors["invented"] = tuning.NEW_NAME_PRIOR
        elif need.identifying:
            priors["one"] = tuning.NUMBER_ONE_PRIOR if kind != "string" else tuning.TEXT_ONE_PRIOR
            priors["invented"] = tuning.INVENTED_ID_PRIOR
        return priors

    def _from(self, source: str, slot: Slot, wanted: Input, schema: Schema, need: Need | None) -> Any:
        supplies = self._supplies
        chance = supplies.generator.chance
        candidates: list[Any] = []
        match source:
            case "dependency" if need is not None:
                return self._picked(need, slot, schema)
            case "realistic" if not supplies.limits.allows_realistic(self._form, slot):
                return ABSENT
            case "companion" if (pick := self._sent_with(slot)) and fitting([pick.value], schema):
                return self.take(slot, pick, schema)
            case "invented" | "realistic":
                if source == "invented":
                    value = invent(schema, chance)
                else:
                    value = realistic(wanted.words, schema, chance) if self._uses(Mechanism.REALISM) else ABSENT
                if value is not ABSENT and (source == "invented" or (need and (need.own or need.variable))):
                    self.invented.add(slot)
                return value
            case "random" if need and need.own and wanted.kind == "string" and self._form.route.role is Role.CREATE:
                self.invented.add(slot)  # or a repeat of the request would clash with what it made
            case "suggested":
                candidates = supplies.suggested.lookup(self._form, wanted)
            case "example" if self._uses(Mechanism.EXAMPLES):
                candidates = [defused(each) for each in self._form.examples(wanted.slot)]
                candidates = (
                    candidates[:1] if self.combination == "example" and fitting(candidates[:1], schema) else candidates
                )
            case "accepted":
                candidates = list(supplies.accepted.lookup(wanted.words))
            case "heard" if self._uses(Mechanism.CONSTRAINTS):
                candidates = defused(self._rulebook.heard(wanted))
            case "one":
                candidates = [1, 1, 0] if need is None or need.variable is None else [1]
        while candidates:
            for value in fitting([candidates.pop(int(self._random.random() * len(candidates)))], schema):
                if self._is_sound(slot, schema, value):
                    return value
        return ABSENT

    def _sent_with(self, slot: Slot) -> Pick | None:
        """What went with a resource that the body names when we created it, such as a user's password."""
        for other, pick in self.picks.items():
            for record in pick.resource.records if other.location is Location.BODY and pick.resource.birth else ():
                if record.shape.sent and isinstance(record.data, dict) and is_usable(record.data.get(slot.name)):
                    return Pick(record, slot.name)
        return None

    def _is_sound(self, slot: Slot, schema: Schema, value: Any) -> bool:
        if isinstance(value, dict | list):
            return self._supplies.generator.is_valid(schema, value)
        return value != "" or slot.location is not Location.PATH

    def _picked(self, need: Need, slot: Slot, schema: Schema) -> Any:
        found = self._supplies.binder.pick(need, generic(slot), schema, self.scene)
        if found is None:
            return ABSENT
        self.choices.append(found[1])
        pick = found[0]
        if need.own and need.attribute != "id" and need.variable is None and pick.resource not in self.scene.resources:
            return coerced(schema, pick.value)  # another's name is only borrowed: a case does not depend on its owner
        return self.take(slot, pick, schema)

    def take(self, slot: Slot, pick: Pick, schema: Schema) -> Any:
        self.picks[slot] = pick
        self.scene.used.append(pick.value)
        if self._uses(Mechanism.TOGETHER):
            self.scene.resources.update(pick.resource.lineage)
        return coerced(schema, pick.value)

    def _whole_example(self, slot: Slot, wanted: Input, schema: Schema) -> Any:
        """A container whose schema does not say what it holds is best filled from an example."""
        items = self._supplies.generator.schemas.flatten(schema.get("items", {}))
        if (
            not self.wants_items
            or "properties" in schema
            or "properties" in items
            or main_type(items) not in (None, *_CONTAINERS)
        ):
            return ABSENT
        given = value_at(self._wish.template, slot)
        if given is not ABSENT:
            return given
        state = (self._form.route.key, wanted.slot)
        for source in self._supplies.team.source.ranked(state, tuning.CONTAINER_SOURCES):
            value = self._from(source, slot, wanted, schema, None)
            if value is not ABSENT or source == "random":
                self.choices.append(Choice(self._supplies.team.source, state, source, wanted.slot))
                return value
        return ABSENT
