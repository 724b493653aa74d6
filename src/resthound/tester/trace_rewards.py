"""Pays the agents for what is new in traces. It never waits: choices are remembered by trace id until spans come."""

import re
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from resthound.model.traces import Span, SpanKind
from resthound.tester import tuning
from resthound.tester.agents import Choice, Team
from resthound.tester.scheduler import Scheduler
from resthound.tester.world.operations import OperationState

_REMEMBERED = 3000  # traces


@dataclass(slots=True)
class _Account:
    choices: Sequence[Choice] = field(default_factory=tuple)
    owed: float = 0  # by spans that came before the reply did


class TraceRewards:
    def __init__(self, team: Team, scheduler: Scheduler, operations: Mapping[str, OperationState]) -> None:
        self._team = team
        self._scheduler = scheduler
        self._operations = operations
        self._accounts: OrderedDict[str, _Account] = OrderedDict()
        self._seen: set[tuple[object, ...]] = set()

    def expect(self, trace_id: str, choices: Sequence[Choice]) -> float:
        """Remembers whom to pay. Returns what spans have earned already."""
        account = self._account(trace_id)
        account.choices = choices
        return account.owed

    def observe(self, spans: Sequence[Span]) -> None:
        """Pays for each service, downstream operation, outcome and origin that no trace has shown before."""
        for span in spans:
            if span.kind in (SpanKind.SERVER, SpanKind.CONSUMER) or span.exceptions:
                # The indented lines of a stack are its frames; the others hold messages, which vary.
                thrown = [(each.type, hash(re.sub(r"(?m)^\S.*", "", each.stack))) for each in span.exceptions[:1]]
                key = (span.service, span.method, span.route or span.name, span.status, span.rpc_status, *thrown)
                if key not in self._seen:
                    self._seen.add(key)
                    self._pay(
                        self._account(span.trace_id), tuning.NEW_SPAN_ERROR if span.error else tuning.NEW_SPAN_OUTCOME
                    )

    def _account(self, trace_id: str) -> _Account:
        if len(self._accounts) > _REMEMBERED:
            self._accounts.popitem(last=False)
        return self._accounts.setdefault(trace_id, _Account())

    def _pay(self, account: _Account, news: float) -> None:
        account.owed += news
        for choice in account.choices:
            self._team.reward([choice], choice.agent.value(choice.state, choice.action) + news)
            if choice.agent is self._team.operation:
                self._scheduler.update(self._operations[choice.action])
