"""The manifests of one workload: its container, our agent beside it, and its Service or Job. Pure."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

from resthound.lab.bench.backend import DATA, Workload
from resthound.lab.kubernetes.capacity import Manifest
from resthound.model.experiment import Program

ROOT = "/resthound"  # a volume that all containers of a pod share
PYTHON = "/usr/local/bin/python3"  # in Resthound's image
MAIN = "main"
AGENT = "resthound"
GATE = "resthound-files"
WORKLOAD = "resthound/workload"
LOGIN = "resthound-registry"

AGENT_RESOURCES = {"requests": {"cpu": "10m", "memory": "32Mi"}}
RECORDER_RESOURCES = {"requests": {"cpu": "100m", "memory": "256Mi"}}

_ENVIRONMENT = f"{ROOT}/bench-pip"
_INSTALL = f'"$0" -m uv venv -q --python "$0" {_ENVIRONMENT} && "$0" -m uv pip install -q --python {_ENVIRONMENT} "$@"'
_LABEL_LENGTH = 48  # leaves room for the suffixes of a Job and its pod


@dataclass(frozen=True, slots=True)
class Mount:
    path: str  # in the workload's container
    content: bytes | Path
    only: tuple[str, ...] = ()  # of a folder, the entries to copy; by default all

    @property
    def is_folder(self) -> bool:
        return isinstance(self.content, Path) and self.content.is_dir()


def home(workload: str) -> str:
    return f"{ROOT}/{workload}"


def dns_label(name: str) -> str:
    """The name itself if Kubernetes allows it, and else one that no other name shares."""
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
    if re.fullmatch(rf"[a-z]([a-z0-9-]{{0,{_LABEL_LENGTH - 2}}}[a-z0-9])?", name):
        return name
    stem = (plain if plain[:1].isalpha() else f"x{plain}")[: _LABEL_LENGTH - 7]
    return f"{stem}-{sha256(name.encode()).hexdigest()[:6]}"


def literal(text: str) -> str:
    """Kubernetes would expand `$(NAME)`."""
    return text.replace("$", "$$")


def variables(env: Mapping[str, str]) -> list[Manifest]:
    return [{"name": name, "value": literal(value)} for name, value in env.items()]


def mounts_of(workload: Workload, folder: Path) -> list[Mount]:
    own = [Mount(path, folder / source) for path, source in workload.program.mounts.items()]
    needed: dict[Path, tuple[str, ...]] = {}
    for path in (Path(need) for need in workload.program.needs if need.startswith("/")):
        # By its folder, since a restarted service cannot mount a lone file.
        needed[path.parent] = (*needed.get(path.parent, ()), path.name)
    own += [Mount(str(parent), parent, names) for parent, names in needed.items()]
    return own + [Mount(path, data) for path, data in workload.mounts.items() if path not in workload.program.mounts]


def uploads(workload: Workload, mounts: Sequence[Mount]) -> dict[str, bytes | Path]:
    """What goes where, as the gate sees the pod's volumes."""
    files: dict[str, bytes | Path] = {f"{home(workload.name)}/{name}": data for name, data in workload.files.items()}
    for number, mount in enumerate(mounts):
        if mount.only and isinstance(mount.content, Path):
            files |= {f"{_staged(number)}/{name}": mount.content / name for name in mount.only}
        else:
            files[_staged(number) + ("" if mount.is_folder else "/file")] = mount.content
    return files


def pod_template(workload: Workload, image: str) -> Manifest:
    """A program without an image runs in ours. It is never restarted, since that is the lifecycle's to decide."""
    program = workload.program
    container: Manifest = {
        "name": MAIN,
        "image": program.image or image,
        "env": variables({"PYTHONUNBUFFERED": "1", **_activation(program), **program.env}),
        "resources": {kind: amounts for kind, amounts in asdict(program.resources).items() if amounts},
    }
    if program.command:
        container["command"] = [literal(word) for word in program.command]
    if program.cwd or not program.image:
        container["workingDir"] = str(Path(home(workload.name), DATA, program.cwd or ""))
    spec = {
        "containers": [container],
        "restartPolicy": "Never",
        "shareProcessNamespace": True,  # for the agent to pause, stop and watch the workload
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,  # they would set STOCK_PORT and its like to other things
    }
    if _activation(program):
        command = ["sh", "-c", *map(literal, (_INSTALL, PYTHON, *program.pip))]
        env = variables({"UV_NO_CACHE": "1", **program.env})
        spec["initContainers"] = [{**container, "name": "pip", "command": command, "env": env}]
    return {"metadata": {"labels": {WORKLOAD: dns_label(workload.name)}}, "spec": spec}


