"""Recorded requests to be sent again, and what came of sending them."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from resthound.model.faults import Failure, Fault
from resthound.model.http import Exchange
from resthound.model.steps import ATTEMPT, Intent, Step
from resthound.summary.results import Summary

HELD_BACK = "the protections or the filters hold it back"
_REFUSALS = (400, 403, 404, 405, 409, 422)


@dataclass(frozen=True, slots=True)
class Recorded:
    exchange: Exchange
    step: Step | None  # None for another tool's request, which is sent as it is
    needed: bool = True  # False for a write that only may have stored what matters

    @property
    def id(self) -> int:
        return self.exchange.id

    @property
    def spoiled(self) -> bool:
        return self.step is not None and (
            self.step.intent is Intent.INVALID or bool(self.step.mutated or self.step.raw_body)
        )


@dataclass(frozen=True, slots=True)
class Plan:
    """Ids always come from the new replies. A case gets new names too, and ends where its set-up fails."""

    steps: Sequence[Recorded]
    renew: frozenset[str] = frozenset()  # values to make up anew, besides the names that the tester had made up
    as_recorded: bool = False  # a stretch of history: it keeps each name unless that is taken, and goes on to its end

    @property
    def ids(self) -> tuple[int, ...]:
        return tuple(each.id for each in self.steps)


@dataclass(frozen=True, slots=True)
class Resent:
    then: Recorded
    now: Exchange | None  # None if it was not sent
    obstacle: str | None = None  # why not
    clashed: bool = False  # it got a 5xx first, and then worked with other names

    @property
    def is_refused_attempt(self) -> bool:
        """Whether the server now refuses what an experiment should not have been allowed."""
        part = self.then.step and self.then.step.part
        refused = self.now is not None and self.now.as_meant().status in _REFUSALS
        return bool(part and part.role == ATTEMPT and self.then.exchange.succeeded and refused)

    @property
    def alike(self) -> bool:
        return self.now is not None and self.now.as_meant().status == self.then.exchange.status


class FailureIndex:
    """A summary's failures by exchange, and the fault of each."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self._failures: defaultdict[int, list[Failure]] = defaultdict(list)
        for failure in summary.failures:
            self._failures[failure.exchange].append(failure)
        self._faults = {
            (number, fault.check, fault.kind): fault for fault in summary.faults for number in fault.exchanges
        }

    def at(self, number: int) -> Sequence[Failure]:
        return self._failures.get(number, ())

    def of(self, fault: Fault) -> list[Failure]:
        found = (failure for number in fault.exchanges for failure in self.at(number))
        return [each for each in found if each.check == fault.check and fault.kind in (each.kind, None)]

    def fault(self, failure: Failure) -> Fault | None:
        return self._faults.get((failure.exchange, failure.check, failure.kind))

    def like(self, failure: Failure, number: int) -> Failure | None:
        """The exchange's failure of the same sort, if it has one. It may be from another recording."""
        by_cause = self.summary.definition(failure.check).in_any_service
        for each in self.at(number):
            alike = each.kind == failure.kind and failure.detail in (each.detail, *each.all_details)
            if each.check == failure.check and (by_cause or alike):
                return each
        return None


@dataclass(frozen=True, slots=True)
class Attempt:
    resent: Sequence[Resent]  # one for each step of the plan
    index: FailureIndex  # judges the new exchanges

    @property
    def sent(self) -> tuple[Exchange, ...]:
        return tuple(each.now for each in self.resent if each.now)

    def up_to(self, number: int) -> Sequence[Resent]:
        """The steps as far as the one that repeats this exchange."""
        return self.resent[: [each.then.id for each in self.resent].index(number) + 1]

    def shows(self, failure: Failure) -> Failure | None:
        """Which request of an experiment a check blames may vary, as in a race."""
        then = self.up_to(failure.exchange)[-1].then
        part = then.step and then.step.part
        for each in self.resent:
            other = each.then.step and each.then.step.part
            counts = each.then is then or (part and other and part.experiment == other.experiment)
            if counts and each.now and (found := self.index.like(failure, each.now.id)):
                return found
        return None


_Result = TypeVar("_Result")
# An inquiry yields each plan and is sent what came of it, or None if there were no requests left for it.
Inquiry: TypeAlias = Generator[Plan, Attempt | None, _Result]
