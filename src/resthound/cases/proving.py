"""Proves a fault's case by sending it on fresh resources, shrinks it, and sees whether it fails every time."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from resthound.cases.doubts import doubt
from resthound.cases.history import History
from resthound.cases.plans import Attempt, FailureIndex, Inquiry, Plan
from resthound.cases.slicing import Slicer, spare_steps, without_steps
from resthound.model.api import Api
from resthound.model.faults import Failure
from resthound.model.runs import Case
from resthound.triage.fingerprints import quick_cause

_CANDIDATES = 60  # failures of a fault among which the simplest is looked for
_CUTS = 6  # attempts to leave steps out
_SHORT = 3  # steps of a case that is not worth shrinking
_READABLE = 6
_TRIES_OF_THE_FLAKY = 4
_SLOW = 2.0  # seconds, from which a request is sent again only once


@dataclass(slots=True)
class Proof:
    failure: Failure
    plan: Plan | None = None  # the shortest that showed it
    showings: list[tuple[Attempt, Failure]] = field(default_factory=list)  # of that plan
    tries: int = 0  # of that plan, or else of any; only those that got as far as the failure
    cut_short: bool = False  # the requests ran out

    @property
    def steady(self) -> bool:
        return 0 < len(self.showings) == self.tries

    @property
    def renamed(self) -> bool:
        """Whether the failing request had other bytes each time."""
        sent = (each.request for attempt, shown in self.showings for each in attempt.sent if each.id == shown.exchange)
        return len({request.body or request.target for request in sent}) > 1

    @property
    def how_often(self) -> str:
        return f"it came {len(self.showings)} of {self.tries} times when sent again"


class Prover:
    def __init__(self, history: History, api: Api) -> None:
        self.history, self.slicer = history, Slicer(history, api)
        self.cases: list[Case] = []  # not yet kept

    def simplest(self, failures: Sequence[Failure]) -> list[Failure]:
        """Those with the fewest steps and the smallest requests first."""

        def size(failure: Failure) -> tuple[int, int]:
            recorded = self.history.recorded(failure.exchange)
            request, after = recorded.exchange.request, recorded.step.after if recorded.step else ()
            steps = self.history.chain([failure.exchange, *failure.related, *after])
            return len(steps), len(request.target) + len(request.body)

        return sorted(failures[:_CANDIDATES], key=size)

    def prove_fault(self, failures: Sequence[Failure], index: FailureIndex, times: int) -> Inquiry[None]:
        """If the simplest failure cannot be shown again, the first is tried, which rests on the least history."""
        simplest = self.simplest(failures)[0]
        proof = yield from self.prove(simplest, index, times)
        if not proof.plan and not proof.cut_short and times > 1 and simplest is not failures[0]:
            yield from self.prove(failures[0], index, times)

    def accept(self, failure: Failure) -> None:
        """An experiment that repeated an earlier one on fresh resources is its own proof."""
        number = failure.exchange
        steps = self.history.chain([number, *failure.related, *self.history.companions(number)])
        self.cases.append(Case(number, tuple(steps), True, 1, 1))

    def confirm(self, failure: Failure, index: FailureIndex, times: int, *, has_double: bool) -> Inquiry[Proof]:
        """For a failure that the earlier build did not have. `has_double`: it had one that looks the same."""
        faithful = self.slicer.faithful(failure)
        if has_double or len(faithful.steps) <= _READABLE:
            proof = yield from self.prove(failure, index, times, faithful)
            if proof.plan or proof.cut_short or has_double:
                return proof
        return (yield from self.prove(failure, index, times))

    def prove(self, failure: Failure, index: FailureIndex, times: int, faithful: Plan | None = None) -> Inquiry[Proof]:
        """It is to come `times` times in a row. `index` is where the failure is from. A `faithful` plan is not cut."""
        proof, last = Proof(failure), None
        slow = self.history.recorded(failure.exchange).exchange.seconds >= _SLOW
        for plan in [faithful] if faithful else self.slicer.ladder(failure):
            tries = proof.tries
            yield from self._send(proof, plan, index)
            last = plan if proof.tries > tries else last
            if proof.plan or proof.cut_short:
                break
        if proof.plan and not slow and not faithful:
            yield from self._shrink(proof, index)
        while last and not slow and not proof.cut_short:
            tries = proof.tries
            if tries >= (times if proof.steady or times == 1 else max(tries * bool(proof.plan), _TRIES_OF_THE_FLAKY)):
                break
            yield from self._send(proof, proof.plan or last, index, counting_on=True)
            if proof.tries == tries:  # its set-up no longer works
                break
        self._keep(proof)
        return proof

    def _send(self, proof: Proof, plan: Plan, index: FailureIndex, *, counting_on: bool = False) -> Inquiry[None]:
        attempt = yield plan
        if attempt is None:
            proof.cut_short = True
        elif shown := self._shown(attempt, proof.failure, index):
            proof.tries = proof.tries + 1 if counting_on else 1
            proof.plan = plan
            proof.showings.append((attempt, shown))
        elif not doubt(attempt.up_to(proof.failure.exchange), proof.failure.check, controlled=True):
            proof.tries += 1

    def _shrink(self, proof: Proof, index: FailureIndex) -> Inquiry[None]:
        """Leaves out halves of the steps that supply no id, then quarters, and so on."""
        assert proof.plan is not None
        failure = proof.failure
        core = [failure.exchange, *failure.related, *self.history.companions(failure.exchange)]
        spare, cuts = spare_steps(proof.plan, core), _CUTS
        pending = _halves(spare) or [spare]
        while pending and cuts and len(proof.plan.steps) > _SHORT:
            left_out = pending.pop(0)
            smaller = without_steps(proof.plan, left_out)
            if len(smaller.steps) < len(proof.plan.steps):
                cuts -= 1
                if (attempt := (yield smaller)) is None:
                    return
                if shown := self._shown(attempt, failure, index):
                    proof.plan, proof.showings, proof.tries = smaller, [(attempt, shown)], 1
                else:
                    pending += _halves(left_out)

    def _shown(self, attempt: Attempt, failure: Failure, index: FailureIndex) -> Failure | None:
        """A case that fails for another cause has drifted to another fault."""
        shown = attempt.shows(failure)
        if shown is None or not index.summary.definition(failure.check).in_any_service:
            return shown
        was, now = index.fault(failure), attempt.index.fault(shown)
        if was and now and was.stack and now.stack:
            return shown if was.id == now.id else None
        before = attempt.up_to(failure.exchange)[-1].then.exchange
        after = next(each for each in attempt.sent if each.id == shown.exchange)
        return shown if quick_cause(before, failure.operation) == quick_cause(after, shown.operation) else None

    def _keep(self, proof: Proof) -> None:
        number = proof.failure.exchange
        if proof.showings:
            attempt, shown = proof.showings[0]
            steps = tuple(exchange.id for exchange in attempt.sent)
            self.cases += [
                Case(each, steps, True, proof.tries, len(proof.showings)) for each in (number, shown.exchange)
            ]
        elif not proof.cut_short:
            self.cases.append(Case(number, tuple(self.history.chain([number])), False, proof.tries))


def _halves(numbers: list[int]) -> list[list[int]]:
    middle = len(numbers) // 2
    return [numbers[:middle], numbers[middle:]] if middle else []
