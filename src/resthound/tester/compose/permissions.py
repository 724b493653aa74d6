"""What composing asks of the policy, so as not to make requests that it would refuse."""

from typing import Any, Protocol

from resthound.model.slots import Slot
from resthound.spec.routes import Route
from resthound.tester.description.forms import Form


class Permissions(Protocol):
    def needs_ours(self, route: Route) -> bool:
        """Whether the path must name something that this run created."""

    def is_guarded(self, form: Form, slot: Slot) -> bool:
        """Whether the input may only name what this run created, or nothing that exists."""

    def is_ours(self, form: Form, slot: Slot, value: Any) -> bool: ...

    def allows_realistic(self, form: Form, slot: Slot) -> bool: ...
