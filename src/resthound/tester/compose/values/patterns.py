"""Text that matches an ECMA-262 pattern. We read the pattern's structure; regress says what each atom matches."""

import re
import string
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import takewhile
from random import Random
from typing import TypeAlias

import regress

from resthound.spec.matching import matches
from resthound.tester.compose.values.hosts import with_reserved_hosts

_PLAIN = string.ascii_letters + string.digits
_ATOM = re.compile(
    r"\[(?:\\.|[^\]\\])*\]|\\[pPu]\{[^}]*\}|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\c[A-Za-z]|\\k<[^>]*>|\\.|.", re.S
)
_GROUP = re.compile(r"\((\?(?:[=!]|<[=!]|<(?P<name>[^>]*)>|[a-z-]*:))?")
_QUANTIFIER = re.compile(r"(?:([*+?])|\{([0-9]{1,20})(,([0-9]{0,20}))?\})[?+]?")
_LONGEST = 20_000
_DEEPEST = 40  # groups within groups


@dataclass(frozen=True, slots=True)
class _Repeat:
    node: "_Node"
    least: int
    most: int | None


@dataclass(frozen=True, slots=True)
class _Group:
    alternatives: tuple[tuple["_Node", ...], ...]
    labels: tuple[str, ...] = ()  # by which back-references name it
    looks: str = ""  # "=" for a look-ahead that must match, "!" for any other assertion


_Node: TypeAlias = str | _Repeat | _Group


class _Parser:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.at = 0
        self.groups = 0

    def alternatives(self, depth: int = 0) -> tuple[tuple[_Node, ...], ...]:
        found: list[list[_Node]] = [[]]
        if depth > _DEEPEST:
            self.at = len(self.pattern)
        while self.at < len(self.pattern) and self.pattern[self.at] != ")":
            if self.pattern[self.at] == "|":
                found.append([])
                self.at += 1
            else:
                found[-1].append(self._repeated(self._single(depth)))
        return tuple(map(tuple, found))

    def _single(self, depth: int) -> _Node:
        opening = _GROUP.match(self.pattern, self.at)
        if opening is None:
            atom = _ATOM.match(self.pattern, self.at)
            assert atom is not None
            self.at = atom.end()
            return atom[0]
        self.at = opening.end()
        mark = opening[1] or ""
        labels: tuple[str, ...] = ()
        if not mark or opening["name"]:
            self.groups += 1
            labels = (f"\\{self.groups}", f"\\k<{opening['name']}>")
        inner = self.alternatives(depth + 1)
        self.at += 1
        return _Group(inner, labels, "=" if mark == "?=" else "!" if mark in ("?!", "?<=", "?<!") else "")

    def _repeated(self, node: _Node) -> _Node:
        found = _QUANTIFIER.match(self.pattern, self.at)
        if found is None:
            return node
        self.at = found.end()
        if found[1]:
            return _Repeat(node, int(found[1] == "+"), 1 if found[1] == "?" else None)
        least = int(found[2])
        return _Repeat(node, least, max(int(found[4]), least) if found[4] else None if found[3] else least)


def _compiled(pattern: str) -> regress.Regex | None:
    for flags in ("u", ""):  # Unicode mode reads \p{L} but refuses common sloppiness such as [\w-.]
        try:
            return regress.Regex(pattern, flags)
        except (regress.RegressError, UnicodeError):
            continue
    return None


@lru_cache(maxsize=4096)
def _parsed(pattern: str) -> _Group:
    return _Group(_Parser(pattern).alternatives())


@cache
def _rare_alphabets() -> tuple[str, str]:
    return "".join(map(chr, range(1, 0xD800))), "".join(map(chr, range(0xE000, 0x1FB00)))


@lru_cache(maxsize=4096)
def _characters(atom: str, odd: bool) -> str:
    """The plainest characters that the atom matches; with `odd`, the least plain."""
    if len(atom) == 1 and atom != ".":
        return atom
    runs = _compiled(f"(?:{atom})+")
    if runs is None:
        return ""

    def among(alphabet: str) -> str:
        encoded = alphabet.encode()  # regress counts in bytes
        return "".join(encoded[run.range()].decode() for run in runs.find_iter(alphabet) or ())

    usual = (" " * 8 + string.punctuation + "é中\u0663", _PLAIN) if odd else (_PLAIN, " " + string.punctuation)
    return next(filter(None, map(among, usual)), "") or next(filter(None, map(among, _rare_alphabets())), "")


class _Writer:
    def __init__(self, random: Random, stretch: int, oddness: float) -> None:
        self.random = random
        self.oddness = oddness
        self.stretch = stretch
        self.captured: dict[str, str] = {}
        self.foreseen = ""
        self.room = _LONGEST

    def write(self, node: _Node) -> str:
        self.room -= 1
        if self.room < 0:
            return ""
        if isinstance(node, _Repeat):
            most = node.least + self.stretch if node.most is None else min(node.most, node.least + self.stretch)
            count = self.random.randint(
                (node.least + most + 1) // 2 if most > 1 and not self.oddness else node.least, most
            )
            return "".join(self.write(node.node) for _ in takewhile(lambda _: self.room > 0, range(count)))
        if isinstance(node, _Group):
            text = "".join(self.write(part) for part in self.random.choice(node.alternatives))
            self.captured |= dict.fromkeys(node.labels, text)
            if node.looks == "=":
                self.foreseen += text[-1:]
            return "" if node.looks else text
        if node in self.captured:
            self.room -= len(self.captured[node])
            return self.captured[node]
        options = "" if node in ("^", "$", r"\b", r"\B") else _characters(node, self.random.random() < self.oddness)
        return self.random.choice(options) if options else ""


def text_matching(
    pattern: str, random: Random, shortest: int = 0, longest: int | None = None, *, oddness: float = 0
) -> str:
    """A match within the lengths, or the nearest thing found. `oddness` is the share of unusual characters."""
    stretch, best, effort = 6, "", 2 * _LONGEST + 400 * min(shortest, 500)
    for attempt in range(40):
        writer = _Writer(random, stretch, oddness)
        text = writer.write(_parsed(pattern))
        # Look-aheads such as (?=.*\d) each ask for one character; unanchored patterns allow padding.
        spliced = text[: max(len(text) - len(writer.foreseen), 0)] + writer.foreseen
        padded = text.ljust(min(shortest, _LONGEST), "a") if attempt > 20 else text
        for candidate in dict.fromkeys((spliced, text, padded)):
            if matches(pattern, candidate) is not False:
                best = candidate
                if shortest <= len(candidate) <= (_LONGEST if longest is None else longest):
                    return _harmless(candidate, pattern, shortest, longest)
        if (effort := effort - (_LONGEST - writer.room)) <= 0:
            break
        if len(text) < shortest:
            stretch += max(1, (shortest - len(text)) // (1 + attempt // 8))
        elif (
            longest is not None and len(text) > longest
        ) or attempt % 4 == 3:  # repeats beside an anchor must be empty
            stretch = stretch * 2 // 3
    return _harmless(best or text, pattern, 0, None)


def _harmless(text: str, pattern: str, shortest: int, longest: int | None) -> str:
    """With reserved hosts, unless the pattern or the lengths rule them out."""
    for host in ("example.test", "example.com") if "." in text or ":" in text else ():
        other = with_reserved_hosts(text, host)
        if other == text or (shortest <= len(other) <= (longest or _LONGEST) and matches(pattern, other) is not False):
            return other
    return text
