"""Checks the values of settings and builds the settings from them, alike for flags and for keywords."""

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import is_dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from resthound.model.errors import UsageError, nearest
from resthound.model.text import parse_duration
from resthound.settings.declaring import Group, Setting, members, settings_of
from resthound.settings.overwriting import check_outputs

Settings = TypeVar("Settings")

_WANTED = {bool: "True or False", int: "a whole number", float: "a number", Path: "a file's name", str: "text"}


def from_keywords(declaration: Callable[..., Settings], keywords: Mapping[str, Any]) -> Settings:
    """None stands for a setting that is not given."""
    known = settings_of(Group(declaration))
    given = by_keyword(declaration, keywords)
    check_outputs({known[name].key: converted(known[name], given[name]) for name in given if known[name].names_file})
    return declaration(**arguments_of(declaration, given))


def by_keyword(declaration: Callable[..., Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are given, each under its own name. A plural works too, as it does in resthound.yaml."""
    known, given = settings_of(Group(declaration)), {}
    for written, value in keywords.items():
        keyword = written if written in known else written.removesuffix("s")
        if keyword not in known:
            raise UsageError(f"unknown keyword {written!r}", hint=nearest(written, known))
        if value is not None:
            if keyword in given:
                raise UsageError(f"{keyword!r} is set twice, in different spellings")
            given[keyword] = value
    return given


def arguments_of(declaration: Callable[..., Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` are by keyword, and may hold those of other groups."""
    arguments = {}
    for name, member in members(declaration).items():
        if isinstance(member, Group):
            inner = {keyword: value for keyword, value in values.items() if keyword not in member.without}
            arguments[name] = member.of(**arguments_of(member.of, inner))
        elif values.get(member.keyword) is not None:
            arguments[name] = converted(member, values[member.keyword])
        elif member.required:
            raise UsageError(f"{member.keyword} is missing")
        elif member.default is None:
            arguments[name] = None
    return arguments


def checked(settings: Settings) -> Settings:
    """For settings that a program has put together itself."""
    if not is_dataclass(settings) or isinstance(settings, type):
        return settings
    changes = {}
    for name, member in members(type(settings)).items():
        if (value := getattr(settings, name)) is not None:
            changes[name] = checked(value) if isinstance(member, Group) else converted(member, value)
    return replace(settings, **changes) if changes else settings


def converted(setting: Setting, value: Any) -> Any:
    if not setting.many:
        return _one(setting, value)
    if setting.flag.collect:
        return setting.flag.collect(value if isinstance(value, Mapping) else _items(setting, value))
    return tuple(_one(setting, item) for item in _items(setting, value))


def seconds(value: str | float | timedelta) -> float:
    number = value.total_seconds() if isinstance(value, timedelta) else value
    if isinstance(number, int | float) and not isinstance(number, bool) and 0 < number < math.inf:
        return number
    return parse_duration(number)


def seconds_or_zero(value: str | float | timedelta) -> float:
    return 0.0 if str(value).strip() in ("0", "0.0", "0s", "0:00:00") else seconds(value)


def _items(setting: Setting, value: Any) -> list[Any]:
    if not isinstance(value, Mapping):
        return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
    separator = next((mark for mark in (": ", "=") if mark in setting.flag.metavar), None)
    if separator is None:
        raise UsageError(f"{setting.label} takes a list, not a mapping")
    return [f"{name}{separator}{_spelt(setting, name, entry)}" for name, entry in value.items()]


def _spelt(setting: Setting, name: str, entry: Any) -> str:
    if entry is None and ": " in setting.flag.metavar:
        raise UsageError(f"the header {name} has no value", hint='give it one, or "" to send it empty')
    if isinstance(entry, bytes):
        return os.fsdecode(entry)
    return json.dumps(entry, default=str) if isinstance(entry, bool | list | dict | None) else str(entry)


def _one(setting: Setting, value: Any) -> Any:
    flag = setting.flag
    if flag.parse or flag.python_only:
        return flag.parse(value) if flag.parse else value
    try:
        result = _as(setting.kind, value)
    except (TypeError, ValueError):
        # Not the value itself, which may be a secret.
        raise UsageError(f"{setting.label} takes {_WANTED[setting.kind]}, not this {type(value).__name__}") from None
    if flag.least is not None and not result >= flag.least:
        raise UsageError(f"{setting.label} must be at least {flag.least}, not {result}")
    return result


def _as(kind: type, value: Any) -> Any:
    """Text is taken for any kind, since settings files and environment variables give nothing else."""
    if kind is bool:
        return ("false", "0", "true", "1").index(str(value).lower()) > 1
    if kind in (str, Path):
        return kind(os.fsdecode(value))
    if isinstance(value, bool) or (kind is int and isinstance(value, float) and not value.is_integer()):
        raise TypeError
    return kind(value)
