"""One start of a workload: as a container in a pod, or as a child of a pod's agent."""

import secrets
import signal
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from threading import Thread

from resthound.lab.bench.backend import DeploymentError, Exit, Process, Workload
from resthound.lab.kubernetes import diagnosis
from resthound.lab.kubernetes.capacity import Manifest
from resthound.lab.kubernetes.diagnosis import status_of
from resthound.lab.kubernetes.pods import AGENT, GATE, MAIN, home
from resthound.lab.kubernetes.remote import PodGoneError, Remote
from resthound.lab.kubernetes.site import Site

_NOTICE = 120.0  # for the kubelet to report a death, on the busiest node
_LAG = 30.0
_LOST = -signal.SIGKILL  # the code of a workload whose pod was taken away


@dataclass(frozen=True, slots=True)
class Placement:
    """Where a workload's container is to be found, and what we may do there."""

    name: str
    label: tuple[str, str]  # of its pod
    container: str = MAIN
    port: int | None = None  # that it must open to be ready
    furnish: Callable[[Remote], None] | None = None  # fills the pod's volumes; only a pod with an agent has it
    # The kubelet restarts it, as in a chart. Then it counts from when it is ready, and takes no signals from us.
    supervised: bool = False
    after: str | None = None  # the id of its previous start


class _Signalled:
    """Stopping and pausing, for whatever an agent can send signals to."""

    def __init__(self, site: Site, name: str) -> None:
        self.exit: Exit | None = None
        self.remote: Remote | None = None
        self._site = site
        self._name = name
        self._identity: str | None = None  # what the agent knows it by
        self._died: float | None = None

    @property
    def alive(self) -> bool:
        return self.exit is None and self._died is None

    def pause(self) -> None:
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def _halt(self, grace: float) -> None:
        if grace > 0:
            self._signal(signal.SIGTERM)
            self.resume()
            self._site.until(lambda: not self.alive, grace)
        self._signal(signal.SIGKILL)
        if not self._site.until(lambda: self.exit, _NOTICE):
            self._end(_LOST, time.time())

    def _signal(self, number: int) -> None:
        if self.remote and self._identity and self.alive:
            with suppress(DeploymentError):  # the loss of its pod is told as its exit
                self.remote.ask("kill", who=self._identity, number=number)

    def _end(self, code: int, at: float) -> None:
        if self.exit is None:
            self.exit = Exit(code, self._died or at)
            self._site.stir()
            self._site.observer.ended(self._name)


