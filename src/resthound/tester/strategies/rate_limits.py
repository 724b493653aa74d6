"""Gives up an operation, and then the run, when the server asks for a longer wait than a run can afford."""

from dataclasses import dataclass

from resthound.net.pacing import retry_after
from resthound.tester.brief import Notes
from resthound.tester.policy import Policy
from resthound.tester.scheduler import Scheduler
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.world.drafts import Done
from resthound.tester.world.world import World

_LONGEST_WAIT = 300  # seconds
_OPERATIONS = 3  # that ask for it in a row, before the limit is taken to be the whole server's


@dataclass
class RateLimits(Strategy):
    world: World
    policy: Policy
    scheduler: Scheduler
    notes: Notes

    def __post_init__(self) -> None:
        self._in_a_row = 0

    def on_reply(self, done: Done) -> None:
        response = done.exchange.response
        wait = retry_after(response) if response and response.status == 429 else None
        if wait is None or wait <= _LONGEST_WAIT:
            self._in_a_row = 0
            return
        self._in_a_row += 1
        self.scheduler.drop(done.route, f"its rate limit asks for a wait of {wait:.0f} s")
        if self._in_a_row >= _OPERATIONS or not any(map(self.policy.may_send, self.world.routes.values())):
            self.notes.stopped = f"the server's rate limit asks for a wait of {wait:.0f} s (429); raise it for tests"
