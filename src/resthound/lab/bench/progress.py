"""What an experiment tells whoever watches it."""

from collections.abc import Sequence
from typing import Protocol

from resthound.model.experiment import Budget, Run, RunRecord


class Watcher(Protocol):
    """Called from several threads."""

    def say(self, text: str) -> None: ...

    def begin(self, runs: Sequence[Run], done: int, budget: Budget) -> None:
        """Of these runs, `done` were finished earlier."""

    def phase(self, run: Run, phase: str) -> None: ...

    def advance(self, run: Run, requests: int, seconds: float) -> None: ...

    def end(self, record: RunRecord, *, retrying: bool) -> None: ...
