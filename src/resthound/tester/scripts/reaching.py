"""Gets a first success from an operation: producers first, to any depth, then what each refusal teaches."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from resthound.model.slots import BODY, Location, Slot
from resthound.tester.campaign import Campaign, Script
from resthound.tester.drafts import Done, Draft, Entity, Pick
from resthound.tester.filling import Wish
from resthound.tester.graph.needs import Need
from resthound.tester.guard import is_destructive
from resthound.tester.names import words_in
from resthound.tester.pool import is_usable
from resthound.tester.routes import Role, Route
from resthound.tester.settings import Mechanism
from resthound.tester.sources import defused

_RETRIES = 6
_GOOD_ENOUGH = 0.6
_FRUITLESS_CALLS = 2  # of one producer for one need, before it is given up
_VARIANTS = ("flags", "plain", "example")


def is_live(draft: Draft) -> bool:
    return not any(pick.record.retired or pick.entity.gone or pick.entity.strikes > 1 for pick in draft.picks.values())


def path_needs(campaign: Campaign, route: Route) -> list[Need]:
    form = campaign.composer.form(route)
    needs = (campaign.graph.need(route, form.input_at(variable.slot)) for variable in route.variables)
    return [need for need in needs if need]


def is_starved(campaign: Campaign, route: Route) -> bool:
    """Whether its path wants something that the API has a collection for, and that the pool lacks."""
    needs = path_needs(campaign, route)
    if route.is_item and route.operation.method in ("PUT", "POST"):  # it may create what it names
        needs = needs[:-1]
    return any(campaign.binder.promise(need) < 0.5 and campaign.graph.producers(need, 0.75) for need in needs)


def _body_needs(campaign: Campaign, route: Route) -> Iterator[Need]:
    form = campaign.composer.form(route)
    for slot, field in list(form.inputs.items()):
        if slot.location is not Location.PATH and not form.optional_holders(slot):
            need = campaign.graph.need(route, field)
            if need and need.nouns and not need.own:
                yield need


def provide(campaign: Campaign, route: Route, above: Sequence[Route] = ()) -> Script[list[Entity]]:
    """Runs producers for what the pool lacks. Returns what they made, the latest first."""
    made: list[Entity] = []
    if not campaign.uses(Mechanism.GRAPH):
        return made
    needs = path_needs(campaign, route)
    for need in [*needs, *_body_needs(campaign, route)]:
        spare = bool(needs) and need is needs[-1] and (is_destructive(route) or campaign.guard.needs_ours(route))
        if campaign.binder.has_spare(need) if spare else campaign.binder.promise(need) >= _GOOD_ENOUGH:
            continue
        for producer in _producers(campaign, route, need, spare, above)[:2]:
            done = yield from produce(campaign, producer, made, (*above, route))
            if done and done.ok and (done.made or producer.shape == route.shape or not spare):
                made[:0] = done.touched()[:1]
                if campaign.binder.promise(need) >= _GOOD_ENOUGH:
                    break
            campaign.tried[producer, need.variable or need] += 1
    return made


def _producers(campaign: Campaign, route: Route, need: Need, spare: bool, above: Sequence[Route]) -> list[Route]:
    found = [each for each, _ in campaign.graph.producers(need)[:6]]
    creators = [each for each in found if each.role is Role.CREATE]
    if spare:
        found = creators or found[: campaign.binder.promise(need) < _GOOD_ENOUGH]
    if need.variable and not any(each.home == need.variable[1] for each in creators):
        # With no POST to its collection, a PUT to the item's own path is likely what creates it.
        found[:0] = [
            each for each in campaign.by_shape.get(need.variable[0], ()) if each.operation.method in ("PUT", "POST")
        ]

    def is_worth_calling(producer: Route) -> bool:
        proven = producer.role is not Role.READ and campaign.standings[producer.key].recipes
        fruitless = campaign.tried[producer, need.variable or need]
        return campaign.may_send(producer) and fruitless < _FRUITLESS_CALLS * (3 if proven else 1)

    return [each for each in found if each is not route and each not in above and is_worth_calling(each)]


def produce(
    campaign: Campaign, route: Route, focus: Sequence[Entity] = (), above: Sequence[Route] = ()
) -> Script[Done | None]:
    """Gets a success from the operation, by the cheapest way known."""
    recipes = [each for each in campaign.standings[route.key].recipes if is_live(each.draft)]
    if recipes and not focus and route.role is not Role.READ and (recipes[-1].made or not route.is_item):
        done = yield campaign.composer.again(campaign.random.choice(recipes).draft)
        if done and done.ok:
            return done
    campaign.tried[route, "creating"] += 1
    return (
        yield from attempt(
            campaign, route, Wish(focus, creating=bool(above) and campaign.tried[route, "creating"] % 2 == 1), above
        )
    )


def attempt(campaign: Campaign, route: Route, wish: Wish, above: Sequence[Route] = ()) -> Script[Done | None]:
    made = yield from provide(campaign, route, above)
    wish = replace(wish, focus=[*made, *wish.focus])
    if campaign.templates[route.key]:
        wish = replace(wish, template=campaign.templates[route.key].popleft())
    done = None
    for _ in range(_RETRIES):
        done = yield campaign.composer.compose(route, wish)
        if done is None or done.ok or not done.taught:
            break
        wish = replace(wish, focus=[*wish.focus, *done.touched()[:1]])
    return done


def reach(campaign: Campaign, route: Route) -> Script[None]:
    standing = campaign.standings[route.key]
    focus: list[Entity] = []
    template = {}
    if (standing.stale and campaign.random.random() < 0.5) or (route.role is Role.DELETE and not route.is_item):
        before = yield from _warm_up(campaign, route)
        focus = before.touched() if before else []
        template = dict(before.draft.values) if before and before.route.shape == route.shape else {}
    elif standing.stale % 2 and route.role in (Role.CREATE, Role.WRITE):
        template = _as_read(campaign, route)
    given: dict[Slot, Pick] = {}
    if standing.stale and not focus and campaign.uses(Mechanism.GRAPH) and campaign.random.random() < 0.7:
        given = (yield from _make_to_match(campaign, route)) if route.role is Role.ACT else {}
        given = given or (yield from _make_afresh(campaign, route))
    discovering = campaign.uses(Mechanism.NAMES) and standing.stale >= 3 and campaign.random.random() < 0.3
    done = yield from attempt(campaign, route, Wish(focus, template=template, given=given, discovering=discovering))
    if done and done.ok:
        yield from _make_variants(campaign, done)
    else:
        standing.stale += 1
        standing.starved = campaign.uses(Mechanism.GRAPH) and is_starved(campaign, route)
    campaign.schedule.update(standing)


def _as_read(campaign: Campaign, route: Route) -> dict[Slot, Any]:
    """What a GET gave for one of the collection's items is often just what a PUT or POST wants."""
    for reader in campaign.by_shape.get(f"{route.home}/{{}}") or campaign.by_shape[route.shape]:
        for recipe in campaign.standings[reader.key].recipes[-1:] if reader.role is Role.READ else ():
            if recipe.exchange.response and isinstance(body := recipe.exchange.response.json(), dict):
                return {BODY: defused(body)}
    return {}


