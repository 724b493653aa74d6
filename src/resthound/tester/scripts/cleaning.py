"""Deletes what the run created."""

from collections.abc import Iterator

from resthound.model.steps import Intent
from resthound.tester.campaign import Campaign, Script
from resthound.tester.drafts import Done, Entity
from resthound.tester.scripts.walking import delete

_DRAFTS = 8


def leftovers(campaign: Campaign, *, doubtful: bool = False) -> list[Entity]:
    """What is still there, and not inside something else of ours that can be deleted. Newest first.

    With `doubtful`, also what 404s suggest is gone: they may have been about a child, or a wrong field in the path.
    """
    campaign.pool.created = [entity for entity in campaign.pool.created if not entity.gone]
    removable = {each for each in campaign.pool.created if (doubtful or each.strikes < 2) and campaign.deleters(each)}
    return [
        entity
        for entity in reversed(campaign.pool.created)
        if entity in removable and removable.isdisjoint(entity.lineage[1:])
    ]


def _leftovers_and_latecomers(campaign: Campaign, seen: set[Entity], doubtful: bool) -> Iterator[Entity]:
    """With several workers, requests that were in flight when cleaning began create more."""
    while batch := [entity for entity in leftovers(campaign, doubtful=doubtful) if entity not in seen]:
        seen.update(batch)
        yield from batch


def _remove(campaign: Campaign, entity: Entity) -> Script[Done | None]:
    """A draft that names something else is not sent, and costs nothing."""
    for _ in range(_DRAFTS):
        campaign.team.epsilon = 0  # exploring would put the wrong field in the path, and take the 404 for "gone"
        if done := (yield from delete(campaign, entity, Intent.CLEAN_UP)):
            return done
    return None


def clean_up(campaign: Campaign) -> Script[None]:
    """What may be gone already gets the requests that the rest leaves over."""
    seen: set[Entity] = set()
    for doubtful in (False, True):
        yield from _remove_all(campaign, _leftovers_and_latecomers(campaign, seen, doubtful))


def _remove_all(campaign: Campaign, entities: Iterator[Entity]) -> Script[None]:
    refused = []
    for entity in entities:
        done = None if entity.gone else (yield from _remove(campaign, entity))
        if done and done.exchange.status in (404, 410):
            entity.deleted = True
        elif done and not done.ok:
            refused.append(entity)
    for entity in refused:  # a server that does not cascade wants the contents deleted first
        for inner in reversed(list(campaign.pool.created)):
            if not inner.gone and entity in inner.lineage:
                yield from _remove(campaign, inner)
