"""Deletes what the run created."""

from collections.abc import Iterator

from resthound.model.steps import Intent
from resthound.tester.campaign import Campaign, Script
from resthound.tester.drafts import Done, Entity
from resthound.tester.scripts.walking import delete

_DRAFTS = 8


def leftovers(campaign: Campaign) -> list[Entity]:
    """What is still there, and not inside something else of ours that can be deleted. Newest first."""
    campaign.pool.created = [entity for entity in campaign.pool.created if not entity.gone]
    removable = {entity for entity in campaign.pool.created if entity.strikes < 2 and campaign.deleters(entity)}
    return [
        entity
        for entity in reversed(campaign.pool.created)
        if entity in removable and removable.isdisjoint(entity.lineage[1:])
    ]


def _leftovers_and_latecomers(campaign: Campaign) -> Iterator[Entity]:
    """With several workers, requests that were in flight when cleaning began create more."""
    seen: set[Entity] = set()
    while batch := [entity for entity in leftovers(campaign) if entity not in seen]:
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
    refused = []
    for entity in _leftovers_and_latecomers(campaign):
        done = None if entity.gone else (yield from _remove(campaign, entity))
        if done and done.exchange.status in (404, 410):
            entity.deleted = True
        elif done and not done.ok:
            refused.append(entity)
    for entity in refused:  # a server that does not cascade wants the contents deleted first
        for inner in reversed(list(campaign.pool.created)):
            if not inner.gone and entity in inner.lineage:
                yield from _remove(campaign, inner)
