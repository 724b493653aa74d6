"""What an entry in the table of checks says."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple, TypeAlias

from resthound.checks.seen import Seen, Traffic
from resthound.model.api import Operation
from resthound.model.faults import Failure
from resthound.model.http import Exchange

Judge: TypeAlias = Callable[[Seen], Failure | Iterable[Failure] | None]
# Python for the exported test, about its last `response`. It must fail while the fault is there. A function gets the
# recorded failure, exchange and operation, and writes any text of theirs with `ascii`.
Assertion: TypeAlias = str | Callable[[Failure, Exchange, Operation | None], str]


class Severity(Enum):
    CRASH = "crash"  # fails a run by default
    WRONG = "wrong"  # the API does harm while it answers well: always shown in full, and `init` gates on it
    MISMATCH = "mismatch"  # worth a look, though the spec or a fallback may be the reason: counted in the summary
    ADVISORY = "advisory"  # a server may have good reasons


class Category(NamedTuple):
    """Of Web Fuzzing Commons. Codes from 900 are left to tools."""

    code: int
    id: str


@dataclass(frozen=True, slots=True)
class Kind:
    """One way to fail a check. What it leaves unsaid is as for the check."""

    meaning: str
    wfc: Category | None = None
    assertion: Assertion | None = None
    judge: Judge | None = None  # called beside the check's own
    severity: Severity | None = None


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    title: str
    meaning: str  # one sentence
    severity: Severity
    wfc: Category
    judge: Judge | None  # called once for each exchange, even if entries share it; None where triage finds the failures
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    finish: Callable[[Traffic], Iterable[Failure]] | None = None  # called after the last exchange
    assertion: Assertion | None = None  # without one, the exported test is skipped in favour of `replay`
    in_any_service: bool = False  # its faults are shown by service, with a trace
    needs_traces: bool = False  # a replay that reads none cannot tell whether the fault is gone
    by_experiment: bool = False  # its failures carry their own assertion, and came twice on fresh data already
    tries: int = 1  # for a fault that comes by chance: how often its case must pass before it is taken to be gone

    def of_kind(self, kind: str | None) -> "Definition":
        severity = self._kind(kind).severity
        return replace(self, severity=severity) if severity else self

    def category_of(self, kind: str | None) -> Category:
        return (self._kind(kind).wfc) or self.wfc

    def assertion_of(self, kind: str | None) -> Assertion | None:
        return (self._kind(kind).assertion) or self.assertion

    def _kind(self, kind: str | None) -> Kind:
        return self.kinds.get(kind or "") or Kind(self.meaning)
