"""Reads an API of a Web Fuzzing Dataset checkout as the entry that an experiment file would hold.

All of it comes from the tables that the dataset makes its own images and experiments from. No API is known by name.
"""

import ast
import csv
import json
import os
import re
import shlex
from pathlib import Path
from typing import Any, Final

from resthound.documents import read_document
from resthound.files import read_file, read_text
from resthound.lab.bench.variables import literal, stem_of
from resthound.model.errors import UsageError, nearest
from resthound.net.wfc import with_login_server
from resthound.spec.loading import load

_DATA: Final = "scripts/dockerize/data"
_EXPERIMENTS: Final = "experiments/bb-exp.py"
_PORT: Final = 8080  # of every API, and for some only a file of their own says so
_ANY_STATUS: Final = 600
_COPY_AND_RUN: Final = 'cp -R "$0"/. . && exec "$@"'


def system(checkout: Path, name: str, place: str) -> dict[str, Any]:
    if not (table := checkout / _DATA / "sut.csv").is_file():
        raise UsageError(f"{place}: there is no {table}", hint="name a checkout of the Web Fuzzing Dataset")
    try:
        rows = {row["NAME"]: row for row in csv.DictReader(read_text(table).splitlines(), restval="")}
        if name not in rows:
            lack = f"the dataset has no API {name!r}" if name else "it needs an `api` beside it"
            raise UsageError(f"{place}: {lack}", hint=nearest(name, rows))
        return _system(checkout, name, rows[name])
    except (KeyError, TypeError, ValueError, SyntaxError, csv.Error) as error:
        raise UsageError(f"{place}: the tables of {checkout} have a form that is not known: {error!r}") from None


def _system(checkout: Path, name: str, row: dict[str, str]) -> dict[str, Any]:
    spec = _spec(checkout, name)
    api, _ = load(str(spec), lambda location: read_file(Path(location)))
    listed = {each.get("name", "db"): each for each in json.loads(row["SERVICES"] or "[]")}
    settings = f"{row['JVM_PARAMETERS']} {row['INPUT_PARAMETERS']}"
    others = {other: _companion(other, each, settings) for other, each in listed.items()}
    return {
        "name": name,
        "spec": literal(spec),
        "base_path": next(iter(api.base_paths), ""),
        "target": name,
        "fixed_addresses": True,
        "services": {name: _service(checkout, name, row) | {"calls": list(others)}, **others},
        "auth": _auth(checkout, name, [other for other, each in listed.items() if each.get("port")]),
    }


def _spec(checkout: Path, name: str) -> Path:
    paths = [
        checkout / folder / f"{name}.{end}" for folder in ("openapi-swagger", "openapi") for end in ("json", "yaml")
    ]
    if not (spec := next((path for path in paths if path.is_file()), None)):
        raise UsageError(f"{paths[0]}: no such file")
    return spec


def _service(checkout: Path, name: str, row: dict[str, str]) -> dict[str, Any]:
    classes = _classes(checkout, name)
    java = found[1] if (found := re.match(r"jdk_(\d+)", classes[0])) else "8"
    jar, agent = literal(_jar(checkout, name, classes)), literal(checkout / "jacoco/jacocoagent.jar")
    program = f"${{JAVA_{java}:-java}}"
    command = [program, *shlex.split(row["JVM_PARAMETERS"]), "-jar", jar, *shlex.split(row["INPUT_PARAMETERS"])]
    needs = [program, jar, agent]
    if row["COPY_ADDITIONAL_FILES"].upper() == "TRUE":  # copied, since an API may write to them
        needs.append(files := literal(checkout / _DATA / "additional_files" / name))
        command = ["sh", "-c", _COPY_AND_RUN, files, *command]
    return {
        "image": f"${{JAVA_{java}_IMAGE:-amazoncorretto:{java}-alpine-jdk}}",
        "command": command,
        "cwd": "${DATA_DIR}",
        "needs": needs,
        "port": _PORT,
        "ready": "/",
        "ready_below": _ANY_STATUS,
        "coverage": {
            "probe": "jacoco",
            "agent": agent,
            "cli": literal(checkout / "jacoco/jacococli.jar"),
            "classes": [literal(checkout / each) for each in classes],
        },
    }


def _classes(checkout: Path, name: str) -> list[str]:
    """The folders whose lines the dataset's experiments count. Its script is parsed, and never run."""
    for node in ast.walk(ast.parse(read_text(checkout / _EXPERIMENTS))):
        match node:
            case ast.Call(ast.Name("Sut"), [ast.Constant(first), *_, ast.List([_, *_]) as folders]) if first == name:
                return [str(each) for each in ast.literal_eval(folders)]
    raise UsageError(f"{checkout / _EXPERIMENTS} names no class files of {name}")


def _jar(checkout: Path, name: str, classes: list[str]) -> Path:
    """Where the dataset's own script gathers it, or else where Maven or Gradle left it."""
    gathered = checkout / "dist" / f"{name}-sut.jar"
    project = checkout / os.path.commonpath([Path(each).parent.parent for each in classes])
    return gathered if gathered.is_file() else min(project.rglob(gathered.name), default=gathered)


def _companion(name: str, listed: dict[str, Any], settings: str) -> dict[str, Any]:
    """Such as a database. Its image alone would lack any files or arguments, so then the user must say what runs."""
    pairs = (each.partition(":") for each in (listed.get("environment") or "").split(";") if each)
    port = re.search(rf"(?<![\w.-]){re.escape(name)}:(?:\$\{{\w+:-)?(\d+)", settings)
    return {
        "image": None if listed.get("volume") or listed.get("command") else listed["image_name"],
        "env": {key.strip(): value.strip() for key, _, value in pairs},
        "port": port and int(port[1]),
    }


def _auth(checkout: Path, name: str, published: list[str]) -> Any:
    """The dataset publishes a companion's port only for logging in."""
    if not (file := checkout / "auth" / f"{name}-auth.yaml").is_file():
        return None
    auth = read_document(file, as_written=True)
    return with_login_server(auth, "${{{0}_HOST}}:${{{0}_PORT}}".format(stem_of(published[0]))) if published else auth
