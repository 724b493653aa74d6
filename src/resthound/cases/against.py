"""Compares a run with the earlier build itself.

The earlier build gets the run's writes and failures in their order, so that a failure meets the same data on both.
One that passes there is new if its case, on fresh resources, fails every time here and never there.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from resthound.cases.doubts import doubt
from resthound.cases.history import History
from resthound.cases.plans import FailureIndex, Inquiry, Resent
from resthound.cases.proving import Proof, Prover
from resthound.checks.definition import Severity
from resthound.model.faults import Failure, Fault
from resthound.model.http import NoResponse, Silence
from resthound.model.runs import Comparison, Verdict

_MOST_FAILURES = 200  # of one fault
_SUSPECTS = 4  # failures of one fault and operation that are looked into
_TIMES, _TIMES_IF_IT_FAILS_THERE = 4, 8  # in a row, so that an old fault that comes by chance is not taken for new
_NO_SUCH_OPERATION = (404, 405, 501)


class Against:
    def __init__(self, url: str, history: History) -> None:
        self._url, self._history = url, history
        self._mirrored: dict[int, Resent] = {}  # by this run's exchange
        self._failures_there: dict[int, FailureIndex] = {}
        self._offered: dict[str, bool] = {}  # whether it has each operation that worked here and was sent there
        self._proofs: list[tuple[Proof, bool]] = []
        self.verdicts: list[Verdict] = []

    def choose(self, index: FailureIndex) -> list[int]:
        """What the earlier build is yet to get, for these failures to be compared."""
        wanted = []
        for fault in index.summary.faults:
            silent = self._history.recorded(fault.exchanges[0]).exchange.response is None  # slow, or even fatal
            some = index.of(fault)[: 2 if silent else _MOST_FAILURES]
            wanted += [number for each in some for number in (each.exchange, *each.related)]
        controls = (each.first_2xx for each in index.summary.operations.values())
        return self._with_history([*wanted, *filter(None, controls)]) if wanted else []

    def choose_proofs(self) -> list[int]:
        attempts = (attempt for proof, _ in self._proofs for attempt, _ in proof.showings)
        return self._with_history([exchange.id for attempt in attempts for exchange in attempt.sent])

    def _with_history(self, numbers: list[int]) -> list[int]:
        writes = self._history.writes_before(max(numbers, default=0))
        return self._history.chain([*numbers, *writes], after=True, without=self._mirrored)

    def note(self, resent: Iterable[Resent], index: FailureIndex) -> None:
        """`index` judges the earlier build's replies."""
        for each in resent:
            self._mirrored[each.then.id], self._failures_there[each.then.id] = each, index
            if each.now and each.now.response and each.then.step:
                key, offered = each.then.step.operation, each.now.status not in _NO_SUCH_OPERATION
                if offered or each.then.exchange.status not in _NO_SUCH_OPERATION:
                    self._offered[key] = self._offered.get(key, False) or offered

    def inquiries(self, fault: Fault, index: FailureIndex, prover: Prover, *, gating: bool) -> Iterator[Inquiry[None]]:
        suspects: defaultdict[str | None, list[Failure]] = defaultdict(list)
        fails_there = told = False
        for failure in (each for each in index.of(fault) if each.exchange in self._mirrored):
            passes, because = self._passes_there(failure)
            if passes:
                suspects[failure.operation].append(failure)
            elif not fails_there and (passes is False or not told):
                fails_there, told = passes is False, True
                self._say(failure, passes, because)
        times = (_TIMES_IF_IT_FAILS_THERE if fails_there else _TIMES) if gating else 1
        for some in suspects.values():
            yield self._confirm(prover.simplest(some)[: _SUSPECTS if gating else 1], index, prover, times, fails_there)

    def _confirm(
        self, suspects: list[Failure], index: FailureIndex, prover: Prover, times: int, has_double: bool
    ) -> Inquiry[None]:
        for failure in suspects:
            proof = yield from prover.confirm(failure, index, times, has_double=has_double)
            self._proofs.append((proof, times > 1))
            if proof.showings or proof.cut_short:
                return

    def conclude(self) -> None:
        """Once the earlier build has had the cases that were proved."""
        for proof, gating in self._proofs:
            failure, passed = proof.failure, self._passes_there(proof.failure)[1]
            there = [self._passes_there(shown)[0] for _, shown in proof.showings if shown.exchange in self._mirrored]
            if False in there:
                self._say(failure, False, "its case fails on the earlier build too")
            elif proof.steady or (gating and not proof.tries):
                self._say(failure, True, passed)
            else:
                self._say(failure, None, f"{passed}, but {proof.how_often}")
        self._proofs.clear()

    def _passes_there(self, failure: Failure) -> tuple[bool | None, str]:
        mirrored, index = self._mirrored[failure.exchange], self._failures_there[failure.exchange]
        definition = index.summary.definition(failure.check)
        others = [self._mirrored.get(each) for each in self._history.companions(failure.exchange)]
        there = [each.now.id for each in (mirrored, *others) if each and each.now]
        crashes = (each for number in there for each in index.at(number) if _is_crash(index, each))
        if any(index.like(failure, number) for number in there) or (_is_crash(index, failure) and any(crashes)):
            return False, "the same request fails on the earlier build"
        if definition.needs_traces:
            return None, "it shows only in traces or logs, and the earlier build's are not read"
        case = [self._mirrored[each] for each in self._history.chain([failure.exchange]) if each in self._mirrored]
        keys = (each.then.step.operation for each in case if each.then.step)
        if lacking := next((key for key in keys if self._lacks(key)), None):
            return True, f"the earlier build has no {lacking}"
        if reason := doubt(case, failure.check, controlled=True):
            return None, f"on the earlier build, {reason}"
        before = (self._mirrored.get(each) for each in (mirrored.then.step.after if mirrored.then.step else ()))
        if unsent := next((each for each in before if each and each.then.exchange.succeeded and not each.now), None):
            return None, f"a request that came before it was not sent to the earlier build: {unsent.obstacle}"
        return True, f"the same request passes on the earlier build, with {mirrored.now and mirrored.now.status}"

    def _lacks(self, key: str) -> bool:
        """A 404 for an id that was not made there says nothing about the operation."""
        steps = (each.then.step for each in self._mirrored.values() if each.now and each.then.step)
        named = (step for step in steps if step.operation == key and step.operation.count("{") <= len(step.refs))
        return self._offered.get(key) is False and any(named)

    def _say(self, failure: Failure, new: bool | None, because: str) -> None:
        self.verdicts.append(Verdict(failure.exchange, failure.check, new, because))

    def comparison(self) -> Comparison:
        sent = [(each.then.exchange, each.now) for each in self._mirrored.values() if each.now]
        worked = [there for here, there in sent if here.succeeded]
        trouble = None
        if any(
            isinstance(there.outcome, NoResponse) and there.outcome.reason is Silence.UNREACHABLE for _, there in sent
        ):
            trouble = f"the earlier build at {self._url} stopped answering"
        elif worked and not any(there.succeeded for there in worked):
            trouble = f"nothing that worked here works at {self._url}: check its base path and the credentials"
        verdicts = self.verdicts if not worked or any(there.succeeded for there in worked) else []
        return Comparison(self._url, len(sent), tuple(verdicts), doubt=trouble)


def _is_crash(index: FailureIndex, failure: Failure) -> bool:
    return index.summary.definition(failure.check).severity is Severity.CRASH
