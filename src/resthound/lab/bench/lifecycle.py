"""One attempt at one run: deploy, execute, collect, clean up. Written against the back-end seam alone."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from threading import Event

from resthound.capture.probes.sampler import Sampler
from resthound.lab.bench.backend import ARTIFACTS, Backend, DeploymentError, Terms, Workload
from resthound.lab.bench.code_probes import code_sampler, last_samples, recovering
from resthound.lab.bench.collecting import mirroring
from resthound.lab.bench.deployment import Deployment
from resthound.lab.bench.evidence import add_code_samples, add_crashes, add_logs, is_whole
from resthound.lab.bench.execution import Execution, Tally, Verdict
from resthound.lab.bench.injected import add_injections
from resthound.lab.bench.injecting import as_met_by
from resthound.lab.bench.logs import RunLogs
from resthound.lab.bench.plan import Plan
from resthound.lab.bench.progress import Watcher
from resthound.lab.bench.recorder import Recorder
from resthound.lab.bench.secrecy import redactor_for
from resthound.lab.bench.specs import SpecOpener, read_dictionary, read_spec
from resthound.lab.bench.workloads import RECORDER, SETUP, TOOL, Cast, Launch
from resthound.model.code import CodeSample
from resthound.model.experiment import Budget, Ending, Run, RunRecord, ServiceCrash
from resthound.model.logs import LogRecord
from resthound.store.experiments import ExperimentFolder


@dataclass(frozen=True, slots=True)
class Stage:
    """What all runs of an experiment share."""

    plan: Plan
    backend: Backend
    folder: ExperimentFolder
    watcher: Watcher
    open_spec: SpecOpener
    cancelled: Event = field(default_factory=Event)


class Attempt:
    def __init__(self, stage: Stage, run: Run) -> None:
        experiment = stage.plan.experiment
        self._stage = stage
        self._run = run
        self._tool = next(tool for tool in experiment.tools if tool.name == run.tool)
        self._system = as_met_by(self._tool, next(each for each in experiment.systems if each.name == run.system))
        self._redactor = redactor_for([self._tool], [self._system])
        self._tally = Tally()
        self._samples: list[CodeSample] = []
        self._crashes: tuple[ServiceCrash, ...] = ()
        self._requests = 0

    def make(self) -> RunRecord:
        """Raises Cancelled, after collecting and cleaning up, if the experiment is stopped."""
        started = time.time()
        self._stage.watcher.phase(self._run, "deploying")
        try:
            with self._deployed() as deployment:
                ending, reason = self._measure(deployment)
        except DeploymentError as error:
            ending, reason = Ending.DEPLOYMENT_FAILED, str(error)
        tally = self._tally
        crashed = tally.crashed or ending is Ending.TOOL_CRASHED
        return RunRecord(
            self._run,
            ending,
            self._redactor.text(reason or (tally.last_crash if crashed else "")),
            started,
            tally.seconds,
            self._requests,
            tally.starts,
            tally.crashes,
            crashed,
            self._crashes,
        )

    @contextmanager
    def _deployed(self) -> Iterator[Deployment]:
        stage, run = self._stage, self._run
        timeout = stage.plan.experiment.timeouts.deploy
        terms = Terms(self._tool, timeout, stage.cancelled, lambda lack: stage.watcher.phase(run, f"queued for {lack}"))
        with (
            closing(RunLogs(stage.folder.logs(run), self._redactor)) as logs,
            stage.backend.sandbox(run, self._system, logs, terms) as box,
        ):
            deployment = Deployment(box, Cast(self._system, box), logs, timeout, stage.cancelled)
            try:
                deployment.start()
                yield deployment
            finally:
                deployment.stop()
                for name in (*deployment.services, SETUP, TOOL):
                    box.collect(name, ARTIFACTS, stage.folder.artifacts(run) / name)
                if self._system.inject:
                    own = sorted((stage.folder.artifacts(run) / TOOL).glob("*.rec"))
                    add_injections(stage.folder.recording(run), own)

    def _measure(self, deployment: Deployment) -> Verdict:
        with code_sampler(deployment, self._stage.plan.folder) as sampler:
            records: list[LogRecord] = []
            try:
                with deployment.logs.parsed(deployment.services) as records:
                    verdict = self._record(deployment, sampler)
                gaps = last_samples(sampler, deployment) if verdict[0].valid else []
            finally:
                add_code_samples(self._stage.folder.recording(self._run), self._samples)
                add_logs(self._stage.folder.recording(self._run), records)
        return (Ending.UNSAMPLED, gaps[0]) if gaps else verdict

    def _record(self, deployment: Deployment, sampler: Sampler) -> Verdict:
        stage, run, cast = self._stage, self._run, deployment.cast
        experiment = stage.plan.experiment
        spec = read_spec(deployment, stage.plan.folder, stage.open_spec)
        dictionary = read_dictionary(self._system, stage.plan.folder)
        aimed = spec.aimed_at(cast.recorder_url).json

        def tool(seed: int, budget: Budget) -> Workload:
            return cast.tool(self._tool, Launch(seed, budget, aimed, spec.operations, dictionary))

        settings = {"seed": run.seed, "payload": self._system.payload, "tool": run.tool, "system": run.system}
        workload = cast.recorder(spec.json, experiment, settings, serves_traces=self._tool.traces)
        recorder = Recorder(deployment, workload, experiment.timeouts.drain)
        with ExitStack() as stack:
            stack.callback(self._collect, deployment, recorder)
            recorder.await_listening()
            stack.enter_context(mirroring(deployment.box, stage.folder.recording(run)))
            stack.enter_context(sampler.running(self._samples.append, partial(recovering, deployment)))
            stage.watcher.phase(run, "starting the tool")
            tick = partial(stage.watcher.advance, run)
            verdict = Execution(experiment, self._tool, run.seed, tool, deployment, recorder, self._tally, tick).run()
        if verdict[0].valid:
            if not is_whole(stage.folder.recording(run)):
                raise DeploymentError("the recorder was lost before its whole recording was collected")
            recorder.check_ending()
        return verdict

    def _collect(self, deployment: Deployment, recorder: Recorder) -> None:
        folder, run = self._stage.folder, self._run
        self._stage.watcher.phase(run, "collecting")
        recorder.stop()
        self._requests = recorder.status().requests
        deployment.note_crashes()  # the last request may have killed one
        deployment.box.collect(RECORDER, ARTIFACTS, folder.run_folder(run))
        if (recording := folder.recording(run)).is_file():
            self._crashes = add_crashes(recording, deployment.crashes, deployment.outages)
