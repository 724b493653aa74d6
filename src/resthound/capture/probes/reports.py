"""LCOV and Cobertura reports, as what was hit in each source file."""

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TypeAlias
from xml.etree import ElementTree

from resthound.capture.probes.reading import Unreadable
from resthound.files import decode_file
from resthound.model.errors import UsageError

Hits: TypeAlias = dict[Hashable, bool]

_COBERTURA = re.compile(r"<coverage[\s>].*</coverage>", re.DOTALL)
_CONDITIONS = re.compile(r"\((\d{1,5})/(\d{1,5})\)")
_FUNCTION = re.compile(r"(\d+),(?:\d+,)?(.*)")


@dataclass(slots=True)
class FileHits:
    lines: Hits = field(default_factory=dict)
    branches: Hits = field(default_factory=dict)
    methods: Hits = field(default_factory=dict)


def note(hits: Hits, key: Hashable, hit: bool) -> None:
    hits[key] = hit or hits.get(key, False)


def parse_report(data: bytes) -> dict[str, FileHits]:
    """The format is told by content. What a command prints around its report is ignored."""
    try:
        text = decode_file(data, "the coverage report")
        files = _cobertura(found[0]) if (found := _COBERTURA.search(text)) else _lcov(text)
    except UsageError as error:
        raise Unreadable(error.message) from None
    except (ValueError, KeyError, ElementTree.ParseError) as error:
        raise Unreadable(f"the report is damaged: {error}") from None
    if not any(each.lines for each in files.values()):
        raise Unreadable("it gave no LCOV or Cobertura report that has lines")
    return files


def _lcov(text: str) -> dict[str, FileHits]:
    files: dict[str, FileHits] = defaultdict(FileHits)
    name: str | None = None
    entries: list[tuple[str, str]] = []
    for line in text.splitlines():
        tag, _, value = line.strip().partition(":")
        if tag == "SF":
            name, entries = value, []
        elif tag == "end_of_record" and name is not None:
            _lcov_record(entries, files[name])
            name = None
        else:
            entries.append((tag, value))
    if name is not None:
        raise ValueError(f"the record of {name} has no end")
    return files


def _lcov_record(entries: list[tuple[str, str]], file: FileHits) -> None:
    starts: dict[str, str] = {}  # the line of each function of the newer form, by index
    declared: dict[str, list[str]] = defaultdict(list)  # the lines of functions of the older form, by name
    calls: dict[str, list[bool]] = defaultdict(list)
    for tag, value in entries:
        first, _, rest = value.partition(",")
        second = rest.partition(",")[0]
        if tag == "DA":
            note(file.lines, int(first), float(second) > 0)
        elif tag == "BRDA":
            branch, _, taken = value.rpartition(",")
            note(file.branches, branch, taken != "-" and float(taken) > 0)
        elif tag == "FN" and (found := _FUNCTION.fullmatch(value)):
            declared[found[2]].append(found[1])
        elif tag == "FNDA":
            calls[rest].append(float(first) > 0)
        elif tag == "FNL":
            starts[first] = rest
        elif tag == "FNA":
            note(file.methods, starts[first], float(second) > 0)
    for name, lines in declared.items():  # functions that share a name have their counts in the same order
        for position, line in enumerate(lines):
            note(file.methods, (line, name, lines[:position].count(line)), any(calls[name][position : position + 1]))


def _cobertura(text: str) -> dict[str, FileHits]:
    files: dict[str, FileHits] = defaultdict(FileHits)
    for owner in ElementTree.fromstring(text).iter("class"):
        file = files[owner.attrib["filename"]]
        for line in owner.iterfind("lines/line"):
            number = int(line.attrib["number"])
            note(file.lines, number, _ran(line))
            if found := _CONDITIONS.search(line.get("condition-coverage", "")):
                # The format says how many of a line's branches were taken, but not which.
                for branch in range(int(found[2])):
                    note(file.branches, (owner.get("name"), number, branch), branch < int(found[1]))
        for method in owner.iterfind("methods/method"):
            lines = list(method.iter("line"))
            key = (
                owner.get("name"),
                method.get("name"),
                method.get("signature"),
                lines[0].get("number") if lines else 0,
            )
            note(file.methods, key, any(map(_ran, (method, *lines))))
    return files


def _ran(element: ElementTree.Element) -> bool:
    return float(element.get("hits", 0)) > 0
