"""Faults by family, the worst first."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum

from resthound.checks.definition import Severity
from resthound.model.faults import Check, Fault
from resthound.summary.results import Summary

_AFTER_CRASHES = {Severity.WRONG: 1, Severity.MISMATCH: 3, Severity.ADVISORY: 4}


class Weight(IntEnum):
    FAILING = 0
    GRAVE = 1  # passes only because `--fail-on` does not name its check
    MINOR = 2
    OLD = 3  # it would fail the build, or be grave, but is not known to be new
    ACCEPTED = 4


@dataclass(frozen=True, slots=True)
class Family:
    """Its faults of one weight: a baseline may accept some of a family and not others."""

    id: str
    weight: Weight
    faults: tuple[Fault, ...]  # the worst first

    @property
    def first(self) -> Fault:
        return self.faults[0]

    @property
    def title(self) -> str:
        return self.first.family_title if len(self.faults) > 1 else self.first.title

    @property
    def operations(self) -> list[str]:
        return list(dict.fromkeys(key for fault in self.faults for key in fault.operations))

    @property
    def failures(self) -> int:
        return sum(len(fault.exchanges) for fault in self.faults)

    @property
    def new(self) -> bool:
        return any(fault.new for fault in self.faults)


def families_of(summary: Summary, fail_on: Collection[Check]) -> list[Family]:
    def badness(fault: Fault) -> tuple[bool, int]:
        """A valid request that crashes comes before harm done quietly, and that before a hostile request's crash."""
        severity = summary.definition(fault.check, fault.kind).severity
        return not fault.new, _AFTER_CRASHES.get(severity, 0 if fault.by_valid_request else 2)

    def weight(fault: Fault) -> Weight:
        if fault.accepted or fault in failing:
            return Weight.ACCEPTED if fault.accepted else Weight.FAILING
        grave = summary.definition(fault.check, fault.kind).severity in (Severity.CRASH, Severity.WRONG)
        if fault.excused and (grave or fault.is_among(fail_on)):
            return Weight.OLD
        return Weight.GRAVE if grave else Weight.MINOR

    failing = set(summary.failing(fail_on))
    members: defaultdict[tuple[str, Weight], list[Fault]] = defaultdict(list)
    for fault in sorted(summary.faults, key=lambda fault: (badness(fault), -len(fault.operations))):
        members[fault.family or fault.id, weight(fault)].append(fault)
    families = [Family(*key, tuple(faults)) for key, faults in members.items()]
    return sorted(families, key=lambda one: (one.weight, badness(one.first), -len(one.operations), -len(one.faults)))
