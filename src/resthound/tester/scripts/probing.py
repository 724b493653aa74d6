"""Spoils one thing in a request that worked. The mutation agent learns which ways pay on this server."""

from functools import lru_cache

from msgspec.structs import replace

from resthound.model.constraints import Present
from resthound.model.slots import BODY, Location, Slot
from resthound.model.steps import Intent
from resthound.tester.agents import Choice
from resthound.tester.campaign import Campaign, Script
from resthound.tester.drafts import Draft
from resthound.tester.filling import Wish
from resthound.tester.forms import Form
from resthound.tester.mutations import ENVELOPE, MUTATIONS, Mutation, may_be_fatal, mutate, mutations_for
from resthound.tester.routes import Role
from resthound.tester.scripts.reaching import attempt, is_live
from resthound.tester.scripts.twins import Rerun, history_of_target
from resthound.tester.scripts.walking import follow_up
from resthound.tester.settings import Mechanism
from resthound.tester.standings import Standing

_ENVELOPE_TRIES = 4  # one middleware serves many operations, so each broken envelope is tried early on a few
_SAMPLED = 24  # candidates weighed for each mutation


def probe(campaign: Campaign, standing: Standing) -> Script[None]:
    base = yield from _base(campaign, standing)
    draft = base and spoil(campaign, standing, base)
    if draft is None:
        return
    done = yield draft
    if done and (done.ok or done.cause) and standing.uses_up:
        standing.stage = None
    if (
        done
        and done.ok
        and draft.mutated
        and draft.choices
        and done.route.role is not Role.READ
        and campaign.uses(Mechanism.SEQUENCES)
    ):
        # The server has stored something odd, and often it is a later request that trips over it.
        name = draft.choices[0].action
        if draft.mutated.location is not Location.PATH:
            standing.tolerated += [(draft.mutated, each) for each in MUTATIONS if each.name == name]
        yield from follow_up(campaign, done)


def _base(campaign: Campaign, standing: Standing) -> Script[Draft | None]:
    """A request that would work if sent now; failing that, the best attempt."""
    route, composer = standing.route, campaign.composer
    if not standing.recipes:
        nearest = standing.nearest
        keep = nearest and is_live(nearest.draft) and campaign.random.random() < 0.7
        return composer.again(nearest.draft) if nearest and keep else composer.compose(route)
    if standing.stage and is_live(standing.stage):
        return composer.again(standing.stage)
    live = [recipe for recipe in standing.recipes if is_live(recipe.draft)]
    if route.role is Role.DELETE and route.is_item:
        standing.uses_up = True
    elif standing.uses_up is None and live and route.role is not Role.READ:
        repeated = yield replace(
            composer.again(live[-1].draft), intent=Intent.SEQUENCE, note="sent twice", after=(live[-1],)
        )
        standing.uses_up = bool(repeated and not repeated.ok)
    if standing.uses_up:
        return (yield from _set_stage(campaign, standing))
    if not live:
        done = yield from attempt(campaign, route, Wish())
        live = [done] if done and done.ok else []
    return composer.again(campaign.random.choice(live).draft) if live else None


def _set_stage(campaign: Campaign, standing: Standing) -> Script[Draft | None]:
    recipe = campaign.random.choice(standing.recipes)
    history = history_of_target(recipe)
    rerun = Rerun(campaign)
    if history and is_live(history[0].draft) and (yield from rerun.steps(history[:4])):
        standing.stage = rerun.draft(recipe.draft)
    else:
        standing.stage = campaign.composer.compose(standing.route)
    return standing.stage


@lru_cache(maxsize=4096)
def _candidates(form: Form) -> list[tuple[Slot, list[Mutation]]]:
    return [(slot, found) for slot, field in form.inputs.items() if (found := mutations_for(field))]


def exhaustion(campaign: Campaign, standing: Standing) -> float:
    """The share of the operation's mutations that have been tried."""
    count = sum(len(mutations) for _, mutations in _candidates(campaign.composer.form(standing.route)))
    return min(len(standing.mutated) / (count + len(ENVELOPE)), 1)


def family(form: Form, slot: Slot | None) -> object:
    """Inputs that likely share their handling code: `page` everywhere, or one variable in all paths below it."""
    if slot is None:
        return None
    if slot.location is Location.PATH:
        return next((each.place for each in form.route.variables if each.slot == slot), slot)
    if slot.location is Location.BODY:
        return (form.inputs[slot].owner or form.route.home, slot.pointer) if slot != BODY else BODY
    return slot


def spoil(campaign: Campaign, standing: Standing, base: Draft) -> Draft | None:
    """The most promising of a few mutations not yet tried on the operation."""
    random, form = campaign.random, base.form
    rules = [rule for rule in campaign.composer.rulebook(form).rules() if not isinstance(rule, Present)]
    for rule in rules if standing.recipes else ():  # in a request that fails anyway, a broken rule shows nothing
        if campaign.tried[standing, repr(rule)] < 2 and random.random() < 0.4 / (
            1 + campaign.tried[standing, repr(rule)]
        ):
            campaign.tried[standing, repr(rule)] += 1
            return replace(
                campaign.composer.keeping_rules(base, but=rule), intent=Intent.INVALID, note="breaks one rule"
            )
    slots = _candidates(form)
    options: list[tuple[Slot | None, str, float, Mutation | None]] = []
    for site, mutations in random.choices(slots, k=_SAMPLED) if slots else ():
        mutation = random.choice(mutations)
        if campaign.guard.late or not may_be_fatal(site, mutation):
            options.append((site, mutation.name, mutation.prior, mutation))
    options += [(None, name, prior, None) for name, prior, _ in random.sample(ENVELOPE, 2 if slots else 6)]

    def promise(option: tuple[Slot | None, str, float, Mutation | None]) -> float:
        slot, name, prior, _ = option
        if (slot, name) in standing.mutated:
            return random.random() * 1e-3
        agent, kin = campaign.team.mutation, family(form, slot)
        value = prior * 0.3 + agent.value("way", name) + agent.value(kin, "") / 2
        crowding = (1 + 0.6 * campaign.tried[kin, name]) * (1 + 0.12 * standing.attention[slot])
        if slot is None and campaign.tried[kin, name] < _ENVELOPE_TRIES and standing.recipes:
            crowding /= 3
        return float(max(value, 0.01) / crowding * (0.7 + 0.6 * random.random()))

    for slot, name, _, chosen in sorted(options, key=promise, reverse=True):
        standing.mutated.add((slot, name))
        draft = _apply(campaign, base, slot, name, chosen)
        if draft is not None and not campaign.guard.objects(draft):
            kin = family(form, slot)
            campaign.tried[kin, name] += 1
            standing.attention[slot] += 1
            choices = (Choice(campaign.team.mutation, "way", name), Choice(campaign.team.mutation, kin, ""))
            return replace(draft, choices=choices)
    return None


def _apply(campaign: Campaign, base: Draft, slot: Slot | None, name: str, mutation: Mutation | None) -> Draft | None:
    if slot is not None and mutation is not None:
        if campaign.composer.supplies.pinned.lookup(base.form, base.form.inputs[slot]):
            return None
        if campaign.guard.protect_existing and name != "something that does not exist" and campaign.guard.objects(base):
            return None  # another's name in capitals, or with a space after it, may still name it
        return mutate(campaign.composer.including(base, slot), slot, mutation, campaign.chance)
    spoil_envelope = next(make for title, _, make in ENVELOPE if title == name)
    draft = spoil_envelope(replace(base, intent=Intent.INVALID, note=name))
    return None if draft and draft.intent is Intent.CREDENTIALS and not campaign.brief.identities else draft
