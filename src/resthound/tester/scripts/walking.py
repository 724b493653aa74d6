"""Moves from one request to the next on the same resources."""

from collections.abc import Sequence

from msgspec.structs import replace

from resthound.model.steps import Intent
from resthound.tester.campaign import Campaign, Script
from resthound.tester.drafts import Done, Draft, Entity
from resthound.tester.filling import Wish
from resthound.tester.routes import Role, Route


def out_of_turn(draft: Draft, note: str, after: Sequence[Done]) -> Draft:
    return replace(draft, intent=Intent.SEQUENCE, note=note, after=(*draft.after, *after), choices=())


def next_route(campaign: Campaign, previous: Route, entity: Entity, *, deleting: bool) -> Route | None:
    """An operation that works on the resource, favouring pairs of operations that have seldom been tried."""
    routes = [
        route
        for noun in sorted(entity.nouns)
        for route in campaign.users.get(noun, ())
        if campaign.may_send(route) and (deleting or route.role is not Role.DELETE)
    ]
    routes = campaign.random.sample(routes, min(len(routes), 12))

    def promise(route: Route) -> float:
        near = 1.5 if route.home == previous.home else 1.0
        slow = (1 + campaign.standings[route.key].slow) ** 2
        return near * (0.5 + campaign.random.random()) / (1 + campaign.tried["then", previous, route]) / slow

    route = max(routes, key=promise, default=None)
    campaign.tried["then", previous, route] += 1
    return route


def involves(draft: Draft, focus: Sequence[Entity]) -> bool:
    return any(entity in focus for pick in draft.picks.values() for entity in pick.entity.lineage)


def using(campaign: Campaign, route: Route, focus: Sequence[Entity], *, deleted: bool = False) -> Draft | None:
    draft = campaign.composer.compose(route, Wish(focus, wants_deleted=deleted))
    return draft if involves(draft, focus) or (route.role is Role.READ and not route.variables) else None


def follow_up(campaign: Campaign, start: Done, *, at_least: int = 0) -> Script[None]:
    """Walks on from a change: reads it back, builds on it, then builds on what that made."""
    random, focus, previous = campaign.random, start.touched(), start
    stride = campaign.allowance / 45  # longer walks where the budget allows
    for _ in range(max(at_least, min(int(stride + random.random()), 3))):
        if not focus:
            return
        entity = focus[0] if random.random() < 0.7 else random.choice(focus)
        route = next_route(campaign, previous.route, entity, deleting=random.random() < 0.1)
        draft = route and using(campaign, route, [entity, *focus])
        done = (yield replace(draft, after=(previous,))) if draft else None
        if done and done.ok and done.route.role is not Role.READ:
            focus, previous = list(dict.fromkeys([*done.touched()[:1], *focus]))[:5], done


def delete(campaign: Campaign, entity: Entity, intent: Intent = Intent.VALID) -> Script[Done | None]:
    for route in campaign.deleters(entity)[:2]:
        standing = campaign.standings[route.key]
        draft = campaign.composer.compose(route, Wish([entity], combination=None if standing.stale else "required"))
        if draft.target is entity:
            return (yield replace(draft, intent=intent))
    return None
