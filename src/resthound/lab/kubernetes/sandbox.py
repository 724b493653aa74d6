"""One attempt at a run, in a namespace: starts what its blueprint describes, and keeps track of where it runs."""

import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from resthound.lab.bench.backend import ARTIFACTS, DATA, PROBE, Address, DeploymentError, Process, Terms, Workload
from resthound.lab.bench.deployment import Cancelled
from resthound.lab.bench.workloads import RECORDER
from resthound.lab.kubernetes import helm, pods
from resthound.lab.kubernetes.blueprint import Blueprint
from resthound.lab.kubernetes.processes import Child, Container, Placement
from resthound.lab.kubernetes.remote import PodGoneError, Remote
from resthound.lab.kubernetes.site import Site

_ROUTING = 30.0  # for a Service to become reachable from a new pod


class KubernetesSandbox:
    def __init__(self, site: Site, blueprint: Blueprint, terms: Terms) -> None:
        self.python = blueprint.python
        self.listen_host = blueprint.listen_host
        self.traces_url = blueprint.traces_url
        self.address = blueprint.address
        self.home = blueprint.home
        self._site = site
        self._blueprint = blueprint
        self._terms = terms
        self._jobs = f"/apis/batch/v1/namespaces/{blueprint.namespace}/jobs"
        self._starts = count(1)
        self._latest: dict[str, Container | Child] = {}
        self._hosts: dict[str, str] = {}  # the service in whose pod each endpoint is
        self._forwards: dict[str, Address] = {}

    def deploy(self, services: Sequence[Workload]) -> dict[str, Process]:
        blueprint = self._blueprint
        objects, parts, attended = blueprint.deployment(services)
        helm.install(objects, blueprint.namespace, self._terms.timeout)
        for name, part in parts.items():
            workload, listed = attended.get(name), blueprint.system.services.get(name)
            self._hosts |= dict.fromkeys((name, *(workload.endpoints if workload else ())), name)
            placement = Placement(
                name,
                (pods.WORKLOAD, pods.dns_label(name)),
                part.main["name"],
                part.ports[0].number if part.ports and (listed is None or listed.listens) else None,
                partial(self._furnish, name, blueprint.uploads(workload)) if workload else None,
                supervised=bool(blueprint.system.chart),
            )
            self._latest[name] = Container(self._site, placement, self._restart)
        return {name: self._latest[name] for name in parts}

    def start(self, workload: Workload) -> Process:
        """Returns once it runs, or has run."""
        return self._start_beside(workload, workload.beside) if workload.beside else self._start_job(workload)

    def reach(self, endpoint: str) -> Address:
        def pod() -> str:
            found = self._site.labelled(pods.WORKLOAD, pods.dns_label(self._hosts.get(endpoint, "")))
            return str(found["metadata"]["name"]) if found else "none"

        if endpoint not in self._forwards:
            self._forwards[endpoint] = self._site.tunnels.forward(pod, self._blueprint.container_port(endpoint))
        return self._forwards[endpoint]

    def read(self, workload: str, name: str) -> bytes | None:
        with suppress(PodGoneError):
            if remote := self._remote(workload):
                return remote.read(f"{self.home(workload)}/{name}")
        return None

    def recorded(self, workload: str, name: str, marks: bytes) -> bytes:
        with suppress(PodGoneError):
            if remote := self._remote(workload):
                return remote.ask("recorded", marks, path=f"{self.home(workload)}/{name}")[1]
        return b""

    def collect(self, workload: str, name: str, into: Path) -> None:
        """The files of a pod that was taken away went with it."""
        with suppress(PodGoneError):
            if remote := self._remote(workload):
                remote.collect(f"{self.home(workload)}/{name}", into)

    def _remote(self, workload: str) -> Remote | None:
        return self._latest[workload].remote if workload in self._latest else None

    def _furnish(self, name: str, uploads: Mapping[str, bytes | Path], remote: Remote) -> None:
        remote.ask("folders", paths=[f"{self.home(name)}/{folder}" for folder in (DATA, ARTIFACTS, PROBE)])
        for path, content in uploads.items():
            remote.put(path, content)

    def _start_beside(self, workload: Workload, service: str) -> Process:
        if isinstance(host := self._latest.get(service), Container):
            host.catch_up()
        if (remote := self._remote(service)) is None:
            raise DeploymentError(f"cannot start {workload.name}: {service} has no pod")
        self._furnish(workload.name, self._blueprint.uploads(workload), remote)
        self._hosts |= dict.fromkeys(workload.endpoints, service)
        child = self._latest[workload.name] = Child(self._site, remote, workload)
        return child

    def _start_job(self, workload: Workload) -> Process:
        """Each start is a Job of its own, which inherits the home of the one before."""
        name, job = workload.name, f"{pods.dns_label(workload.name)}-{next(self._starts)}"
        inheritance = self._site.api.scratch / job
        for folder in (DATA, ARTIFACTS):
            (inheritance / folder).mkdir(parents=True)
            self.collect(name, folder, inheritance / folder)
        if isinstance(earlier := self._latest.get(name), Container):
            self._site.api.delete(f"{self._jobs}/{earlier.placement.label[1]}")

        def furnish(remote: Remote) -> None:
            self._furnish(name, {self.home(name): inheritance, **self._blueprint.uploads(workload)}, remote)
            shutil.rmtree(inheritance)
            self._await_routes(remote)

        self._site.api.call("POST", self._jobs, self._blueprint.job(workload, job))
        placement = Placement(name, ("job-name", job), furnish=furnish)
        process = self._latest[name] = Container(self._site, placement, lambda _: self._start_job(workload))
        deadline = time.monotonic() + self._terms.timeout
        while not self._site.until(lambda: process.pod or process.exit, 0.2):
            if self._terms.cancelled.is_set():
                raise Cancelled
            if time.monotonic() > deadline:
                raise DeploymentError(f"{name} did not start in {self._terms.timeout:g} s: it {process.hindrance()}")
        return process

    def _await_routes(self, remote: Remote) -> None:
        """A Service is routed a moment after its pod is up, and a tool's first request must not fall in that gap."""
        deadline = time.monotonic() + _ROUTING
        first = next((name for name in (RECORDER, self._blueprint.target) if name in self._latest), None)
        while first and self._latest[first].alive and time.monotonic() < deadline:
            address = self.address(first)
            if remote.ask("listening", host=address.host, port=address.port)[0]["open"]:
                return
            time.sleep(0.2)

    def _restart(self, ended: Container) -> Process:
        placement = replace(ended.placement, after=ended.container_id or "none")
        if not placement.supervised:
            if ended.pod is None or self._site.labelled(*placement.label) is None:
                raise DeploymentError(f"the pod of {placement.name} is gone")
            placement = replace(placement, container=f"{pods.MAIN}-{next(self._starts)}")
            main = next(each for each in ended.pod["spec"]["containers"] if each["name"] == pods.MAIN)
            path = f"{self._site.path}/pods/{ended.pod['metadata']['name']}/ephemeralcontainers"
            self._site.api.call(
                "PATCH", path, {"spec": {"ephemeralContainers": [pods.rerun(main, placement.container)]}}
            )
        process = self._latest[placement.name] = Container(self._site, placement, self._restart)
        process.remote = ended.remote  # its files can be collected meanwhile
        return process
