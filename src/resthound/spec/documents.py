"""JSON or YAML 1.2 text to plain JSON values, within limits on size, nesting and alias expansion."""

import json
import re
from typing import Any, Final

import yaml12

from resthound.files import decode_file
from resthound.model.errors import UsageError
from resthound.model.text import DOCUMENT_BYTES, one_line

DEPTH_LIMIT: Final = 200
EXPANSION_LIMIT: Final = 100 << 20  # bytes that aliases may add
_VALUE_BYTES: Final = 100  # about what one parsed value takes

_STARTS_AS_JSON = re.compile(r"\s*(?:[{\[]|/[/*])")
_PLACE = re.compile(r"(?:YAML parse error: )?(.*) at byte \d+ line (\d+) column (\d+)", re.DOTALL)
_DEEP_LINE = re.compile(r"\n[ ?:-]{1000}")  # the YAML parser would overflow its stack on what may follow
_ANCHOR = re.compile(r"&(?<![^\s\[{,:]&)([^\s\[\]{},]+)")
_ALIAS = re.compile(r"\*(?<![^\s\[{,:]\*)([^\s\[\]{},]+)")
_ALIAS_MARK = re.compile(r"(?<!!)anchor-\d+-mark")
_COMMENT_LINE = re.compile(r"^ *#.*", re.MULTILINE)
_TAG = re.compile(r"!(?<![^\s\[{,]!)[\w!/:.-]*(?=\s)")
_LONG_INTEGER = re.compile(r"(?<![\w.])[1-9][0-9]{18,4000}(?![\w.])")
_NUMBER = re.compile(
    r"(?<![^\s\[{,])[-+]?(0[xo][0-9a-fA-F]+|[0-9.]+([eE][-+]?[0-9]+)?|\.(?i:inf|nan))(?=:?(?:[\s\]},]|\Z))"
)
_STAND_IN = re.compile(r"731942865017[0-9]{6}")
_FIRST_STAND_IN: Final = 731942865017_000000
_TAB_AFTER_KEY = re.compile(r"^([ -]*+[^\s:]++:)\t", re.MULTILINE)
_SURROGATE_PAIR = re.compile(r"\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})")


def parse_document(data: bytes, name: str, *, as_written: bool = False) -> Any:
    """The document's value, with strings for keys; None if it is empty.

    With `as_written`, a YAML scalar that would lose characters as a number, as 01234 would, stays text.
    """
    if len(data) > DOCUMENT_BYTES:
        raise UsageError(f"{name}: larger than the limit of {DOCUMENT_BYTES >> 20} MB")
    text = decode_file(data, name).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a\0")
    if "\0" in text:
        raise UsageError(f"{name}: this is a binary file, not JSON or YAML")
    try:
        value = (_parse_json if _STARTS_AS_JSON.match(text) else _parse_yaml)(text, name, as_written)
    except RecursionError:
        raise _too_deep(name) from None
    _check_depth(value, name)
    return value


def _too_deep(name: str) -> UsageError:
    return UsageError(f"{name}: nested deeper than the limit of {DEPTH_LIMIT} levels")


def _check_depth(value: Any, name: str) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(DEPTH_LIMIT):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise _too_deep(name)


def _parse_json(text: str, name: str, as_written: bool) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        problem = f"{name}, line {error.lineno}, column {error.colno}: not valid JSON: {error.msg.removesuffix(' at')}"
        commented = text.startswith(("//", "/*"), error.pos)
    except ValueError:
        raise UsageError(f"{name}: a number has too many digits") from None
    if commented:  # read as YAML, the comment would become part of the next key
        raise UsageError(problem, hint="remove the comment: JSON has none")
    try:
        return _parse_yaml(text, name, as_written)  # its flow style starts alike, and forgives a final comma
    except UsageError:
        if name.lower().endswith((".yaml", ".yml")):
            raise
        raise UsageError(problem) from None


def _parse_yaml(text: str, name: str, as_written: bool) -> Any:
    if _DEEP_LINE.search(f"\n{text}"):
        raise _too_deep(name)
    # The parser rounds integers beyond 64 bits, so short stand-ins take their place while it runs.
    originals: dict[str, str] = {}

    def stand_in(found: re.Match[str]) -> str:
        short = str(_FIRST_STAND_IN + len(originals))
        originals[short] = found[0]
        return short

    if as_written:
        text = _NUMBER.sub(lambda found: found[0] if _survives(found[0]) else stand_in(found), text)
    text = _LONG_INTEGER.sub(stand_in, text)
    _check_expansion(text, name)
    documents = [document for document in _yaml_documents(text, name) if document is not None]
    if len(documents) > 1:
        raise UsageError(f"{name}: holds {len(documents)} YAML documents", hint="keep one, and remove the other `---`")
    return _plain(documents[0], originals) if documents else None


