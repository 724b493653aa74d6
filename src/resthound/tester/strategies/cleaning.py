"""Deletes what the run created."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from resthound.model.http import NOT_FOUND
from resthound.model.steps import Intent
from resthound.tester.brief import Brief, Clock
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.walking import Walker
from resthound.tester.strategies.strategy import Share, Strategy
from resthound.tester.world.drafts import Done
from resthound.tester.world.resources import Resource
from resthound.tester.world.world import World

_DRAFTS = 8
_BACKLOG = 2000  # resources that may await the end of a run. Past that, memory would grow with its length


@dataclass
class Cleaning(Strategy):
    brief: Brief
    clock: Clock
    world: World
    walker: Walker
    share: Share

    def __post_init__(self) -> None:
        self._permitted: dict[frozenset[str], str | None] = {}  # who deleted what its owner may not, by its nouns
        self._refused = 0  # resources that were still there after the last sweep
        self._waiting: dict[Resource, bool] | None = None  # for several workers; True while it is being deleted

    def opening(self) -> Script[None] | None:
        pool = self.world.pool
        if len(pool.created) <= self._refused + _BACKLOG:
            return None
        older, in_use = set(pool.created[: -_BACKLOG // 2]), pool.in_use()
        self._refused = len(pool.created)
        return self._sweep(older - in_use)

    def _sweep(self, idle: set[Resource]) -> Script[None]:
        pool = self.world.pool
        if self.brief.clean_up:
            yield from self._remove_all(each for each in reversed(list(pool.created)) if each in idle)
        pool.created = [each for each in pool.created if not each.gone and (self.brief.clean_up or each not in idle)]
        self._refused = len(idle.intersection(pool.created))

    def on_reply(self, done: Done) -> None:
        """Keeps enough requests back for cleaning up, and a few for deletions that are refused at first."""
        self.reserve += 1 if self.reserve and done.made else 0
        due = done.id % max(self.brief.expected_requests // 100, 3) == 0
        if due and self.brief.clean_up and not self.clock.closing and self.clock.progress > 0.95 - self.share.part:
            needed = len(self.leftovers())
            margin = (3 + needed // 20) * bool(needed)
            self.reserve = min(needed + margin, self.share.left)

    def closing_at_once(self) -> Script[None] | None:
        """A resource waits for those that refer to it. Whatever stays is left to `closing`."""
        if self._waiting is None:
            self._waiting = dict.fromkeys(self.leftovers() if self.brief.clean_up else (), False)
        for resource, begun in self._waiting.items():
            if not begun and all(each() is resource or each() not in self._waiting for each in resource.referrers):
                self._waiting[resource] = True
                return self._remove_waiting(resource, self._waiting)
        return None

    def _remove_waiting(self, resource: Resource, waiting: dict[Resource, bool]) -> Script[None]:
        if not resource.gone:
            yield from self._remove(resource)
        del waiting[resource]

    def closing(self) -> Script[None] | None:
        return self._clean_up() if self.brief.clean_up else None

    def leftovers(self, *, doubtful: bool = False) -> list[Resource]:
        """What is still there, and not inside something else of ours that can be deleted. Newest first.

        With `doubtful`, also what 404s suggest is gone: they may have been about a child, or a wrong field in the path.
        """
        self.world.pool.created = [resource for resource in self.world.pool.created if not resource.gone]
        removable = {
            each for each in self.world.pool.created if (doubtful or each.strikes < 2) and self.world.deleters(each)
        }
        return [
            resource
            for resource in reversed(self.world.pool.created)
            if resource in removable and removable.isdisjoint(resource.lineage[1:])
        ]

    def _leftovers_and_latecomers(self, seen: set[Resource], doubtful: bool) -> Iterator[Resource]:
        """With several workers, requests that were in flight when cleaning began create more."""
        while batch := [resource for resource in self.leftovers(doubtful=doubtful) if resource not in seen]:
            seen.update(batch)
            yield from batch

    def _remove(self, resource: Resource) -> Script[bool]:
        """False if the server would not. Only the owner's 404 shows that it is gone: others may not be shown it."""
        identities, nouns = self.brief.identities, resource.nouns
        owner = resource.owner or next(iter(identities), None)
        for identity in dict.fromkeys([self._permitted.get(nouns, owner), owner, *identities]):
            done = yield from self._delete(resource, identity)
            if done is None or done.ok:
                self._permitted |= {nouns: identity} if done and identity != owner else {}
                return True
            if identity == owner and done.exchange.status != 403:  # which an administrator may get past
                resource.deleted |= done.exchange.status in NOT_FOUND
                break
        return resource.gone

    def _delete(self, resource: Resource, identity: str | None) -> Script[Done | None]:
        """A draft that names something else is not sent, and costs nothing."""
        for route in self.world.deleters(resource)[:2] * _DRAFTS:
            draft = self.walker.addressing(route, resource, identity if len(self.brief.identities) > 1 else None)
            if draft and (done := (yield replace(draft, intent=Intent.CLEAN_UP))):
                return done
        return None

    def _clean_up(self) -> Script[None]:
        """What may be gone already gets the requests that the rest leaves over."""
        seen: set[Resource] = set()
        for doubtful in (False, True):
            yield from self._remove_all(self._leftovers_and_latecomers(seen, doubtful))

    def _remove_all(self, resources: Iterator[Resource]) -> Script[None]:
        refused = []
        for resource in resources:
            if not resource.gone and not (yield from self._remove(resource)):
                refused.append(resource)
        for resource in refused:  # a server that does not cascade wants the contents deleted first
            for inner in reversed(list(self.world.pool.created)):
                if not inner.gone and resource in inner.lineage:
                    yield from self._remove(inner)
