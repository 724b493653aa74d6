"""The server as the run knows it. It holds facts, and decides nothing about what to send."""

import gc
from collections import defaultdict
from collections.abc import Iterable, Mapping

from resthound.coverage.meter import CoverageMeter
from resthound.spec.routes import Role, Route
from resthound.tester.world.drafts import Done
from resthound.tester.world.history import History
from resthound.tester.world.latest import Latest
from resthound.tester.world.operations import OperationState
from resthound.tester.world.pool import Pool
from resthound.tester.world.resources import Resource

_TRIM_FROM, _TRIM_EVERY = 5_000, 2_500  # requests
_RECENT = 2_000  # requests that stay in the history, since scripts under way may name them


class World:
    def __init__(
        self, routes: Mapping[str, Route], pool: Pool, history: History, meter: CoverageMeter, latest: Latest
    ) -> None:
        self.routes = routes
        self.pool = pool
        self.history = history
        self.meter = meter
        self.latest = latest
        self.operations = {key: OperationState(route) for key, route in routes.items()}
        self.by_shape: defaultdict[str, list[Route]] = defaultdict(list)
        for route in routes.values():
            self.by_shape[route.shape].append(route)
        self.reached: set[str] = set()  # the operations that have answered 2xx
        self.causes: set[str] = set()  # of the failures so far
        self.users: defaultdict[str, dict[Route, None]] = defaultdict(dict)  # operations that work on each noun
        self._at_items: dict[tuple[Role, str | None, frozenset[str]], list[Route]] = {}

    def item_routes(self, resource: Resource, role: Role) -> list[Route]:
        """The operations that may read, write or delete the resource, the likeliest first."""
        key = _, home, nouns = role, resource.birth.route.home if resource.birth else None, resource.nouns
        if key not in self._at_items:
            items = [route for route in self.routes.values() if route.role is role and route.is_item]
            found = [route for route in items if route.home == home or not nouns.isdisjoint(route.subject[-1:])]
            self._at_items[key] = sorted(found, key=lambda route: (route.home != home, len(route.variables)))
        states = (self.operations[route.key] for route in self._at_items[key])
        return [state.route for state in states if not state.avoided or (state.supplies and role is Role.DELETE)]

    def deleters(self, resource: Resource) -> list[Route]:
        return self.item_routes(resource, Role.DELETE)

    def add(self, done: Done) -> None:
        self.history.add(done)
        if done.id >= _TRIM_FROM and done.id % _TRIM_EVERY == 0:
            self._trim(range(done.id - _RECENT, done.id + _RECENT))
            gc.collect()  # a resource and its records refer to each other

    def _trim(self, recent: Iterable[int]) -> None:
        """Keeps what a new request can build on, and what the run has yet to delete."""
        pool, needed = self.pool, list(recent)
        records = [record for bucket in pool.records.values() for record in bucket]
        resources = pool.in_use()
        needed += [record.exchange for record in records]
        for resource in resources:
            needed += [*resource.changes, *(record.exchange for record in resource.records)]
            needed += [resource.birth.exchange] if resource.birth else []
        for state in self.operations.values():
            for done in filter(None, (state.nearest, *state.recipes)):
                needed += [done.id, *done.draft.prerequisites(done.id)]
        kept = self.history.keep_only(needed)
        pool.created = [each for each in pool.created if not each.gone and self.deleters(each)]
        pool.recognise_only(resources.union(*(each.lineage for sent in kept for each in sent.touched())))
