"""Tells during a run whether a failure is of a new kind, before the whole run can show which words vary."""

import re
from collections import defaultdict

from resthound.model.http import Exchange
from resthound.model.traces import Thrown
from resthound.triage.attribution import UNTRACED
from resthound.triage.fingerprints import cause_of, quick_cause
from resthound.triage.messages import A_NAME, ONCE_EACH


class QuickCauses:
    def __init__(self) -> None:
        self._seen: defaultdict[tuple[str, ...], dict[str, str]] = defaultdict(dict)  # by a message with a gap
        self._settled: dict[str, str] = {}

    def key(self, exchange: Exchange, operation_key: str, logged: Thrown | None = None) -> str:
        """As `quick_cause`, except that a word which is new every time is taken for a random reference."""
        key = quick_cause(exchange, operation_key, logged=logged)
        if key not in self._settled:
            self._settled[key] = key if logged else self._first_alike(key, exchange, operation_key)
        return self._settled[key]

    def _first_alike(self, key: str, exchange: Exchange, operation_key: str) -> str:
        said = cause_of(exchange, UNTRACED).said
        words = said.key.split() if said else []
        for at, word in enumerate(words):
            if not (A_NAME.fullmatch(word) or re.fullmatch("[A-Z_]+", word)):
                alike = self._seen[operation_key, *words[:at], "", *words[at + 1 :]]
                alike.setdefault(word, key)
                if len(alike) >= ONCE_EACH:
                    return next(iter(alike.values()))
        return key
