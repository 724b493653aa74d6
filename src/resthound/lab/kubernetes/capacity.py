"""Kubernetes quantities, and whether one more run fits in a cluster."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from resthound.model.errors import UsageError

Amounts: TypeAlias = Mapping[str, float]  # by resource: cores, bytes, pods
Manifest: TypeAlias = dict[str, Any]

_UNITS = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1.0}
_UNITS |= {unit: 1000.0**power for power, unit in enumerate("kMGTPE", 1)}
_UNITS |= {f"{unit}i": 1024.0**power for power, unit in enumerate("KMGTPE", 1)}
_QUANTITY = re.compile(rf"\+?((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)({'|'.join(_UNITS)})")
_ROUNDING = 1e-6


def quantity(text: object) -> float:
    if not (found := _QUANTITY.fullmatch(str(text).strip())):
        raise UsageError(f"{text!r} is not a quantity", hint="write it as 500m, 2 or 256Mi")
    return float(found[1]) * _UNITS[found[2]]


def parse_capacity(text: str) -> Amounts:
    pairs = (part.partition("=") for part in text.split(","))
    try:
        return {name.strip(): quantity(amount) for name, _, amount in pairs}
    except UsageError as error:
        raise UsageError(f"RESTHOUND_CAPACITY: {error.message}", hint="write it as cpu=64,memory=256Gi") from None


def total(amounts: Iterable[Amounts]) -> Amounts:
    sums: dict[str, float] = defaultdict(float)
    for each in amounts:
        for name, amount in each.items():
            sums[name] += amount
    return dict(sums)


def requested(resources: Iterable[Mapping[str, Any] | None]) -> Amounts:
    """By one pod whose containers have these `resources`."""
    return total([{"pods": 1}, *map(_asked, resources)])


def requested_by(pod_spec: Manifest) -> Amounts:
    """As the scheduler counts: the most that runs at once, unless the pod has figures of its own, plus overhead."""
    sidecars: list[Amounts] = []
    stages = []
    for container in pod_spec.get("initContainers") or ():
        stages.append(total([*sidecars, asked := _asked(container.get("resources"))]))
        if container.get("restartPolicy") == "Always":
            sidecars.append(asked)
    stages.append(total([*sidecars, requested(container.get("resources") for container in pod_spec["containers"])]))
    most = {name: max(stage.get(name, 0) for stage in stages) for name in total(stages)}
    own = pod_spec.get("resources") or {}
    whole = {**_parsed(own.get("limits")), **most, **_parsed(own.get("requests"))}
    return total([whole, _parsed(pod_spec.get("overhead"))])


def _asked(resources: Mapping[str, Any] | None) -> Amounts:
    """A limit without a request counts as one."""
    return {**_parsed(resources.get("limits")), **_parsed(resources.get("requests"))} if resources else {}


def _parsed(quantities: Mapping[str, object] | None) -> Amounts:
    return {name: quantity(text) for name, text in (quantities or {}).items()}


def left_over(nodes: Iterable[Manifest], pods: Iterable[Manifest]) -> Amounts:
    """On the nodes that take ordinary pods, once these pods have their share."""
    usable = {
        node["metadata"]["name"]: node["status"]["allocatable"]
        for node in nodes
        if all(taint["effect"] == "PreferNoSchedule" for taint in node["spec"].get("taints", ()))
    }
    has = total(map(_parsed, usable.values()))
    taken = total(
        requested_by(pod["spec"])
        for pod in pods
        if pod["spec"].get("nodeName") in usable and pod["status"].get("phase") not in ("Succeeded", "Failed")
    )
    return {name: amount - taken.get(name, 0) for name, amount in has.items()}


def shortage(capacity: Amounts, running: list[Amounts], wanted: Amounts) -> str | None:
    """The resource that a run must wait for. Alone it never waits: then its pods say what they lack."""
    needed = total([*running, wanted])
    lacking = (name for name in wanted if name in capacity and needed[name] > capacity[name] + _ROUNDING)
    return next(lacking, None) if running else None
