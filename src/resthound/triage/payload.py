"""The payload criterion: RESTgym's bucketing of bodies by the Jaccard index of their words."""

import json
import math
import re
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, Final

from resthound.model.errors import UsageError, nearest
from resthound.triage.settings import PayloadSettings

_DYNAMIC = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?"
    r"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\w+ ){2,3}\d\d:\d\d:\d\d(?: [A-Z]{3,4})?(?: \d{4})?"
    r"|\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b"
    r"|\b(?=[a-fA-F]*\d)[0-9a-fA-F]{8,}\b|\b\d+\b"
)


def _masked(text: str) -> str:
    """In pieces, which no pattern spans: a stack's frames recur in thousands of bodies."""
    return ")".join(_masked_piece(piece) if len(piece) < 400 else _DYNAMIC.sub("#", piece) for piece in text.split(")"))


@lru_cache(maxsize=4096)
def _masked_piece(piece: str) -> str:
    return _DYNAMIC.sub("#", piece)


def _fields(text: str, *names: str) -> str:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return text
    found = [str(document[name]) for name in names if isinstance(document, dict) and document.get(name) is not None]
    return " ".join(found) if found else text


def _unless_short(text: str, *names: str) -> str:
    return chosen if len((chosen := _fields(text, *names)).strip()) > 4 else text


def _html_body(text: str) -> str:
    start, end = text.find("<body>"), text.find("</body>")
    return text[start:end] if 0 <= start < end else text


# Beside the paper's masking, the kinds of clean-up that RESTgym applies to one API or another.
STEPS: Final[Mapping[str, Callable[[str], str]]] = {
    "mask": _masked,
    "none": lambda text: text,
    "message": lambda text: _fields(text, "message"),
    "long_message": lambda text: _unless_short(text, "message"),
    "title_detail": lambda text: _unless_short(text, "title", "detail"),
    "first_line": lambda text: text.partition("\n")[0],
    "html_body": _html_body,
    "drop_quoted": lambda text: re.sub(r'"[^"]*"', " ", re.sub(r"'[^']*'", " ", text)),
    "drop_brackets": lambda text: re.sub(r"\[.*\]", "", text),
    "letters": lambda text: re.sub(r"[^A-Za-z]+", " ", text),
    "split_json": lambda text: re.sub(r'[":{}\[\],]', " ", text),
}


def parse_payload(data: Mapping[str, Any], where: str) -> PayloadSettings:
    default = PayloadSettings()
    threshold = default.threshold if data.get("threshold") is None else data["threshold"]
    if isinstance(threshold, bool) or not isinstance(threshold, int | float) or not 0 <= threshold <= 1:
        raise UsageError(f"{where}: the payload threshold {threshold!r} is not a number from 0 to 1")
    steps = default.preprocess if data.get("preprocess") is None else data["preprocess"]
    names = tuple(map(str, steps)) if isinstance(steps, list | tuple) else tuple(str(steps).replace(",", " ").split())
    for name in names:
        if name not in STEPS:
            raise UsageError(f"{where}: no pre-processing step is named {name!r}", hint=nearest(name, STEPS))
    return PayloadSettings(float(threshold), names)


def words_of(body: str, settings: PayloadSettings) -> bytes:
    """A body's set of words, packed as four bytes a word."""
    for step in settings.preprocess:
        body = STEPS[step](body)
    words = set(body.split()) or {"500"}
    return array("I", sorted({zlib.crc32(word.encode(errors="replace")) for word in words})).tobytes()


class BodyIndex:
    """The first bodies of buckets, searchable without comparing all of them.

    Two sets that are similar enough share one of their rarest words, so only those are indexed.
    """

    def __init__(self, bodies: Iterable[bytes], threshold: float) -> None:
        self._threshold = threshold
        self._frequency = Counter(word for body in set(bodies) for word in array("I", body))
        self._bodies: list[bytes] = []
        self._holders: defaultdict[int, list[int]] = defaultdict(list)

    def add(self, body: bytes) -> None:
        for word in self._rarest(body):
            self._holders[word].append(len(self._bodies))
        self._bodies.append(body)

    def similar(self, body: bytes) -> list[int]:
        """The buckets at or above the threshold: the most similar first, and of equals the earliest."""
        words = set(array("I", body))
        scored = []
        for bucket in {bucket for word in self._rarest(body) for bucket in self._holders.get(word, ())}:
            other = array("I", self._bodies[bucket])
            shared = len(words.intersection(other))
            scored.append((-shared / (len(words) + len(other) - shared), bucket))
        return [bucket for score, bucket in sorted(scored) if -score >= self._threshold]

    def _rarest(self, body: bytes) -> list[int]:
        if self._threshold == 0:
            return [0]
        words = sorted(array("I", body), key=self._frequency.__getitem__)
        return words[: len(words) - math.floor(self._threshold * len(words)) + 1]
