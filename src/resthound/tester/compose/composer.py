"""Puts the agents' choices together into a request that should be valid."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from resthound.model.api import Content, Schema
from resthound.model.constraints import Present, Rule
from resthound.model.hints import Hints
from resthound.model.http import ABSENT, is_json
from resthound.model.slots import BODY, Location, Slot, Values, value_at, with_value
from resthound.model.steps import ALONE, Intent
from resthound.spec.routes import Route
from resthound.spec.schemas import ANYTHING
from resthound.tester import tuning
from resthound.tester.agents import MEDIA_TYPE
from resthound.tester.compose import combinations
from resthound.tester.compose.carrying import carried
from resthound.tester.compose.constraints.rulebook import Rulebook
from resthound.tester.compose.constraints.solver import Solver
from resthound.tester.compose.filling import Filler, Supplies, Wish
from resthound.tester.compose.sources import defused, fitting, invent
from resthound.tester.compose.values.realistic import realistic
from resthound.tester.description.forms import Form, generic
from resthound.tester.description.keywords import coerced, fits
from resthound.tester.tuning import Mechanism
from resthound.tester.world.drafts import Draft
from resthound.tester.world.resources import Pick, Resource

ACCEPT = Slot.of(Location.HEADER, "Accept")


@dataclass(frozen=True, slots=True)
class _Prepared:
    rulebook: Rulebook
    optional: list[Slot]
    referring: set[Slot]
    priors: dict[str, float]
    pinned: frozenset[Slot]


class Composer:
    def __init__(self, supplies: Supplies, taken: frozenset[Slot], identities: Sequence[str]) -> None:
        self.supplies = supplies
        self._taken = taken
        self._identities = identities
        self._team = supplies.team
        self._generator = supplies.generator
        self._forms: dict[tuple[Route, str | None], Form] = {}
        self._prepared: dict[Form, _Prepared] = {}
        self._hinted: dict[str, list[Rule]] = {}
        self.let_in: dict[Route, str] = {}  # who succeeded where another identity was forbidden
        self.templates: defaultdict[str, deque[Values]] = defaultdict(deque)  # hinted requests not yet tried

    def form(self, route: Route, media_type: str | None = None) -> Form:
        """In the given media type; by default JSON if there is that, else the first."""
        if (route, media_type) not in self._forms:
            bodies = route.operation.bodies
            usual = next((body for body in bodies if is_json(body.media_type)), bodies[0] if bodies else None)
            content = next((body for body in bodies if body.media_type == media_type), usual)
            if content is None and media_type is not None:  # the server has asked for a body that is not described
                content = Content(media_type, {"type": "object"})
            key = (route, content.media_type if content else None)
            if key not in self._forms:
                self._forms[key] = Form(route, content, self._generator.schemas, self._taken)
            self._forms[route, media_type] = self._forms[key]
        return self._forms[route, media_type]

    def add_body(self, route: Route) -> bool:
        """From now on the operation gets an empty JSON object, though none is described. False if it does already."""
        before, self._forms[route, None] = self.form(route), self.form(route, "application/json")
        return before is not self._forms[route, None]

    def redescribe_body(self, form: Form, schema: Schema) -> None:
        """From now on the operation's body has this schema, which the server has shown that it wants."""
        assert form.media_type is not None
        mended = Form(form.route, Content(form.media_type, schema), self._generator.schemas, self._taken)
        self._forms |= {key: mended for key, each in self._forms.items() if each is form}

    def rulebook(self, form: Form) -> Rulebook:
        return self._prepare(form).rulebook

    def combinations(self, form: Form) -> list[str]:
        return list(self._prepare(form).priors)

    def advise(self, hints: Hints) -> None:
        self.supplies.pinned.extend(hints.pinned)
        self.supplies.suggested.extend(hints.suggested)
        self.supplies.files.extend(hints.files)
        for key, rules in hints.rules.items():
            self._hinted.setdefault(key, []).extend(rules)
        for form, prepared in self._prepared.items():
            prepared.rulebook.add(hints.rules.get(form.route.key, ()), "hint")
        for dependency in hints.dependencies:
            self.supplies.graph.add_hint(dependency)
        for key, requests in hints.requests.items():
            self.templates[key].extend(requests)

    def _prepare(self, form: Form) -> _Prepared:
        if form not in self._prepared:
            supplies, rulebook = self.supplies, Rulebook(form)
            if self._team.tuning.uses(Mechanism.CONSTRAINTS):
                rulebook.read_description()
            rulebook.add(self._hinted.get(form.route.key, ()), "hint")
            optional = combinations.optional_inputs(form)
            self._prepared[form] = _Prepared(
                rulebook,
                optional,
                {slot for slot in optional if self._refers(form, slot)},
                combinations.priors_for(form, optional, examples=self._team.tuning.uses(Mechanism.EXAMPLES)),
                frozenset(slot for slot, field in form.inputs.items() if supplies.pinned.lookup(form, field)),
            )
        return self._prepared[form]

    def _refers(self, form: Form, slot: Slot) -> bool:
        need = self.supplies.graph.need(form.route, form.inputs.get(slot.child(0)) or form.inputs[slot])
        resources = self.supplies.graph.resources
        return (
            need is not None and not need.own and (need.attribute == "id" or any(n in resources for n, _ in need.nouns))
        )

    def compose(self, route: Route, wish: Wish = Wish()) -> Draft:  # noqa: B008 (a Wish is frozen)
        team, key = self._team, route.key
        choices = []
        media_type = wish.media_type
        if media_type is None and len(route.operation.bodies) > 1:
            usual = self.form(route).media_type
            priors = {
                body.media_type: 1.0 if body.media_type == usual else tuning.OTHER_MEDIA_TYPE_PRIOR
                for body in route.operation.bodies
            }
            choices.append(team.combination.choose((key, MEDIA_TYPE), priors))
            media_type = choices[-1].action
        form = self.form(route, media_type)
        prepared = self._prepare(form)
        filler = Filler(self.supplies, form, prepared.rulebook, wish)
        if wish.combination is None:
            choices.append(team.combination.choose(key, prepared.priors))
        filler.combination = wish.combination or choices[-1].action
        filler.wants_items = filler.combination != "bare"
        chosen = combinations.chosen_by(filler.combination, form, prepared.optional, prepared.referring, team.random)
        filler.optional = {slot: slot in chosen for slot in prepared.optional}
        rules = prepared.rulebook.rules(team.random)
        filler.insisted |= prepared.pinned | {rule.slot for rule in rules if isinstance(rule, Present)}
        values: Values = self._values(form, filler)
        values = self._solver(form, filler).satisfy(rules, values) if rules else values
        identity = wish.identity
        if identity is None and len(self._identities) > 1 and route not in self.let_in:
            # Left to the agent, an owner's 409 would send the next requests as a stranger, who only gets a 404.
            owners = (pick.resource.owner for slot, pick in filler.picks.items() if slot.location is Location.PATH)
            identity = next(filter(None, owners), None)
        if identity is None and len(self._identities) > 1:
            first = self.let_in.get(route) or self._identities[0]
            priors = {name: 1.0 if name == first else tuning.OTHER_IDENTITY_PRIOR for name in self._identities}
            choices.append(team.credentials.choose(key, priors))
            identity = choices[-1].action
        values = self._accepting(form, values)
        draft = Draft(form, values, choices=tuple(choices), media_type=form.media_type, identity=identity)
        draft = _with_filling(draft, filler)
        return self._carrying(draft) if team.tuning.uses(Mechanism.GRAPH) else draft

    def _carrying(self, draft: Draft) -> Draft:
        """A name may mislead: `version` may be the API's, or have to be a new one. So the value agent has a say."""
        carrier = self.supplies.carrier
        tied, sure = carrier.carry(draft), carrier.ties(draft.route)
        guessed = [slot for slot in carried(tied) if slot not in sure and slot.location is not Location.HEADER]
        if not guessed:
            return tied
        choice = replace(self._team.source.choose((draft.route.key, "carry"), tuning.CARRYING), slot=guessed[0])
        if choice.action != "carry":
            tied = carrier.carry(draft, [slot for slot in (*sure, *carried(tied)) if slot not in guessed])
            # The graph would offer that very field again, so the spec's own example takes its place.
            for slot in guessed if self._team.tuning.uses(Mechanism.EXAMPLES) else ():
                examples = draft.form.examples(slot)
                if examples and slot in tied.picks:
                    tied = tied.with_literal(slot, defused(examples[0]))
        return replace(tied, choices=(*tied.choices, choice))

    def _values(self, form: Form, filler: Filler) -> dict[Slot, Any]:
        values = self._path(form, filler)
        for root, schema in form.roots.items():
            wanted = root == BODY or form.inputs[root].required or filler.insists(root) or filler.wants(root)
            if root not in values and wanted:
                values[root] = self._generator.value(schema, root, filler)
        return values

    def _path(self, form: Form, filler: Filler) -> dict[Slot, Any]:
        """Innermost first: a comment says which issue and which repository it is in."""
        values: dict[Slot, Any] = {}
        supplies, together = self.supplies, self._team.tuning.uses(Mechanism.TOGETHER)
        for variable in reversed(form.route.variables):
            wanted = form.input_at(variable.slot)
            need = supplies.graph.need(form.route, wanted)
            follows = together and not supplies.pinned.lookup(form, wanted)
            if follows and need:
                for inner in list(filler.picks.values()):
                    pick = supplies.binder.companion(inner, variable, need)
                    if pick and fits(wanted.schema, coerced(wanted.schema, pick.value)):
                        values[variable.slot] = filler.take(variable.slot, pick, wanted.schema)
                        break
            elif follows:
                known = (dict(inner.resource.found_under).get(variable.place) for inner in filler.picks.values())
                for value in fitting(known, wanted.schema)[:1]:
                    values[variable.slot] = value
            if variable.slot not in values:
                values[variable.slot] = self._generator.value(
                    form.roots.get(variable.slot, ANYTHING), variable.slot, filler
                )
            if together:
                filler.scene.places[variable.place] = values[variable.slot]
        return values

    def _accepting(self, form: Form, values: Values) -> Values:
        accept = self.rulebook(form).accept or form.json_reply
        declared = any(slot.location is Location.HEADER and slot.name.lower() == "accept" for slot in values)
        return {**values, ACCEPT: accept} if accept and not declared else values

    def solver(self, form: Form) -> Solver:
        return self._solver(form, Filler(self.supplies, form, self.rulebook(form), Wish()))

    def _solver(self, form: Form, filler: Filler) -> Solver:
        def fill(values: Values, slot: Slot, keywords: Schema) -> Values:
            return self._fill(form, filler, values, slot, keywords)

        return Solver(self._generator.chance, fill, form.schema_of)

    def _fill(self, form: Form, filler: Filler, values: Values, slot: Slot, keywords: Schema) -> Values:
        """Makes the outermost missing holder of the slot first, so that what else it requires comes along."""
        filler.insisted.add(generic(slot))
        holder = slot.root
        for token in slot.inner:
            if not isinstance(value_at(values, holder), dict | list) and holder in form.inputs:
                schema = form.roots.get(holder) or form.schema_of(holder)
                values = with_value(values, holder, self._generator.value(schema, holder, filler))
            holder = holder.child(token)
        if keywords.get("enum"):
            return with_value(values, slot, coerced(form.schema_of(slot), self._team.random.choice(keywords["enum"])))
        schema = {**form.schema_of(slot), **keywords} if keywords else form.schema_of(slot)
        filler.picks.pop(slot, None)
        return with_value(values, slot, self._generator.value(schema, slot, filler))

    def including(self, draft: Draft, slot: Slot) -> Draft:
        """The draft with a valid value in the slot, if it has none."""
        if value_at(draft.values, slot) is not ABSENT:
            return draft
        filler = self._filler_after(draft)
        return _with_filling(replace(draft, values=self._fill(draft.form, filler, draft.values, slot, {})), filler)

    def keeping_rules(self, draft: Draft, *, but: Rule | None = None) -> Draft:
        filler = self._filler_after(draft)
        values = self._solver(draft.form, filler).satisfy(self.rulebook(draft.form).rules(), draft.values, but=but)
        return _with_filling(replace(draft, values=values), filler)

    def _filler_after(self, draft: Draft) -> Filler:
        filler = Filler(self.supplies, draft.form, self.rulebook(draft.form), Wish())
        filler.scene.places = {each.place: draft.values.get(each.slot) for each in draft.route.variables}
        filler.scene.resources = {resource for pick in draft.picks.values() for resource in pick.resource.lineage}
        return filler

    def again(self, draft: Draft, twins: Mapping[Resource, Resource] | None = None) -> Draft:
        """The same request with new names in place of those we made up, on the twins of its resources."""
        values, picks = draft.values, dict(draft.picks)
        for slot, pick in draft.picks.items():
            if twins and pick.resource in twins and (other := _counterpart(pick, twins[pick.resource])):
                picks[slot] = other
                values = with_value(values, slot, coerced(draft.form.schema_of(slot), other.value))
        chance = self._generator.chance
        for slot in sorted(draft.invented):
            wanted = draft.form.input_at(generic(slot))
            schema = self.rulebook(draft.form).refine(wanted.slot, wanted.schema)
            allowed = self.supplies.limits.allows_realistic(draft.form, slot)
            value = realistic(wanted.words, schema, chance) if allowed else ABSENT
            value = invent(schema, chance) if value is ABSENT or value == value_at(values, slot) else value
            values = values if value is ABSENT else with_value(values, slot, value)
        intent = Intent.INVALID if draft.mutated or draft.raw_body is not None else Intent.VALID
        draft = replace(draft, note="") if draft.note.endswith(ALONE) else draft
        fresh = replace(
            draft, values=values, picks=picks, choices=(), after=(), pause=0, part=None, injection=None, intent=intent
        )
        return self.supplies.carrier.carry(fresh, [slot for slot in carried(draft) if slot != draft.mutated])


def _with_filling(draft: Draft, filler: Filler) -> Draft:
    """Adds the filler's picks and choices, less those whose values a rule has since replaced."""
    picks = {**draft.picks, **filler.picks}
    return replace(
        draft,
        picks={slot: pick for slot, pick in picks.items() if str(value_at(draft.values, slot)) == str(pick.value)},
        invented=frozenset(
            slot for slot in draft.invented | filler.invented if value_at(draft.values, slot) is not ABSENT
        ),
        choices=(*draft.choices, *filler.choices),
    )


def _counterpart(pick: Pick, twin: Resource) -> Pick | None:
    first = pick.earliest()
    records = sorted(twin.records, key=lambda record: record.shape is not first.record.shape)
    for record in records:
        if first.name in record.data if isinstance(record.data, dict) else first.name is None:
            return Pick(record, first.name)
    return None