def _survives(written: str) -> bool:
    """Whether it is a number that is written back with the same characters, or no value at all."""
    try:
        return json.dumps(json.loads(written)) == written
    except ValueError:
        return not written.strip(".")


def _yaml_documents(text: str, name: str) -> list[Any]:
    try:
        return yaml12.parse_yaml(text, multi=True)
    except (ValueError, TypeError) as error:
        if "recursion limit" in str(error):
            raise _too_deep(name) from None
        if (respelt := _respelt(text, str(error))) != text:
            return _yaml_documents(respelt, name)
        hint = "replace the no-break spaces with plain ones" if re.search(r"(?m)^ *\xa0|:\xa0", text) else None
        found = _PLACE.match(str(error))
        place, cause = (f"{name}, line {found[2]}, column {found[3]}", found[1]) if found else (name, str(error))
        raise UsageError(f"{place}: not valid YAML: {one_line(cause)}", hint=hint) from None


def _respelt(text: str, complaint: str) -> str:
    """The parser refuses a tab after a key, and an emoji escaped as JSON escapes it. YAML 1.2 allows both."""
    if "valid YAML whitespace" in complaint:
        return _TAB_AFTER_KEY.sub(r"\1 ", text)
    if "invalid Unicode character escape" in complaint:
        return _SURROGATE_PAIR.sub(lambda found: json.loads(f'"{found[0]}"'), text)
    return text


def _check_expansion(text: str, name: str) -> None:
    """The parser copies what an alias names. A dry run, with anchors as tags and aliases as words, sizes the copies."""
    used = set(_ANCHOR.findall(text))
    used &= set(_ALIAS.findall(text)) if used else set()
    if not used:
        return
    marks = {anchor: f"anchor-{index}-mark" for index, anchor in enumerate(used)}
    probe = _ANCHOR.sub(lambda found: f"!{marks[found[1]]}" if found[1] in marks else found[0], _TAG.sub("", text))
    probe = _ALIAS.sub(lambda found: marks.get(found[1], found[0]), probe)
    sizes: dict[str, int] = {}
    added = 0
    unmet = len(_ALIAS_MARK.findall(_COMMENT_LINE.sub("", probe)))

    def size(value: Any) -> int:
        nonlocal added, unmet
        if isinstance(value, yaml12.Yaml):
            inner = sizes[(value.tag or "").lstrip("!")] = size(value.value)
            return inner
        if isinstance(value, str):
            added += sizes.get(value, 0)
            unmet -= len(_ALIAS_MARK.findall(value))
            if added > EXPANSION_LIMIT:
                raise too_large
            return sizes.get(value, _VALUE_BYTES + len(value))
        if isinstance(value, dict):
            return _VALUE_BYTES + sum(size(key) + size(item) for key, item in value.items())
        return _VALUE_BYTES + (sum(map(size, value)) if isinstance(value, list) else 0)

    too_large = UsageError(f"{name}: YAML aliases expand beyond the limit of {EXPANSION_LIMIT >> 20} MB")
    total = size(_yaml_documents(probe, name))
    # A repeated key hides its earlier value from the dry run. If anchors are hidden too, assume the worst of the
    # hidden aliases: each can multiply the size by the cube root of three.
    hidden_anchors = not sizes.keys() >= set(marks.values())
    if hidden_anchors and unmet > 0 and total * 1.45 ** min(unmet, 100) > EXPANSION_LIMIT:
        raise too_large


def _plain(value: Any, originals: dict[str, str]) -> Any:
    """Drops tags, applies `<<` merges, makes keys strings and puts back what stand-ins stood for."""
    kind = type(value)
    if kind is dict:
        fields = {
            key if type(key) is str and not originals else _key(_plain(key, originals)): _plain(item, originals)
            for key, item in value.items()
        }
        return _merged(fields) if "<<" in fields else fields
    if kind is list:
        return [_plain(item, originals) for item in value]
    if originals and kind in (str, int):
        text = _STAND_IN.sub(lambda found: originals.get(found[0], found[0]), str(value))
        return int(text) if kind is int and re.fullmatch("0|-?[1-9][0-9]{0,4000}", text) else text
    return _plain(value.value, originals) if kind is yaml12.Yaml else value


def _key(key: Any) -> str:
    return key if isinstance(key, str) else json.dumps(key)


def _merged(fields: dict[str, Any]) -> dict[str, Any]:
    sources = fields["<<"] if isinstance(fields["<<"], list) else [fields["<<"]]
    if not all(isinstance(source, dict) for source in sources):
        return fields
    del fields["<<"]
    inherited: dict[str, Any] = {}
    for source in sources:
        for key, item in source.items():
            inherited.setdefault(key, item)
    return inherited | fields
