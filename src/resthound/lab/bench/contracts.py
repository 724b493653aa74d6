"""What the tool images of RESTberus and RESTgym expect, on top of what every tool is given. Pure."""

import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from resthound.lab.bench.upgrading import as_openapi_3
from resthound.model.experiment import Contract, Tool


@dataclass(frozen=True, slots=True)
class Meeting:
    variables: Mapping[str, str]
    spec: bytes
    mounts: Mapping[str, bytes] = field(default_factory=dict)


def meeting(tool: Tool, system: str, variables: Mapping[str, str], spec: bytes) -> Meeting:
    """Neither contract knows of a base path, so it moves from the URL into the spec's paths."""
    if tool.contract is None:
        return Meeting(variables, spec)
    base_path = variables["TARGET_BASE_PATH"]
    origin = variables["TARGET_URL"].removesuffix(base_path)
    spec = _rooted(spec, origin, base_path) if spec and base_path else spec
    variables = {**variables, "TARGET_URL": origin, "TARGET_BASE_PATH": ""}
    if tool.contract is Contract.RESTBERUS:
        return Meeting(variables, spec, {"/app/spec.json": spec})
    api = _slug(system)
    variables |= {
        "API": api,
        "TOOL": _slug(tool.name),
        "RUN": time.strftime("run-%Y%m%d-%H%M%S"),
        "HOST": variables["TARGET_HOST"],
        "PORT": variables["TARGET_PORT"],
        "TIME_BUDGET": str(math.ceil(int(variables["TIME_BUDGET_SECONDS"]) / 60)),
    }
    stem = f"/specifications/{api}"
    return Meeting(variables, spec, {f"{stem}-openapi.json": as_openapi_3(spec), f"{stem}.yaml": spec})


def _rooted(spec: bytes, origin: str, base_path: str) -> bytes:
    document = json.loads(spec)
    if isinstance(paths := document.get("paths"), dict):
        document["paths"] = {base_path + key if key.startswith("/") else key: item for key, item in paths.items()}
    document |= {"basePath": "/"} if "swagger" in document else {"servers": [{"url": origin}]}
    # References into the paths, such as a link's operationRef, move with them.
    moved = f'"#/paths/{base_path.replace("~", "~0").replace("/", "~1")}~1'
    return json.dumps(document).replace('"#/paths/~1', moved).encode()


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "-", name)
