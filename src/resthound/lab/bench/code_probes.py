"""A run's code probes. They reach services through the sandbox alone, and analyse on the orchestrator's machine."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from resthound.capture.probes.kinds import check_machine, open_probe
from resthound.capture.probes.reading import Measures, Probe, Reader, Unreadable
from resthound.capture.probes.sampler import SETTLE_SECONDS, Sampler
from resthound.lab.bench.backend import PROBE, DeploymentError, Sandbox
from resthound.lab.bench.deployment import Deployment
from resthound.lab.bench.instrumenting import jacoco_endpoint
from resthound.lab.bench.shapes import shaped
from resthound.model.experiment import System
from resthound.model.probes import ProbeSettings
from resthound.model.variables import expand_all

_COPY_ATTEMPTS = 3  # an agent may rename a file just as it is copied
_RETRY_SECONDS = 0.3


def check_probes(system: System, folder: Path) -> None:
    for name, settings in system.probes().items():
        check_machine(_expanded(system, name, settings, folder), folder, _place(system, name))


@contextmanager
def code_sampler(deployment: Deployment, folder: Path) -> Iterator[Sampler]:
    """Has the first sample of every probe, or raises DeploymentError."""
    with ExitStack() as held:
        sampler = Sampler([_open(name, deployment, folder, held) for name in deployment.system.probes()])

        def obstacle() -> str | None:
            if why := sampler.obstacle():
                deployment.pause(_RETRY_SECONDS)
            return why

        deployment.wait_until(obstacle, "code coverage")
        yield sampler


def recovering(deployment: Deployment) -> bool:
    return bool(deployment.dead()) or any(end == float("inf") for _, end in deployment.outages)


def last_samples(sampler: Sampler, deployment: Deployment) -> list[str]:
    """Ends the services first, since runtimes save all that is left when they exit. Returns the gaps."""
    crashed = recovering(deployment)
    deployment.stop()
    if deployment.system.coverage:
        time.sleep(SETTLE_SECONDS)
    return sampler.finish(lambda: crashed)


def _open(name: str, deployment: Deployment, folder: Path, held: ExitStack) -> Probe:
    system, box = deployment.system, deployment.box
    mirror = Path(held.enter_context(TemporaryDirectory(prefix="resthound-probe-")))
    settings = _expanded(system, name, system.probes()[name], mirror)
    if name in system.coverage:
        return held.enter_context(open_probe(name, settings, folder))
    if settings.probe == "jacoco":
        address = box.reach(jacoco_endpoint(name))
        return held.enter_context(open_probe(name, replace(settings, address=f"{address.host}:{address.port}"), folder))
    if not (settings.path or settings.command):
        settings = replace(settings, path=str(mirror))
    probe = held.enter_context(open_probe(name, settings, folder))
    return Probe(name, _Mirrored(probe.reader, box, name, mirror))


@dataclass(frozen=True, slots=True)
class _Mirrored:
    """Reads a copy of the folder that the service writes to."""

    reader: Reader
    box: Sandbox
    service: str
    mirror: Path

    def read(self) -> Measures:
        for _ in range(_COPY_ATTEMPTS):
            try:
                self.box.collect(self.service, PROBE, self.mirror)
            except DeploymentError as error:
                trouble = str(error)
            else:
                return self.reader.read()
        raise Unreadable(trouble)


def _expanded(system: System, name: str, settings: ProbeSettings, mirror: Path) -> ProbeSettings:
    place = _place(system, name)
    written = asdict(replace(settings, agent=None))  # that one is the service's to expand
    if settings.probe == "python":
        written["source"] = ()
    data = {key: list(value) if isinstance(value, tuple) else value for key, value in written.items()}
    variables = {"COVERAGE_DIR": str(mirror), "PYTHON": sys.executable, "SERVICE": name}
    return shaped(expand_all(data, variables, place), ProbeSettings, place)


def _place(system: System, name: str) -> str:
    return f"system {system.name}: {name}: coverage"
