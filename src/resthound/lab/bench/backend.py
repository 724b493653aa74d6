"""The seam between a run's lifecycle and the place where it runs.

Services, the recorder, the set-up command and the tool are all workloads. The lifecycle never assumes that it shares
a network or a file system with them: addresses and paths come from the sandbox, and files go in and out through it.
`tests/support/backend_contract.py` holds what every back end must pass.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Protocol

from resthound.model.experiment import Program, Run, System, Timeouts

# Folders that every workload finds in its home. They start empty and outlast its restarts.
DATA = "data"
ARTIFACTS = "artifacts"
PROBE = "probe"  # code coverage, which is collected while the workload runs


class DeploymentError(Exception):
    """The infrastructure of one attempt failed. The message says why, and the run is tried again."""


@dataclass(frozen=True, slots=True)
class Address:
    host: str
    port: int

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.port}"


@dataclass(frozen=True, slots=True)
class Workload:
    name: str
    program: Program  # with every variable expanded, and all that it is given in `env`
    files: Mapping[str, bytes] = field(default_factory=dict)  # put in its home, by name, before it starts
    endpoints: tuple[str, ...] = ()  # that it listens on; a service has one of its own name
    beside: str | None = None  # a service that it must reach with nothing in between, as a sidecar does
    mounts: Mapping[str, bytes] = field(default_factory=dict)  # by absolute path, where it runs in a container


@dataclass(frozen=True, slots=True)
class Terms:
    """For a back end on which a run may have to wait."""

    tool: Program | None = None  # for which room must be kept
    timeout: float = Timeouts().deploy
    cancelled: Event = field(default_factory=Event)
    queued: Callable[[str], None] = lambda resource: None


@dataclass(frozen=True, slots=True)
class Exit:
    code: int  # negative for a signal
    at: float  # seconds since the epoch


class Observer(Protocol):
    """Hears from a sandbox's workloads, on any thread."""

    def output(self, workload: str, line: bytes) -> None: ...

    def ended(self, workload: str) -> None:
        """Called once `Process.exit` says so, and perhaps before, when `Process.alive` does."""


class Process(Protocol):
    """One start of a workload, with everything that it spawns."""

    @property
    def exit(self) -> Exit | None:
        """None while it runs."""

    @property
    def alive(self) -> bool:
        """May turn false before `exit` is known; `stop` waits for that."""

    def hindrance(self) -> str | None:
        """Why a service cannot be ready yet, as far as the back end can see, in words to follow its name."""

    def stop(self, grace: float) -> None:
        """Asks it to end, and kills what is left after `grace` seconds. Returns when all its output is delivered."""

    def pause(self) -> None: ...

    def resume(self) -> None: ...

    def again(self) -> "Process":
        """The same workload anew, with the same home and addresses."""


class Layout(Protocol):
    """Where things are, as workloads see them. Known before anything starts, and constant."""

    @property
    def python(self) -> str:
        """An interpreter that has Resthound."""

    @property
    def listen_host(self) -> str:
        """What a workload must bind, to be reached at its address."""

    @property
    def traces_url(self) -> str | None:
        """A tracing back end that the recorder must query, in place of receiving spans."""

    def address(self, endpoint: str) -> Address: ...

    def home(self, workload: str) -> str: ...


class Sandbox(Layout, Protocol):
    """The private world of one attempt at a run. Methods raise DeploymentError when the infrastructure fails."""

    def deploy(self, services: Sequence[Workload]) -> dict[str, Process]:
        """Starts the system: these services, or else the chart of the system that the sandbox was made for."""

    def start(self, workload: Workload) -> Process: ...

    def reach(self, endpoint: str) -> Address:
        """Where the orchestrator itself can connect to an endpoint."""

    def read(self, workload: str, name: str) -> bytes | None:
        """A file in a workload's home, or None while there is none."""

    def recorded(self, workload: str, name: str, marks: bytes) -> bytes:
        """Of a recording in a workload's home, the next batch for the `Mirror` that has these marks."""

    def collect(self, workload: str, name: str, into: Path) -> None:
        """Copies out what a folder in a workload's home holds, also after the workload has ended.

        Each file appears whole or not at all, and a database before its log. A full disk raises OSError.
        """


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def isolates(self) -> bool:
        """Whether each run has host names and ports of its own."""

    def refusal(self, what: Program | System) -> str | None:
        """Why this back end can never run it, whatever is installed."""

    def missing(self, what: Program | System) -> str | None:
        """What it needs and lacks, apart from what `prepare` would install. Empty words are unknown yet."""

    def prepared(self, program: Program) -> bool: ...

    def prepare(self, program: Program, say: Callable[[str], None]) -> None:
        """Installs what it needs, so that its runs need no network. Raises UsageError."""

    def sandbox(self, run: Run, system: System, observer: Observer, terms: Terms) -> AbstractContextManager[Sandbox]:
        """Leaving it, or the death of the orchestrator, ends every workload and removes every home."""
