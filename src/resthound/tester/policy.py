"""The one gate that every request passes. It keeps the tester from locking itself out, and from doing harm."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

from resthound.model.slots import Location, Slot, value_at, walk
from resthound.spec.names import words
from resthound.spec.routes import DISRUPTIVE, Role, Route
from resthound.tester.brief import Brief, Clock
from resthound.tester.compose.sources import has_few_names
from resthound.tester.description.forms import Input
from resthound.tester.description.keywords import choices_of, fits
from resthound.tester.description.routes import disrupts, is_bulk_delete, is_destructive
from resthound.tester.vocabulary import LEAVING, LOGIN, OWN_NAME, SELF
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.operations import OperationState
from resthound.tester.world.resources import Resource


def _concerns_login(names: Iterable[str]) -> bool:
    found = set(names)
    return not LOGIN.isdisjoint(found) or {"api", "key"} <= found


class Policy:
    def __init__(self, brief: Brief, operations: Mapping[str, OperationState], clock: Clock) -> None:
        self.protect_existing = brief.protect_existing
        self._protect_login = brief.protect_login and bool(brief.identities)
        self._own_names = set(brief.own_names)
        self._operations = operations
        self._clock = clock
        self._few_names: dict[Input, bool] = {}
        for key, state in operations.items():
            chosen = brief.selected is None or key in brief.selected
            state.avoided = self.refusal(state.route) if chosen else "it was filtered out"

    def admits(self, draft: Draft, *, urgent: bool = False) -> bool:
        """An `urgent` request, which checks on the server or undoes damage, may go to an operation since dropped."""
        return (urgent or self.may_send(draft.route)) and not self.objects(draft)

    def may_send(self, route: Route) -> bool:
        return not self._operations[route.key].avoided and not self.must_wait(route)

    def refusal(self, route: Route) -> str | None:
        """Why the operation is never sent, if so."""
        if self._protect_login and self._ends_login(route):
            return "it could end the tester's own login; --no-protect-login allows it"
        changes = route.role in (Role.WRITE, Role.DELETE) or disrupts(route)
        if self.protect_existing and changes and not route.variables:
            return "it changes what this run did not create; --no-protect-existing allows it"
        return None

    def _ends_login(self, route: Route) -> bool:
        leaves = not LEAVING.isdisjoint((*route.tail, *map("".join, pairwise(route.tail))))
        if route.variables:  # a tenant's name does not say whose login ends; a user's does, and `needs_ours` checks it
            return leaves and (route.role is Role.READ or not _concerns_login(route.variables[-1].context))
        if leaves or not route.vocabulary.isdisjoint(("revoke", "invalidate")):
            return True
        if route.role is Role.DELETE:
            return _concerns_login(route.subject[-2:])
        sets = route.role is Role.WRITE or not route.vocabulary.isdisjoint(("change", "update", "set"))
        own = not SELF.isdisjoint(route.tail[-2:-1])  # POST /me/password
        return "password" in route.tail[-2:] and (sets or own) and route.role is not Role.READ

    def must_wait(self, route: Route) -> bool:
        return is_bulk_delete(route) and not route.variables and not self._clock.late

    def needs_ours(self, route: Route) -> bool:
        """Whether the path must name something that this run created."""
        if route.role is Role.READ or not route.variables:
            return False
        if route.role is Role.CREATE and not route.is_item:
            harmful = route.may_act and (self.protect_existing or disrupts(route) or "password" in route.tail)
            return harmful and self._protects(route)
        return self._protects(route) or (route.role is Role.DELETE and is_destructive(route) and not self._clock.late)

    def _protects(self, route: Route) -> bool:
        return self.protect_existing or (self._protect_login and _concerns_login(route.variables[-1].context))

    def allows_realistic(self, route: Route, slot: Slot) -> bool:
        """A likely ISBN or city in the path of a change may well name something that exists."""
        return not (self.protect_existing and slot.location is Location.PATH and self.needs_ours(route))

    def allows_reference(self, route: Route, resource: Resource, *, own: bool) -> bool:
        """For an input outside the path. `own` says that it names the resource to be written."""
        if route.role is Role.READ or resource.birth:
            return True
        if self.protect_existing and (own or route.role is Role.DELETE or is_destructive(route) or disrupts(route)):
            return resource.ours
        harmful = own or route.role is Role.DELETE or not DISRUPTIVE.isdisjoint(route.tail)
        return not (self._protect_login and harmful and _concerns_login(resource.nouns))

    def learn(self, done: Done) -> None:
        """A reply from a path such as /me says who we are."""
        route, response = done.route, done.exchange.response
        if response and route.role is Role.READ and not route.variables and route.shape.split("/")[-1] in SELF:
            body = response.json()
            for part in (body, *body.values()) if isinstance(body, dict) else ():
                if isinstance(part, dict):
                    self._own_names |= {str(value) for name, value in part.items() if words(name) in OWN_NAME and value}

    def objects(self, draft: Draft) -> bool:
        """The last word on every request, mutated ones included."""
        route = draft.route
        if route.role is Role.READ:
            return False
        if self.needs_ours(route) and not self._names_only_ours(draft):
            return True
        if self.protect_existing and route.role is Role.CREATE and _may_replace(draft):
            return True
        return self._protect_login and self._touches_login(draft)

    def _names_only_ours(self, draft: Draft) -> bool:
        last = draft.route.variables[-1]
        pick = draft.picks.get(last.slot)
        if pick and _concerns_login(last.context):
            return pick.resource.birth is not None
        for variable in draft.route.variables:
            pick = draft.picks.get(variable.slot)
            # What a list under something of ours shows may be shared with others, so the path must go through ours.
            ours = pick and (pick.resource.birth if self.protect_existing else pick.resource.ours)
            if ours and (variable is last or variable.context):
                return True
            made_up = variable.slot in draft.invented or variable.slot == draft.mutated
            value = value_at(draft.values, variable.slot) if made_up and not pick else None
            if _is_long(value) and not self._may_exist(draft, variable.slot, value):
                return True
        return False

    def _may_exist(self, draft: Draft, slot: Slot, value: Any) -> bool:
        """Whether a made-up value, though long, is a copy of another input or a name that anyone would choose."""
        if not self.protect_existing:
            copied = slot == draft.mutated and any(
                pick.value == value and not pick.resource.birth for pick in draft.picks.values()
            )
            return copied and self._protects(draft.route)
        if slot == draft.mutated and any(each == value and other != slot for other, each in walk(draft.values)):
            return True
        wanted = draft.form.input_at(slot)
        if wanted not in self._few_names:
            self._few_names[wanted] = bool(choices_of(wanted.schema)) or has_few_names(wanted.schema)
        return value == wanted.schema.get("minimum") or (self._few_names[wanted] and fits(wanted.schema, value))

    def _touches_login(self, draft: Draft) -> bool:
        route = draft.route
        context = route.variables[-1].context if route.variables else route.subject
        if not _concerns_login(context) or (route.role is Role.CREATE and route.variables and not route.is_item):
            return False
        for slot, value in walk(draft.values):
            named = slot.location is Location.PATH or words(slot.name)[-1:] in (("id",), ("name",), ("login",))
            if named and isinstance(value, str | int) and str(value) in self._own_names:
                return True
            if not route.variables and route.role is Role.WRITE and "password" in words(slot.name):
                return True
        return False


def _may_replace(creation: Draft) -> bool:
    """Many servers, given a body with an id that exists, overwrite that row."""
    own_ids = (("id",), (*creation.route.subject[-1:], "id"))
    for slot, value in walk(creation.values):
        outermost = slot.location is Location.BODY and sum(not token.isdecimal() for token in slot.tokens) == 1
        if outermost and type(value) in (int, str) and words(slot.name) in own_ids:
            pick = creation.picks.get(slot)
            if not (pick.resource.birth if pick else _is_long(value)):
                return True
    return False


def _is_long(value: Any) -> bool:
    """Too long or too large to be, by chance, the name of something that exists."""
    if isinstance(value, str):
        return len(value) >= 8 and "/" not in value
    return type(value) is int and abs(value) >= 10**8
