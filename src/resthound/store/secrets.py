"""Literal secrets, and how eagerly each may be looked for without harming ordinary data."""

import json
import re
from functools import lru_cache
from typing import Final
from urllib.parse import quote, quote_plus

MASK: Final = "REDACTED"
MASK_BYTES: Final = MASK.encode()
NUMBERED_MASK: Final = re.compile(rf"{MASK}-\d+")  # stands for one secret, and for no other

# From this length a secret is masked wherever it stands; a shorter one only as a whole word.
_LONG = 12
_SHORT = 6
_COMMON = re.compile(
    r"\d{1,9}|admin(istrator)?|password|passwd|secret|token|bearer|apikey|api[-_]key|default|example|testing|tester"
    r"|postgres|public|private|system|manager|service|client|customer|welcome|master|access|session|username|string",
    re.IGNORECASE,
)
# Letters mixed with digits or signs are no word, so four of them are as rare as a longer secret.
_MIXED = re.compile(r"(?=.*[A-Za-z])(?=.*[^A-Za-z])\S{4,}")
# What stands before a secret where a server echoes a header, a URL or a field, or names it in a message.
_INTRODUCTION = re.compile(
    rb"(?:bearer|basic|authorization|token|secret|pass(?:word|wd|phrase)|pwd|\bpin|(?:api|access|auth|secret)[-_ ]?key)"
    rb"""(?:[\s"'\\:=>\[]|%20|%3[AD]){1,8}\Z""",
    re.IGNORECASE,
)
_BARE_VALUE = re.compile(rb'[^\\]":\s*\Z')
# Tokens seen in traffic come and go, and a fuzzer invents them without end.
_LEARNED_KEPT = 24
_LONGEST_TOKEN = 16 << 10
_TOKEN_LIKE = re.compile(rb"(?=.*\d)(?=.*[A-Za-z])[\w.~+/=%:|-]{12,}|(?=.*[a-z])(?=.*[A-Z])[\w.~+/=-]{20,}")


class Secrets:
    """Every table is replaced, never edited, because secrets are added on one thread and masked on another."""

    def __init__(self) -> None:
        self.common: frozenset[bytes] = frozenset()  # masked only where something says that a secret follows
        self._given: tuple[bytes, ...] = ()
        self._learned: tuple[bytes, ...] = ()
        self._words: dict[bytes, re.Pattern[bytes]] = {}

    @property
    def any_given(self) -> bool:
        return bool(self._given or self._words or self.common)

    @property
    def any_known(self) -> bool:
        return bool(self._learned) or self.any_given

    def add(self, secret: str) -> None:
        raw = secret.encode(errors="surrogatepass")
        if not raw.strip() or raw in MASK_BYTES:
            return
        written = spellings(secret)
        if (len(secret) < _SHORT and not _MIXED.fullmatch(secret)) or _COMMON.fullmatch(secret):
            self.common |= written
        elif len(secret) < _LONG:
            self._words = self._words | {word: _whole_word(word) for word in written}
        else:
            self._given = tuple(sorted({*self._given, *written}, key=lambda known: (-len(known), known)))

    def learn(self, value: bytes) -> None:
        """Remembers, for a while, a value found where credentials stand, if it looks like a token."""
        if MASK_BYTES in value or value in self._learned:
            return
        if _LONG <= len(value) <= _LONGEST_TOKEN and _TOKEN_LIKE.fullmatch(value):
            self._learned = (value, *self._learned[: _LEARNED_KEPT - 1])

    def masked(self, data: bytes, *, words: bool = True) -> bytes:
        for secret in self._given + self._learned:
            data = data.replace(secret, MASK_BYTES)
        if words:
            for word, pattern in self._words.items():
                if word in data:
                    data = pattern.sub(MASK_BYTES, data)
            for word in self.common:
                if word in data:
                    data = _ending_a_word(word).sub(_masked_if_introduced, data)
        return data


def spellings(secret: str) -> set[bytes]:
    """As it is, inside a JSON string, in a URL and in a form."""
    raw, escaped = secret.encode(errors="surrogatepass"), json.dumps(secret)[1:-1]
    texts = (escaped, escaped.replace("/", "\\/"), quote(raw), quote(raw, safe=""), quote_plus(raw))
    return {raw, *(text.encode() for text in texts)}


def is_common(value: bytes) -> bool:
    return _COMMON.fullmatch(value.decode("latin-1")) is not None


@lru_cache(maxsize=64)
def _ending_a_word(word: bytes) -> re.Pattern[bytes]:
    return re.compile(re.escape(word) + rb'(?![A-Za-z0-9]|[-_.][A-Za-z0-9]|":)')


def _masked_if_introduced(found: re.Match[bytes]) -> bytes:
    before = found.string[max(found.start() - 40, 0) : found.start()]
    if not _INTRODUCTION.search(before):
        return found[0]
    return b'"%s"' % MASK_BYTES if _BARE_VALUE.search(before) else MASK_BYTES  # JSON stays JSON


def _whole_word(word: bytes) -> re.Pattern[bytes]:
    """Not inside a longer word, and not as the name of a JSON field."""
    return re.compile(
        rb"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-F]{2})|(?<=\\[nrt]))" + re.escape(word) + rb'(?![A-Za-z0-9]|":)'
    )
