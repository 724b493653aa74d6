"""An experiment (tools by systems by repetitions), and what became of each of its runs.

The fields of `Experiment` and its parts are the keys of an experiment file.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import sha256
from typing import Any
from urllib.parse import quote

from resthound.model.probes import ProbeSettings


def derive_seed(seed: int, purpose: str) -> int:
    """31 bits, which every tool's seed option can hold."""
    return int.from_bytes(sha256(f"{seed}/{purpose}".encode()).digest()[:4], "big") >> 1


@dataclass(frozen=True, slots=True)
class Budget:
    """Whichever is spent first ends a run."""

    requests: int | None = None
    time: float | None = None  # seconds


@dataclass(frozen=True, slots=True)
class Timeouts:
    deploy: float = 180.0  # seconds for a system, or a restarted service, to become ready
    stall: float = 120.0  # seconds that a tool may go without a request
    drain: float = 7.0  # seconds that a run's last spans may be late


@dataclass(frozen=True, slots=True)
class Resources:
    """As a Kubernetes container's."""

    requests: dict[str, str] = field(default_factory=dict)
    limits: dict[str, str] = field(default_factory=dict)


class Contract(StrEnum):
    """Another benchmark's way to start a tool's image."""

    RESTBERUS = "restberus"
    RESTGYM = "restgym"


class Tracing(StrEnum):
    """What makes a system's spans."""

    SDK = "sdk"
    ENVOY = "envoy"
    ISTIO = "istio"


@dataclass(frozen=True, slots=True, kw_only=True)
class Program:
    """Something to run. `${NAME}` in its command, environment and folder expands when it starts."""

    command: tuple[str, ...] = ()
    image: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    pip: tuple[str, ...] = ()  # requirements of a Python environment of its own
    cwd: str | None = None  # by default the experiment file's folder
    mounts: dict[str, str] = field(default_factory=dict)  # by path in its container, what to copy there
    resources: Resources = field(default_factory=Resources)
    needs: tuple[str, ...] = ()  # programs, and paths on the user's machine, which a cluster gets copies of


@dataclass(frozen=True, slots=True, kw_only=True)
class Tool(Program):
    name: str
    about: str = ""
    exit_codes: tuple[int, ...] = (0,)  # any other is a crash
    contract: Contract | None = None
    traces: bool = False  # it may query the traces of its own requests
    injects: bool = False  # it takes `--inject`, `--inject-host` and `--out` as `resthound test` does
    backends: tuple[str, ...] = ()  # the only ones on which it works, if there are others that would try


@dataclass(frozen=True, slots=True, kw_only=True)
class Service(Program):
    ready: str | None = None  # a path that answers once it is ready; without one, an open port is enough
    ready_below: int = 400  # the lowest status of that answer that means not yet
    calls: tuple[str, ...] = ()
    port: int | None = None  # for an image that does not heed PORT
    coverage: ProbeSettings | None = None
    listens: bool = True  # False for a worker, which has no port and is ready once it runs


@dataclass(frozen=True, slots=True, kw_only=True)
class System:
    name: str
    spec: str  # a file, or a path that the target serves
    about: str = ""
    backends: tuple[str, ...] = ()  # as a tool's
    target: str | None = None
    base_path: str = ""
    paths: tuple[str, ...] = ()  # only the spec's paths that start with one of these count; by default all
    services: dict[str, Service] = field(default_factory=dict)
    also: tuple[str, ...] = ()  # services to start although the target never calls them, such as a login server
    fixed_addresses: bool = False  # its services find each other by their names and `port`s, whatever they are told
    inject: tuple[str, ...] = ()  # services whose callers a tool that `injects` may make fail
    env: dict[str, str] = field(default_factory=dict)  # for every service and the set-up, beneath their own
    chart: str | None = None
    values: dict[str, Any] = field(default_factory=dict)  # for the chart
    tracing: Tracing = Tracing.SDK
    url: str | None = None  # already running, and never reset
    otlp_port: int | None = None  # where a system that is already running sends its spans
    auth: Any = None
    setup: Program | None = None
    payload: dict[str, Any] | None = None
    dictionary: str | None = None  # a file of values for tools to try
    coverage: dict[str, ProbeSettings] = field(default_factory=dict)  # by service, where we do not start them

    def needed_by(self, service: str) -> tuple[str, ...]:
        """The service and all that it calls, directly or not."""
        names = [service]
        for name in names:
            names.extend(callee for callee in dict.fromkeys(self.services[name].calls) if callee not in names)
        return tuple(names)

    def deployed(self) -> dict[str, Service]:
        """The services that a run starts."""
        names = (*self._under_test(), *(name for other in self.also for name in self.needed_by(other)))
        return {name: self.services[name] for name in names}

    def probes(self) -> dict[str, ProbeSettings]:
        """By service, those that a run samples. Code that no request can reach would only lower every tool's share."""
        own = {name: probe for name in self._under_test() if (probe := self.services[name].coverage)}
        return own | self.coverage

    def _under_test(self) -> tuple[str, ...]:
        return self.needed_by(self.target) if self.target in self.services and self.target else ()


