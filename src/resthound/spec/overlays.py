"""Applies an OpenAPI Overlay, version 1.0 or 1.1, to a parsed document."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import jsonpath_rfc9535 as jsonpath

from resthound.model.errors import UsageError, nearest
from resthound.model.text import one_line

_KEYS = ("target", "description", "update", "copy", "remove")


@dataclass(frozen=True, slots=True)
class _Action:
    fields: dict[str, Any]
    where: str
    strict: bool  # since 1.1, an object, an array and a plain value cannot take one another's place


def apply_overlay(document: Any, overlay: Any, name: str) -> list[str]:
    """Changes the document in place. Returns a warning for each action that found nothing to change."""
    return [
        f"{action.where}: its target {one_line(action.fields['target'], 120)} matches nothing"
        for action in _actions(overlay, name)
        if not _apply(document, action)
    ]


def _actions(overlay: Any, name: str) -> Iterator[_Action]:
    if not isinstance(overlay, dict) or "overlay" not in overlay:
        raise UsageError(f"{name}: not an OpenAPI Overlay", hint="it starts with `overlay: 1.0.0`, and has `actions`")
    if not (version := re.match(r"1\.(\d+)", str(overlay["overlay"]))):
        raise UsageError(
            f"{name}: Overlay version {one_line(str(overlay['overlay']), 20)} is not known; 1.0 and 1.1 are"
        )
    if not isinstance(overlay.get("actions"), list) or not overlay["actions"]:
        raise UsageError(f"{name}: `actions` must be a list of at least one action")
    for number, fields in enumerate(overlay["actions"], 1):
        where = f"{name}, action {number}"
        if not isinstance(fields, dict) or not isinstance(fields.get("target"), str):
            raise UsageError(f"{where}: it has no `target`", hint="write a JSONPath, such as $.paths['/pets'].get")
        for key in fields:
            if key not in _KEYS and not key.startswith("x-"):
                raise UsageError(f"{where}: unknown key {key!r}", hint=nearest(key, _KEYS))
        if not isinstance(fields.get("remove", False), bool):
            raise UsageError(f"{where}: `remove` must be true or false")
        if "update" in fields and "copy" in fields and not fields.get("remove"):
            raise UsageError(f"{where}: it has both `update` and `copy`", hint="make two actions of it")
        yield _Action(fields, where, version[1] != "0")


def _apply(document: Any, action: _Action) -> bool:
    fields, places = action.fields, _find(document, action.fields["target"], action)
    # Each with what holds it, found before anything moves.
    nodes = [(_at(document, place[:-1]), place) for place in places]
    if fields.get("remove"):
        if () in places:
            raise UsageError(f"{action.where}: the whole document cannot be removed")
        for holder, place in sorted(nodes, key=lambda each: -each[1][-1] if isinstance(each[1][-1], int) else 0):
            del holder[place[-1]]
    elif nodes and ("update" in fields or "copy" in fields):
        change = fields["update"] if "update" in fields else _copied(document, action)
        for holder, place in nodes:
            old, new = holder[place[-1]] if place else document, deepcopy(change)
            if isinstance(old, dict) and not isinstance(new, dict):
                raise UsageError(f"{action.where}: its target is an object, so the update must be one too")
            merged = _merged(old, [new] if isinstance(old, list) and not isinstance(new, list) else new, action, place)
            if place:
                holder[place[-1]] = merged
    return bool(places)


def _copied(document: Any, action: _Action) -> Any:
    places = _find(document, str(action.fields["copy"]), action)
    if len(places) != 1:
        raise UsageError(f"{action.where}: `copy` must select one node, and selects {len(places)}")
    return deepcopy(_at(document, places[0]))


def _find(document: Any, query: str, action: _Action) -> list[tuple[str | int, ...]]:
    try:
        return list(dict.fromkeys(tuple(node.location) for node in jsonpath.find(query.strip(), document)))
    except (jsonpath.JSONPathError, RecursionError) as error:
        raise UsageError(
            f"{action.where}: {one_line(query, 120)} is no JSONPath of RFC 9535 ({one_line(str(error), 120)})",
            hint="a name with a slash or a hyphen goes in brackets: $.paths['/pets'].get['x-internal']",
        ) from None


def _at(document: Any, place: tuple[str | int, ...]) -> Any:
    for token in place:
        document = document[token]
    return document


def _merged(old: Any, new: Any, action: _Action, place: tuple[str | int, ...]) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in new.items():
            old[key] = _merged(old[key], value, action, (*place, key)) if key in old else value
        return old
    if isinstance(old, list) and isinstance(new, list):
        old += new
        return old
    if new is None and isinstance(old, dict | list):  # a key with nothing under it, as YAML allows
        return old
    if action.strict and old is not None and (isinstance(old, dict | list) or isinstance(new, dict | list)):
        raise UsageError(
            f"{action.where}: the update is of another kind than {one_line('/'.join(map(str, place)), 120)}",
            hint="remove that in an action before this one",
        )
    return new
