"""Runs the checks on any tool's traffic. When the evidence leaves a doubt, a check is silent."""

from collections.abc import Iterable, Iterator

from resthound.checks.definition import Definition
from resthound.checks.seen import Seen, Traffic
from resthound.checks.table import CHECKS
from resthound.model.api import Match
from resthound.model.faults import Failure
from resthound.model.http import Exchange
from resthound.model.steps import Step
from resthound.model.trees import Tree

_READ_AHEAD = 128


class Checker:
    def __init__(self, traffic: Traffic, checks: Iterable[Definition] = CHECKS.values()) -> None:
        self._traffic = traffic
        checks = list(checks)
        judges = [check.judge for check in checks] + [kind.judge for check in checks for kind in check.kinds.values()]
        self._judges = list(dict.fromkeys(filter(None, judges)))
        self._finishes = list(dict.fromkeys(check.finish for check in checks if check.finish))

    def reading_ahead(self, exchanges: Iterable[Exchange]) -> Iterator[Exchange]:
        """The same exchanges. Taken from here, each is judged knowing those that were sent while it was under way."""
        ahead = self._traffic.ahead
        for exchange in exchanges:
            ahead.append(exchange)
            while len(ahead) > _READ_AHEAD or (ahead and exchange.started >= ahead[0].started + ahead[0].seconds):
                yield ahead.popleft()
        while ahead:
            yield ahead.popleft()

    def observe(
        self, exchange: Exchange, match: Match | None, step: Step | None = None, tree: Tree | None = None
    ) -> list[Failure]:
        """Takes exchanges in id order, with their spans if those are at hand. A failure may be an earlier one's."""
        seen = Seen(self._traffic, exchange, match, step)
        if tree is not None:
            vars(seen)["tree"] = tree
        failures: list[Failure] = []
        for judge in self._judges:
            if found := judge(seen):
                failures += [found] if isinstance(found, Failure) else found
        return failures

    def finish(self) -> list[Failure]:
        """What only the whole traffic shows. A second call gives nothing."""
        finishes, self._finishes = self._finishes, []
        return [failure for finish in finishes for failure in finish(self._traffic)]
