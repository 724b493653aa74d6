"""Reads a folder under `apis/` or `tools/` of a RESTgym checkout as the entry that an experiment file would hold."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Final

from resthound.documents import read_document
from resthound.files import read_text
from resthound.lab.bench.variables import literal
from resthound.model.errors import UsageError

_PROXY_PORT: Final = 9090  # the image's own proxy, which logs in for the tool
_JACOCO_PORT: Final = 12345
_THRESHOLD: Final = 0.7

# What RESTgym's analysis does for an API that has no manifest. It chooses by name, in its code.
_BUILT_IN: Final[Mapping[str, tuple[float, str]]] = {
    "languagetool": (0.8, "first_line drop_quoted letters"),
    "features-service": (0.8, "html_body"),
    "erc20": (0.8, "message"),
    "gestao-hospital": (0.7, "message"),
    "market": (0.7, "message drop_brackets"),
    "blog": (0.7, "long_message"),
    "user-management": (0.7, "long_message"),
    "pet-clinic": (0.7, "title_detail"),
    "person-controller": (0.9, "split_json"),
    "project-tracking-system": (0.9, "none"),
}


def tool(folder: Path) -> dict[str, Any]:
    return {"name": folder.resolve().name, "image": _image(folder), "contract": "restgym"}


def system(folder: Path) -> dict[str, Any]:
    name = folder.resolve().name
    service = {"image": _image(folder), "port": _PROXY_PORT, "coverage": _coverage(folder)}
    service |= {"ready": "/", "ready_below": 502}  # which is what that proxy says until the API listens
    specs = [folder / "specifications" / inner / f"{name}-openapi.json" for inner in ("standardized", "")]
    if not (spec := next((path for path in specs if path.is_file()), None)):
        raise UsageError(f"{specs[-1]}: no such file", hint="name a folder under apis/ of a RESTgym checkout")
    dictionary = folder / "dictionaries" / f"{name}-llm.json"
    return {
        "name": name,
        "spec": literal(spec),
        "services": {name: service | {"env": {"API": name, "TOOL": "resthound", "RUN": "run"}}},
        "payload": _payload(folder, name),
        "dictionary": literal(dictionary) if dictionary.is_file() else None,
    }


def _image(folder: Path) -> str:
    """The published image, where the Dockerfile only names one; else the tag that RESTgym's own build gives."""
    lines = read_text(folder / "Dockerfile").splitlines()
    only = "\n".join(line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#"))
    published = re.fullmatch(r"FROM +([\w./:@-]+)", only, re.IGNORECASE)
    return published[1] if published else f"restgym-{folder.resolve().name}"


def _coverage(folder: Path) -> dict[str, Any] | None:
    tools = list((folder.resolve().parents[1] / "infrastructure/jacoco").glob("org.jacoco.cli-*.jar"))
    if not (tools and (folder / "classes").is_dir()):
        return None
    newest = max(tools, key=lambda jar: [int(number) for number in re.findall(r"\d+", jar.name)])
    return {"probe": "jacoco", "classes": [literal(folder / "classes")], "cli": literal(newest), "port": _JACOCO_PORT}


def _payload(folder: Path, name: str) -> dict[str, Any]:
    threshold, names = _BUILT_IN.get(name, (_THRESHOLD, "none"))
    steps = names.split()
    threshold = _settings(folder / "restgym-api-config.yml").get("jaccard_similarity_threshold", threshold)
    manifest = folder / "restgym-api-manifest.yaml"
    if isinstance(errors := _settings(manifest).get("server_errors"), dict):
        threshold = errors.get("similarity_threshold", threshold)
        steps = list(_steps(errors.get("preprocessing") or ())) or ["none"]
    return {"threshold": threshold, "preprocess": steps}


def _settings(path: Path) -> Mapping[str, Any]:
    document = read_document(path) if path.is_file() else None
    return document if isinstance(document, dict) else {}


def _steps(written: Any) -> Iterator[str]:
    for step in written if isinstance(written, list | tuple) else [written]:
        match step:
            case {"mask": _}:
                yield "mask"
            case {"json_fields": {"fields": ["message"], **rest}}:
                yield "long_message" if rest.get("min_length") else "message"
            case {"json_fields": {"fields": ["title", "detail"]}}:
                yield "title_detail"
            case _:  # by its name, for `payload:` to refuse
                yield str(next(iter(step), "") if isinstance(step, dict) else step)
