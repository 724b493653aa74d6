"""An experiment's progress on a console: live bars on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Sequence
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from rich.text import Text

from resthound.model.experiment import Budget, Run, RunRecord
from resthound.model.text import one_line

_QUIET = 60.0  # seconds between plain lines about one run


class ConsoleWatcher:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._live = console.is_terminal and not console.is_dumb_terminal
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[state]}", markup=False),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            refresh_per_second=4,
        )
        self._whole = self._bars.add_task("experiment", total=None, state="preparing")
        self._tasks: dict[Run, TaskID] = {}
        self._spoken: dict[Run, float] = {}
        self._budget = Budget()

    def __enter__(self) -> Self:
        if self._live:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bars.stop()

    def say(self, text: str, style: str = "") -> None:
        self._console.print(Text(one_line(text, 600), style=style), soft_wrap=True)

    def begin(self, runs: Sequence[Run], done: int, budget: Budget) -> None:
        self._budget = budget
        self._bars.update(self._whole, total=len(runs), completed=done)
        self._count()
        self.say(_some(len(runs), "run") + (f", {done} of them done before" if done else ""))

    def phase(self, run: Run, phase: str) -> None:
        if run not in self._tasks:
            self._tasks[run] = self._bars.add_task(f"  {_title(run)}", total=1, state=phase)
            self._spoken[run] = time.monotonic()
            if not self._live:
                self.say(f"{_title(run)}: {phase}")
        self._bars.update(self._tasks[run], state=phase)

    def advance(self, run: Run, requests: int, seconds: float) -> None:
        budget = self._budget
        spent = max(requests / (budget.requests or float("inf")), seconds / (budget.time or float("inf")))
        self._bars.update(self._tasks[run], completed=min(spent, 0.999), state=_some(requests, "request"))
        if not self._live and time.monotonic() - self._spoken[run] > _QUIET:
            self._spoken[run] = time.monotonic()
            self.say(f"{_title(run)}: {_some(requests, 'request')}, {spent:.0%} of the budget")

    def end(self, record: RunRecord, *, retrying: bool) -> None:
        self._bars.remove_task(self._tasks.pop(record.run))
        title = _title(record.run)
        if retrying:
            self.say(f"{title}: {record.reason or 'the tool crashed'}; trying again with the same seed", "yellow")
            return
        self._bars.advance(self._whole)
        if not record.valid:
            self.say(f"[{self._count()}] {title}: invalid: {record.reason}", "red")
            return
        remarks = [f"{_some(record.requests, 'request')} in {record.seconds:.0f} s"]
        if record.crashed:
            remarks.append(f"kept crashing ({record.reason})")
        if record.service_crashes:
            remarks.append(_some(len(record.service_crashes), "service restart"))
        self.say(f"[{self._count()}] {title}: {', '.join(remarks)}")

    def _count(self) -> str:
        whole = self._bars.tasks[0]
        count = f"{whole.completed:.0f}/{whole.total}"
        self._bars.update(self._whole, state=f"{count} runs")
        return count


def _title(run: Run) -> str:
    return f"{run.tool} on {run.system}, repetition {run.repetition}"


def _some(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
