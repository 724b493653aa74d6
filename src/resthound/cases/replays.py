"""What a replay sends for each fault, and when it may say that one is gone.

A case that was proved on the server of the run may still have leaned on data that was there. So before a fault is
said to pass, its first failure is also sent after the writes that may have led to it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from resthound.cases.doubts import doubt
from resthound.cases.history import History
from resthound.cases.plans import Attempt, FailureIndex, Inquiry, Plan
from resthound.cases.proving import Prover
from resthound.model.api import Api
from resthound.model.faults import Failure, Fault
from resthound.model.runs import Case
from resthound.summary.results import Summary
from resthound.summary.verdicts import cases_of

_TIMES, _TIMES_IF_FLAKY = 2, 10
_RUNGS = 8
_MOST_WRITES = 200  # for one fault
_LATEST = 30  # of the writes that only may bear on a failure


@dataclass(slots=True, eq=False)
class Trial:
    fault: Fault
    failure: Failure  # the one that its plans end in
    plans: list[Plan]
    first: Failure
    attempt: Attempt | None = None  # the one that showed the fault, or else the first
    reproduced: bool = False
    gap: str | None = None  # what the history that was sent after it lacked


class Replay:
    def __init__(self, history: History, summary: Summary, cases: Sequence[Case], faults: Sequence[Fault]) -> None:
        self.api = summary.api or Api({})
        self._history, self._index, self._prover = history, FailureIndex(summary), Prover(history, self.api)
        self.trials = [self._trial(fault, cases) for fault in faults]
        self.needs_traces = any(summary.definition(fault.check).needs_traces for fault in faults)

    def _trial(self, fault: Fault, cases: Sequence[Case]) -> Trial:
        failures, slicer = self._index.of(fault), self._prover.slicer
        tries = max(self._index.summary.definition(fault.check).tries, _TIMES_IF_FLAKY if fault.flaky else 1)
        for case in (each for each in cases_of(fault, cases) if each.proved):
            own = [each for number in case.steps for each in self._index.at(number) if each.check == fault.check]
            if failure := next((each for each in reversed(own) if self._index.fault(each) is fault), None):
                plan = slicer.whole(self._history.chain(case.steps), self._history.chain([failure.exchange]))
                return Trial(fault, failure, [plan] * max(tries, _TIMES), failures[0])
        simplest = self._prover.simplest(failures)[0]
        plans = list(islice(slicer.ladder(simplest), _RUNGS)) or [slicer.plan([simplest.exchange], 0, lean=False)]
        return Trial(fault, simplest, plans + plans[-1:] * (tries if tries > 1 else 0), failures[0])

    def stages(self) -> Iterator[tuple[list[Inquiry[None]], bool]]:
        """Each with whether it may delete what it did not make. Cases that may harm others come last."""
        for harmful in (False, True):
            if trials := [trial for trial in self.trials if self._may_harm(trial) == harmful]:
                yield [self._send_case(trial) for trial in trials], True
                yield [self._send_history([trial for trial in trials if not trial.reproduced])], False

    def _may_harm(self, trial: Trial) -> bool:
        """Whether its case deletes what other cases may need, or takes the server down."""
        deletions = (each for each in trial.plans[0].steps if each.exchange.request.method == "DELETE")
        silent = trial.plans[0].steps[-1].exchange.response is None
        return silent or any(
            not each.step or not each.step.refs or self._history.rests_on_shared_data(each.id) for each in deletions
        )

    def _send_case(self, trial: Trial) -> Inquiry[None]:
        for plan in trial.plans:
            if attempt := (yield plan):
                trial.reproduced = attempt.shows(trial.failure) is not None
                trial.attempt = attempt if trial.reproduced or _is_better(attempt, trial) else trial.attempt
                if trial.reproduced:
                    return

    def _send_history(self, trials: Sequence[Trial]) -> Inquiry[None]:
        """One pass for all of them, in the order of the recording."""
        history = self._history
        stretches = {trial: self._stretch(trial) for trial in trials}
        numbers = sorted({number for whole, _ in stretches.values() for number in whole})
        if not numbers or not (attempt := (yield Plan(list(map(history.recorded, numbers)), as_recorded=True))):
            return
        resent = {each.then.id: each for each in attempt.resent}
        for trial, (whole, needed) in stretches.items():
            if whole and attempt.shows(trial.first):
                own = [resent[number] for number in whole]
                trial.reproduced, trial.attempt = True, Attempt(own, attempt.index)
            for each in (resent[number] for number in needed if resent[number].then.exchange.succeeded):
                if not (each.is_refused_attempt or (each.now and each.now.succeeded)):
                    now = (
                        f"now answers {each.now.status or 'nothing'}" if each.now else f"was not sent: {each.obstacle}"
                    )
                    trial.gap = trial.gap or f"it may rest on what exchange {each.then.id} stored, which {now}"

    def _stretch(self, trial: Trial) -> tuple[list[int], list[int]]:
        """The first failure with the writes that may have led to it, and those among them that it may need."""
        history, first = self._history, trial.first
        if self._index.summary.definition(first.check).by_experiment:  # it makes all that it rests on
            return [], []
        number, twins = first.exchange, [write for write, _ in self._history.equal_values(first.exchange)][:_LATEST]
        touching, likely = history.touching(number), history.shown_in_reply(number)[-_LATEST:]
        window = history.since_served(number) if history.rests_on_shared_data(number) else []
        window = window if trial.fault.proved else list(history.writes_before(number))
        by_its_input = all(history.recorded(each).spoiled for each in trial.fault.exchanges[:_LATEST])
        if trial.fault.proved and by_its_input:
            touching, likely, window = [], [*likely, *touching[-_LATEST:], *window[-_LATEST:]], []
        if len(window) > _MOST_WRITES:
            why = "may rest on stored data" if trial.fault.proved else "has a case that was not proved"
            trial.gap = f"it {why}, and {len(window):,} writes came before it"
        writes = {*twins, *touching[-_LATEST:], *likely, *window[-_MOST_WRITES:]}
        if not writes and history.chain([number]) == [number] and first is trial.failure:
            return [], []
        whole = history.chain([number, *first.related, *writes], after=True)
        needed = {
            *history.chain([number]),
            *(each for each in window[-_MOST_WRITES:] if self._may_bear(each, number, touching)),
        }
        return whole, sorted(needed - {number})

    def _may_bear(self, write: int, number: int, touching: Sequence[int]) -> bool:
        history = self._history
        return write in touching or history.step(number) is None or history.reads_everything(number)

    def _is_read_back(self, trial: Trial) -> bool:
        """Whether an injected failure was judged by reads, which needs no trace."""
        step = self._history.step(trial.failure.exchange)
        return bool(step and step.injection and trial.failure.related)

    def doubts(self, *, logged_in: bool, controlled: bool, sees_behind: bool) -> Iterator[str | None]:
        """For each trial, why it cannot be said to pass, unless it still fails."""
        for trial in self.trials:
            fault, attempt = trial.fault, trial.attempt
            if trial.reproduced:
                yield None
            elif attempt is None:
                yield "its case could not be sent"
            elif reason := doubt(
                attempt.up_to(trial.failure.exchange), fault.check, logged_in=logged_in, controlled=controlled
            ):
                yield reason
            elif self._index.summary.definition(fault.check).needs_traces and not (
                sees_behind or self._is_read_back(trial)
            ):
                yield "it shows only in traces or logs, and none were read"
            elif fault.flaky:
                yield f"it is flaky: during the run its case showed it {fault.shown} of {fault.tries} times"
            elif fault.proved is False:
                yield "its case could not be proved during the run"
            elif any(each.check == fault.check for each in attempt.index.at(attempt.sent[-1].id)):
                yield "the request now breaks the same check in another way"
            else:
                yield trial.gap


def _is_better(attempt: Attempt, trial: Trial) -> bool:
    """One that got as far says more than one that did not."""
    number, check = trial.failure.exchange, trial.fault.check
    return trial.attempt is None or (
        bool(doubt(trial.attempt.up_to(number), check)) and not doubt(attempt.up_to(number), check)
    )
