"""Runs the strategies' scripts: `propose` gives the next request and `observe` takes its result. No I/O."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from resthound.model.hints import Hints
from resthound.model.http import Exchange
from resthound.model.traces import Span
from resthound.tester import tuning
from resthound.tester.agents import Choice, Team
from resthound.tester.assembly import assemble
from resthound.tester.brief import Brief, Clock, Notes
from resthound.tester.compose.composer import Composer
from resthound.tester.feedback import Feedback
from resthound.tester.policy import Policy
from resthound.tester.repeats import Repeats
from resthound.tester.scheduler import Scheduler
from resthound.tester.scripts.script import Batch, Script
from resthound.tester.span_watch import SpanWatch
from resthound.tester.strategies.drawing import Drawing
from resthound.tester.strategies.strategy import Entry, Share, Strategy
from resthound.tester.strategies.table import STRATEGIES
from resthound.tester.strategies.trials import Trials
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.operations import OperationState
from resthound.tester.world.world import World

_IDLE_LIMIT = 2000  # scripts in a row that send nothing, before there is taken to be nothing left to send
_Kind = TypeVar("_Kind", bound=Strategy)


@dataclass(frozen=True, slots=True)
class _Active:
    entry: Entry
    strategy: Strategy
    share: Share


@dataclass(slots=True, eq=False)
class Turn:
    """A script, paused at what it wants sent."""

    script: Script[None]
    source: _Active
    scheduled: Choice | None = None
    closing: bool = False
    batch: Batch | None = None
    drafts: tuple[Draft, ...] = ()  # more than one are to be sent at once
    result: Done | None = None
    ended: bool = False

    @property
    def lasts(self) -> bool:
        """Whether it goes on when the search is over."""
        return self.closing or self.source.entry.urgent


class Explorer:
    def __init__(self, brief: Brief, table: Sequence[Entry] = STRATEGIES) -> None:
        self.parts = parts = assemble(brief)
        self.brief = brief
        self.clock, self.notes, self.world = parts.get(Clock), parts.get(Notes), parts.get(World)
        self.composer, self.policy = parts.get(Composer), parts.get(Policy)
        self._team, self._scheduler, self._feedback = parts.get(Team), parts.get(Scheduler), parts.get(Feedback)
        self._active: list[_Active] = []
        for entry in table:
            if entry.without is None or brief.tuning.uses(entry.without):
                share = Share(entry.share * (self._means() if entry.shrinks else 1), brief.expected_requests)
                self._active.append(_Active(entry, parts.build(entry.strategy, share), share))
        self._postponed = [
            route
            for route in self.world.routes.values()
            if self.policy.must_wait(route) and not self.world.operations[route.key].avoided
        ]
        self._waiting: deque[Turn] = deque()
        self._holders: list[Turn] = []  # scripts that run alone; the last has interrupted the one before
        self._to_close: deque[_Active] = deque()
        self._closer: Turn | None = None
        self._flying: set[Turn] = set()
        self._has_workers = False  # several, since a request was asked for while another was in flight
        self._sent = 0
        self._repeats = (
            Repeats() if brief.tuning.rewards_novelty and brief.tuning.uses(tuning.Mechanism.VARIETY) else None
        )

    def _means(self) -> float:
        """What is left of an experiment's share. Reaching the operations comes first."""
        if sum(not each.avoided for each in self.world.operations.values()) < tuning.LARGE_API:
            return 1
        return min(max(self.clock.per_operation / tuning.BUDGET_FOR_EXPERIMENTS, tuning.LEAST_MEANS), 1)

    def strategy(self, kind: type[_Kind]) -> _Kind:
        return next(each.strategy for each in self._active if isinstance(each.strategy, kind))

    def advise(self, hints: Hints) -> None:
        """Takes hints, before the run or during it."""
        self.composer.advise(hints)
        self.strategy(Trials).add(hints.trials)
        self.strategy(Drawing).add(hints)
        named = {each.operation for each in hints.suggested} | {each.consumer for each in hints.dependencies}
        for key, state in self.world.operations.items():
            if key in named or key in hints.requests or key in hints.rules:
                self._scheduler.revive(state)

    def propose(self, progress: float, remaining: float, *, until: Turn | None = None) -> Turn | None:
        """None when there is nothing to send just now. `remaining` is about how many requests are left."""
        self._keep_time(progress, remaining)
        self._has_workers |= bool(self._flying)
        for _ in range(_IDLE_LIMIT):
            holder = self._holders[-1] if self._holders else None
            if self.notes.stopped or (until and until.ended) or (holder and holder not in self._waiting):
                return None
            turn = holder or (self._waiting[0] if self._waiting else self._start())
            if turn is None:
                return None
            if turn.source.entry.alone and turn not in self._holders:
                self._holders.append(turn)
            if turn.source.entry.alone and self._flying:
                self._waiting.extendleft([] if turn in self._waiting else [turn])
                return None
            if turn in self._waiting:
                self._waiting.remove(turn)
            if self._advance(turn, remaining):
                self._flying.add(turn)
                return turn
        self.wind_down()
        return self.propose(progress, remaining, until=until)

    def insert(self, script: Script[None]) -> Turn:
        """A script from outside the table. It runs next and alone, also when the search is over."""
        turn = Turn(script, _Active(Entry(Strategy, alone=True), Strategy(), Share(1, 0)), closing=True)
        self._waiting.appendleft(turn)
        self._holders.insert(0, turn)
        return turn

    def wind_down(self) -> None:
        """Ends the search. Only the closing scripts follow."""
        if not self.clock.closing:
            self.clock.closing = True
            self._waiting = deque(turn for turn in self._waiting if turn.lasts)
            self._holders = [turn for turn in self._holders if turn.lasts]
            self._to_close.extend(self._active)

    def abandon(self) -> None:
        """Ends the search, and the scripts whose requests could not be sent."""
        for turn in self._flying:
            turn.ended = True
        self._holders = [turn for turn in self._holders if not turn.ended]
        self._flying.clear()
        self.wind_down()

    def observe(self, turn: Turn, *exchanges: Exchange) -> None:
        """Takes an exchange for each of the turn's drafts."""
        self._flying.discard(turn)
        pairs = zip(turn.drafts, exchanges, strict=True)
        results = [self._feedback.observe(draft, exchange, turn.scheduled) for draft, exchange in pairs]
        turn.result = results[-1]
        if turn.batch:
            turn.batch.results += results
        turn.source.share.spent += len(results)
        self._sent += len(results)
        if not self.clock.closing or turn.lasts:
            self._waiting.appendleft(turn)
        for done in results:
            if self._repeats:
                self._repeats.learn(done)
            self._react(done)

    def salvage(self, draft: Draft, exchange: Exchange) -> None:
        """Its script cannot go on, but what the request made must still be cleaned up."""
        self._feedback.observe(draft, exchange, None)

    def observe_spans(self, spans: Sequence[Span]) -> None:
        self.parts.get(SpanWatch).observe(spans)

    def _keep_time(self, progress: float, remaining: float) -> None:
        clock, reserve = self.clock, sum(each.strategy.reserve for each in self._active)
        clock.progress = progress
        self._team.decay(progress)
        if not clock.late and (
            progress >= tuning.LATE_FROM or remaining <= reserve + tuning.PER_POSTPONED * len(self._postponed)
        ):
            clock.late = True
            for source in () if clock.closing else self._active:
                self._waiting.extend(Turn(script, source) for script in source.strategy.on_late(self._postponed))
        if remaining <= reserve or progress >= 1:
            self.wind_down()

    def _react(self, done: Done) -> None:
        for source in self._active:
            script = source.strategy.on_reply(done)
            if script is None:
                continue
            if not source.entry.urgent:
                self._waiting.extendleft([] if self.clock.closing else [Turn(script, source)])
            elif not any(turn.source.entry.urgent for turn in self._holders):
                self._holders.append(Turn(script, source))
                self._waiting.appendleft(self._holders[-1])

    def _advance(self, turn: Turn, remaining: float) -> bool:
        """Runs the script to its next request that may be sent. False if it ends first."""
        entry, result = turn.source.entry, turn.result
        try:
            while True:
                wanted, result = turn.script.send(result), None
                turn.batch, drafts = (wanted, wanted.drafts) if isinstance(wanted, Batch) else (None, (wanted,))
                turn.drafts = tuple(filter(None, [self.policy.admit(each, urgent=entry.urgent) for each in drafts]))
                if (
                    entry.searches
                    and self._repeats
                    and len(turn.drafts) == 1
                    and self._repeats.is_needless(turn.drafts[0])
                ):
                    continue
                if 0 < len(drafts) == len(turn.drafts) <= max(remaining, 1):
                    return True
        except StopIteration:
            turn.ended = True
            if turn in self._holders:
                self._holders.remove(turn)
            return False

    def _start(self) -> Turn | None:
        if self.clock.closing:
            return self._close()
        for source in self._active:
            if source.share.has_room(self.brief.expected_requests) and (script := source.strategy.opening()):
                return Turn(script, source)
        for _ in range(_IDLE_LIMIT):
            if (chosen := self._scheduler.next()) is None:
                break
            if turn := self._work_on(*chosen):
                return turn
        self.wind_down()
        return self._close()

    def _work_on(self, state: OperationState, choice: Choice) -> Turn | None:
        if self.policy.may_send(state.route):
            self._scheduler.weigh(state)
            for source in self._active:
                if source.share.has_room(self._sent) and (script := source.strategy.on_turn(state)):
                    return Turn(script, source, choice)
        return None

    def _close(self) -> Turn | None:
        while self._to_close and (self._closer is None or self._closer.ended):
            source = self._to_close[0]
            if self._has_workers and (script := source.strategy.closing_at_once()):
                return Turn(script, source, closing=True)
            if any(turn.source is source and turn.closing for turn in self._flying):
                return None
            self._to_close.popleft()
            if script := source.strategy.closing():
                self._closer = Turn(script, source, closing=True)
                return self._closer
        return None
