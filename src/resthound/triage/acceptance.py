"""A baseline's entries that accept many faults at once: a family, an operation or a check."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Final

from resthound.model.errors import UsageError, nearest
from resthound.model.faults import Fault

_CONDITIONS: Final = ("family", "operation", "check")


@dataclass(frozen=True, slots=True)
class Acceptance:
    """All of its conditions must hold."""

    reason: str
    family: str | None = None
    operation: str | None = None  # its key, or a glob
    check: str | None = None  # CHECK or CHECK:KIND

    def covers(self, fault: Fault) -> bool:
        """A fault that also shows through another operation is not accepted with this one."""
        if self.family and self.family != (fault.family or fault.id):
            return False
        if self.check and not fault.is_among([self.check]):
            return False
        return not self.operation or (bool(fault.operations) and all(map(self._names, fault.operations)))

    def _names(self, key: str) -> bool:
        method, _, path = " ".join(str(self.operation).split()).partition(" ")
        pattern = f"{method.upper()} {path}" if path else f"* {method}"
        return key == pattern or fnmatchcase(key, pattern)

    @property
    def conditions(self) -> dict[str, str]:
        return {name: value for name in _CONDITIONS if (value := getattr(self, name))}


def is_acceptance(data: Any) -> bool:
    return isinstance(data, Mapping) and "id" not in data and any(name in data for name in (*_CONDITIONS, "reason"))


def parse_acceptance(data: Mapping[str, Any], where: str) -> Acceptance:
    """A misspelt condition would accept more than was meant."""
    known = (*_CONDITIONS, "reason")
    for name, value in data.items():
        if name not in known:
            raise UsageError(f"{where} has no id, and the unknown key {name!r}", hint=nearest(str(name), known))
        if not isinstance(value, str) or not value.strip():
            raise UsageError(f"{where}: its {name} is empty, or no text", hint="put it in quotes")
    if set(data) == {"reason"}:
        raise UsageError(f"{where} accepts nothing", hint="give it an id, a family, an operation or a check")
    if "reason" not in data:
        raise UsageError(f"{where} has no id and no reason", hint='say why you accept these faults: "reason": "..."')
    return Acceptance(**{name: value.strip() for name, value in data.items()})