def add_agent(spec: Manifest, main: Manifest, mounts: Sequence[Mount], image: str, *, records: bool) -> None:
    shared = {"name": "resthound", "mountPath": ROOT}
    staged, placed = [], []
    for number, mount in enumerate(mounts):
        name = f"resthound-{number}"
        staged.append({"name": name, "mountPath": _staged(number)})
        placed.append({"name": name, "mountPath": mount.path} | ({} if mount.is_folder else {"subPath": "file"}))
    extend(spec, "volumes", [{"name": each["name"], "emptyDir": {}} for each in (shared, *staged)])
    for container in (main, *(each for each in spec.get("initContainers") or () if each["name"] == "pip")):
        container["volumeMounts"] = [*(container.get("volumeMounts") or ()), shared, *placed]
    command = [PYTHON, "-m", "resthound.lab.kubernetes.agent"]
    agent = {
        "name": AGENT,
        "image": image,
        "command": command,
        "volumeMounts": [shared],
        "resources": RECORDER_RESOURCES if records else AGENT_RESOURCES,
        # The workload may run as any user, whose processes and files the agent must reach.
        "securityContext": {
            "runAsUser": 0,
            "runAsNonRoot": False,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"], "add": ["KILL", "DAC_OVERRIDE"]},
        },
    }
    gate = agent | {"name": GATE, "command": [*command, "--gate"], "volumeMounts": [shared, *staged]}
    spec["initContainers"] = [gate, *(spec.get("initContainers") or ())]
    spec["containers"].insert(0, agent)


def make_disposable(spec: Manifest, *, logs_in: bool) -> None:
    """Quick to delete, and with its last words in its status."""
    spec["terminationGracePeriodSeconds"] = 1
    for container in (*(spec.get("initContainers") or ()), *spec["containers"]):
        container["terminationMessagePolicy"] = "FallbackToLogsOnError"
    if logs_in:
        extend(spec, "imagePullSecrets", [{"name": LOGIN}])


def service(name: str, workload: str, port: int, *, http: bool) -> Manifest:
    """Readiness is the lifecycle's business: a pod whose workload was restarted never counts as ready again."""
    spec = {
        "selector": {WORKLOAD: dns_label(workload)},
        "ports": [{"name": "http" if http else "tcp", "port": port, "targetPort": port}],
        "publishNotReadyAddresses": True,
    }
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": dns_label(name)}, "spec": spec}


def pod(name: str, template: Manifest) -> Manifest:
    metadata = template["metadata"] | {"name": dns_label(name)}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}


def job(name: str, template: Manifest) -> Manifest:
    """No mesh may come between a tool and the recorder, whichever mesh the cluster injects by default."""
    template["metadata"]["labels"] |= {"sidecar.istio.io/inject": "false", "istio.io/dataplane-mode": "none"}
    template["metadata"]["annotations"] = {"linkerd.io/inject": "disabled"}
    spec = {"backoffLimit": 0, "template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def rerun(container: Manifest, name: str) -> Manifest:
    """The container again, as an ephemeral one: the only way to restart it at once, in a pod that stays."""
    kept = ("image", "command", "env", "workingDir", "volumeMounts", "terminationMessagePolicy")
    return {key: container[key] for key in kept if key in container} | {"name": name}


def extend(manifest: Manifest, key: str, more: Sequence[Manifest]) -> None:
    manifest[key] = [*(manifest.get(key) or ()), *more]


def _staged(number: int) -> str:
    return f"/resthound-mounts/{number}"


def _activation(program: Program) -> dict[str, str]:
    """An image of the program's own is taken to hold its requirements."""
    if program.image or not program.pip:
        return {}
    return {"VIRTUAL_ENV": _ENVIRONMENT, "PATH": f"{_ENVIRONMENT}/bin:/usr/local/bin:/usr/bin:/bin"}
