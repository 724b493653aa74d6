"""The one gate that every request passes, whichever strategy made it.

- Pinned values are in every request.
- What could stop or wipe the server, or end a supplied login, is sent only if the user names it.
- No account or token that was there before is changed, unless the user allows it.
- With `protect_existing`, a write names only what the run provably created or the user pinned.
"""

import shlex
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

from resthound.model.api import Schema
from resthound.model.slots import Location, Slot, value_at, walk
from resthound.model.steps import Intent
from resthound.spec.names import IDENTIFIERS, words
from resthound.spec.routes import DISRUPTIVE, Role, Route
from resthound.spec.schemas import ANYTHING, schemas_of
from resthound.tester.brief import Brief, Clock
from resthound.tester.compose.sources import NamedValues
from resthound.tester.compose.values.scalars import Chance
from resthound.tester.description.forms import Form, Input, generic
from resthound.tester.description.routes import (
    concerns_login,
    is_about_accounts,
    is_bulk_delete,
    is_destructive,
    only_asks,
    sets_password,
)
from resthound.tester.graph.graph import Graph
from resthound.tester.protections.hazards import ends_login, harm_to_server, shuts_down_its_target, shuts_out
from resthound.tester.protections.pins import Pins
from resthound.tester.protections.references import Naming, References
from resthound.tester.protections.scope import Review, Scope, is_long
from resthound.tester.protections.targets import has_own_target, only_adds
from resthound.tester.vocabulary import ENDING, OWN_NAME, SELF
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.world import World

_NAMED = "to send it, name it in --include"
_NO_TARGET = f"it may change what this run did not create; {_NAMED}"


