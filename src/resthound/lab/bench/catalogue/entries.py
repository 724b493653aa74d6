"""Reads the catalogue's files. An entry's name is that of its file, or its key under that file's `variants`."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from resthound.lab.bench.shapes import shaped
from resthound.spec.documents import parse_document

Kind = Literal["tools", "systems"]


@dataclass(frozen=True, slots=True)
class Trial:
    """How this project has run an entry."""

    backends: tuple[str, ...]
    revision: str
    how: str


@dataclass(frozen=True, slots=True)
class Provenance:
    """The keys that only a catalogue entry has."""

    source: str = ""  # where it comes from, and says how it is built
    tried: Trial | None = None
    untried: str = ""  # why this project has not run it


def entries(kind: Kind) -> dict[str, dict[str, Any]]:
    """As an experiment file would define them."""
    return {
        name: {key: copy.deepcopy(value) for key, value in entry.items() if key not in Provenance.__dataclass_fields__}
        for name, entry in _written(kind).items()
    }


def own_variables() -> dict[str, str]:
    """For a system's `spec`, where the catalogue has written one."""
    return {"CATALOGUE": str(files(__package__))}


def provenance(kind: Kind, name: str) -> Provenance:
    keys = {key: value for key, value in _written(kind)[name].items() if key in Provenance.__dataclass_fields__}
    return shaped(keys, Provenance, name)


def extended(base: Any, changes: Any) -> Any:
    """Mappings merge; anything else replaces, and so does `auth`, since half of two logins is none."""
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: value if key == "auth" else extended(base.get(key), value) for key, value in changes.items()}


def demo_experiment() -> Any:
    return parse_document((files(__package__) / "demo.yaml").read_bytes(), "demo.yaml")


@cache
def _written(kind: Kind) -> Mapping[str, dict[str, Any]]:
    """Anything but a `.yaml` file, such as a folder of specs, is no entry."""
    found = {file.name[:-5]: file for file in (files(__package__) / kind).iterdir() if file.name.endswith(".yaml")}
    return {
        entry["name"]: _spelt_out(entry)
        for name in sorted(found)
        for entry in _with_variants({"name": name, **parse_document(found[name].read_bytes(), name)})
    }


def _with_variants(entry: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """That an entry has been run says nothing of its variants."""
    variants = entry.pop("variants", {})
    yield entry
    for name, changes in variants.items():
        untried = {} if "tried" in changes else {"untried": f"only {entry['name']} itself has been run"}
        yield extended(entry | {"tried": None} | untried, changes | {"name": name})


def _spelt_out(entry: dict[str, Any]) -> dict[str, Any]:
    """With all `args` in their commands, so that a user's own add to them."""
    entry = dict(entry)
    if "args" in entry:
        entry["command"] = [*entry["command"], *entry.pop("args")]
    if "services" in entry:
        entry["services"] = {name: _spelt_out(service) for name, service in entry["services"].items()}
    return entry
