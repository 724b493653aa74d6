"""A request with the reasons behind it, before and after it is sent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from resthound.model.http import Exchange
from resthound.model.injections import Injection
from resthound.model.slots import Location, Slot, Values, with_value
from resthound.model.steps import Intent, Part, Step
from resthound.spec.routes import Role, Route
from resthound.tester.agents import Choice
from resthound.tester.description.forms import Form
from resthound.tester.world.resources import CHANGES_IN_A_CASE, Claim, Pick, Resource


class Spoiling(Struct, frozen=True):
    """What a mutation did to its slot."""

    mutation: str
    old: Any
    was_invented: bool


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
    spoiling: Spoiling | None = None
    vetted: bool = False  # the policy has found that the spoiled input names nothing that exists
    made_up: frozenset[Slot] = frozenset()  # names that the policy found too unlikely to exist already
    after: tuple[int, ...] = ()  # exchanges that a script sent on purpose beforehand
    pause: float = 0  # seconds to wait first
    awaits: bool = False  # the pause is for a job, so that a replay must keep it too
    part: Part | None = None  # its place in an experiment, for the check that judges it
    injection: Injection | None = None  # a call that is to fail while it is served

    @property
    def route(self) -> Route:
        return self.form.route

    @property
    def target(self) -> Resource | None:
        """The innermost resource that the path names."""
        for variable in reversed(self.route.variables):
            if pick := self.picks.get(variable.slot):
                return pick.resource
        return None

    def path_resources(self) -> list[Resource]:
        picks = self.picks
        return list(
            {pick.record.resource: None for each in self.form.route.variables if (pick := picks.get(each.slot))}
        )

    def is_live(self) -> bool:
        """Whether all that it refers to is believed to be still there."""
        picks = self.picks.values()
        return not any(pick.record.retired or pick.resource.gone or pick.resource.strikes > 1 for pick in picks)

    def is_free(self, slot: Slot) -> bool:
        """Whether any value might stand there: it holds no id from a reply, and does not pick what a write hits."""
        if self.route.role is not Role.READ and (slot.location is Location.PATH or slot in self.invented):
            return False
        if (pick := self.picks.get(slot)) is None:
            return True
        shape = pick.record.shape
        return bool(shape.place and shape.sent) and not (pick.record.origin or pick.resource.ours)

    def with_literal(self, slot: Slot, value: Any) -> "Draft":
        return replace(
            self,
            values=with_value(self.values, slot, value),
            picks={other: pick for other, pick in self.picks.items() if not other.within(slot)},
            invented=frozenset(other for other in self.invented if not other.within(slot)),
        )

    def prerequisites(self, before: int, *, changes: bool = True, after: bool = True) -> list[int]:
        found = list(self.after) if after else []
        for pick in self.picks.values():
            resource = pick.record.resource
            found.append(pick.earliest().record.exchange)
            found += [resource.birth.exchange] if resource.birth else []
            found += resource.changes_before(before) if changes and resource.changes else []
        return found

    def step(self) -> Step:
        refs = {slot: pick.ref for slot, pick in self.picks.items()}
        # As `prerequisites`, less the exchanges that `refs` name already.
        after = set(self.after)
        for pick in self.picks.values():
            resource = pick.record.resource
            if resource.birth:
                after.add(resource.birth.exchange)
            after.update(resource.changes[-CHANGES_IN_A_CASE:])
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
            part=self.part,
            injection=self.injection,
            mutated=self.mutated,
            pause=self.pause if self.part or self.awaits else 0,
            vetted=self.vetted,
        )


@dataclass(slots=True, eq=False)
class Sent:
    """What the history keeps of an exchange. The recording has the bytes."""

    id: int
    draft: Draft
    ok: bool
    ended: float  # when the reply had come
    made: Resource | None = None  # the resource that it created
    route: Route = field(init=False)

    def __post_init__(self) -> None:
        self.route = self.draft.route

    def touched(self) -> list[Resource]:
        """What it made, then what its path named, then what else it referred to."""
        resources = [self.made, self.draft.target, *[pick.record.resource for pick in self.draft.picks.values()]]
        return list(dict.fromkeys(filter(None, resources)))


class Done(Sent):
    """A request with its reply, as the script that yielded it gets it back."""

    __slots__ = ("cause", "claim", "exchange", "found", "fresh", "linked", "taught")

    def __init__(self, draft: Draft, exchange: Exchange) -> None:
        super().__init__(exchange.id, draft, exchange.succeeded, exchange.started + exchange.seconds)
        self.exchange = exchange
        self.cause: str | None = None  # of a 5xx or a missing response
        self.claim: Claim | None = None  # what it seems to have created, while that lacks proof
        self.found: Claim | None = None  # a resource seen before, with which a creation was answered
        self.linked: tuple[Route, dict[Slot, Pick]] | None = None  # where a 202 says that its job is
        self.fresh = False  # no earlier failure had that cause
        self.taught = False  # a refusal that changed what we will send