class Container(_Signalled):
    def __init__(self, site: Site, placement: Placement, restart: "Callable[[Container], Process]") -> None:
        super().__init__(site, placement.name)
        self.placement = placement
        self.pod: Manifest | None = None  # as it was when the container had started
        self.container_id: str | None = None
        self._restart = restart
        self._log: Thread | None = None
        self._failure: str | None = None
        self._furnished: set[str] = set()
        site.spawn(self._live)

    def hindrance(self) -> str | None:
        placement = self.placement
        pod = self._site.labelled(*placement.label)
        if self._failure or pod is None:
            return self._failure or f"has no pod{self._site.refusal()}"
        # Our own earlier starts are over for good, and this one's end is told as its exit.
        ours = tuple(each["name"] for each in diagnosis.statuses(pod) if each["name"].startswith(MAIN))
        if self.pod is None:
            return diagnosis.unready(pod, ours if placement.after else ()) or diagnosis.trouble(pod) or "is starting"
        if why := diagnosis.unready(pod, () if placement.supervised else ours):
            return why
        if self.remote and placement.port:
            listens = self.remote.ask("listening", host="127.0.0.1", port=placement.port)[0]["open"]
            return None if listens else f"does not listen on port {placement.port}"
        return None

    def catch_up(self) -> None:
        """A container can be at work a moment before the kubelet says so."""

        def known() -> bool:
            pod = self._site.labelled(*self.placement.label)
            return bool(self.pod or self.exit or not pod or (not self.placement.after and diagnosis.trouble(pod)))

        if self._furnished or self.placement.after:
            self._site.until(known, _LAG)

    def pause(self) -> None:
        self.catch_up()
        super().pause()

    def stop(self, grace: float) -> None:
        if self.placement.supervised and self.alive:
            return  # it ends with the namespace
        self.catch_up()
        if self.pod is None:
            self._end(_LOST, time.time())
        self._halt(grace)
        if self._log:
            self._log.join(_NOTICE)

    def again(self) -> Process:
        self.stop(0)
        return self._restart(self)

    def _live(self) -> None:
        try:
            pod = self._await_start()
        except DeploymentError as error:
            self._failure = f"could not be given its files: {error}"
            return
        if pod is None:
            return
        site, placement = self._site, self.placement
        self.container_id = status_of(pod, placement.container).get("containerID", "")
        self._log = site.spawn(partial(site.follow, self._name, pod, placement.container))
        if placement.after is None:
            for sidecar in {each["name"] for each in pod["spec"]["containers"]} - {placement.container, AGENT}:
                site.spawn(partial(site.follow, f"{self._name}.{sidecar}", pod, sidecar))
        if placement.furnish:
            self.remote = site.remote(self._name, pod)
        if self.container_id and not placement.supervised:
            self._identity = self.container_id.rpartition("/")[2]
            site.spawn(self._await_death)
        self.pod = pod
        site.stir()
        if terminated := site.until(partial(self._termination, pod["metadata"]["uid"])):
            self._note(terminated)

    def _await_start(self) -> Manifest | None:
        """None if it was stopped first. The pod's gate holds it back until its files are in."""
        site, placement = self._site, self.placement
        seen = None
        while self.exit is None and not site.closed.is_set():
            pod = site.labelled(*placement.label)
            if pod and self._has_started(pod):
                return pod
            if not placement.supervised and (diagnosis.is_over(pod) if pod else seen):
                self._lose(diagnosis.trouble(pod) if pod else None)
            elif pod and "running" in status_of(pod, GATE)["state"]:
                self._release(pod)
            seen = pod or seen
            site.until(lambda: self.exit or site.labelled(*placement.label) is not pod)  # noqa: B023
        return None

    def _release(self, pod: Manifest) -> None:
        if self.placement.furnish and (uid := pod["metadata"]["uid"]) not in self._furnished:
            self._furnished.add(uid)
            with closing(self._site.remote(self._name, pod)) as gate, suppress(PodGoneError):
                self.placement.furnish(gate)
                gate.ask("release")

    def _has_started(self, pod: Manifest) -> bool:
        status = status_of(pod, self.placement.container)
        if self.placement.supervised:
            return status.get("containerID") != self.placement.after and diagnosis.unready(pod) is None
        return "running" in status["state"] or "terminated" in status["state"]

    def _termination(self, uid: str) -> Manifest | None:
        pod = self._site.pod(uid)
        status = status_of(pod, self.placement.container) if pod else {"state": {}}
        for state in (status["state"], status.get("lastState", {})):
            if "terminated" in state and state["terminated"].get("containerID", "") == self.container_id:
                return dict(state["terminated"])
        running = "running" in status["state"] and status["containerID"] == self.container_id
        return None if running else {"reason": "Lost"}

    def _note(self, terminated: Manifest) -> None:
        if "exitCode" not in terminated:
            self._lose(None)
            return
        if terminated.get("reason") in (diagnosis.OUT_OF_MEMORY, "StartError", "ContainerCannotRun"):
            self._site.say(self._name, f"[resthound] it {diagnosis.ending(terminated)}\n".encode())
        finished = terminated.get("finishedAt")
        # The kubelet cuts off fractions of a second, so this is the latest that it can have been.
        latest = datetime.fromisoformat(finished).timestamp() + 1 if finished else float("inf")
        self._end(terminated["exitCode"], min(latest, time.time()))

    def _lose(self, why: str | None) -> None:
        self._site.say(self._name, f"[resthound] it {why or 'lost its pod, which was deleted'}\n".encode())
        self._end(_LOST, time.time())

    def _await_death(self) -> None:
        while self.remote and self.alive:
            death = self.remote.ask("death", container=self._identity)[0]
            if death["at"]:
                if death["seen"]:
                    self._died = death["at"]
                    self._site.stir()
                    self._site.observer.ended(self._name)
                return


class Child(_Signalled):
    """It runs in the agent's container, and so in Resthound's image, on the network of the agent's pod."""

    def __init__(self, site: Site, remote: Remote, workload: Workload) -> None:
        super().__init__(site, workload.name)
        self.remote = self._agent = remote
        self._identity = secrets.token_hex(8)
        self._workload = workload
        program = workload.program
        cwd = program.cwd or home(workload.name)
        remote.ask("spawn", name=self._identity, command=program.command, env=program.env, cwd=cwd)
        site.spawn(self._relay)

    def hindrance(self) -> str | None:
        return None

    def stop(self, grace: float) -> None:
        self._halt(grace)

    def again(self) -> Process:
        self.stop(0)
        return Child(self._site, self._agent, self._workload)

    def _relay(self) -> None:
        news: Manifest = {"next": 0, "exit": None}
        try:
            while not (exit := news["exit"]):
                news, output = self._agent.ask("output", name=self._identity, line=news["next"])
                for line in output.splitlines(keepends=True):
                    self._site.say(self._name, line)
        except DeploymentError as error:
            self._site.say(self._name, f"[resthound] {error}\n".encode())
            exit = (_LOST, time.time())
        self._end(*exit)
