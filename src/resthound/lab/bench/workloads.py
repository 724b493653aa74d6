"""What each workload of a run is given. Pure: the same on every back end, and usable before anything starts."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from resthound.lab.bench.backend import ARTIFACTS, DATA, Address, Layout, Workload
from resthound.lab.bench.contracts import meeting
from resthound.lab.bench.injecting import injection_endpoint, relay_of, relay_variables, tool_flags
from resthound.lab.bench.instrumenting import instrumented, probe_variables
from resthound.lab.bench.plan import RESERVED
from resthound.lab.bench.upgrading import as_openapi_3
from resthound.lab.bench.variables import given, stem_of
from resthound.model.errors import UsageError
from resthound.model.experiment import Budget, Experiment, Program, System, Tool, Tracing
from resthound.model.variables import escaped_all, expand, expand_all
from resthound.net.urls import BaseUrl
from resthound.store.experiments import RECORDING

TOOL = f"{RESERVED}tool"
SETUP = f"{RESERVED}setup"
RECORDER = f"{RESERVED}recorder"
SPANS = f"{RESERVED}spans"  # the recorder's other endpoint
STATUS = "status.json"

_SPEC = "spec.json"
_OPENAPI_3 = "openapi-3.json"
_AUTH = "auth.json"
_DICTIONARY = "dictionary.json"

# What a tool is told of a budget that the experiment does not limit.
_ENDLESS_REQUESTS = 1_000_000_000
_ENDLESS_SECONDS = 7 * 86400
_USUAL_REQUESTS_PER_OPERATION = 100


def running_url(system: System) -> BaseUrl | None:
    """None for a system that a run starts."""
    return BaseUrl.parse(expand(system.url, {}, f"system {system.name}: url")) if system.url else None


def span_variables(system: System, service: str, collector: str) -> dict[str, str]:
    """Where proxies make the spans, an SDK must only pass the context on: spans of its own would be missing parents."""
    if system.tracing is not Tracing.SDK:
        return {"OTEL_SERVICE_NAME": service, "OTEL_SDK_DISABLED": "true"}
    return {
        "OTEL_SERVICE_NAME": service,
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        # Milliseconds. The usual five seconds would be waited for after each run, and lost at each crash.
        "OTEL_BSP_SCHEDULE_DELAY": "200",
    }


@dataclass(frozen=True, slots=True)
class Launch:
    """One start of a tool."""

    seed: int
    budget: Budget
    spec: bytes
    operations: int
    dictionary: bytes = b"{}"


@dataclass(frozen=True, slots=True)
class Cast:
    """The workloads of one system in one sandbox."""

    system: System
    layout: Layout

    @property
    def base_url(self) -> BaseUrl:
        """The target itself, as workloads reach it."""
        system = self.system
        url = running_url(system) or BaseUrl.parse(self._url(system.target or ""))
        return url if url.base_path.endswith(system.base_path) else BaseUrl.parse(f"{url}{system.base_path}")

    @property
    def recorder_url(self) -> BaseUrl:
        return BaseUrl.parse(self._url(RECORDER) + self.base_url.base_path)

    def auth(self, reach: Callable[[str], Address] | None = None) -> Any:
        """`reach` gives the services' addresses to one who logs in from outside the sandbox."""
        return expand_all(self.system.auth, self._peers(reach=reach), f"{self._place}: auth")

    def services(self) -> list[Workload]:
        workloads = []
        for name, service in self.system.deployed().items():
            variables = {
                **self._common(name),
                **self._peers(caller=name),
                **relay_variables(name, self.system, self.layout),
                "SERVICE": name,
                "HOST": self.layout.listen_host,
                "PORT": str(self.layout.address(name).port),
                "DATA_DIR": f"{self.layout.home(name)}/{DATA}",
                **span_variables(self.system, name, self._url(SPANS)),
                **probe_variables(name, service.coverage, self.layout),
            }
            workload = Workload(name, self._part(service, variables, name), endpoints=(name,))
            workloads.append(instrumented(workload, service.coverage, self.layout))
        return workloads

    def setup(self) -> Workload | None:
        if self.system.setup is None:
            return None
        variables = {**self._common(SETUP), **self._peers(), **self._aimed(SETUP, self.base_url)}
        return Workload(SETUP, self._part(self.system.setup, variables, "setup"))

    def recorder(
        self, spec: bytes, experiment: Experiment, settings: Mapping[str, Any], *, serves_traces: bool = False
    ) -> Workload:
        system, home = self.system, self.layout.home(RECORDER)
        files = {_SPEC: spec}
        if system.auth is not None:
            files[_AUTH] = json.dumps(escaped_all(self.auth())).encode()
        spans = system.otlp_port if system.url else self.layout.address(SPANS).port
        serving = ["--serve-traces"] if serves_traces and not self.layout.traces_url else []
        flags = {
            "url": self.base_url,
            "listen": self.layout.address(RECORDER).port,
            "listen-host": self.layout.listen_host,
            "spec": f"{home}/{_SPEC}",
            "otlp-port": None if self.layout.traces_url else spans,
            "traces-host": self.layout.listen_host,
            "traces-url": self.layout.traces_url,
            "target": system.target,
            "budget": experiment.budget.requests,
            "drain": f"{experiment.timeouts.drain:f}s",
            "auth": f"{home}/{_AUTH}" if _AUTH in files else None,
            "status-file": f"{home}/{STATUS}",
            "out": f"{home}/{ARTIFACTS}/{RECORDING}",
        }
        command = (
            *(self.layout.python, "-m", "resthound", "record"),
            *(f"--{flag}={value}" for flag, value in flags.items() if value is not None),
            *serving,
            *(f"--set={key}={json.dumps(value)}" for key, value in settings.items() if value is not None),
        )
        beside = None if system.url else system.target
        # In its own folder, no resthound.yaml of the user's can change what it does.
        return Workload(RECORDER, Program(command=command, cwd=home), files, (RECORDER, SPANS), beside)

    def tool(self, tool: Tool, launch: Launch) -> Workload:
        requests, seconds = launch.budget.requests, launch.budget.time
        share = max(1, requests // max(1, launch.operations)) if requests else _USUAL_REQUESTS_PER_OPERATION
        variables = {
            **self._common(TOOL),
            **self._aimed(TOOL, self.recorder_url),
            "SPEC_PATH": f"{self.layout.home(TOOL)}/{_SPEC}",
            "OPENAPI_3_PATH": f"{self.layout.home(TOOL)}/{_OPENAPI_3}",
            "DICTIONARY_PATH": f"{self.layout.home(TOOL)}/{_DICTIONARY}",
            "RANDOM_SEED": str(launch.seed),
            "REQUEST_BUDGET": str(requests or _ENDLESS_REQUESTS),
            "REQUESTS_PER_OPERATION": str(share),
            "TIME_BUDGET_SECONDS": str(max(1, round(seconds or _ENDLESS_SECONDS))),
        }
        if tool.traces:
            variables["TRACES_URL"] = self._traces_url()
        met = meeting(tool, self.system.name, variables, launch.spec)
        files = {_SPEC: met.spec, _OPENAPI_3: as_openapi_3(met.spec), _DICTIONARY: launch.dictionary}
        program, endpoints = given(tool, met.variables, f"tool {tool.name}"), tuple[str, ...]()
        if tool.injects and self.system.inject:
            flags = tool_flags(self.system, self.layout, self.layout.home(TOOL), launch.seed)
            program = replace(program, command=(*program.command, *flags))
            endpoints = tuple(map(injection_endpoint, self.system.inject))
        return Workload(TOOL, program, files, endpoints, mounts=met.mounts)

    @property
    def _place(self) -> str:
        return f"system {self.system.name}"

    def _traces_url(self) -> str:
        if not self.system.url:
            return self.layout.traces_url or self._url(SPANS)
        if self.system.otlp_port is None:
            raise UsageError(f"{self._place}: a tool with `traces` needs its `otlp_port`")
        return f"http://{self.layout.listen_host}:{self.system.otlp_port}"

    def _part(self, program: Program, variables: Mapping[str, str], name: str) -> Program:
        return given(replace(program, env=self.system.env | program.env), variables, f"{self._place}: {name}")

    def _url(self, endpoint: str) -> str:
        return self.layout.address(endpoint).url

    def _common(self, workload: str) -> dict[str, str]:
        return {"PYTHON": self.layout.python, "ARTIFACT_DIR": f"{self.layout.home(workload)}/{ARTIFACTS}"}

    def _peers(self, caller: str | None = None, reach: Callable[[str], Address] | None = None) -> dict[str, str]:
        """Only a service's calls go through the relays."""
        variables: dict[str, str] = {}
        for name in self.system.deployed():
            relayed = name in self.system.inject and caller not in (None, name)
            address, stem = (reach or self.layout.address)(relay_of(name) if relayed else name), stem_of(name)
            variables |= {f"{stem}_URL": address.url, f"{stem}_HOST": address.host, f"{stem}_PORT": str(address.port)}
        return variables

    def _aimed(self, workload: str, url: BaseUrl) -> dict[str, str]:
        return {
            "TARGET_URL": str(url),
            "TARGET_HOST": url.host,
            "TARGET_PORT": str(url.port),
            "TARGET_BASE_PATH": url.base_path,
            "WORK_DIR": f"{self.layout.home(workload)}/{DATA}",
        }
