"""Every number that is shown about one recording."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any, Final

from resthound.checks.definition import Definition
from resthound.checks.table import CHECKS
from resthound.model.api import Api
from resthound.model.code import CodeSample
from resthound.model.faults import Check, Failure, Fault
from resthound.model.runs import Comparison
from resthound.triage.settings import DEFAULT_STRATEGY

if TYPE_CHECKING:
    from resthound.coverage.meter import ApiCoverage


class Anywhere(Enum):
    ANY = "any"


ANY: Final = Anywhere.ANY


@dataclass(frozen=True, slots=True)
class OperationSummary:
    statuses: Mapping[int, int] = field(default_factory=dict)  # requests by status; 0 stands for no response
    first_2xx: int | None = None  # an exchange
    reason: str | None = None  # never reached: why, in the server's words
    advice: str | None = None  # never reached: what to set
    hollow: bool = False  # every 2xx was a refusal in disguise, or broke off

    @property
    def succeeded(self) -> bool:
        return self.first_2xx is not None and not self.hollow

    @property
    def requests(self) -> int:
        return sum(self.statuses.values())


@dataclass(frozen=True, slots=True)
class FaultCounts:
    """`server_error` faults, by where they arose."""

    target: int = 0
    downstream: int = 0
    unknown: int = 0

    @property
    def total(self) -> int:
        return self.target + self.downstream + self.unknown


@dataclass(frozen=True, slots=True)
class CodeSummary:
    services: Mapping[str, CodeSample] = field(default_factory=dict)  # the last sample of each
    total: CodeSample | None = None  # their sum, under the name "total"


@dataclass(frozen=True, slots=True)
class Traffic:
    requests: int = 0
    errors: int = 0


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    requests: int  # that it served
    errors: int
    operations: Mapping[str, Traffic]  # those that the tests reached, such as "GET /stock/{sku}"
    traced: bool = True  # False for a callee known only from its callers' spans


@dataclass(frozen=True, slots=True)
class Call:
    caller: str
    callee: str
    requests: int
    errors: int
    # By the callee's operation: how often the caller reacted in each way when it failed.
    on_failure: Mapping[str, Mapping[str, int]] = field(default_factory=dict, compare=False)


@dataclass(frozen=True, slots=True)
class ServiceMap:
    services: tuple[Service, ...] = ()  # by name
    calls: tuple[Call, ...] = ()
    silent: tuple[str, ...] = ()  # callees that answered, and sent no spans


@dataclass(frozen=True, slots=True)
class Point:
    """How far a run had come after an exchange."""

    exchange: int
    seconds: float
    operations_2xx: int
    faults: int  # `server_error` faults
    code: CodeSample | None = None  # summed over the services


@dataclass(frozen=True, slots=True)
class Summary:
    api: Api | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # the recording's
    strategy: str = DEFAULT_STRATEGY
    target: str | None = None
    requests: int = 0
    started: float = 0.0  # seconds since the epoch
    seconds: float = 0.0
    statuses: Mapping[int, int] = field(default_factory=dict)  # of all requests; 0 stands for no response
    operations: Mapping[str, OperationSummary] = field(default_factory=dict)  # all of the spec's, in its order
    unmatched: int = 0  # requests that address no operation
    faults: tuple[Fault, ...] = ()  # by check, then by first exchange
    failures: tuple[Failure, ...] = ()  # by exchange
    counts_by_strategy: Mapping[str, FaultCounts] = field(default_factory=dict)
    coverage: "ApiCoverage | None" = None
    code: CodeSummary = CodeSummary()
    service_map: ServiceMap = ServiceMap()
    traced: int = 0  # requests that have spans
    trace_advice: str | None = None  # when few or none have: what was seen, and what to set
    timeline: tuple[Point, ...] = ()
    notes: tuple[str, ...] = ()
    user_checks: tuple[Definition, ...] = ()
    comparison: Comparison | None = None  # with an earlier build

    @property
    def operations_2xx(self) -> int:
        return sum(operation.first_2xx is not None for operation in self.operations.values())

    @property
    def operations_succeeded(self) -> int:
        return sum(operation.succeeded for operation in self.operations.values())

    @property
    def traced_share(self) -> float:
        return self.traced / self.requests if self.requests else 0.0

    def definition(self, check: str, kind: str | None = None) -> Definition:
        """The entry of one of our checks or of the user's, with the severity of that kind."""
        return (CHECKS.get(check) or next(each for each in self.user_checks if each.name == check)).of_kind(kind)

    def count(self, check: Check = Check.SERVER_ERROR, downstream: bool | Anywhere | None = ANY) -> int:
        """Faults of a check: all, or those downstream (True), in the target (False) or of unknown origin (None)."""
        return sum(fault.check == check and downstream in (ANY, fault.origin.downstream) for fault in self.faults)

    def failing(self, checks: Collection[Check]) -> tuple[Fault, ...]:
        """The faults that should fail a build: those of the given checks that are not excused."""
        return tuple(fault for fault in self.faults if fault.is_among(checks) and not fault.excused)
