"""What a strategy is: the moments at which it may offer a script, and its share of the budget."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from resthound.spec.routes import Route
from resthound.tester.scripts.script import Script
from resthound.tester.world.drafts import Done
from resthound.tester.world.operations import OperationState


@dataclass(slots=True)
class Share:
    """One strategy's part of the budget. Every request of its scripts counts, those that set the stage too."""

    part: float
    budget: int
    spent: int = 0

    @property
    def left(self) -> int:
        return int(self.part * self.budget) - self.spent

    def has_room(self, sent: int) -> bool:
        """Whether it has had no more than its part of so many requests."""
        return self.part >= 1 or self.spent <= self.part * sent


class Tried(set[object]):
    """What a strategy has done once, and does not do again."""

    def is_new(self, *key: object) -> bool:
        """True only the first time that it is asked."""
        new = key not in self
        self.add(key)
        return new


class Strategy:
    """A dataclass whose fields are the parts that it works on. `assembly.py` lists them, and fills them in by type.

    Strategies are asked in the order of the table. None means that there is nothing to send.
    """

    reserve = 0  # requests to keep back from the search, for its closing script

    def opening(self) -> Script[None] | None:
        """Asked before an operation is chosen, for as long as its share of the whole budget lasts."""
        return None

    def on_turn(self, state: OperationState) -> Script[None] | None:
        """This operation was chosen, and the first script runs. Not asked while it is ahead of its share so far."""
        return None

    def on_reply(self, done: Done) -> Script[None] | None:
        """Sees every result, and so must mind its share itself. Its script runs next, unless the search is over."""
        return None

    def on_late(self, postponed: Sequence[Route]) -> Iterable[Script[None]]:
        """The operations that had to wait until late in the run may now be sent."""
        return ()

    def closing_at_once(self) -> Script[None] | None:
        """With several workers, asked before `closing` until it has no more. These scripts run side by side."""
        return None

    def closing(self) -> Script[None] | None:
        """The search is over. Closing scripts run one after another."""
        return None


@dataclass(frozen=True, slots=True)
class Entry:
    strategy: type[Strategy]
    without: str | None = None  # the name by which `--without` switches it off
    share: float = 1  # of the budget, at most
    shrinks: bool = False  # its share is smaller where the budget is short for a large API
    alone: bool = False  # no other request is in flight while one of its scripts runs
    urgent: bool = False  # its scripts interrupt all others, also after the search is over
    searches: bool = False  # it looks for what is new, so a needless repeat is not sent, and its script gets None
