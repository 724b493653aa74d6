"""Brings a system up in a sandbox, seeds it, and brings back the services that die."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from threading import Event, Thread

from resthound.lab.bench.backend import Address, DeploymentError, Exit, Process, Sandbox
from resthound.lab.bench.logs import RunLogs
from resthound.lab.bench.workloads import Cast
from resthound.model.experiment import Service, ServiceCrash
from resthound.net.urls import BaseUrl, wire_target

_POLL = 0.05
_PROBE_TIMEOUT = 5.0
_GRACE = 10.0  # for a service to send its last spans and save its coverage


class Cancelled(Exception):
    """The orchestrator was told to stop."""


def ending_of(exit: Exit) -> str:
    return f"was killed by signal {-exit.code}" if exit.code < 0 else f"exited with {exit.code}"


class Deployment:
    def __init__(self, box: Sandbox, cast: Cast, logs: RunLogs, timeout: float, cancelled: Event) -> None:
        self.box = box
        self.cast = cast
        self.system = cast.system
        self.logs = logs
        self.crashes: list[ServiceCrash] = []
        self.outages: list[tuple[float, float]] = []  # from each crash until the system was whole again
        self._timeout = timeout
        self._cancelled = cancelled
        self._processes: dict[str, Process] = {}

    @property
    def services(self) -> list[str]:
        return list(self._processes)

    def start(self) -> None:
        if self.system.url:
            url = self.cast.base_url
            self.wait_until(lambda: _unready(Address(url.host, url.port), None), url.origin)
        else:
            self._processes = self.box.deploy(self.cast.services())
            self._await_services(self.services)
        self._seed()

    def stop(self) -> None:
        stoppers = [Thread(target=each.stop, args=(_GRACE,), daemon=True) for each in self._processes.values()]
        for stopper in stoppers:
            stopper.start()
        for stopper in stoppers:
            stopper.join()

    def dead(self) -> list[str]:
        return [name for name, process in self._processes.items() if not process.alive]

    def note_crashes(self) -> list[str]:
        dead = self.dead()
        for name in dead:
            process = self._processes[name]
            process.stop(0)
            exit = process.exit
            assert exit, "a dead process that was stopped has an exit"
            self.crashes.append(ServiceCrash(name, exit.at, exit.code))
            self.outages.append((exit.at, float("inf")))
            self.logs.note(name, f"{name} {ending_of(exit)}")
        return dead

    def reach_target(self) -> BaseUrl:
        """The target, as the orchestrator reaches it."""
        url = self.cast.base_url
        return url if self.system.url else BaseUrl.parse(self.box.reach(self.system.target or "").url + url.base_path)

    def pause(self, seconds: float) -> None:
        """Cut short when a workload ends."""
        self.logs.stirred.wait(seconds)
        self.logs.stirred.clear()
        if self._cancelled.is_set():
            raise Cancelled

    def wait_until(self, obstacle: Callable[[], str | None], what: str) -> None:
        began = time.monotonic()
        while why := obstacle():
            if (waited := time.monotonic() - began) > self._timeout:
                raise DeploymentError(f"{what} was not ready after {self._timeout:g} s: {why}")
            self.pause(min(1.0, max(_POLL, waited / 20)))  # on a cluster, each look costs the API server

    def revive(self) -> None:
        """Restarts the dead services with the data that they left."""
        names = self.note_crashes()
        for name in names:
            self._processes[name] = self._processes[name].again()
        self._await_services(names)
        self.outages = [(start, min(end, time.time())) for start, end in self.outages]
        # A service that keeps its data in memory has lost what `setup` made, such as the recorder's account.
        with suppress(DeploymentError):
            self._seed()

    def _await_services(self, names: list[str]) -> None:
        """All start at once. One that gives up while those it calls are not there yet gets a second start."""
        waiting = list(names)
        services = self.system.services
        hasty = {name for name in names if name in services and set(services[name].calls) & set(names) - {name}}

        def obstacle() -> str | None:
            reasons = {name: self._obstacle(name, waiting, hasty) for name in waiting}
            waiting[:] = [name for name, why in reasons.items() if why]
            return "; ".join(f"{name} {reasons[name]}" for name in reversed(waiting)) or None

        self.wait_until(obstacle, self.system.name)

    def _obstacle(self, name: str, waiting: list[str], hasty: set[str]) -> str | None:
        process, service = self._processes[name], self.system.services.get(name)
        if exit := process.exit:
            process.stop(0)
            failure = f"{ending_of(exit)} before it was ready{self.logs.last_words(name)}"
            if name not in hasty:
                raise DeploymentError(f"{name} {failure}")
            # Those that call it back cannot be waited for.
            awaited = [other for other in self.system.needed_by(name) if name not in self.system.needed_by(other)]
            if not set(awaited) & set(waiting):
                hasty.remove(name)
                self._processes[name] = process.again()
            return failure
        if (hindrance := process.hindrance()) or (service is None and name != self.system.target):
            return hindrance  # of the rest of a chart, only the back end knows
        return None if service and not service.listens else _unready(self.box.reach(name), service)

    def _seed(self) -> None:
        if (workload := self.cast.setup()) is None:
            return
        process = self.box.start(workload)
        try:
            self.wait_until(lambda: None if process.exit else "it is still running", "setup")
        finally:
            process.stop(0)
        if process.exit and process.exit.code:
            raise DeploymentError(f"setup {ending_of(process.exit)}{self.logs.last_words(workload.name)}")


def _unready(address: Address, service: Service | None) -> str | None:
    try:
        socket.create_connection((address.host, address.port), _PROBE_TIMEOUT).close()
    except OSError:
        is_bare = service is not None and service.ready is None
        return f"does not listen on port {address.port}" + " (a worker needs `listens: false`)" * is_bare
    if service is None or (path := service.ready) is None:
        return None
    connection = HTTPConnection(address.host, address.port, timeout=_PROBE_TIMEOUT)
    try:
        connection.request("GET", wire_target(path).decode())
        status = connection.getresponse().status
    except (OSError, HTTPException):
        return f"does not answer GET {path}"
    finally:
        connection.close()
    return None if status < service.ready_below else f"answers GET {path} with {status}"
