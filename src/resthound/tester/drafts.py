"""A request with the reasons behind it, before and after it is sent, and the resources that it led to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from resthound.model.http import ABSENT, Exchange
from resthound.model.slots import Slot, Values, with_value
from resthound.model.steps import Intent, Ref, Step
from resthound.tester.agents import Choice
from resthound.tester.forms import Form
from resthound.tester.graph.graph import Edge
from resthound.tester.graph.offers import Shape
from resthound.tester.routes import Route

_CHANGES_IN_A_CASE = 6
_LONG_CASE = 20  # from here on a case grows only by what supplies its values


@dataclass(slots=True, eq=False)
class Entity:
    """One resource on the server, however many replies have shown it."""

    nouns: frozenset[str]
    parent: "Entity | None"
    birth: "Done | None" = None  # None unless this run created it
    records: list["Record"] = field(default_factory=list)
    changes: list["Done"] = field(default_factory=list)
    deleted: bool = False
    dependants: int = 0  # resources made under it or with it
    referrers: list["Entity"] = field(default_factory=list)  # the latest that were given it as a value
    merit: float = 0  # grows when operations first succeed on it
    strikes: int = 0  # refusals in a row that suggest it is no longer there
    refusals: dict[str, float] = field(default_factory=dict)  # by operation
    homes: tuple[str, ...] = ()  # the collections that have shown it as their item
    denials: int = 0  # replies that named it as not found
    lineage: tuple["Entity", ...] = field(init=False, repr=False)  # itself, its parent, and so on

    def __post_init__(self) -> None:
        self.lineage = (self, *self.parent.lineage) if self.parent else (self,)

    @property
    def gone(self) -> bool:
        return self.deleted or (self.parent is not None and self.parent.gone)

    @property
    def ours(self) -> bool:
        return self.birth is not None or (self.parent is not None and self.parent.ours)

    def changes_before(self, exchange: int) -> list["Done"]:
        return [change for change in self.changes if change.id < exchange][-_CHANGES_IN_A_CASE:]


@dataclass(slots=True, eq=False)
class Record:
    """One object, or bare value, from one exchange."""

    shape: Shape
    data: Any
    slot: Slot
    done: "Done"
    entity: Entity
    scope: Mapping[str, "Pick"]  # the path values under which it was seen, by place
    origin: "Pick | None" = None  # for a path value that worked: where it came from
    retired: bool = False


class Pick(Struct, frozen=True):
    """A value taken from a record."""

    record: Record
    name: str | None
    edge: Edge | None = None

    @property
    def value(self) -> Any:
        return self.record.data if self.name is None else self.record.data.get(self.name, ABSENT)

    @property
    def entity(self) -> Entity:
        return self.record.entity

    def earliest(self) -> "Pick":
        """The same value where it first appeared: on a fresh database, only that exchange is sure to give it."""
        pick = self.record.origin or self
        name, value = pick.name, pick.value
        for record in pick.record.entity.records if name else ():
            if isinstance(record.data, dict) and record.data.get(name) == value:
                return Pick(record, name)
        return pick

    @property
    def ref(self) -> Ref:
        pick = self.earliest()
        slot = pick.record.slot if pick.name is None else pick.record.slot.child(pick.name)
        return Ref(pick.record.done.id, slot, pick.record.shape.sent)


class Draft(Struct, frozen=True, eq=False):
    form: Form
    values: Values
    picks: Mapping[Slot, Pick] = {}
    invented: frozenset[Slot] = frozenset()  # names that we made up, to be made anew when it is sent again
    choices: tuple[Choice, ...] = ()
    media_type: str | None = None
    raw_body: bytes | None = None
    identity: str | None = None
    intent: Intent = Intent.VALID
    note: str = ""
    mutated: Slot | None = None
    after: tuple["Done", ...] = ()  # what a script sent on purpose beforehand
    pause: float = 0  # seconds to wait first

    @property
    def route(self) -> Route:
        return self.form.route

    @property
    def target(self) -> Entity | None:
        """The innermost resource that the path names."""
        for variable in reversed(self.route.variables):
            if pick := self.picks.get(variable.slot):
                return pick.entity
        return None

    def path_entities(self) -> list[Entity]:
        picks = self.picks
        return list({pick.record.entity: None for each in self.form.route.variables if (pick := picks.get(each.slot))})

    def with_literal(self, slot: Slot, value: Any) -> "Draft":
        return replace(
            self,
            values=with_value(self.values, slot, value),
            picks={other: pick for other, pick in self.picks.items() if not other.within(slot)},
            invented=frozenset(other for other in self.invented if not other.within(slot)),
        )

    def prerequisites(self, before: int, *, changes: bool = True, after: bool = True) -> list["Done"]:
        found = list(self.after) if after else []
        for pick in self.picks.values():
            entity = pick.record.entity
            found.append(pick.earliest().record.done)
            found += [entity.birth] if entity.birth else []
            found += entity.changes_before(before) if changes and entity.changes else []
        return found

    def step(self) -> Step:
        refs = {slot: pick.ref for slot, pick in self.picks.items()}
        # As `prerequisites`, less the exchanges that `refs` name already.
        after = {done.id for done in self.after}
        for pick in self.picks.values():
            entity = pick.record.entity
            if entity.birth:
                after.add(entity.birth.id)
            for change in entity.changes[-_CHANGES_IN_A_CASE:]:
                after.add(change.id)
        for ref in refs.values():
            after.discard(ref.exchange)
        return Step(
            self.form.route.key,
            self.values,
            refs,
            self.media_type,
            self.raw_body,
            self.identity,
            self.intent,
            self.note,
            tuple(sorted(after)),
            tuple(sorted(self.invented)),
        )


@dataclass(slots=True, eq=False)
class Done:
    draft: Draft
    exchange: Exchange
    made: Entity | None = None  # the resource that it created
    cause: str | None = None  # of a 5xx or a missing response
    taught: bool = False  # a refusal that changed what we will send
    id: int = field(init=False)
    ok: bool = field(init=False)
    route: Route = field(init=False)

    def __post_init__(self) -> None:
        self.id, self.ok, self.route = self.exchange.id, self.exchange.succeeded, self.draft.route

    def touched(self) -> list[Entity]:
        """What it made, then what its path named, then what else it referred to."""
        entities = [self.made, self.draft.target, *[pick.record.entity for pick in self.draft.picks.values()]]
        return list(dict.fromkeys(filter(None, entities)))

    def case(self, *, changes: bool = True, after: bool = True) -> list["Done"]:
        """The exchanges that set the stage for this one, in order, and then this one."""
        found = {self.id: self}
        pending = [self]
        while pending:
            done = pending.pop(0)
            for earlier in done.draft.prerequisites(done.id, changes=changes and len(found) < _LONG_CASE, after=after):
                if earlier.id not in found and earlier.id < done.id:
                    found[earlier.id] = earlier
                    pending.append(earlier)
        return [found[number] for number in sorted(found)]
