"""Where an operation stands in its document, for reports that point at a line."""

import re
from functools import lru_cache

from resthound.files import decode_file
from resthound.model.api import Operation, SpecSource
from resthound.spec.loading import stored_reader
from resthound.spec.operations import find_entries
from resthound.spec.references import Documents, shown
from resthound.spec.scalars import parse_json

_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|([{\[])|([}\]])|(\n)')
_YAML_KEY = re.compile(r"""( *)(?:\? +)?(?:"(.*?)"|'(.*?)'|([^\s#].*?))\s*(?::(?:\s|$)|(?<=["'])$)""")


def line_of(source: SpecSource, operation: Operation) -> tuple[str, int]:
    """The document's location, and the line (from 1) of the operation's method, or else of the nearest key above it."""
    return _places(source.root, tuple(source.documents.items())).get(operation.key, (source.root, 1))


@lru_cache(maxsize=2)
def _places(root: str, files: tuple[tuple[str, bytes], ...]) -> dict[str, tuple[str, int]]:
    source = SpecSource(root, dict(files))
    entries = find_entries(Documents(root, stored_reader(source), source.documents))
    indexes: dict[str, dict[tuple[str, ...], int]] = {}
    places = {}
    for key, entry in entries.items():
        document, tokens = entry.node.document, entry.node.tokens
        if document not in indexes:
            text = re.sub(r"\r\n?", "\n", decode_file(source.documents[document], shown(document)))
            indexes[document] = _json_lines(text) if text.lstrip().startswith("{") else _yaml_lines(text)
        nearest = (indexes[document].get(tokens[:length]) for length in range(len(tokens), 0, -1))
        places[key] = document, next(filter(None, nearest), 1)
    return places


def _json_lines(text: str) -> dict[tuple[str, ...], int]:
    lines, line = {}, 1
    keys: list[str] = []
    for string, colon, opening, closing, line_end in _JSON_TOKEN.findall(text):
        if colon and keys:
            keys[-1] = str(parse_json(string)) if "\\" in string else string[1:-1]
            lines[tuple(keys)] = line
        elif opening:
            keys.append("")
        elif closing:
            del keys[-1:]
        line += (line_end + colon).count("\n")
    return lines


def _yaml_lines(text: str) -> dict[tuple[str, ...], int]:
    """Block mappings by their indentation. Prose that looks like a key lies deeper than any operation."""
    lines: dict[tuple[str, ...], int] = {}
    keys: list[tuple[int, str]] = []
    for number, line in enumerate(text.split("\n"), 1):
        if found := _YAML_KEY.match(line):
            while keys and keys[-1][0] >= len(found[1]):
                keys.pop()
            keys.append((len(found[1]), found[2] or found[3] or found[4] or ""))
            lines[tuple(key for _, key in keys)] = number
    return lines