def _make_to_match(campaign: Campaign, route: Route) -> Script[dict[Slot, Pick]]:
    """Creates a resource with every field that the operation requires: a login needs a user's name and password."""
    form = campaign.composer.form(route)
    wanted = frozenset(slot for slot in form.inputs if len(slot.inner) == 1 and not form.optional_holders(slot))
    makers = [
        each.route
        for each in campaign.standings.values()
        if each.recipes and each.route.role is Role.CREATE and campaign.may_send(each.route)
        if len(wanted) > 1 and wanted <= campaign.composer.form(each.route).inputs.keys()
    ]
    if not makers:
        return {}
    done = yield from attempt(campaign, campaign.random.choice(makers), Wish(combination="required", insist=wanted))
    sent = [each for each in done.made.records if each.shape.sent and each.slot == BODY] if done and done.made else []
    return {slot: Pick(sent[0], slot.name) for slot in wanted if sent and is_usable(sent[0].data.get(slot.name))}


def _make_afresh(campaign: Campaign, route: Route) -> Script[dict[Slot, Pick]]:
    """A new value from each likely producer in turn: the pool's may be used up, out of date or of the wrong kind."""
    form = campaign.composer.form(route)
    slots = [slot for slot in form.inputs if slot.location is not Location.PATH and not form.optional_holders(slot)]
    options = [
        (slot, producer, edge)
        for slot in [each.slot for each in route.variables[-1:]] + slots
        if (need := campaign.graph.need(route, form.input_at(slot))) and need.identifying and not need.own
        for producer, edge in campaign.graph.producers(need, 0.75)[:4]
        if producer.role is not Role.READ and producer is not route
        if campaign.standings[producer.key].recipes and campaign.may_send(producer)
    ]
    if not options:
        return {}
    slot, producer, edge = min(options, key=lambda each: campaign.tried["afresh", route, each[2]] - each[2].score)
    campaign.tried["afresh", route, edge] += 1
    done = yield from produce(campaign, producer)
    shown = [record for record in campaign.pool.records.get(edge.offer.shape, ()) if record.done is done]
    name = edge.offer.name
    usable = [
        each for each in shown if (is_usable(each.data.get(name)) if isinstance(each.data, dict) else name is None)
    ]
    return {slot: Pick(usable[0], name, edge)} if usable else {}


