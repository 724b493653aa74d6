"""What the replies so far say of one operation."""

from dataclasses import dataclass, field

from resthound.model.slots import Slot
from resthound.spec.routes import Route
from resthound.tester.world.drafts import Done

_RECIPES = 5


@dataclass(slots=True, eq=False)
class OperationState:
    route: Route
    sent: int = 0
    stale: int = 0  # attempts to reach it since one taught anything
    starved: bool = False  # nothing in the pool fits its path
    recipes: list[Done] = field(default_factory=list)  # valid requests that worked: the first, and the latest few
    nearest: Done | None = None  # while none has worked, the latest that was not a plain 404
    tolerated: list[tuple[Slot, str]] = field(default_factory=list)  # mutations, by name, that it answered with 2xx
    slow: float = 0  # grows with the time that its slow replies have cost
    avoided: str | None = None  # why it is not sent, or no longer
    supplies: bool = False  # though it is filtered out, it may make or delete what others need

    def remember(self, done: Done) -> None:
        self.recipes = [*self.recipes[:1], *self.recipes[1:][-(_RECIPES - 2) :], done]
        self.starved, self.stale = False, 0

    def live_recipes(self) -> list[Done]:
        return [recipe for recipe in self.recipes if recipe.draft.is_live()]
