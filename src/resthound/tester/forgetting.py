"""Bounds a long run's memory. Exchanges and resources refer to earlier ones, so without this none would be freed."""

import gc
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from resthound.model.http import Exchange, Request, Response
from resthound.tester.campaign import Campaign
from resthound.tester.drafts import Done, Entity

_EVERY = 10_000  # requests
_RECENT = 2_000  # requests that stay, since scripts under way may hold them
_NO_REQUEST = Request("", b"")


class Forgetter:
    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self._whole: list[Done] = []
        self._remembered: set[Entity] = set()

    def note(self, done: Done) -> None:
        if done.ok:  # only a success leaves a resource that refers back to it
            self._whole.append(done)
        if done.id % _EVERY == 0:
            self._forget(before=done.id - _RECENT)
            gc.collect()  # what was let go is cyclic, and Python seldom looks for that among old objects

    def _forget(self, before: int) -> None:
        """Keeps what a new request can build on, and enough of what the run created to delete it."""
        campaign = self._campaign
        needed = {step for done in set(self._in_use()) for step in done.case(changes=False, after=False)}
        needed.update(done for done in self._whole if done.id >= before)
        remembered = self._on_shelves() | _touched_by(needed)
        for entity in (self._remembered | _touched_by(self._whole)) - remembered:
            entity.changes, entity.referrers = [], []
        for done in self._whole:
            if done not in needed:
                _hollow(done)
        self._remembered = remembered
        self._whole = [done for done in self._whole if done in needed]
        campaign.pool.recognise_only(remembered)
        campaign.pool.created = [each for each in campaign.pool.created if not each.gone and campaign.deleters(each)]

    def _on_shelves(self) -> set[Entity]:
        return {each for shelf in self._campaign.pool.records.values() for one in shelf for each in one.entity.lineage}

    def _in_use(self) -> Iterator[Done]:
        for standing in self._campaign.standings.values():
            for done in filter(None, (standing.nearest, *standing.recipes)):
                yield from (done, *done.draft.prerequisites(done.id))
            yield from standing.stage.prerequisites(before=2**63) if standing.stage else ()
        for entity in self._on_shelves():
            yield from filter(None, (entity.birth, *entity.changes, *(record.done for record in entity.records)))


def _touched_by(exchanges: Iterable[Done]) -> set[Entity]:
    return {each for done in exchanges for entity in done.touched() for each in entity.lineage}


def _hollow(done: Done) -> None:
    done.draft = replace(done.draft, picks={}, choices=(), after=())
    old = done.exchange
    done.exchange = Exchange(old.id, _NO_REQUEST, Response(old.status, truncated=True), old.started, old.seconds)
