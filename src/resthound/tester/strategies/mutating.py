"""Spoils one thing in a request that worked. The mutation agent learns which ways pay on this server."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from random import Random

from msgspec.structs import replace

from resthound.model.constraints import Present
from resthound.model.slots import BODY, Location, Slot
from resthound.model.steps import Intent
from resthound.spec.routes import Role
from resthound.tester import tuning
from resthound.tester.agents import Choice, Team
from resthound.tester.brief import Brief, Clock
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.compose.mutations import BY_NAME, ENVELOPE, Mutation, may_be_fatal, mutate, mutations_for
from resthound.tester.compose.values.scalars import Chance
from resthound.tester.description.forms import Form, family
from resthound.tester.policy import Policy
from resthound.tester.scripts.building import Builder
from resthound.tester.scripts.rerun import Rerun
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.walking import Walker
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.tuning import Mechanism, Tuning
from resthound.tester.world.drafts import Draft
from resthound.tester.world.operations import OperationState
from resthound.tester.world.world import World

_ENVELOPE_TRIES = 4  # one middleware serves many operations, so each broken envelope is tried early on a few
# Each handler takes its body apart by itself, so how others bore these says nothing of it.
_PER_HANDLER = ("a list", "with an unknown field", "an empty object", "an empty body", "JSON with NaN")
_SHAPES_OWED_AFTER = 6  # mutations of an operation; from then on, those above no longer wait for their luck
_SAMPLED = 24  # candidates weighed for each mutation


@dataclass(slots=True)
class _Work:
    """How far the mutating of one operation has come."""

    stage: Draft | None = None  # a request set up to work once, for mutations to use until one of them does
    uses_up: bool | None = None  # whether the same request fails the second time; None until tried
    mutated: set[tuple[Slot | None, str]] = field(default_factory=set)
    attention: Counter[Slot | None] = field(default_factory=Counter)


@dataclass
class Mutating(Strategy):
    brief: Brief
    tuning: Tuning
    clock: Clock
    world: World
    composer: Composer
    policy: Policy
    team: Team
    builder: Builder
    walker: Walker
    random: Random
    chance: Chance

    def __post_init__(self) -> None:
        self._tried: Counter[object] = Counter()
        self._work: defaultdict[OperationState, _Work] = defaultdict(_Work)

    def on_turn(self, state: OperationState) -> Script[None] | None:
        chance, share = self.random.random(), self.tuning.mutation_share
        if not state.recipes:
            share = share or min(
                tuning.UNREACHED_MUTATION_CHANCE + tuning.MUTATION_CHANCE_PER_FAILURE * state.stale,
                tuning.MOST_UNREACHED_MUTATION_CHANCE,
            )
        return (
            self._mutate_one(state)
            if chance < (share or tuning.MUTATION_CHANCE - tuning.EXHAUSTION_DISCOUNT * self._exhaustion(state))
            else None
        )

    def _mutate_one(self, state: OperationState) -> Script[None]:
        base = yield from self._base(state)
        base = base and (self.policy.amend(base) or base)
        draft = base and self._spoil(state, base)
        if draft is None:
            return
        done = yield draft
        if done and (done.ok or done.cause) and self._work[state].uses_up:
            self._work[state].stage = None
        if (
            done
            and done.ok
            and draft.mutated
            and draft.choices
            and done.route.role is not Role.READ
            and self.tuning.uses(Mechanism.SEQUENCES)
        ):
            # The server has stored something odd, and often it is a later request that trips over it.
            name = draft.choices[0].action
            if draft.mutated.location is not Location.PATH:
                state.tolerated += [(draft.mutated, name)] if name in BY_NAME else []
            yield from self.walker.follow_up(done)

    def _base(self, state: OperationState) -> Script[Draft | None]:
        """A request that would work if sent now; failing that, the best attempt."""
        route, composer = state.route, self.composer
        if not state.recipes:
            nearest = state.nearest
            keep = nearest and nearest.draft.is_live() and self.random.random() < tuning.NEAREST_MISS_CHANCE
            return composer.again(nearest.draft) if nearest and keep else composer.compose(route)
        if (stage := self._work[state].stage) and stage.is_live():
            return composer.again(stage)
        live = state.live_recipes()
        if route.role is Role.DELETE and route.is_item:
            self._work[state].uses_up = True
        elif self._work[state].uses_up is None and live and route.role is not Role.READ:
            repeated = yield replace(
                composer.again(live[-1].draft), intent=Intent.SEQUENCE, note="sent twice", after=(live[-1].id,)
            )
            self._work[state].uses_up = bool(repeated and not repeated.ok)
            if repeated and repeated.made and repeated.draft.invented:  # and once with the very same names
                yield replace(repeated.draft, after=(repeated.id,))
        if self._work[state].uses_up:
            return (yield from self._set_stage(state))
        if not live:
            done = yield from self.builder.attempt(route, Wish())
            live = [done] if done and done.ok else []
        return composer.again(self.random.choice(live).draft) if live else None

    def _set_stage(self, state: OperationState) -> Script[Draft | None]:
        recipe = self.random.choice(state.recipes)
        history = self.world.history.of_target(recipe)
        rerun = Rerun(self.composer)
        if history and history[0].draft.is_live() and (yield from rerun.steps(history[:4])):
            self._work[state].stage = rerun.draft(recipe.draft)
        else:
            self._work[state].stage = self.composer.compose(state.route)
        return self._work[state].stage

    def _exhaustion(self, state: OperationState) -> float:
        """The share of the operation's mutations that have been tried."""
        count = sum(len(mutations) for _, mutations in _candidates(self.composer.form(state.route)))
        return min(len(self._work[state].mutated) / (count + len(ENVELOPE)), 1)

    def _spoil(self, state: OperationState, base: Draft) -> Draft | None:
        """The most promising of a few mutations not yet tried on the operation."""
        random, form = self.random, base.form
        rules = [rule for rule in self.composer.rulebook(form).rules() if not isinstance(rule, Present)]
        for rule in rules if state.recipes else ():  # in a request that fails anyway, a broken rule shows nothing
            if self._tried[state, repr(rule)] < 2 and random.random() < tuning.BREAK_RULE_CHANCE / (
                1 + self._tried[state, repr(rule)]
            ):
                self._tried[state, repr(rule)] += 1
                return replace(
                    self.composer.keeping_rules(base, but=rule), intent=Intent.INVALID, note="breaks one rule"
                )
        slots = _candidates(form)
        options: list[tuple[Slot | None, str, float, Mutation | None]] = []
        for site, mutations in random.choices(slots, k=_SAMPLED) if slots else ():
            mutation = random.choice(mutations)
            if self.clock.late or not may_be_fatal(site, mutation):
                options.append((site, mutation.name, mutation.prior, mutation))
        if state.recipes and BODY in form.inputs:
            whole = next((mutations for site, mutations in slots if site == BODY), ())
            options += [(BODY, each.name, 1.0, each) for each in whole if each.name in _PER_HANDLER]
            options += [(None, name, 1.0, None) for name, _, _ in ENVELOPE if name in _PER_HANDLER]
        options += [(None, name, prior, None) for name, prior, _ in random.sample(ENVELOPE, 2 if slots else 6)]

        def promise(option: tuple[Slot | None, str, float, Mutation | None]) -> float:
            slot, name, prior, _ = option
            if (slot, name) in self._work[state].mutated:
                return random.random() * tuning.TRIED_MUTATION_PROMISE
            is_shape = slot in (BODY, None) and name in _PER_HANDLER
            if is_shape and len(self._work[state].mutated) >= _SHAPES_OWED_AFTER:
                return math.inf
            agent, kin = self.team.mutation, family(form, slot)
            value = prior * tuning.MUTATION_PRIOR_WEIGHT + agent.value("way", name) + agent.value(kin, "") / 2
            elsewhere = 0 if is_shape else self._tried[kin, name]
            crowding = (1 + tuning.FAMILY_CROWDING * elsewhere) * (
                1 + tuning.SLOT_CROWDING * self._work[state].attention[slot]
            )
            if slot is None and name not in _PER_HANDLER and self._tried[kin, name] < _ENVELOPE_TRIES and state.recipes:
                crowding /= tuning.ENVELOPE_HEAD_START
            return float(
                max(value, tuning.LEAST_MUTATION_PROMISE)
                / crowding
                * (tuning.MUTATION_NOISE_FLOOR + tuning.MUTATION_NOISE * random.random())
            )

        for slot, name, _, chosen in sorted(options, key=promise, reverse=True):
            self._work[state].mutated.add((slot, name))
            draft = self._apply(base, slot, name, chosen)
            if draft is not None and self.policy.amend(draft):
                kin = family(form, slot)
                self._tried[kin, name] += 1
                self._work[state].attention[slot] += 1
                choices = (Choice(self.team.mutation, "way", name), Choice(self.team.mutation, kin, ""))
                return replace(draft, choices=choices)
        return None

    def _apply(self, base: Draft, slot: Slot | None, name: str, mutation: Mutation | None) -> Draft | None:
        if slot is not None and mutation is not None:
            return mutate(self.composer.including(base, slot), slot, mutation, self.chance)
        spoil_envelope = next(make for title, _, make in ENVELOPE if title == name)
        draft = spoil_envelope(replace(base, intent=Intent.INVALID, note=name))
        return None if draft and draft.intent is Intent.CREDENTIALS and not self.brief.identities else draft


@lru_cache(maxsize=4096)
def _candidates(form: Form) -> list[tuple[Slot, list[Mutation]]]:
    return [(slot, found) for slot, wanted in form.inputs.items() if (found := mutations_for(wanted))]
