"""Picks a recording's valid, invalid and fault cases."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal
from urllib.parse import urlsplit

from resthound.cases.lineage import Lineage
from resthound.cases.shortest import chain_to
from resthound.model.faults import Failure, Fault
from resthound.model.http import SAFE_METHODS, Exchange
from resthound.model.slots import Location
from resthound.model.steps import Intent, Step
from resthound.report.findings import Findings
from resthound.spec.routing import Router
from resthound.store.reader import Recording

Kind = Literal["valid", "invalid", "fault"]

_CANDIDATES = 25
_REJECTIONS = (400, 422)
_LONGEST_BODY = 4000
# Literal ids mean the same on fresh data only after the same writes. This many keep the file readable and quick.
MOST_WRITES = 1000


@dataclass(frozen=True, slots=True)
class Case:
    kind: Kind
    operation: str  # its key, or the method and path of a request that matches none
    exchanges: tuple[Exchange, ...]
    fault: Fault | None = None
    finding: Failure | None = None  # of an experiment, which goes on after the request that it blames

    @property
    def last(self) -> Exchange:
        return self.exchanges[-1]


@dataclass(frozen=True, slots=True)
class Choice:
    cases: Sequence[Case]  # in the order recorded, so that none meets data that a later one changed
    writes: Sequence[Exchange]  # of traffic without steps: the successful writes that came before the last case


def choose(findings: Findings, lineage: Lineage) -> Choice:
    recording = findings.recording
    has_steps = next(recording.steps(), None) is not None
    cases = [_fault_case(findings, fault, lineage if has_steps else None) for fault in findings.faults]
    for (kind, key), numbers in _candidates(findings).items():
        chain = min((chain_to(lineage.step, number) for number in numbers), key=lambda chain: _frailty(lineage, chain))
        cases.append(Case(kind, key, tuple(map(recording.exchange, chain))))
    cases.sort(key=lambda case: case.last.id)
    return Choice(cases, () if has_steps or not cases else list(_writes(recording, cases[-1].last.id)))


def _fault_case(findings: Findings, fault: Fault, lineage: Lineage | None) -> Case:
    # Without steps, the first failure is the one that rests on the fewest writes.
    chain = [fault.exchanges[0]]
    if lineage:
        *earlier, failing = (exchange.id for exchange in findings.case(fault))
        failure, step = findings.failure(fault, failing), lineage.step(failing)
        if failure and failure.assertion and step and step.part:
            whole = findings.recording.experiments()[step.part.experiment]
            chain = sorted(chain_to(partial(_for_its_values, lineage), failing, [*earlier, *whole]))
            return Case(
                "fault",
                failure.operation or step.operation,
                tuple(map(findings.recording.exchange, chain)),
                fault,
                failure,
            )
        chain = chain_to(lineage.step, failing, earlier)
    exchanges = tuple(map(findings.recording.exchange, chain))
    last = exchanges[-1]
    key = next((failure.operation for failure in findings.failures(fault) if failure.exchange == last.id), None)
    return Case("fault", key or f"{last.request.method} {last.request.path}", exchanges, fault)


def _for_its_values(lineage: Lineage, number: int) -> Step | None:
    """An experiment makes all that it rests on, so it need not follow what else was done to a parent."""
    step = lineage.step(number)
    return replace(step, after=()) if step else None


def _candidates(findings: Findings) -> Mapping[tuple[Kind, str], list[int]]:
    """The first few exchanges of each kind and operation that broke no check."""
    candidates: defaultdict[tuple[Kind, str], list[int]] = defaultdict(list)
    api = findings.summary.api
    router = api and Router(api, urlsplit(findings.url).path.rstrip("/") or None)
    failed = {failure.exchange for failure in findings.summary.failures}
    for exchange in findings.recording.exchanges():
        kind: Kind | None = "valid" if exchange.succeeded else "invalid" if exchange.status in _REJECTIONS else None
        if kind is None or exchange.id in failed or len(exchange.request.body) > _LONGEST_BODY:
            continue
        match = router.match(exchange.request) if router else None
        if match and len(candidates[kind, match.operation.key]) < _CANDIDATES:
            step = findings.recording.step(exchange.id)
            if step is None or step.intent is (Intent.VALID if kind == "valid" else Intent.INVALID):
                candidates[kind, match.operation.key].append(exchange.id)
    return {key: numbers for key, numbers in candidates.items() if numbers}


def _frailty(lineage: Lineage, chain: Sequence[int]) -> tuple[int, int]:
    """A guessed id may have hit something that only the recorded run had made."""
    return sum(_guesses(step) for number in chain if (step := lineage.step(number))), len(chain)


def _guesses(step: Step) -> int:
    return sum(slot.location is Location.PATH and slot not in step.refs for slot in step.values)


def _writes(recording: Recording, before: int) -> Iterator[Exchange]:
    count = 0
    for exchange in recording.exchanges():
        if exchange.id >= before or count == MOST_WRITES:
            return
        if exchange.succeeded and exchange.request.method not in SAFE_METHODS:
            count += 1
            yield exchange
