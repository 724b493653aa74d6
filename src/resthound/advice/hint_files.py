"""The hints file: advice by operation, as YAML or JSON that people can read, edit and commit."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import msgspec
import yaml12

from resthound.documents import read_document
from resthound.files import replace_file
from resthound.model.advice import Advice, Sample, Supply
from resthound.model.errors import UsageError, nearest
from resthound.spec.documents import parse_document

_HEADING = "# Hints for `resthound test --hints`. A language model may have written them: correct them freely.\n"
_ENTRIES = {"dependencies": Supply, "valid": Sample, "invalid": Sample}


def read_hint_file(path: Path) -> dict[str, Advice]:
    document = read_document(path) or {}
    if not isinstance(document, dict):
        raise UsageError(f"{path}: not a hints file", hint="write a mapping such as 'POST /pets: {rules: [age > 0]}'")
    return {key: _advice(entry or {}, f"{path}: {key}") for key, entry in document.items()}


def write_hint_file(path: Path, advice: Mapping[str, Advice]) -> None:
    document = {key: entry for key, each in advice.items() if (entry := _entry(each))}
    text = json.dumps(document, indent=2) + "\n"
    if path.suffix.lower() != ".json":
        with suppress(UsageError, ValueError, OverflowError):  # JSON is YAML too, and can spell anything
            plainer = f"{_HEADING}{yaml12.format_yaml(document)}\n".encode()
            text = plainer.decode() if parse_document(plainer, str(path)) == document else text
    replace_file(path, text.encode())


def _advice(entry: Any, where: str) -> Advice:
    _check_keys(entry, Advice, where)
    if isinstance(entry, dict):
        entry = {name: part for name, part in entry.items() if part is not None}
        for name, kind in _ENTRIES.items():
            for item in entry[name] if isinstance(entry.get(name), list) else ():
                _check_keys(item, kind, f"{where}: {name}")
    try:
        return msgspec.convert(entry, Advice)
    except msgspec.ValidationError as error:
        raise UsageError(f"{where}: {error}") from None


def _check_keys(entry: Any, kind: type, where: str) -> None:
    known = [each.name for each in fields(kind)]
    for name in entry if isinstance(entry, dict) else ():
        if name not in known:
            raise UsageError(f"{where}: unknown key {name!r}", hint=nearest(name, known))


def _entry(advice: Advice) -> dict[str, Any]:
    def filled(item: Any) -> Any:
        return {name: part for name, part in item.items() if part or name == "field"} if type(item) is dict else item

    plain = json.loads(json.dumps(msgspec.to_builtins(advice)))
    return {name: [filled(item) for item in items] for name, items in plain.items() if items}
