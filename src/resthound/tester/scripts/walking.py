"""Moves from one request to the next on the same resources."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from resthound.model.slots import Location, Slot
from resthound.model.steps import Intent
from resthound.spec.routes import Role, Route
from resthound.tester import tuning
from resthound.tester.agents import Team
from resthound.tester.brief import Clock
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.policy import Policy
from resthound.tester.scripts.refreshing import Refresher
from resthound.tester.scripts.script import Script
from resthound.tester.world.drafts import Done, Draft, Sent
from resthound.tester.world.resources import Pick, Resource
from resthound.tester.world.world import World

_ON_ITS_OWN_KIND = 6  # times that an operation follows itself, which is seldom more than the same request again


@dataclass
class Walker:
    clock: Clock
    world: World
    composer: Composer
    policy: Policy
    team: Team
    refresher: Refresher
    random: Random

    def __post_init__(self) -> None:
        self._tried: Counter[object] = Counter()

    def next_route(self, previous: Route, resource: Resource, *, deleting: bool) -> Route | None:
        """An operation that works on the resource, favouring pairs of operations that have seldom been tried."""
        routes = [
            route
            for noun in sorted(resource.nouns)
            for route in self.world.users.get(noun, ())
            if self.policy.may_send(route) and (deleting or route.role is not Role.DELETE)
            if route is not previous or route.is_item or self._tried["then", previous, route] < _ON_ITS_OWN_KIND
        ]
        routes = self.random.sample(routes, min(len(routes), 12))

        def promise(route: Route) -> float:
            near = tuning.SAME_HOME_PULL if route.home == previous.home else 1.0
            slow = (1 + self.world.operations[route.key].slow) ** 2
            return (
                near
                * (tuning.WALK_NOISE_FLOOR + self.random.random())
                / (1 + self._tried["then", previous, route])
                / slow
            )

        route = max(routes, key=promise, default=None)
        self._tried["then", previous, route] += 1
        return route

    def using(self, route: Route, focus: Sequence[Resource], *, deleted: bool = False) -> Draft | None:
        draft = self.composer.compose(route, Wish(focus, wants_deleted=deleted))
        return draft if involves(draft, focus) or (route.role is Role.READ and not route.variables) else None

    def follow_up(self, start: Sent, *, at_least: int = 0) -> Script[None]:
        """Walks on from a change: reads it back, builds on it, then builds on what that made."""
        random, focus, previous = self.random, start.touched(), start
        stride = self.clock.per_operation / tuning.BUDGET_PER_STEP  # longer walks where the budget allows
        for _ in range(max(at_least, min(int(stride + random.random()), 3))):
            if not focus:
                return
            resource = focus[0] if random.random() < tuning.STAY_CHANCE else random.choice(focus)
            route = self.next_route(previous.route, resource, deleting=random.random() < tuning.DELETE_CHANCE)
            draft = route and self.using(route, [resource, *focus])
            done = (yield replace(draft, after=(previous.id,))) if draft else None
            if done and done.ok and done.route.role is not Role.READ:
                focus, previous = list(dict.fromkeys([*done.touched()[:1], *focus]))[:5], done

    def addressing(self, route: Route, resource: Resource, identity: str | None = None) -> Draft | None:
        """The least request to the resource, as its owner by default. It is named by the field that has worked."""
        given: Mapping[Slot, Pick] = {}
        for recipe in self.world.operations[route.key].recipes:
            if (other := recipe.draft.target) and not other.nouns.isdisjoint(resource.nouns):
                twins = dict(zip(other.lineage, resource.lineage, strict=False))
                picks = self.composer.again(recipe.draft, twins).picks.items()
                given = {
                    slot: pick
                    for slot, pick in picks
                    if slot.location is Location.PATH and pick.resource in resource.lineage
                } or given
        self.team.epsilon = 0  # until the next request: exploring would put the wrong field in the path
        wish = Wish(
            [resource],
            combination=None if self.world.operations[route.key].stale else "required",
            given=given,
            identity=identity or resource.owner,
        )
        draft = self.composer.compose(route, wish)
        return draft if draft.target is resource else None

    def read(self, resource: Resource, intent: Intent, identity: str | None = None) -> Script[Done | None]:
        """Reads a resource back. None if no operation can."""
        for route in [each for each in self.world.item_routes(resource, Role.READ) if each.operation.method == "GET"][
            :2
        ]:
            if draft := self.addressing(route, resource, identity):
                return (yield replace(draft, intent=intent))
        return None

    def delete(
        self, resource: Resource, intent: Intent = Intent.VALID, after: Sequence[Sent] = ()
    ) -> Script[Done | None]:
        for route in self.world.deleters(resource)[:2]:
            state = self.world.operations[route.key]
            draft = self.composer.compose(route, Wish([resource], combination=None if state.stale else "required"))
            if draft.target is resource:
                draft = replace(draft, intent=intent, after=tuple(each.id for each in after))
                return (yield from self.refresher.send(draft))
        return None


def out_of_turn(draft: Draft, note: str, after: Sequence[Sent]) -> Draft:
    return replace(
        draft, intent=Intent.SEQUENCE, note=note, after=(*draft.after, *(each.id for each in after)), choices=()
    )


def involves(draft: Draft, focus: Sequence[Resource]) -> bool:
    return any(resource in focus for pick in draft.picks.values() for resource in pick.resource.lineage)
