"""Finds the services in a list of manifests: which pods answer to which name, and on which ports. Pure."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from resthound.lab.bench.backend import DeploymentError
from resthound.lab.kubernetes.capacity import Manifest
from resthound.lab.kubernetes.pods import dns_label
from resthound.model.errors import nearest
from resthound.model.experiment import System

_LASTING = ("Pod", "Deployment", "StatefulSet", "ReplicaSet", "DaemonSet")
_CLUSTER_WIDE = ("Namespace", "PersistentVolume", "StorageClass", "PriorityClass", "CustomResourceDefinition")


@dataclass(frozen=True, slots=True)
class Port:
    service: Manifest
    entry: Manifest  # among the Service's ports
    number: int  # on which the container listens
    http: bool

    @property
    def host(self) -> str:
        return str(self.service["metadata"]["name"])

    @property
    def headless(self) -> bool:
        return bool(self.service["spec"].get("clusterIP") == "None")


@dataclass(frozen=True, slots=True)
class Part:
    """One service. Its fields are views of the manifests, which are changed through them."""

    name: str
    workload: Manifest
    template: Manifest  # of its pods
    main: Manifest  # the container that listens
    ports: tuple[Port, ...]  # the first is where it is reached

    @property
    def spec(self) -> Manifest:
        return self.template["spec"]  # type: ignore[no-any-return]


def parts_of(objects: Sequence[Manifest], system: System) -> dict[str, Part]:
    """A part is named after its Service, by the name that the system has for it, or else after its workload."""
    known = {dns_label(name): name for name in (*system.services, system.target or "")}
    parts = {}
    for workload in objects:
        if workload["kind"] in _LASTING and "helm.sh/hook" not in (workload["metadata"].get("annotations") or {}):
            template = workload if workload["kind"] == "Pod" else workload["spec"]["template"]
            services = [each for each in objects if _selects(each, template)]
            services.sort(key=lambda each: (_name(each) not in known, each["spec"].get("clusterIP") == "None"))
            name = known.get(label := _name((*services, workload)[0]), label)
            ports = tuple(_ports(services, template, system, name))
            parts[name] = Part(name, workload, template, _listener(template, ports), ports)
    return parts


def needed(objects: Sequence[Manifest], system: System) -> list[Manifest]:
    """Without the listed services that the target does not reach. What is not listed, such as a database, stays."""
    parts = parts_of(objects, system)
    for name in (system.target or "", *system.deployed()):
        if name not in parts or not parts[name].ports:
            served = [name for name, part in parts.items() if part.ports]
            raise DeploymentError(f"the chart has no Service {name!r} with pods; {nearest(name, served)}")
    unneeded = [parts[name] for name in system.services.keys() - system.deployed().keys() if name in parts]
    dropped = {id(each) for part in unneeded for each in (part.workload, *(port.service for port in part.ports))}
    return [each for each in objects if id(each) not in dropped]


def check_contained(objects: Collection[Manifest], namespace: str) -> None:
    for each in objects:
        kind, elsewhere = each["kind"], each["metadata"].get("namespace") not in (None, "", namespace)
        if elsewhere or kind in _CLUSTER_WIDE or kind.startswith("Cluster") or kind.endswith("WebhookConfiguration"):
            raise DeploymentError(
                f"the chart's {kind} {_name(each)} lies outside the run's namespace, and would outlast the run; "
                "switch it off in `values`"
            )


def _name(manifest: Manifest) -> str:
    return str(manifest["metadata"].get("name"))


def _selects(service: Manifest, template: Manifest) -> bool:
    selector = service["spec"].get("selector") if service["kind"] == "Service" else None
    labels = (template.get("metadata") or {}).get("labels") or {}
    return bool(selector and selector.items() <= labels.items())


def _ports(services: Sequence[Manifest], template: Manifest, system: System, name: str) -> Iterator[Port]:
    """HTTP is told as Istio tells it, by `appProtocol` or the port's name, and also by a `ready` path."""
    declared = [port for container in template["spec"]["containers"] for port in container.get("ports") or ()]
    numbers = {port.get("name"): port["containerPort"] for port in declared}
    listed = system.services.get(name)
    wanted = listed.port if listed else None
    first = True
    for service in services:
        entries = [each for each in service["spec"].get("ports") or () if each.get("protocol", "TCP") == "TCP"]
        for entry in sorted(entries, key=lambda each: (each["port"] != wanted, not _says_http(each))):
            number = numbers.get(target := entry.get("targetPort") or entry["port"], target)
            if isinstance(number, int):
                implied = first and (name == system.target or bool(listed and listed.ready))
                yield Port(service, entry, number, implied or _says_http(entry))
                first = False


def _says_http(entry: Manifest) -> bool:
    return str(entry.get("appProtocol") or entry.get("name")).partition("-")[0] == "http"


def _listener(template: Manifest, ports: Sequence[Port]) -> Manifest:
    containers: list[Manifest] = template["spec"]["containers"]
    for container in containers:
        if ports and any(port["containerPort"] == ports[0].number for port in container.get("ports") or ()):
            return container
    return containers[0]
