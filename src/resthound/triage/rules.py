"""The user's merge and split rules."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from resthound.model.errors import UsageError, nearest
from resthound.model.faults import Check
from resthound.triage.fingerprints import Basis, Cause
from resthound.triage.settings import Rule

_CONDITIONS = ("check", "operation", "service", "status", "text")
_SPLITS = ("operation", "status", "message", "text")


def parse_rules(data: Any, where: str, user_checks: Collection[str] = ()) -> tuple[Rule, ...]:
    checks = {*Check, *user_checks}
    if data is None:
        return ()
    if not isinstance(data, Mapping):
        raise UsageError(f"{where}: rules are a mapping with the keys merge and split")
    rules: list[Rule] = []
    for kind, entries in data.items():
        if kind not in ("merge", "split"):
            raise UsageError(f"{where}: unknown key {kind!r}", hint=nearest(kind, ("merge", "split")))
        if not isinstance(entries, list | None):
            raise UsageError(f"{where}: {kind} must be a list of rules")
        rules += [_rule(kind, entry, f"{where}: {kind} rule {at}", checks) for at, entry in enumerate(entries or (), 1)]
    return tuple(rules)


def _rule(kind: str, entry: Any, where: str, checks: Collection[str]) -> Rule:
    if not isinstance(entry, Mapping):
        raise UsageError(f"{where} must be a mapping", hint=f"give any of {', '.join(_CONDITIONS)}")
    keys = ("name", *_CONDITIONS, *(("by",) if kind == "split" else ()))
    for key in entry:
        if key not in keys:
            raise UsageError(f"{where}: unknown key {key!r}", hint=nearest(key, keys))
    given = {key: entry[key] for key in ("name", *_CONDITIONS) if entry.get(key) is not None}
    for key, value in given.items():
        if not isinstance(value, str | int) or (key == "status" and not str(value).isdecimal()):
            raise UsageError(f"{where}: {key} must be {'a number' if key == 'status' else 'one text'}, not {value!r}")
    texts = {key: str(value) for key, value in given.items()}
    if "check" in texts and texts["check"] not in checks:
        raise UsageError(f"{where}: no check is named {texts['check']!r}", hint=nearest(texts["check"], checks))
    if kind == "merge" and ("name" not in texts or len(texts) < 2):
        raise UsageError(f"{where} needs a name and a condition", hint=f"give any of {', '.join(_CONDITIONS)}")
    try:
        pattern = re.compile(texts["text"]) if "text" in texts else None
    except re.error as error:
        raise UsageError(f"{where}: text is not a regular expression: {error}") from None
    by = _split_by(entry.get("by"), pattern is not None, where) if kind == "split" else ()
    status = int(texts["status"]) if "status" in texts else None
    return Rule(
        texts.get("name", ""), by, texts.get("check"), texts.get("operation"), texts.get("service"), status, pattern
    )


def _split_by(by: Any, has_text: bool, where: str) -> tuple[str, ...]:
    names = tuple(map(str, by if isinstance(by, list) else [by] if by else []))
    if not names:
        raise UsageError(f"{where} needs `by`", hint=f"choose from {', '.join(_SPLITS)}")
    for name in names:
        if name not in _SPLITS:
            raise UsageError(f"{where}: cannot split by {name!r}", hint=nearest(name, _SPLITS))
    if "text" in names and not has_text:
        raise UsageError(f"{where}: splitting by text needs a `text` pattern")
    return names


def apply_rules(rules: tuple[Rule, ...], cause: Cause, facts: Mapping[str, str]) -> Cause:
    """The cause as the first rule that fits has it. `facts` has the conditions' names as keys, and `message`."""
    for rule in rules:
        globs = {"check": rule.check, "operation": rule.operation, "service": rule.service, "status": rule.status}
        if not all(glob is None or fnmatchcase(facts[name], str(glob)) for name, glob in globs.items()):
            continue
        found = rule.text.search(facts["text"]) if rule.text else None
        if rule.text and not found:
            continue
        if not rule.split_by:
            return Cause(Basis.RULE, rule.name, rule.name, f"your merge rule {rule.name!r}", stack=cause.stack)
        parts = ", ".join(found[0] if name == "text" and found else facts[name] for name in rule.split_by)
        because = f"{cause.because}; split by {' and '.join(rule.split_by)} under your rule"
        return replace(
            cause, key=f"{cause.key}|{parts}", variants=frozenset(), because=because, said=None, site="", otherwise=None
        )
    return cause