class Policy:
    def __init__(
        self,
        brief: Brief,
        world: World,
        graph: Graph,
        clock: Clock,
        pinned: NamedValues,
        refine: Callable[[Form, Input], Schema],
    ) -> None:
        """`refine` gives an input's schema with the limits that the server has stated."""
        self.protect_existing = brief.protect_existing
        self._protect_login = brief.protect_login and bool(brief.identities or brief.signed)
        self._own_names = set(brief.own_names)
        self._brief, self._world, self._clock, self._refine = brief, world, clock, refine
        self._schemas, self._ownership, self._pins = schemas_of(brief.api), world.pool.ownership, Pins(pinned)
        self._references = References(world.routes, graph, self._ownership)
        self._scope = Scope(self._references, self._ownership, self._pins, self._guards)
        self._accounts = {route for route in world.routes.values() if self._protect_login and is_about_accounts(route)}
        self._obstacles: dict[Route, str] = {}  # the least that stood in a request's way
        self._replies = 0
        chosen = [each for each in world.routes.values() if brief.selected is None or each.key in brief.selected]
        self._hazards = {route: reason for route in chosen if (reason := self._hazard(route))}
        self.kept_back = {route.key: why for route, why in self._hazards.items() if route.key not in brief.named}
        for state in world.operations.values():
            state.avoided = "it was filtered out"
            state.supplies = state.route.key in brief.suppliers and not self._hazard(state.route)
        for route in chosen:
            world.operations[route.key].avoided = self._refusal(route)

    def _hazard(self, route: Route) -> str | None:
        if self._protect_login and ends_login(route):
            return "it could end the tester's own login"
        return harm_to_server(route)

    def _refusal(self, route: Route) -> str | None:
        if route.key in self.kept_back:
            return f"{self.kept_back[route.key]}; {_NAMED}"
        operation = route.operation
        if self.protect_existing and route.role is not Role.READ and not (operation.parameters or operation.bodies):
            bare = Draft(Form(route, None, self._schemas, frozenset()), {})
            return None if self._has_target(Review(bare, self._chance())) else _NO_TARGET
        return None

    def may_send(self, route: Route) -> bool:
        return not self._world.operations[route.key].avoided and not self.must_wait(route)

    def may_supply(self, route: Route) -> bool:
        """Whether it may be called for something that another operation needs."""
        makes = (route.role is Role.CREATE and not route.may_act) or (route.role is Role.WRITE and route.is_item)
        helps = route.role is Role.READ or (makes and route.operation.method != "PATCH")
        return self.may_send(route) or (self._world.operations[route.key].supplies and helps)

    def _only_supplies(self, draft: Draft) -> bool:
        """An operation that was not chosen gets plain requests, and changes nothing that is there."""
        route = draft.route
        if not self._world.operations[route.key].supplies or draft.mutated or draft.raw_body is not None:
            return False
        if route.role is Role.DELETE:
            return draft.intent is Intent.CLEAN_UP
        anew = route.role is Role.READ or not route.is_item or route.variables[-1].slot in draft.invented
        plain = draft.intent in (Intent.VALID, Intent.SHRINK) or (draft.part and draft.intent is Intent.SEQUENCE)
        return self.may_supply(route) and anew and bool(plain)

    def must_wait(self, route: Route) -> bool:
        """Whether it would spoil the rest of the run."""
        return not self._clock.late and (route in self._hazards or (is_bulk_delete(route) and not route.variables))

    def admit(self, draft: Draft, *, urgent: bool = False) -> Draft | None:
        """The request as it may be sent, if at all. An `urgent` one may go to an operation that was dropped since."""
        route = draft.route
        allowed = self.may_send(route) or self._only_supplies(draft) or (urgent and route.key not in self.kept_back)
        return self.amend(draft) if allowed else None

    def admits(self, draft: Draft) -> bool:
        """For a request that must be sent as it is."""
        admitted = self.admit(draft)
        return admitted is not None and admitted.values == draft.values

    def amend(self, draft: Draft) -> Draft | None:
        """With the pinned values, and without names that it must not send. None if that cannot be done."""
        route, pinned = draft.route, self._pins.put_into(draft)
        if pinned is None or route.role is Role.READ:
            return pinned
        if not self.protect_existing and self.needs_ours(route) and not self._goes_through_ours(pinned):
            return None
        if not self.protect_existing and route not in self._accounts:
            return pinned
        review = self._scope.review(pinned, self._chance(), lambda slot, text: self._is_taken(route, slot, text))
        aimless = self.protect_existing and not review.refused and not self._has_target(review)
        if self.protect_existing and draft.intent is Intent.VALID:
            obstacle = _lacks(route, review.lacking) if review.lacking else _NO_TARGET * aimless
            self._obstacles[route] = min(self._obstacles.get(route, obstacle), obstacle, key=len)
        return None if review.refused or aimless or self._touches_login(review.draft) else review.draft

    def obstacles(self) -> dict[str, str]:
        """For each operation that `protect_existing` never let have a fair try, what would."""
        return {route.key: reason for route, reason in self._obstacles.items() if reason}

    def learn(self, done: Done) -> None:
        """A reply from a path such as /me says who we are."""
        self._replies += 1
        route, response = done.route, done.exchange.response
        last = words(route.shape.rstrip("/").rpartition("/")[2])
        if (
            response
            and route.role is Role.READ
            and not route.variables
            and not route.has_items
            and last
            and SELF.issuperset(last)
        ):
            body = response.json()
            for part in (body, *body.values()) if isinstance(body, dict) else ():
                if isinstance(part, dict):
                    self._own_names |= {str(value) for name, value in part.items() if words(name) in OWN_NAME and value}

    def needs_ours(self, route: Route) -> bool:
        if route.role is Role.READ or not route.variables:
            return False
        deletes_early = route.role is Role.DELETE and is_destructive(route) and not self._clock.late
        shuts_down = shuts_down_its_target(route) and route.key not in self._brief.named
        return self.protect_existing or deletes_early or shuts_down or self._harms_account(route)

    def is_guarded(self, form: Form, slot: Slot) -> bool:
        return self._guards(form, form.inputs.get(generic(slot)) or Input(generic(slot), ANYTHING, False)) is not None

    def is_ours(self, form: Form, slot: Slot, value: Any) -> bool:
        return self._references.own_key(form.route, slot, value) is not None

    def allows_realistic(self, form: Form, slot: Slot) -> bool:
        """A likely ISBN or city may well name something that exists. Our e-mail addresses are random."""
        return not self.is_guarded(form, slot) or words(slot.name)[-1:] == ("email",)

    def _guards(self, form: Form, wanted: Input) -> Naming | None:
        route, slot = form.route, wanted.slot
        if route.role is Role.READ or not (self.protect_existing or route in self._accounts):
            return None
        naming = self._references.naming(route, slot, self._refine(form, wanted), wanted.description)
        if self.protect_existing or naming is None:
            return naming
        if slot.location is Location.PATH:
            return naming if slot.root == route.variables[-1].slot and self._harms_account(route) else None
        names_account = concerns_login(wanted.words[:1]) or wanted.words in OWN_NAME
        return naming if names_account and (naming is Naming.KEY or self._harms_account(route)) else None

    def _harms_account(self, route: Route) -> bool:
        if route not in self._accounts or route.role is Role.READ or route.key in self._brief.named:
            return False
        if (route.role is Role.CREATE and not route.is_item) or (route.role is Role.ACT and not route.variables):
            return sets_password(route) or (route.may_act and not (DISRUPTIVE | ENDING).isdisjoint(route.tail))
        return True

    def _is_taken(self, route: Route, slot: Slot, text: str) -> bool:
        if route in self._accounts and words(slot.name)[-1:] and words(slot.name)[-1] in IDENTIFIERS:
            in_path = slot.location is Location.PATH  # where a wrong password cannot lock the account
            if not in_path and (text in self._own_names or self._ownership.names_account(text)):
                return True
        return self.protect_existing and self._ownership.names_other(route, slot, text)

    def _has_target(self, review: Review) -> bool:
        route = review.draft.route
        if route.key in self._brief.named or only_asks(route) or has_own_target(review, self._pins):
            return True
        return only_adds(review, self._world.by_shape[route.shape], self._schemas)

    def _goes_through_ours(self, draft: Draft) -> bool:
        """Enough to keep the rest of the run supplied. Accounts and `protect_existing` have the stricter `Scope`."""
        for variable in draft.route.variables:
            pick = draft.picks.get(variable.slot)
            if pick and pick.resource.ours and (variable is draft.route.variables[-1] or variable.context):
                return True
            made_up = variable.slot in draft.invented or variable.slot == draft.mutated
            if made_up and not pick and is_long(value_at(draft.values, variable.slot)):
                return True
        return self._harms_account(draft.route)

    def _touches_login(self, draft: Draft) -> bool:
        """By naming one of our accounts, even with a pinned value, or by changing what ours logs in with or may do."""
        route = draft.route
        if not self._harms_account(route):
            return False
        if route.variables:
            return str(draft.values.get(route.variables[-1].slot)) in self._own_names
        return route.role is Role.WRITE and any(
            words(slot.name)[-1:] == ("password",) or (shuts_out(words(slot.name), value) and not route.has_items)
            for slot, value in walk(draft.values)
        )

    def _chance(self) -> Chance:
        """The same for requests that are sent at once, so that those which were alike stay alike."""
        return Chance(Random(f"{self._brief.seed}/policy/{self._replies}"), self._brief.today)


def _lacks(route: Route, slots: Sequence[Slot]) -> str:
    names = list(
        dict.fromkeys(
            ".".join(token for token in slot.tokens if not token.isdecimal()) or "body" for slot in reversed(slots)
        )
    )
    pins = " ".join(f"--value {shlex.quote(f'{route.key}:{name}=VALUE')}" for name in names)
    return (
        f"the run has no {' or '.join(names)} of its own, and protects those that exist; to allow one, pin it: {pins}"
    )
