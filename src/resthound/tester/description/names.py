"""Names as lists of plain words, so that `repoIds`, `repository_id` and `REPOSITORY-ID` are the same."""

import re
from functools import lru_cache
from typing import TypeAlias

from resthound.tester.vocabulary import ABBREVIATIONS, IRREGULAR_PLURALS, NOT_GLUED, PACKAGING

Words: TypeAlias = tuple[str, ...]

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[^\W_A-Z]+")
_GLUED = re.compile(r"(user|nick|file|host|secret|variable|first|last|full|team|group|\w{4,}?)(name|path|id)")


def singular(word: str) -> str:
    if word in IRREGULAR_PLURALS:
        return IRREGULAR_PLURALS[word]
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes")):
        return word[:-2]
    if word.endswith("s") and len(word) > 2 and not word.endswith(("ss", "us", "is")):
        return word[:-1]
    return word


@lru_cache(maxsize=65536)
def words(name: str) -> Words:
    return words_in(name)


def words_in(text: str) -> Words:
    """Not cached, as a reply's text seldom comes twice."""
    found: list[str] = []
    for raw in _WORD.findall(text):
        word = singular(raw.lower())
        glued = None if word in NOT_GLUED else _GLUED.fullmatch(word)
        found += [ABBREVIATIONS.get(part, part) for part in (glued.groups() if glued else (word,))]
    return tuple(found)


def is_plural(name: str) -> bool:
    last: str = (_WORD.findall(name) or [""])[-1].lower()
    return singular(last) != last


def head_noun(name: str) -> str | None:
    """What a schema or field is about: `pet` for `CreatePetRequest`; None for mere packaging such as `data`."""
    return next((word for word in reversed(words(name)) if word not in PACKAGING), None)
