"""What composing asks of the policy, so as not to make requests that it would refuse."""

from typing import Protocol

from resthound.model.slots import Slot
from resthound.spec.routes import Route
from resthound.tester.world.resources import Resource


class Limits(Protocol):
    protect_existing: bool

    def needs_ours(self, route: Route) -> bool: ...

    def allows_realistic(self, route: Route, slot: Slot) -> bool: ...

    def allows_reference(self, route: Route, resource: Resource, *, own: bool) -> bool: ...