@dataclass(frozen=True, slots=True)
class Run:
    """One cell of an experiment."""

    tool: str
    system: str
    repetition: int  # from 1
    seed: int

    @property
    def id(self) -> str:
        """Safe as a file name, whatever the tool and the system are called."""
        return f"{_file_name(self.tool)}@{_file_name(self.system)}.{self.repetition}"


def _file_name(name: str) -> str:
    quoted = quote(name, safe="")
    return quoted if len(quoted) <= 100 else f"{quoted[:80]}+{sha256(quoted.encode()).hexdigest()[:12]}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Experiment:
    tools: tuple[Tool, ...]
    systems: tuple[System, ...]
    budget: Budget
    seed: int = 1
    repetitions: int = 10
    strategy: str | None = None  # None is the default strategy
    parallel: int = 1
    retries: int = 2  # further attempts after a failed deployment or a stall
    retry_crashes: bool = False  # and after a crash of the tool, as in the RESTberus paper
    timeouts: Timeouts = Timeouts()

    def runs(self) -> tuple[Run, ...]:
        """Tools take turns, so that a machine whose speed drifts favours none of them."""
        return tuple(
            Run(tool.name, system.name, repetition, derive_seed(self.seed, f"repetition {repetition}"))
            for repetition in range(1, self.repetitions + 1)
            for system in self.systems
            for tool in self.tools
        )


class Ending(StrEnum):
    REQUESTS_SPENT = "requests_spent"
    TIME_SPENT = "time_spent"
    TOOL_CRASHED = "tool_crashed"  # it keeps its score: another attempt would flatter it
    STALLED = "stalled"
    DEPLOYMENT_FAILED = "deployment_failed"
    UNSAMPLED = "unsampled"  # a code probe did not give samples throughout
    UNFINISHED = "unfinished"  # still going, or interrupted

    @property
    def valid(self) -> bool:
        return self in (Ending.REQUESTS_SPENT, Ending.TIME_SPENT, Ending.TOOL_CRASHED)


@dataclass(frozen=True, slots=True)
class Retry:
    """An attempt that did not count, so that the run was made again with the same seed."""

    ending: Ending
    reason: str


@dataclass(frozen=True, slots=True)
class ServiceCrash:
    service: str
    at: float  # seconds since the epoch
    exit_code: int  # negative for a signal
    exchange: int | None = None  # the request that killed it, if one did


@dataclass(frozen=True, slots=True)
class RunRecord:
    """The latest attempt at a run, and the attempts before it."""

    run: Run
    ending: Ending
    reason: str = ""  # why it is invalid or crashed
    started: float = 0.0  # seconds since the epoch
    seconds: float = 0.0  # that the tool had
    requests: int = 0
    tool_starts: int = 0
    tool_crashes: int = 0
    crashed: bool = False  # the tool kept crashing
    service_crashes: tuple[ServiceCrash, ...] = ()
    retries: tuple[Retry, ...] = ()

    @property
    def valid(self) -> bool:
        return self.ending.valid


@dataclass(frozen=True, slots=True)
class Manifest:
    """What an experiment folder holds, and what produced it. Free of credentials."""

    experiment: Experiment
    backend: str = "local"
    created: float = 0.0  # seconds since the epoch
    versions: dict[str, str] = field(default_factory=dict)
    hardware: dict[str, str] = field(default_factory=dict)
