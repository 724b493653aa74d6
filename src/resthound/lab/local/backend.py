"""Workloads as processes on loopback, each run with ports and a scratch folder of its own."""

import errno
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from resthound.lab.bench.backend import (
    ARTIFACTS,
    DATA,
    PROBE,
    Address,
    DeploymentError,
    Observer,
    Process,
    Terms,
    Workload,
)
from resthound.lab.bench.collecting import keep
from resthound.lab.bench.instrumenting import given_ports
from resthound.lab.local.environments import Environment
from resthound.lab.local.ports import HOST, name_elsewhere, reserved_port, vacant
from resthound.lab.local.processes import LocalProcess, scratch_folder
from resthound.model.experiment import Program, Run, System, Tracing
from resthound.store.experiments import NO_ROOM
from resthound.store.mirror import rows_after

_LEAST_ROOM = 4 << 20
_SCRIPTS = (".py", ".js", ".mjs", ".sh", ".rb", ".jar")


class LocalBackend:
    name = "local"
    isolates = False

    def __init__(self, folder: Path) -> None:
        """Commands start in `folder`."""
        self.folder = folder.absolute()
        self._environments: dict[tuple[str, ...], Environment] = {}

    def refusal(self, what: Program | System) -> str | None:
        if isinstance(what, System):
            if what.tracing is not Tracing.SDK:
                return f"`tracing: {what.tracing}` needs Kubernetes"
            return "a `chart` needs Kubernetes, and it has no `services`" if what.chart and not what.services else None
        return None if what.command else "an `image` needs Kubernetes, and it has no `command`"

    def missing(self, what: Program | System) -> str | None:
        if isinstance(what, System):
            return name_elsewhere(what.deployed()) if what.fixed_addresses else None
        cwd = self.cwd(what)
        if not cwd.is_dir():
            return f"there is no folder {cwd}"
        first, *rest = what.command
        for name in (first, *(need for need in what.needs if os.sep not in need)) if self.prepared(what) else ():
            where = str(cwd / name) if os.sep in name else name
            if name and not shutil.which(where, path=self.environment(what)["PATH"]):
                return f"{where} is not an executable file" if os.sep in name else f"no program {name!r} is on the PATH"
        script = rest[rest.index("-jar") + 1 :][:1] if "-jar" in rest else rest[:1]
        paths = [cwd / word for word in script if word.endswith(_SCRIPTS) and word[0] != "-"]
        paths += [self.folder / need for need in what.needs if os.sep in need]
        return next((f"there is no file {path}" for path in paths if not path.exists()), None)

    def prepared(self, program: Program) -> bool:
        return not program.pip or self._packages(program).installed

    def prepare(self, program: Program, say: Callable[[str], None]) -> None:
        if not self.prepared(program):
            say(f"installing {', '.join(program.pip)}")
            self._packages(program).install()

    @contextmanager
    def sandbox(self, run: Run, system: System, observer: Observer, terms: Terms) -> Iterator["LocalSandbox"]:
        with scratch_folder() as scratch, ExitStack() as held:
            if shutil.disk_usage(scratch).free < _LEAST_ROOM:  # else every run would fail in turn, each in its own way
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(scratch.parent))
            fixed = given_ports(system) if system.fixed_addresses else {}
            yield LocalSandbox(self, scratch, held, observer, fixed)

    def cwd(self, program: Program) -> Path:
        return self.folder / (program.cwd or "")

    def environment(self, program: Program) -> dict[str, str]:
        # Tracing settings of the user's shell would send spans elsewhere, and a proxy would swallow loopback traffic.
        env = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
        direct = ",".join(filter(None, (HOST, "localhost", env.get("no_proxy") or env.get("NO_PROXY"))))
        env |= {"PATH": env.get("PATH", os.defpath), "PYTHONUNBUFFERED": "1", "no_proxy": direct, "NO_PROXY": direct}
        env |= program.env
        if program.pip:
            own = self._packages(program)
            env |= {"VIRTUAL_ENV": str(own.path), "PATH": f"{own.bin}{os.pathsep}{env['PATH']}"}
        return env

    def _packages(self, program: Program) -> Environment:
        """The same throughout an experiment, even if a wheel is rebuilt meanwhile."""
        if program.pip not in self._environments:
            self._environments[program.pip] = Environment(program.pip, self.folder)
        return self._environments[program.pip]


class LocalSandbox:
    python = sys.executable
    listen_host = HOST
    traces_url = None

    def __init__(
        self, backend: LocalBackend, scratch: Path, held: ExitStack, observer: Observer, fixed: Mapping[str, int]
    ) -> None:
        self._fixed = fixed
        self._backend = backend
        self._scratch = scratch
        self._held = held
        self._observer = observer
        self._addresses: dict[str, Address] = {}

    def address(self, endpoint: str) -> Address:
        if endpoint not in self._addresses:
            port = self._fixed.get(endpoint)
            self._addresses[endpoint] = Address(
                HOST, vacant(port) if port else self._held.enter_context(reserved_port())
            )
        return self._addresses[endpoint]

    def reach(self, endpoint: str) -> Address:
        return self.address(endpoint)

    def home(self, workload: str) -> str:
        return str(self._scratch / workload)

    def deploy(self, services: Sequence[Workload]) -> dict[str, Process]:
        return {service.name: self.start(service) for service in services}

    def start(self, workload: Workload) -> Process:
        home, program = self._scratch / workload.name, workload.program
        try:
            for folder in (DATA, ARTIFACTS, PROBE):
                (home / folder).mkdir(parents=True, exist_ok=True)
            for name, content in workload.files.items():
                (home / name).write_bytes(content)
            cwd, env = self._backend.cwd(program), self._backend.environment(program)
            process = LocalProcess(workload.name, program.command, cwd, env, self._observer)
        except OSError as error:
            if error.errno in NO_ROOM:  # no other run could start either
                raise OSError(error.errno, error.strerror, str(self._scratch.parent)) from None
            raise DeploymentError(f"cannot start {workload.name}: {error}") from None
        self._held.callback(process.kill_with_successors)
        return process

    def read(self, workload: str, name: str) -> bytes | None:
        try:
            return (self._scratch / workload / name).read_bytes()
        except FileNotFoundError:
            return None

    def recorded(self, workload: str, name: str, marks: bytes) -> bytes:
        return rows_after(self._scratch / workload / name, marks)

    def collect(self, workload: str, name: str, into: Path) -> None:
        source = self._scratch / workload / name
        try:
            files = sorted(file for file in source.rglob("*") if file.is_file() and not file.is_symlink())
        except OSError as error:
            raise DeploymentError(f"cannot collect the files of {workload}: {error}") from None
        for file in files:
            keep(_chunks(file), into / file.relative_to(source), workload)


def _chunks(path: Path) -> Iterator[bytes]:
    with suppress(FileNotFoundError), path.open("rb") as file:  # its workload may have renamed it meanwhile
        yield b""
        while chunk := file.read(1 << 20):
            yield chunk
