"""resthound.yaml: which keys it may hold, and what they mean for one command.

The keys come from the commands' own parameters, so a new flag needs nothing here.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from resthound.documents import read_document
from resthound.model.errors import UsageError, nearest
from resthound.model.variables import expand_all
from resthound.net.urls import is_url

FILE_NAMES = ("resthound.yaml", "resthound.yml")

CommandPath: TypeAlias = tuple[str, ...]

# Keys whose meaning differs between commands. Outside a command's section they reach only the commands named here.
_RECORDERS = (("test",), ("record",), ("import",))
_NARROW: dict[str, tuple[CommandPath, ...]] = {
    "out": _RECORDERS,
    "force": _RECORDERS,
    "source": (("report",),),
    "command": (("record",),),
}
# Ways to set Authorization: a later one replaces an earlier one of another kind.
_RIVALS = ({"basic"}, {"bearer"}, {"token-command"}, {"oauth2-url", "oauth2-client", "oauth2-scope"})
# Losing the earlier entries of these lists would send, show or touch what the user had ruled out, or drop a login.
ACCUMULATING = ("header", "redact", "exclude")


@dataclass(frozen=True, slots=True)
class Flag:
    """An option or an argument, as far as the file needs to know it."""

    key: str
    many: bool = False
    is_path: bool = False
    metavar: str = ""


Catalogue: TypeAlias = Mapping[CommandPath, Mapping[str, Flag]]


class SettingsFile:
    """All keys are checked when it is read, but `${NAME}` is expanded only in the values that get used."""

    def __init__(self, path: Path, catalogue: Catalogue) -> None:
        self.path = path
        self._catalogue = catalogue
        top = self._mapping(read_document(path, as_written=True), "the file")
        self._default_api = top.pop("api", None)
        apis = self._mapping(top.pop("apis", None), "apis")
        self._top = dict(self._sections(top, (), ""))
        self.apis = {
            name: dict(self._sections(self._mapping(settings, f"apis.{name}"), (), f"apis.{name}."))
            for name, settings in apis.items()
        }

    def values(self, command: CommandPath, api: str | None, given: Mapping[str, Any]) -> dict[str, Any]:
        """The command's values by key, as a command line would spell them. `given` is what the real one has."""
        flags = self._catalogue[command]
        layers = [
            {
                key: value
                for key, value in sections.get(command[:depth], {}).items()
                if key in flags and (depth or command in _NARROW.get(key, (command,)))
            }
            for sections in (self._top, self._api(api))
            for depth in range(len(command) + 1)
        ]
        chosen: dict[str, list[Any]] = {}
        for layer in (*layers, given):
            if any(rival & layer.keys() for rival in _RIVALS):
                beaten = {key for rival in _RIVALS if not rival & layer.keys() for key in rival}
                chosen = {key: values for key, values in chosen.items() if key not in beaten}
            for key, value in layer.items():
                earlier = chosen.pop(key, [])
                if value is not None:
                    chosen[key] = (earlier if key in ACCUMULATING else []) + ([] if layer is given else [value])
        return {key: self._spelt(flags[key], values, given.get(key)) for key, values in chosen.items() if values}

    def _api(self, wanted: str | None) -> dict[CommandPath, dict[str, Any]]:
        name = wanted or expand_all(self._default_api, {}, f"{self.path}: api")
        if not name:
            return next(iter(self.apis.values())) if len(self.apis) == 1 else {}
        if str(name) not in self.apis:
            hint = nearest(str(name), self.apis) if self.apis else "list APIs under `apis:`"
            raise UsageError(f"{self.path}: no API is named {name!r}", hint=hint)
        return self.apis[str(name)]

    def _sections(
        self, data: dict[str, Any], section: CommandPath, prefix: str
    ) -> Iterator[tuple[CommandPath, dict[str, Any]]]:
        below = [command for command in self._catalogue if command[: len(section)] == section]
        inner = {command[len(section)] for command in below if command != section}
        keys = {key for command in below for key in self._catalogue[command]}
        values: dict[str, Any] = {}
        for written, value in data.items():
            key = written.removeprefix("--").replace("_", "-")
            if key in inner:
                place = prefix + written
                yield from self._sections(self._mapping(value, place), (*section, key), f"{place}.")
                continue
            key = key if key in keys else key.removesuffix("s")
            if key not in keys:
                known = keys | inner | (set() if prefix else {"api", "apis"})
                hint = nearest(written.replace("_", "-"), known)
                raise UsageError(f"{self.path}: unknown key {prefix + written!r}", hint=hint)
            if key in values:
                raise UsageError(f"{self.path}: {prefix + key!r} is set twice, in different spellings")
            values[key] = value
        yield section, values

    def _mapping(self, value: Any, place: str) -> dict[str, Any]:
        if value is not None and not isinstance(value, Mapping):
            raise UsageError(f"{self.path}: {place} must hold `key: value` lines")
        return dict(value or {})

    def _spelt(self, flag: Flag, values: list[Any], given: Any) -> str | list[str]:
        values = expand_all(values, {}, f"{self.path}: {flag.key}")
        if not flag.many:
            if isinstance(values[0], list | dict) and flag.key != "auth":
                raise UsageError(f"{self.path}: {flag.key} takes a single value")
            return self._text(flag, values[0])
        items: list[str] = []
        for value in values:
            items = _kept(flag, items, later := list(self._items(flag, value))) + later
        return _kept(flag, items, given or [])

    def _items(self, flag: Flag, value: Any) -> Iterator[str]:
        separator = next((mark for mark in (": ", "=") if mark in flag.metavar), None)
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict) and separator:
                for name, entry in item.items():
                    if entry is None and separator == ": ":
                        hint = 'give it one, or "" to send it empty'
                        raise UsageError(f"{self.path}: the header {name} has no value", hint=hint)
                    yield name + separator + (json.dumps(entry) if "JSON" in flag.metavar else self._text(flag, entry))
            elif isinstance(item, list | dict) or item is None:
                raise UsageError(f"{self.path}: {flag.key} takes a list of single values", hint="put each in quotes")
            else:
                yield self._text(flag, item)

    def _text(self, flag: Flag, value: Any) -> str:
        if not isinstance(value, str):
            return json.dumps(value)
        if not flag.is_path or is_url(value) or re.match(r"-?\Z|\s*[{\[]", value):
            return value
        return str(self.path.parent / os.path.expanduser(value))  # noqa: PTH111 - Path's raises for an unknown user


def _kept(flag: Flag, earlier: list[str], later: list[str]) -> list[str]:
    """The earlier entries that the later ones leave standing: a header replaces one of its name."""
    if flag.key != "header":
        return earlier
    names = {line.partition(":")[0].strip().lower() for line in later}
    return [line for line in earlier if line.partition(":")[0].strip().lower() not in names]
