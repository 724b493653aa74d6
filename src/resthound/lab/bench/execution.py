"""Keeps a tool running against a deployed system until the budget is spent, and says how that ended."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from resthound.lab.bench.backend import Process, Workload
from resthound.lab.bench.deployment import Deployment, ending_of
from resthound.lab.bench.recorder import Recorder
from resthound.lab.bench.workloads import TOOL
from resthound.model.experiment import Budget, Ending, Experiment, Tool, derive_seed

_POLL = 0.1
_GRACE = 2.0
_SETTLE = 0.5  # for the recorder's status to catch up with a tool that has just ended

# So many starts in a row that came to nothing end a run, and so many crashes in all mark it.
_PATIENCE = 3
# A start that crashes before it has spent this share of the requests came to nothing.
_FRUITFUL = 0.01
# By so many seconds, or this share of the time if that is more, a run may outlast its budget and still count.
_LATE_SECONDS = 5.0
_LATE_SHARE = 0.01

Verdict = tuple[Ending, str]


@dataclass(slots=True)
class Tally:
    seconds: float = 0.0
    starts: int = 0
    crashes: int = 0
    last_crash: str = ""

    @property
    def crashed(self) -> bool:
        return self.crashes >= _PATIENCE


@dataclass(slots=True)
class Execution:
    experiment: Experiment
    tool: Tool
    seed: int
    workload: Callable[[int, Budget], Workload]  # of a start with this seed and budget
    deployment: Deployment
    recorder: Recorder
    tally: Tally
    tick: Callable[[int, float], None]  # told the requests and the seconds so far, several times a second
    _began: float = 0.0
    _last_request: float = 0.0
    _sent: int = 0

    def run(self) -> Verdict:
        """A tool that ends early starts again, with a seed of its own and the budget that is left."""
        self._began = time.monotonic()
        fruitless = 0
        while True:
            before = self._sent
            process = self._start(whole_budget=fruitless > 0)
            try:
                verdict = self._watch(process)
                if verdict and verdict[0] is Ending.TIME_SPENT:  # else a tool that is slow to stop would have longer
                    process.pause()
                    self.recorder.stop()
            finally:
                process.stop(_GRACE)
            if verdict is None:
                fruitless = 0 if self._bore_fruit(process, self._sent - before) else fruitless + 1
                verdict = self._give_up(process) if fruitless >= _PATIENCE else None
            if verdict and not self._sent:
                return Ending.STALLED, f"the tool sent no request{self.deployment.logs.last_words(TOOL)}"
            if verdict:
                return verdict

    def _start(self, *, whole_budget: bool) -> Process:
        """A tool may decline to work with what little is left; it is then offered all, and cut off by the recorder."""
        budget = self.experiment.budget
        if not whole_budget and self.tally.starts:
            budget = Budget(
                budget.requests and max(1, budget.requests - self._sent),
                budget.time and max(1, budget.time - self.tally.seconds),
            )
        self.tally.starts += 1
        seed = self.seed if self.tally.starts == 1 else derive_seed(self.seed, f"start {self.tally.starts}")
        self.deployment.logs.note(TOOL, f"start {self.tally.starts}, with seed {seed}")
        self._last_request = self.tally.seconds
        asked = time.monotonic()
        process = self.deployment.box.start(self.workload(seed, budget))
        self._began += time.monotonic() - asked  # pulling an image and making a pod are not the tool's time
        return process

    def _watch(self, process: Process) -> Verdict | None:
        """None when the tool ended with budget left."""
        settled = float("inf")
        while True:
            if self.deployment.dead():
                self._revive(process)
            if verdict := self._verdict():
                return verdict
            if process.exit:
                settled = min(settled, time.monotonic() + _SETTLE)
                if time.monotonic() > settled:
                    return None
            self.deployment.pause(_POLL)

    def _verdict(self) -> Verdict | None:
        status = self.recorder.checked_status()
        now = self.tally.seconds = time.monotonic() - self._began
        if status.admitted > self._sent or status.admitted > status.requests:  # a slow reply is not the tool's fault
            self._sent, self._last_request = status.admitted, now
        self.tick(status.requests, now)
        budget, stall = self.experiment.budget, self.experiment.timeouts.stall
        if budget.time and (late := now - budget.time) > max(_LATE_SECONDS, _LATE_SHARE * budget.time):
            return Ending.STALLED, f"the orchestrator was held up, and the tool had {late:.0f} s too many"
        if status.spent and status.requests >= status.admitted:
            return Ending.REQUESTS_SPENT, ""
        if budget.time and now >= budget.time:
            return Ending.TIME_SPENT, ""
        if now - self._last_request > stall:
            return Ending.STALLED, f"the tool went {stall:g} s without a request, after {self._sent}"
        return None

    def _revive(self, process: Process) -> None:
        """The tool and its clock stand still meanwhile, so that a crash costs it neither requests nor time.

        A tool that injects goes on, since the calls of `setup` pass through it.
        """
        if not self.deployment.system.inject:
            process.pause()
        paused = time.monotonic()
        self.deployment.revive()
        self._began += time.monotonic() - paused
        process.resume()

    def _crashed(self, process: Process) -> bool:
        return process.exit is not None and process.exit.code not in self.tool.exit_codes

    def _bore_fruit(self, process: Process, sent: int) -> bool:
        if not (process.exit and self._crashed(process)):
            return sent > 0
        self.tally.crashes += 1
        self.tally.last_crash = f"the tool {ending_of(process.exit)}{self.deployment.logs.last_words(TOOL)}"
        return sent > 0 and sent >= _FRUITFUL * (self.experiment.budget.requests or 0)

    def _give_up(self, process: Process) -> Verdict:
        if self._crashed(process):
            return Ending.TOOL_CRASHED, self.tally.last_crash
        return Ending.STALLED, f"the tool ended {_PATIENCE} times in a row without a request, after {self._sent}"
