"""Operation flows: for each resource that can be created, reading one, reading many, updating and deleting it."""

from collections import OrderedDict
from dataclasses import dataclass

from resthound.coverage.criteria import Criterion, Flow, Item
from resthound.model.api import Api, Match
from resthound.model.http import Exchange
from resthound.spec.resources import Action, Address, Kind, Resources, Touch

# Names of live resources that are remembered; the longest unused are forgotten first.
_REMEMBERED = 50_000


@dataclass(slots=True)
class _Created:
    """An item in its collection, or a collection in its parent item."""

    holder: "_Created | None"
    items: int = 1  # not yet deleted

    @property
    def alive(self) -> bool:
        return self.items > 0 and (self.holder is None or self.holder.alive)


class Flows:
    def __init__(self, api: Api) -> None:
        self._resources = Resources(api)
        self._open = {kind: _items(kind) for kind in self._resources.kinds if kind.creatable}
        self.items = tuple(item for items in self._open.values() for item in items.values())
        self._offspring: dict[Kind, list[Kind]] = {kind: [kind] for kind in self._open}
        for kind in self._open:
            for parent in kind.parents:
                self._offspring.get(parent, []).append(kind)
        self._created: OrderedDict[Address, _Created] = OrderedDict()  # a collection's ends in an empty name

    def missing(self, operation_key: str | None = None) -> list[Item]:
        """The open flows that the operation can end, or all of them."""
        if operation_key is None:
            return [item for items in self._open.values() for item in items.values()]
        kind = self._resources.kind_of(operation_key)
        if kind not in self._open:
            return []
        return [item for action, item in self._open[kind].items() if operation_key in kind.operations[action]]

    def observe(self, exchange: Exchange, match: Match) -> int:
        """Takes an exchange that succeeded; gives the number of flows that it completes."""
        kind = self._resources.kind_of(match.operation.key)
        if kind not in self._open or not any(map(self._open.get, self._offspring[kind])):
            return 0
        touch = self._resources.touch(exchange, match)
        assert touch is not None
        resource = self._live((*touch.collection, "") if touch.action is Action.LIST else touch.address)
        upsert = resource is None and match.operation.key in kind.operations[Action.CREATE]
        if touch.action is Action.CREATE or upsert:
            self._create(touch)
            return 0
        if resource is None:
            return 0
        if touch.action is Action.DELETE and resource.holder:
            resource.items -= 1
            resource.holder.items -= 1
        return int(self._open[kind].pop(touch.action, None) is not None)

    def _live(self, address: Address) -> _Created | None:
        resource = self._created.get(address)
        if resource is None or not resource.alive:
            return None
        self._created.move_to_end(address)
        return resource

    def _create(self, touch: Touch) -> None:
        parents = [self._live(address) for address in touch.parent_addresses()]
        if not all(parents):
            return
        collection = self._live((*touch.collection, "")) or _Created(parents[-1] if parents else None, items=0)
        collection.items += 1
        resource = _Created(collection)
        self._created[(*touch.collection, "")] = collection
        for name in touch.names:
            self._created[(*touch.collection, name)] = resource
            self._created.move_to_end((*touch.collection, name))
        while len(self._created) > _REMEMBERED:
            self._created.popitem(last=False)


def _items(kind: Kind) -> dict[Action, Item]:
    creators = kind.operations[Action.CREATE]
    before = [each.operations[Action.CREATE][0] for each in (*kind.parents, kind) if each.creatable]
    return {
        action: Item(
            Criterion.OPERATION_FLOW,
            keys[0],
            flow=Flow(action, (*before, keys[0]), tuple(dict.fromkeys((*creators, *keys)))),
        )
        for action, keys in kind.operations.items()
        if action is not Action.CREATE
    }
