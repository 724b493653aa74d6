"""Makes the runs that an experiment folder still lacks, several at once, and retries those that did not count."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from queue import SimpleQueue
from threading import Condition, Thread

from resthound.lab.bench.deployment import Cancelled
from resthound.lab.bench.lifecycle import Attempt, Stage
from resthound.lab.bench.workloads import running_url
from resthound.model.experiment import Ending, Retry, Run, RunRecord, System


class _Queue:
    """Runs in the experiment's order, but one at a time of those that would have to share something."""

    def __init__(self, runs: list[Run], shared: dict[str, set[str]]) -> None:
        self._runs = runs
        self._shared = shared
        self._busy: set[str] = set()
        self._changed = Condition()

    @contextmanager
    def next(self) -> Iterator[Run | None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._runs or self._free())
            if run := self._free():
                self._runs.remove(run)
                self._busy |= self._shared[run.system]
        try:
            yield run
        finally:
            with self._changed:
                self._busy -= self._shared[run.system] if run else set()
                self._changed.notify_all()

    def _free(self) -> Run | None:
        return next((run for run in self._runs if self._busy.isdisjoint(self._shared[run.system])), None)


def run_missing(stage: Stage) -> None:
    """On an interrupt, runs under way are collected and cleaned up first; a second interrupt does not wait for that."""
    experiment = stage.plan.experiment
    runs = experiment.runs()
    missing = [run for run in runs if not ((record := stage.folder.record(run)) and record.valid)]
    stage.watcher.begin(runs, len(runs) - len(missing), experiment.budget)
    shared = {system.name: _needed_alone(system, stage.backend.isolates) for system in experiment.systems}
    queue = _Queue(list(missing), shared)
    outcomes: SimpleQueue[Exception | None] = SimpleQueue()
    workers = [Thread(target=_work, args=(stage, queue, outcomes), daemon=True) for _ in missing[: experiment.parallel]]
    for worker in workers:
        worker.start()
    try:
        for _ in workers:
            if error := outcomes.get():
                raise error
    except KeyboardInterrupt:
        stage.watcher.say("stopping; the same command resumes")
        raise
    finally:
        stage.cancelled.set()
        for worker in workers:
            worker.join()


def _needed_alone(system: System, isolated: bool) -> set[str]:
    if url := running_url(system):
        return {url.origin, f"port {system.otlp_port}"} if system.otlp_port else {url.origin}
    return {"this machine's ports"} if system.fixed_addresses and not isolated else set()


def _work(stage: Stage, queue: _Queue, outcomes: SimpleQueue[Exception | None]) -> None:
    try:
        while not stage.cancelled.is_set():
            with queue.next() as run:
                if run is None or stage.cancelled.is_set():
                    break
                _settle(stage, run)
    except Cancelled:
        pass
    except Exception as error:
        outcomes.put(error)
    outcomes.put(None)


def _settle(stage: Stage, run: Run) -> None:
    folder = stage.folder
    for attempts_left in range(stage.plan.experiment.retries, -1, -1):
        retries: tuple[Retry, ...] = ()
        if earlier := folder.record(run):
            retries = (
                *earlier.retries,
                Retry(Ending.TOOL_CRASHED if earlier.valid else earlier.ending, earlier.reason),
            )
            folder.set_aside(run, len(retries))
        # Written first, because a killed orchestrator writes nothing.
        folder.write_record(RunRecord(run, Ending.UNFINISHED, "it did not finish", retries=retries))
        record = replace(Attempt(stage, run).make(), retries=retries)
        folder.write_record(record)
        settled = record.valid and not (record.tool_crashes and stage.plan.experiment.retry_crashes)
        stage.watcher.end(record, retrying=not settled and attempts_left > 0)
        if settled:
            return
