"""Valid requests to an operation that already works: aimed at what coverage lacks, else just different."""

from msgspec.structs import replace

from resthound.coverage.criteria import ERRONEOUS, INPUTS, Criterion, Item
from resthound.model.slots import Location, Slot
from resthound.model.steps import ANONYMOUS, Intent
from resthound.tester.campaign import Campaign, Script
from resthound.tester.composer import ACCEPT
from resthound.tester.drafts import Done, Draft
from resthound.tester.filling import Wish
from resthound.tester.mutations import MUTATIONS, mutate
from resthound.tester.routes import Role, Route
from resthound.tester.scripts.reaching import attempt, is_live, produce
from resthound.tester.scripts.walking import follow_up
from resthound.tester.settings import Mechanism
from resthound.tester.standings import Standing

_TRIES = 2  # for each uncovered item
_UNKNOWN = next(mutation for mutation in MUTATIONS if "does not exist" in mutation.name)
# Conditional requests are how HTTP itself says that these statuses come about.
_CONDITIONS = {"304": ("If-None-Match", "*"), "412": ("If-Match", '"1"'), "406": ("Accept", "application/x-unknown")}


def vary(campaign: Campaign, standing: Standing) -> Script[None]:
    """The combination tried least, so that the parameter agent's favourite does not crowd out the rest."""
    names = campaign.composer.combinations(campaign.composer.form(standing.route))
    name = min(names, key=lambda each: campaign.tried[standing, each] + campaign.random.random())
    campaign.tried[standing, name] += 1
    done = yield from attempt(campaign, standing.route, Wish(combination=name))
    if done and done.ok and done.route.role is not Role.READ and campaign.uses(Mechanism.SEQUENCES):
        yield from follow_up(campaign, done)


def uncovered(campaign: Campaign, standing: Standing) -> list[Item]:
    criteria = [each for each in Criterion if each is not Criterion.RESPONSE_PROPERTY]
    return [item for item in campaign.meter.missing(standing.route.key, criteria) if standing.aimed[item] < _TRIES]


def catch_up(campaign: Campaign, route: Route) -> Script[None]:
    """For an operation that had to wait until little budget is left: each of its inputs, then a success."""
    standing = campaign.standings[route.key]
    for _ in range(4 if campaign.uses(Mechanism.AIMING) else 0):
        if items := [item for item in uncovered(campaign, standing) if item.criterion in INPUTS]:
            yield from aim(campaign, standing, items)
    if not standing.recipes and campaign.may_send(route):
        yield from attempt(campaign, route, Wish())


def aim(campaign: Campaign, standing: Standing, items: list[Item]) -> Script[None]:
    item = min(
        items, key=lambda each: standing.aimed[each] + 0.7 * (each.status is not None) + campaign.random.random()
    )
    standing.aimed[item] += 1
    composer, route = campaign.composer, standing.route
    if item.flow is not None:
        done: Done | None = None
        for key in item.flow.steps:
            if campaign.may_send(step := campaign.routes[key]):
                wish = Wish(done.touched() if done else (), creating=key != item.flow.steps[-1])
                done = yield from attempt(campaign, step, wish)
    elif item.criterion is Criterion.INPUT_CONTENT_TYPE:
        yield from attempt(campaign, route, Wish(media_type=item.media_type))
    elif item.slot is not None:
        yield _with_inputs(campaign, standing, item, items)
    elif item.criterion is Criterion.OUTPUT_CONTENT_TYPE:
        yield composer.compose(route).with_literal(ACCEPT, item.media_type)
    else:
        yield from _aim_at_status(campaign, standing, item.status or "")


def _with_inputs(campaign: Campaign, standing: Standing, item: Item, items: list[Item]) -> Draft:
    """One request covers several parameters and values at once."""
    others = [each for each in items if each.criterion in (Criterion.PARAMETER, Criterion.PARAMETER_VALUE)]
    wanted = {each.slot: each for each in [*campaign.random.sample(others, min(len(others), 5)), item] if each.slot}
    draft = campaign.composer.compose(standing.route, Wish(combination="required", insist=frozenset(wanted)))
    for slot, each in wanted.items():
        if each.criterion is Criterion.PARAMETER_VALUE:
            draft = draft.with_literal(slot, each.value)
    return campaign.composer.keeping_rules(draft)


def _aim_at_status(campaign: Campaign, standing: Standing, status: str) -> Script[None]:
    route = standing.route
    recipe = next((each for each in reversed(standing.recipes) if is_live(each.draft)), None)
    base = campaign.composer.again(recipe.draft) if recipe else campaign.composer.compose(route)
    spoiled = replace(base, intent=Intent.INVALID, note=f"aimed at status {status}")
    if status == "401" or (status == ERRONEOUS and not route.variables):
        yield replace(spoiled, identity=ANONYMOUS, intent=Intent.CREDENTIALS)
    elif status in ("403", "404", "4XX", ERRONEOUS) and route.variables:
        variable = route.variables[-1] if standing.sent % 2 else campaign.random.choice(route.variables)
        if draft := mutate(base, variable.slot, _UNKNOWN, campaign.chance):
            yield draft
    elif status in _CONDITIONS:
        yield spoiled.with_literal(Slot.of(Location.HEADER, _CONDITIONS[status][0]), _CONDITIONS[status][1])
    elif status in ("400", "415", "422") and route.role is not Role.READ:
        yield replace(spoiled, raw_body=b"{", media_type="text/x-unknown" if status == "415" else base.media_type)
    elif status in ("200", "409") and route.role is not Role.READ and (done := (yield from produce(campaign, route))):
        yield replace(done.draft, intent=Intent.SEQUENCE, note="sent twice", after=(done,), choices=())
    elif status.startswith("2"):
        yield from attempt(campaign, route, Wish(creating=True))
