"""Builds a chain of requests on a new resource that is odd, or that is deleted from under it."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from resthound.model.slots import Slot
from resthound.spec.routes import Role, Route
from resthound.tester import tuning
from resthound.tester.compose.binding import Binder
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.compose.mutations import BY_NAME, mutate
from resthound.tester.compose.values.scalars import Chance
from resthound.tester.graph.graph import Graph
from resthound.tester.policy import Policy
from resthound.tester.scripts.building import Builder
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.walking import Walker, involves, out_of_turn
from resthound.tester.world.drafts import Done, Draft, Sent
from resthound.tester.world.resources import Resource
from resthound.tester.world.world import World

AFTER_DELETE = "after something that it needs was deleted"


@dataclass
class Chains:
    world: World
    graph: Graph
    binder: Binder
    composer: Composer
    policy: Policy
    builder: Builder
    walker: Walker
    random: Random
    chance: Chance

    def __post_init__(self) -> None:
        self._tried: Counter[object] = Counter()

    def on_something_odd(self, recipe: Done) -> Script[None]:
        steps = self.chain_of(recipe)
        support = self._support(steps, lambda maker: bool(self.world.operations[maker.key].tolerated))
        draft = support and self._odd(support[0], recipe.route)
        made = (yield draft) if draft else None
        if support and made and made.made:
            last, _ = yield from self._build_on(made, steps, support[1])
            if last is not made:
                yield from self.walker.follow_up(last, at_least=2)

    def on_something_deleted(self, recipe: Done) -> Script[None]:
        steps = self.chain_of(recipe)
        support = self._support(
            steps,
            lambda maker: any(
                each.made and self.world.deleters(each.made) for each in self.world.operations[maker.key].recipes
            ),
        )
        made = (yield from self.builder.produce(support[0])) if support else None
        if support is None or made is None or made.made is None:
            return
        last, focus = yield from self._build_on(made, steps[:-1] or steps, support[1])
        final = self.composer.compose(recipe.route, Wish(focus, template=recipe.draft.values))
        deleted = yield from self.walker.delete(made.made)
        if deleted and deleted.ok:
            done = yield out_of_turn(final, AFTER_DELETE, [last, deleted])
            yield from self.walker.follow_up(done if done and done.ok else last, at_least=2)

    def chain_of(self, recipe: Done) -> list[Sent]:
        """What made the request's resource and brought it to the state that the request needs, then the request."""
        history = self.world.history.of_target(recipe)
        # A payment stands on an order, and what the order refers to matters to both.
        holder = (
            next((each for each in history[0].touched()[1:] if each.birth and each.changes), None) if history else None
        )
        creation = self.world.history.creation(holder)
        changes = {done.route: done for done in history[1:] if done.route.role is not Role.DELETE}
        own = [*history[:1], *sorted(changes.values(), key=lambda done: done.id)[-4:], recipe]
        if holder and creation and creation.draft.picks:
            return [creation, *self.world.history.find(holder.changes_before(history[0].id)[-2:]), *own]
        return own

    def _support(self, steps: list[Sent], suits: Callable[[Route], bool]) -> tuple[Route, Slot] | None:
        """An operation that creates something which one of the steps can be given, and the input that takes it."""
        options = [option for option in self._references(steps) if suits(option[0])]
        route = steps[-1].route
        best = min(options, key=lambda option: self._tried[route, option] + self.random.random(), default=None)
        self._tried[route, best] += 1
        return best

    def _references(self, steps: list[Sent]) -> Iterator[tuple[Route, Slot]]:
        for step in steps:
            for slot, wanted in list(step.draft.form.inputs.items()):
                need = self.graph.need(step.route, wanted)
                if need and need.identifying and not need.own and self.binder.promise(need) > tuning.SURE_EDGE:
                    for maker, _ in self.graph.producers(need, tuning.SURE_EDGE)[:1]:
                        if (
                            maker.role is Role.CREATE
                            and self.world.operations[maker.key].recipes
                            and self.policy.may_send(maker)
                        ):
                            yield maker, slot

    def _odd(self, maker: Route, consumer: Route) -> Draft | None:
        """A request that is odd in one way wherever the server tolerates that, and in other ways here and there."""
        state, random = self.world.operations[maker.key], self.random
        recipes = state.live_recipes()
        tolerated = [(slot, BY_NAME[name]) for slot, name in state.tolerated]
        if not recipes:
            return None
        ways = dict.fromkeys(mutation for _, mutation in tolerated)
        way = min(ways, key=lambda each: self._tried[consumer, maker, each.name] + (1 + random.random()) / each.prior)
        self._tried[consumer, maker, way.name] += 1
        others = [each for each in random.sample(tolerated, len(tolerated)) if each[1].prior >= tuning.STRONG_MUTATION]
        chosen = dict([*others[:3], *(each for each in tolerated if each[1] is way)])
        draft = self.composer.again(random.choice(recipes).draft)
        for slot, mutation in chosen.items():
            if slot in draft.form.inputs and slot not in draft.picks and slot.inner:
                draft = mutate(self.composer.including(draft, slot), slot, mutation, self.chance) or draft
        return draft

    def _build_on(self, made: Done, steps: list[Sent], slot: Slot) -> Script[tuple[Done, list[Resource]]]:
        """Composes each step anew, with the inputs that it had, wherever it can rest on the new resource."""
        last, focus = made, made.touched()
        for step in steps:
            insist = frozenset([slot] if slot in step.draft.form.inputs else [])
            wish = Wish(focus, insist=insist, template=step.draft.values)
            draft = self.composer.compose(step.route, wish) if step.route is not made.route else None
            done = (yield replace(draft, after=(last.id,))) if draft and involves(draft, focus) else None
            if done and done.ok:
                last, focus = done, [*filter(None, [done.made]), *focus]
        return last, focus