def _make_variants(campaign: Campaign, done: Done) -> Script[None]:
    """What can be done with a resource often depends on how it was made, so a parent is made in several ways."""
    nouns = done.made.nouns if done.made else frozenset()
    below = sum(not nouns.isdisjoint(each.parents) for each in campaign.routes.values()) if nouns else 0
    if below >= 8 and not campaign.tried["variants", done.route]:
        campaign.tried["variants", done.route] += 1
        for combination in _VARIANTS:
            if combination in campaign.composer.combinations(done.draft.form):
                yield campaign.composer.compose(done.route, Wish(done.touched()[1:2], combination=combination))


def _warm_up(campaign: Campaign, route: Route) -> Script[Done | None]:
    """Changes a resource by one of the operation's neighbours, since it may need a state that nothing is in yet."""
    standing, done = campaign.standings[route.key], None
    response = standing.nearest.exchange.response if standing.nearest else None
    said = {word[:3] for word in words_in(response.text[:300])} if response else set()
    conflict = response is not None and response.status == 409  # then what is in the way may have to go first
    parent = route.variables[-1].place if route.variables else route.home
    neighbours = [
        each.route
        for each in campaign.standings.values()
        if each.recipes and each.route is not route and each.route.role is not Role.READ
        if each.route.role is not Role.DELETE or (conflict and each.route.home == route.home)
        if each.route.shape.startswith((parent, route.home)) and campaign.may_send(each.route)
    ]

    def closeness(other: Route) -> float:
        shared = len(other.vocabulary & route.vocabulary) - 0.3 * len(other.vocabulary - route.vocabulary)
        named = any(word[:3] in said for word in other.tail if word not in route.vocabulary)
        return (
            shared
            + 2 * (other.shape == route.shape or other.role is Role.DELETE)
            + named
            - 0.7 * campaign.tried[route, other]
            + campaign.random.random()
        )

    for other in sorted(neighbours, key=closeness, reverse=True)[
        : 1 + (standing.stale > 3 and campaign.allowance > 30)
    ]:
        campaign.tried[route, other] += 1
        result = yield from produce(campaign, other, done.touched() if done else ())
        done = result if result and result.ok else done
    return done
