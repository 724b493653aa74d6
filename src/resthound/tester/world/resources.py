"""Resources on the server, and the values that replies showed of them. They name exchanges by id, and hold none."""

import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from resthound.model.http import ABSENT
from resthound.model.slots import Slot
from resthound.model.steps import Ref
from resthound.spec.names import Words
from resthound.spec.routes import Route
from resthound.tester.graph.graph import Edge
from resthound.tester.graph.offers import Shape

CHANGES_IN_A_CASE = 6


class Birth(Struct, frozen=True):
    """The request by which this run created a resource."""

    exchange: int
    route: Route
    identity: str | None  # None when it was sent without credentials


@dataclass(slots=True, eq=False, weakref_slot=True)
class Resource:
    """One resource on the server, however many replies have shown it."""

    nouns: frozenset[str]
    parent: "Resource | None"
    birth: Birth | None = None  # None unless this run created it
    records: list["Record"] = field(default_factory=list)
    changes: list[int] = field(default_factory=list)
    deleted: bool = False
    dependants: int = 0  # resources made under it or with it
    referrers: list["weakref.ref[Resource]"] = field(default_factory=list)  # the latest that were given it as a value
    merit: float = 0  # grows when operations first succeed on it
    strikes: int = 0  # refusals in a row that suggest it is no longer there
    refusals: dict[str, float] = field(default_factory=dict)  # by operation
    homes: tuple[str, ...] = ()  # the collections that have shown it as their item
    found_under: tuple[tuple[str, Any], ...] = ()  # path values that name no resource, such as a kind, by place
    denials: int = 0  # replies that named it as not found
    lineage: tuple["Resource", ...] = field(init=False, repr=False)  # itself, its parent, and so on

    def __post_init__(self) -> None:
        self.lineage = (self, *self.parent.lineage) if self.parent else (self,)

    @property
    def gone(self) -> bool:
        return self.deleted or (self.parent is not None and self.parent.gone)

    @property
    def ours(self) -> bool:
        return self.birth is not None or (self.parent is not None and self.parent.ours)

    @property
    def owner(self) -> str | None:
        """The identity that created it, if this run did."""
        return self.birth.identity if self.birth else None

    def changes_before(self, exchange: int) -> list[int]:
        return [change for change in self.changes if change < exchange][-CHANGES_IN_A_CASE:]


@dataclass(slots=True, eq=False)
class Record:
    """One object, or bare value, from one exchange."""

    shape: Shape
    data: Any
    slot: Slot
    exchange: int
    resource: Resource
    scope: Mapping[str, "Pick"]  # the path values under which it was seen, by place
    origin: "Pick | None" = None  # for a path value that worked: where it came from
    retired: bool = False


class Claim(Struct, frozen=True):
    """A reply that looks like a creation's."""

    resource: Resource
    keys: Mapping[Words, str]  # what the server calls it, by field. No words stand for `Location` or a bare value


class Pick(Struct, frozen=True):
    """A value taken from a record."""

    record: Record
    name: str | None
    edge: Edge | None = None

    @property
    def value(self) -> Any:
        return self.record.data if self.name is None else self.record.data.get(self.name, ABSENT)

    @property
    def resource(self) -> Resource:
        return self.record.resource

    def earliest(self) -> "Pick":
        """The same value where it first appeared: on a fresh database, only that exchange is sure to give it."""
        pick = self.record.origin or self
        name, value = pick.name, pick.value
        for record in pick.record.resource.records if name else ():
            if isinstance(record.data, dict) and record.data.get(name) == value:
                return Pick(record, name)
        return pick

    @property
    def ref(self) -> Ref:
        pick = self.earliest()
        slot = pick.record.slot if pick.name is None else pick.record.slot.child(pick.name)
        return Ref(pick.record.exchange, slot, pick.record.shape.sent)
