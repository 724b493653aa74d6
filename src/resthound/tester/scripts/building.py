"""Gets a success from an operation: producers first, to any depth, then what each refusal teaches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from resthound.model.http import NOT_FOUND
from resthound.model.slots import Location, Slot
from resthound.spec.names import IDENTIFIERS, words
from resthound.spec.routes import Role, Route
from resthound.tester import tuning
from resthound.tester.compose.binding import Binder
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.description.routes import is_destructive
from resthound.tester.graph.graph import Graph
from resthound.tester.graph.needs import Need
from resthound.tester.policy import Policy
from resthound.tester.protections.scope import is_long
from resthound.tester.scripts.refreshing import Refresher
from resthound.tester.scripts.script import Script
from resthound.tester.tuning import Mechanism, Tuning
from resthound.tester.world.drafts import Done
from resthound.tester.world.resources import Pick, Resource
from resthound.tester.world.world import World

_RETRIES = 6
_FRUITLESS_CALLS = 2  # of one producer for one need, before it is given up


@dataclass
class Builder:
    tuning: Tuning
    world: World
    graph: Graph
    binder: Binder
    composer: Composer
    policy: Policy
    refresher: Refresher
    random: Random

    def __post_init__(self) -> None:
        self._tried: Counter[object] = Counter()

    def _needs(self, route: Route, *, in_path: bool) -> list[tuple[Slot, Need]]:
        """Of the path's variables, or of the other inputs that it cannot do without."""
        form = self.composer.form(route)
        if in_path:
            found = [(each.slot, self.graph.need(route, form.input_at(each.slot))) for each in route.variables]
            return [(slot, need) for slot, need in found if need]
        others = [
            slot for slot in form.inputs if slot.location is not Location.PATH and not form.optional_holders(slot)
        ]
        found = [(slot, self.graph.need(route, form.inputs[slot])) for slot in others]
        return [(slot, need) for slot, need in found if need and need.nouns and not need.own]

    def is_starved(self, route: Route) -> bool:
        """Whether its path wants something that the API has a collection for, and that the pool lacks."""
        needs = [need for _, need in self._needs(route, in_path=True)]
        if route.is_item and route.operation.method in ("PUT", "POST"):  # it may create what it names
            needs = needs[:-1]
        return any(
            self.binder.promise(need) < tuning.WEAK_EDGE and self.graph.producers(need, tuning.LIKELY_EDGE)
            for need in needs
        )

    def provide(self, route: Route, above: Sequence[Route] = ()) -> Script[list[Resource]]:
        """Runs producers for what the pool lacks. Returns what they made, the latest first."""
        made: list[Resource] = []
        if not self.tuning.uses(Mechanism.GRAPH):
            return made
        form, path = self.composer.form(route), self._needs(route, in_path=True)
        for slot, need in [*path, *self._needs(route, in_path=False)]:
            guarded = self.policy.is_guarded(form, slot) and (need.variable is None or need.variable[1] is not None)
            is_target = bool(path) and need is path[-1][1]
            spare = is_target and (is_destructive(route) or (self.policy.needs_ours(route) and not guarded))
            if spare or guarded:
                if self.binder.has_spare(need) if spare else self.binder.has_ours(need, form, slot):
                    continue
                spare = True
            elif self.binder.promise(need) >= tuning.GOOD_ENOUGH_EDGE:
                continue
            for producer in self._producers(route, need, spare, above)[:2]:
                done = yield from self.produce(producer, made, (*above, route))
                if done and done.ok and (done.made or producer.shape == route.shape or not spare):
                    made[:0] = done.touched()[:1]
                    if self.binder.promise(need) >= tuning.GOOD_ENOUGH_EDGE:
                        break
                self._tried[producer, need.variable or need] += 1
        return made

    def _producers(self, route: Route, need: Need, spare: bool, above: Sequence[Route]) -> list[Route]:
        found = [each for each, _ in self.graph.producers(need)[:6]]
        creators = [each for each in found if each.role is Role.CREATE]
        if spare:
            found = creators or found[: self.binder.promise(need) < tuning.GOOD_ENOUGH_EDGE]
        if need.variable and not any(each.home == need.variable[1] for each in creators):
            # With no POST to its collection, a PUT to the item's own path is likely what creates it.
            found[:0] = [
                each
                for each in self.world.by_shape.get(need.variable[0], ())
                if each.operation.method in ("PUT", "POST")
            ]

        def is_worth_calling(producer: Route) -> bool:
            proven = producer.role is not Role.READ and self.world.operations[producer.key].recipes
            fruitless = self._tried[producer, need.variable or need]
            return self.policy.may_supply(producer) and fruitless < _FRUITLESS_CALLS * (
                tuning.PROVEN_PRODUCER_PATIENCE if proven else 1
            )

        return [each for each in found if each is not route and each not in above and is_worth_calling(each)]

    def produce(self, route: Route, focus: Sequence[Resource] = (), above: Sequence[Route] = ()) -> Script[Done | None]:
        """Gets a success from the operation, by the cheapest way known."""
        recipes = [each for each in self.world.operations[route.key].recipes if each.draft.is_live()]
        if recipes and not focus and route.role is not Role.READ and (recipes[-1].made or not route.is_item):
            done = yield self.composer.again(self.random.choice(recipes).draft)
            if done and done.ok:
                return done
        self._tried[route, "creating"] += 1
        return (
            yield from self.attempt(
                route, Wish(focus, creating=bool(above) and self._tried[route, "creating"] % 2 == 1), above
            )
        )

    def attempt(self, route: Route, wish: Wish, above: Sequence[Route] = ()) -> Script[Done | None]:
        made = yield from self.provide(route, above)
        wish = replace(wish, focus=[*made, *wish.focus])
        if self.composer.templates[route.key]:
            wish = replace(wish, template=self.composer.templates[route.key].popleft())
        done = None
        for _ in range(_RETRIES):
            done = yield from self.refresher.send(self.composer.compose(route, wish))
            if done is None or done.ok or not done.taught:
                break
            wish = replace(wish, focus=[*wish.focus, *done.touched()[:1]])
        return done

    def send_with(self, refused: Done, slot: Slot, pick: Pick) -> Script[Done | None]:
        """The refused request, on another resource."""
        draft, kept = refused.draft, refused.exchange.status not in NOT_FOUND
        wish = Wish(
            pick.resource.lineage,
            combination="required",
            given={slot: pick},
            template={
                each: value for each, value in draft.values.items() if each.location is not Location.PATH and kept
            },
        )
        draft = self.composer.compose(draft.route, wish)
        if draft.picks.get(slot) != pick:  # an inner variable has brought its own parent along
            return None
        return (yield from self.refresher.send(replace(draft, choices=())))


def may_be_its_key(pick: Pick, other_names: Sequence[str] = ()) -> bool:
    """Any other short value, such as a count, would name some other item by chance."""
    name = words(pick.name or "id") or ("",)
    is_named_so = name[-1] in (*IDENTIFIERS, *other_names) and pick.resource.nouns.issuperset(name[:-1])
    return is_named_so or is_long(pick.value)
