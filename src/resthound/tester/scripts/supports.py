"""Builds a chain of requests on a new resource that is odd, or that is deleted from under it."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from resthound.model.slots import Slot
from resthound.tester.campaign import Campaign, Script
from resthound.tester.drafts import Done, Draft, Entity
from resthound.tester.filling import Wish
from resthound.tester.mutations import mutate
from resthound.tester.routes import Role, Route
from resthound.tester.scripts.reaching import is_live, produce
from resthound.tester.scripts.twins import history_of_target
from resthound.tester.scripts.walking import delete, follow_up, involves, out_of_turn

AFTER_DELETE = "after something that it needs was deleted"


def on_something_odd(campaign: Campaign, recipe: Done) -> Script[None]:
    steps = chain_of(recipe)
    support = _support(campaign, steps, lambda maker: bool(campaign.standings[maker.key].tolerated))
    draft = support and _odd(campaign, support[0], recipe.route)
    made = (yield draft) if draft else None
    if support and made and made.made:
        last, _ = yield from _build_on(campaign, made, steps, support[1])
        if last is not made:
            yield from follow_up(campaign, last, at_least=2)


def on_something_deleted(campaign: Campaign, recipe: Done) -> Script[None]:
    steps = chain_of(recipe)
    support = _support(
        campaign,
        steps,
        lambda maker: any(each.made and campaign.deleters(each.made) for each in campaign.standings[maker.key].recipes),
    )
    made = (yield from produce(campaign, support[0])) if support else None
    if support is None or made is None or made.made is None:
        return
    last, focus = yield from _build_on(campaign, made, steps[:-1] or steps, support[1])
    final = campaign.composer.compose(recipe.route, Wish(focus, template=recipe.draft.values))
    deleted = yield from delete(campaign, made.made)
    if deleted and deleted.ok:
        done = yield out_of_turn(final, AFTER_DELETE, [last, deleted])
        yield from follow_up(campaign, done if done and done.ok else last, at_least=2)


def chain_of(recipe: Done) -> list[Done]:
    """What made the request's resource and brought it to the state that the request needs, then the request."""
    history = history_of_target(recipe)
    # A payment stands on an order, and what the order refers to matters to both.
    holder = next((each for each in history[0].touched()[1:] if each.birth and each.changes), None) if history else None
    if holder and holder.birth and holder.birth.draft.picks:
        return [holder.birth, *holder.changes_before(history[0].id)[-2:], history[0], recipe]
    changes = {done.route: done for done in history[1:] if done.route.role is not Role.DELETE}
    return [*history[:1], *sorted(changes.values(), key=lambda done: done.id)[-4:], recipe]


def _support(campaign: Campaign, steps: list[Done], suits: Callable[[Route], bool]) -> tuple[Route, Slot] | None:
    """An operation that creates something which one of the steps can be given, and the input that takes it."""
    options = [option for option in _references(campaign, steps) if suits(option[0])]
    route = steps[-1].route
    best = min(options, key=lambda option: campaign.tried[route, option] + campaign.random.random(), default=None)
    campaign.tried[route, best] += 1
    return best


def _references(campaign: Campaign, steps: list[Done]) -> Iterator[tuple[Route, Slot]]:
    for step in steps:
        for slot, field in list(step.draft.form.inputs.items()):
            need = campaign.graph.need(step.route, field)
            if need and need.identifying and not need.own and campaign.binder.promise(need) > 0.8:
                for maker, _ in campaign.graph.producers(need, 0.8)[:1]:
                    if maker.role is Role.CREATE and campaign.standings[maker.key].recipes and campaign.may_send(maker):
                        yield maker, slot


def _odd(campaign: Campaign, maker: Route, consumer: Route) -> Draft | None:
    """A request that is odd in one way wherever the server tolerates that, and in other ways here and there."""
    standing, random = campaign.standings[maker.key], campaign.random
    recipes = [each for each in standing.recipes if is_live(each.draft)]
    if not recipes:
        return None
    ways = dict.fromkeys(mutation for _, mutation in standing.tolerated)
    way = min(ways, key=lambda each: campaign.tried[consumer, maker, each.name] + (1 + random.random()) / each.prior)
    campaign.tried[consumer, maker, way.name] += 1
    others = [each for each in random.sample(standing.tolerated, len(standing.tolerated)) if each[1].prior >= 0.7]
    chosen = dict([*others[:3], *(each for each in standing.tolerated if each[1] is way)])
    draft = campaign.composer.again(random.choice(recipes).draft)
    for slot, mutation in chosen.items():
        if slot in draft.form.inputs and slot not in draft.picks and slot.inner:
            draft = mutate(campaign.composer.including(draft, slot), slot, mutation, campaign.chance) or draft
    return draft


def _build_on(campaign: Campaign, made: Done, steps: list[Done], slot: Slot) -> Script[tuple[Done, list[Entity]]]:
    """Composes each step anew, with the inputs that it had, wherever it can rest on the new resource."""
    last, focus = made, made.touched()
    for step in steps:
        insist = frozenset([slot] if slot in step.draft.form.inputs else [])
        wish = Wish(focus, insist=insist, template=step.draft.values)
        draft = campaign.composer.compose(step.route, wish) if step.route is not made.route else None
        done = (yield replace(draft, after=(last,))) if draft and involves(draft, focus) else None
        if done and done.ok:
            last, focus = done, [*filter(None, [done.made]), *focus]
    return last, focus
