"""Everything that one run puts in its namespace, and where each thing is found there. Pure."""

from base64 import b64encode
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

from resthound.lab.bench.backend import Address, Workload
from resthound.lab.bench.injecting import injection_endpoint
from resthound.lab.bench.instrumenting import given_ports
from resthound.lab.bench.plan import RESERVED
from resthound.lab.bench.workloads import RECORDER, SPANS, TOOL, span_variables
from resthound.lab.kubernetes import envoy, istio, pods
from resthound.lab.kubernetes.capacity import Amounts, Manifest, requested, requested_by, total
from resthound.lab.kubernetes.settings import ClusterSettings
from resthound.lab.kubernetes.topology import Part, check_contained, needed, parts_of
from resthound.model.experiment import Program, System, Tracing

_TARGET = f"{RESERVED}target"  # a chart's target, by the port of its container rather than of its Service
_OWN_PORTS = {RECORDER: 29901, SPANS: 29902}
_FIRST_PORT = 8100  # each service has its own, so that an Envoy beside one can listen on those of the others
_FIRST_INJECTION_PORT = 29000
_FIRST_EXTRA_PORT = 29950


class Blueprint:
    """A `Layout`. `chart` is what the system's own chart rendered to, if it has one."""

    python = pods.PYTHON
    listen_host = "0.0.0.0"

    def __init__(
        self, system: System, chart: Sequence[Manifest] | None, namespace: str, settings: ClusterSettings, folder: Path
    ) -> None:
        self.system = system
        self.namespace = namespace
        self.target = system.target or ""
        self._settings = settings
        self._folder = folder
        self._chart = None if chart is None else needed(chart, system)
        self._chart_parts = parts_of(self._chart or (), system)
        check_contained(self._chart or (), namespace)
        self._addresses = {name: Address(name, port) for name, port in _OWN_PORTS.items()}
        for number, (name, service) in enumerate(system.services.items()):
            self._addresses[name] = Address(pods.dns_label(name), service.port or _FIRST_PORT + number)
        for number, endpoint in enumerate(map(injection_endpoint, system.inject), _FIRST_INJECTION_PORT):
            self._addresses[endpoint] = Address(pods.dns_label(endpoint), number)
        for endpoint, number in given_ports(system).items():
            self._addresses.setdefault(endpoint, Address("127.0.0.1", number))
        for name, part in self._chart_parts.items():
            for port in part.ports[:1]:
                direct = name == self.target
                self._addresses[name] = Address(
                    *((_TARGET, port.number) if direct else (port.host, port.entry["port"]))
                )

    @property
    def traces_url(self) -> str | None:
        return self._settings.jaeger_url if self.system.tracing is Tracing.ISTIO else None

    @property
    def labels(self) -> dict[str, str]:
        """Of the namespace."""
        return istio.NAMESPACE_LABELS if self.system.tracing is Tracing.ISTIO else {"istio-injection": "disabled"}

    def address(self, endpoint: str) -> Address:
        """Further endpoints, such as a coverage agent's, are only ever reached by the orchestrator."""
        return self._addresses.setdefault(endpoint, Address("127.0.0.1", _FIRST_EXTRA_PORT + len(self._addresses)))

    def home(self, workload: str) -> str:
        return pods.home(workload)

    def container_port(self, endpoint: str) -> int:
        part = self._chart_parts.get(endpoint)
        return part.ports[0].number if part and part.ports else self.address(endpoint).port

    def uploads(self, workload: Workload) -> dict[str, bytes | Path]:
        return pods.uploads(workload, pods.mounts_of(workload, self._folder))

    def demand(self, tool: Program | None) -> Amounts:
        """What the run's pods request when all are there."""
        proxy = {Tracing.ENVOY: envoy.RESOURCES, Tracing.ISTIO: istio.RESOURCES}.get(self.system.tracing)
        sidecars = [pods.AGENT_RESOURCES, proxy]
        services = self.system.deployed().values() if self._chart is None else ()
        own = [each.resources for each in (*services, self.system.setup, tool) if each]
        amounts = [requested([{"requests": each.requests, "limits": each.limits}, *sidecars]) for each in own]
        for part in self._chart_parts.values():
            meshed = part.spec | {"containers": [*part.spec["containers"], {"resources": proxy}]}
            amounts += [requested_by(meshed)] * part.workload["spec"].get("replicas", 1)
        return total([*amounts, requested([pods.RECORDER_RESOURCES])])

    def registry_login(self) -> Manifest | None:
        if (login := self._settings.registry_login) is None:
            return None
        data = {".dockerconfigjson": b64encode(login.encode()).decode()}
        return {"metadata": {"name": pods.LOGIN}, "type": "kubernetes.io/dockerconfigjson", "data": data}

    def job(self, workload: Workload, name: str) -> Manifest:
        template = pods.pod_template(workload, self._settings.image)
        self._attend(template["spec"], template["spec"]["containers"][0], workload)
        pods.make_disposable(template["spec"], logs_in=self._settings.registry_login is not None)
        return pods.job(name, template)

    def deployment(self, services: Sequence[Workload]) -> tuple[list[Manifest], dict[str, Part], dict[str, Workload]]:
        """The manifests to install, the services in them, and the workloads of those that have an agent."""
        attended = {self.target: Workload(self.target, Program(env=self.system.env))}
        attended |= {workload.name: workload for workload in services}
        objects = self._own_objects(services) if self._chart is None else deepcopy(self._chart)
        parts = parts_of(objects, self.system)
        for name, part in parts.items():
            if self._chart is not None:
                self._adopt(part, attended.get(name))
            if name in attended:
                self._attend(part.spec, part.main, attended[name])
            if self.system.tracing is Tracing.ENVOY:
                listed = self.system.services.get(name)
                peers = [parts[callee] for callee in listed.calls] if listed else parts.values()
                envoy.add_sidecar(part, peers, self.namespace, self.address(SPANS), self._settings.envoy_image)
            if self.system.tracing is Tracing.ISTIO:
                istio.enrol(part.template, name)
            pods.make_disposable(part.spec, logs_in=self._settings.registry_login is not None)
        return [*objects, *self._around_target(parts[self.target])], parts, attended

    def _own_objects(self, services: Sequence[Workload]) -> list[Manifest]:
        objects = []
        for workload in services:
            name = workload.name
            objects.append(pods.pod(name, pods.pod_template(workload, self._settings.image)))
            objects.append(pods.service(name, name, self.address(name).port, http=self._speaks_http(name)))
        for endpoint in map(injection_endpoint, self.system.inject):
            objects.append(pods.service(endpoint, TOOL, self.address(endpoint).port, http=False))
        return objects

    def _speaks_http(self, name: str) -> bool:
        return name == self.target or bool(self.system.services[name].ready)

    def _adopt(self, part: Part, workload: Workload | None) -> None:
        """A chart's services know their own addresses, and its own variables stand unless the experiment sets them."""
        metadata = part.template["metadata"] = part.template.get("metadata") or {}
        metadata["labels"] = (metadata.get("labels") or {}) | {pods.WORKLOAD: pods.dns_label(part.name)}
        listed = self.system.services.get(part.name)
        written = self.system.env | (listed.env if listed else {})
        env = span_variables(self.system, part.name, self.address(SPANS).url)
        if workload:
            env |= workload.program.env
            if "replicas" in part.workload["spec"]:
                part.workload["spec"]["replicas"] = 1
        own = {each["name"]: each for each in part.main.get("env") or ()}
        for variable in pods.variables(env):
            name = variable["name"]
            is_address = name.rpartition("_")[2] in ("HOST", "PORT", "URL")
            if name in written or name.startswith("OTEL_EXPORTER") or not (is_address or name in own):
                own[name] = variable
        part.main["env"] = list(own.values())

    def _attend(self, spec: Manifest, main: Manifest, workload: Workload) -> None:
        mounts = pods.mounts_of(workload, self._folder)
        pods.add_agent(spec, main, mounts, self._settings.image, records=workload.name == self.target)

    def _around_target(self, target: Part) -> list[Manifest]:
        """The recorder will run in the target's pod, where the target's name means loopback."""
        address = self.address(self.target)
        pods.extend(target.spec, "hostAliases", [{"ip": "127.0.0.1", "hostnames": [address.host]}])
        ports = _OWN_PORTS | ({_TARGET: address.port} if self._chart is not None else {})
        objects = [pods.service(name, self.target, port, http=False) for name, port in ports.items()]
        if self.system.tracing is Tracing.ISTIO:
            istio.bypass(target.template, _OWN_PORTS.values())
            objects += istio.policies(self._settings.istio_provider)
        return objects
