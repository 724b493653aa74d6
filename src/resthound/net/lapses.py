"""Notices that a login may have lapsed, whether the server says so with a 401, a 403 or a redirect. No I/O."""

from dataclasses import dataclass, field
from typing import Final

# 419 is Laravel's and 440 is IIS's answer to a session that has expired.
TURNED_AWAY: Final = frozenset({401, 403, 302, 303, 307, 419, 440})

_FIRST_PATIENCE, _MOST_PATIENCE = 3, 12


@dataclass(slots=True)
class LapseWatch:
    """One identity's replies. Only an operation that has served it can show that it is no longer served."""

    _served: set[str] = field(default_factory=set)
    _doubted: set[str] = field(default_factory=set)  # served, and at some time refused; a public one never is
    _refusals: int = 0
    _since_success: int = 0
    _patience: int = _FIRST_PATIENCE

    def suspects(self, operation: str, status: int) -> bool:
        """Takes a reply, and tells whether a new login is worth a request."""
        if 200 <= status < 300:
            self._served.add(operation)
            self._since_success = 0
            self._refusals = 0 if operation in self._doubted else self._refusals
        elif status in TURNED_AWAY and self._served:
            self._since_success += 1
            if operation in self._served:
                self._doubted.add(operation)
                self._refusals += 1
        if self._refusals < self._patience and self._since_success < 2 * _MOST_PATIENCE:
            return False
        self._refusals = self._since_success = 0
        self._patience = min(self._patience + 2, _MOST_PATIENCE)  # a server may refuse for other reasons
        return True
