"""Compares a run with a recording of the earlier build.

A failure is new only if the same request passed then, met the same data, and now fails every time; or if it needs
something that only the new description has. All else is old, or cannot be told.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from resthound.cases import variety
from resthound.cases.doubts import doubt
from resthound.cases.history import History, without_inputs
from resthound.cases.plans import HELD_BACK, FailureIndex, Inquiry, Plan, Resent
from resthound.cases.proving import Proof, Prover
from resthound.cases.shortest import sent_at_once
from resthound.cases.slicing import LONGEST, Slicer, names_a_thing, spare_steps
from resthound.checks.definition import Severity
from resthound.model.api import Api
from resthound.model.faults import Failure, Fault
from resthound.model.http import ABSENT, Exchange
from resthound.model.runs import Comparison, Verdict
from resthound.model.slots import value_at, walk, with_value
from resthound.model.steps import SOUND_TRIALS, Intent, Step
from resthound.spec.changes import Changes
from resthound.store.reader import Recording
from resthound.store.secrets import MASK
from resthound.summary.results import Summary
from resthound.triage.baseline import accepts, baseline_of

_SUSPECTS = 4  # failures of one fault and operation that are looked into
_TIMES, _TIMES_IF_IT_FAILED_BEFORE = 4, 8  # in a row, so that an old fault that comes by chance is not taken for new
_NOT_THERE = (403, 404, 409, 410)
_GUESSABLE = 4  # digits of an id that a server may well have given out
_FEWEST_WORKING = 0.25  # of the requests that worked then, for the comparison to mean anything


class Since:
    def __init__(
        self, recording: Recording, summary: Summary, api: Api, selected: Collection[str], *, sees_behind: bool = False
    ) -> None:
        """`sees_behind`: this run reads traces or logs."""
        assert summary.api is not None
        self._sees_behind = sees_behind
        self._recording, self._summary, self._selected = recording, summary, selected
        self.changes = Changes(summary.api, api)
        self.history = History(recording, self.changes.moved)
        self._slicer, self._then = Slicer(self.history, api), FailureIndex(summary)
        self._known = baseline_of(summary.faults)
        self._crashes = {crash.exchange for crash in recording.crashes()}
        self._unsound = {*self._crashes, *recording.casualties()}
        self._sound = {(key, kind) for key, kind in recording.settings.get(SOUND_TRIALS, ())}
        self._repeats: dict[int, Resent] = {}  # by the earlier recording's exchange
        self._originals: dict[int, int] = {}  # the earlier exchange that each of ours repeats
        self._clashing: set[str] = set()  # operations that failed on a recorded name, and worked with another
        self._late: set[int] = set()  # repeated out of their order, and so on other data
        self._failing_again: set[str] = set()  # ids of the earlier recording's faults
        self.verdicts: list[Verdict] = []

    @property
    def searched(self) -> float:
        """The share of the earlier run that cleaning up left for testing."""
        cleaning = sum(step.intent is Intent.CLEAN_UP for _, step in self._recording.purposes())
        return 1 - cleaning / self._summary.requests

    def choose(self, allowance: int) -> list[int]:
        """What to repeat: what passed, and one failure of each fault, to see whether that is gone."""
        passed = [
            (exchange.id, exchange.status)
            for exchange in map(Exchange.as_meant, self._recording.exchanges())
            if 200 <= exchange.status < 500 and exchange.status != 429 and self._may_repeat(exchange.id)
        ]
        faults = sorted(self._summary.faults, key=lambda fault: fault.check.rank)
        failed = [fault.exchanges[0] for fault in faults if self._may_repeat(fault.exchanges[0])]
        chosen = variety.choose(self.history, passed, allowance, failed[: allowance // 20 + 3])
        return [number for number in chosen if number not in self._crashes]

    def choose_late(self, held_back: Iterable[int]) -> list[int]:
        """Of those that had to wait for the end, one for each operation that was not repeated at all."""
        steps = (each.then.step for each in self._repeats.values() if each.now and each.then.exchange.succeeded)
        repeated = {step.operation for step in steps if step}
        for number in held_back:
            then = self._repeats[number].then
            if then.step and then.exchange.succeeded and then.step.operation not in repeated:
                repeated.add(then.step.operation)
                self._late.add(number)
        return sorted(self._late)

    def _may_repeat(self, number: int) -> bool:
        step = self.history.step(number)
        return step is not None and step.operation in self._selected and number not in self._unsound

    def note(self, resent: Iterable[Resent]) -> None:
        for each in resent:
            self._repeats[each.then.id] = each
            if each.clashed and each.then.step:
                self._clashing.add(each.then.step.operation)
            if each.now:
                self._originals[each.now.id] = each.then.id

    def inquiries(self, fault: Fault, index: FailureIndex, prover: Prover, *, gating: bool) -> Iterator[Inquiry[None]]:
        """Those that tell whether a fault of this run is new. None if nothing suggests that it is."""
        failures = index.of(fault)
        if accepts(self._known, fault):
            self._say(failures[0], False, f"{self._recording.path.name} has it too")
        elif passed := [each for each in failures if self._was_sound(each, prover.history)]:
            self._say(passed[0], True, f"the same experiment had the right result in {self._recording.path.name}")
        suspects: defaultdict[str | None, list[Failure]] = defaultdict(list)
        for failure in failures:
            then = self._originals.get(failure.exchange)
            same_check = (each for each in self._then.at(then or 0) if each.check == failure.check)
            self._failing_again.update(each.id for each in map(self._then.fault, same_check) if each)
            if then is not None and any(
                self._then.like(failure, each) for each in sent_at_once(self.history.step, then)
            ):
                self._say(failure, False, "the same request failed on the earlier build")
            elif then is not None and self._passed(then, fault):
                suspects[failure.operation].append(failure)
        for some in suspects.values():
            yield self._regression(some, index, prover, gating)
        if self.changes.added or self.changes.changed:
            yield self._novelty(fault, failures, index, prover, gating)

    def _was_sound(self, failure: Failure, history: History) -> bool:
        """A first look is recorded as an experiment only when it fails, so the earlier run lists those that passed."""
        step = history.step(failure.exchange)
        return bool(step and step.part) and (failure.operation, step and step.part and step.part.kind) in self._sound

    def _passed(self, number: int, fault: Fault) -> bool:
        """Whether the earlier recording could have shown that fault at this exchange, and did not."""
        definition, then = self._summary.definition(fault.check), self._repeats[number].then
        if not 0 < then.exchange.status < 500 or number in self._unsound or _is_masked(then.step):
            return False
        if then.exchange.status in _NOT_THERE and self._may_be_there_now(number):
            return False
        if definition.severity is Severity.CRASH:
            return True
        if definition.needs_traces and not self._had_evidence(number, fault):
            return False
        return not accepts(self._known, fault) and all(each.check != fault.check for each in self._then.at(number))

    def _may_be_there_now(self, number: int) -> bool:
        """Whether an id that led nowhere then, being guessed or deleted, may name something in this run."""
        step = self.history.step(number)
        assert step is not None
        listed = any(not self.history.is_write(ref.exchange) for ref in step.refs.values())
        numbers = (str(value) for slot, value in walk(step.values) if slot not in step.refs and names_a_thing(slot))
        guessed = any(text.isdecimal() and 0 < len(text.lstrip("0")) <= _GUESSABLE for text in numbers)
        repeats = map(self._repeats.get, self.history.writes_before(number))
        return (listed or guessed) and not all(each and each.alike for each in repeats)

    def _had_evidence(self, number: int, fault: Fault) -> bool:
        if fault.kind == "logged":
            return next(self._recording.logs(), None) is not None
        return bool(self._recording.trace(self._recording.exchange(number)))

    def _regression(self, suspects: list[Failure], index: FailureIndex, prover: Prover, gating: bool) -> Inquiry[None]:
        missed = {each: self._missed(self._originals[each.exchange]) for each in prover.simplest(suspects)}
        for failure in sorted(missed, key=lambda each: bool(missed[each]))[: _SUSPECTS if gating else 1]:
            then = self._originals[failure.exchange]
            same_data = yield from self._with_same_data(failure, then, missed[failure])
            if same_data is False:
                self._say(failure, None, "it passes again once it meets the data that it met then")
                continue
            unsure = same_data is None or then in self._late or self._may_meet_leftovers(then, missed[failure])
            if (unsure and self._failed_on(failure, self.history.step(then))) or (same_data is None and not gating):
                self._say(failure, None, "it depends on stored data, which may not be what it was then")
                continue
            failed_before = bool(self._failures.get((failure.check, failure.operation)))
            times = (_TIMES_IF_IT_FAILED_BEFORE if failed_before else _TIMES) if gating else 1
            recorded = self._repeats[then].then
            status = recorded.exchange.status
            by_input = recorded.spoiled and status in (400, 422)  # it was refused before stored data could matter
            proof = yield from prover.confirm(failure, index, times, has_double=failed_before and not by_input)
            passed = f"the same request passed on the earlier build, with {status} (its exchange {then})"
            untried = not proof.tries and gating and (proof.cut_short or (same_data and not failed_before))
            if failure.operation in self._clashing and recorded.exchange.succeeded and not proof.renamed:
                self._say(failure, None, "the server holds an earlier run's names, and this one could not be made anew")
                continue
            if proof.steady or untried:
                self._say(failure, True, passed + ", though it could not be sent a second time" * bool(untried))
                return
            self._say(failure, None, f"{passed}, but {proof.how_often}")
            if proof.showings:
                return

    def _may_meet_leftovers(self, then: int, missed: Sequence[int]) -> bool:
        """Whether it names data that this run did not make, and which no later request shows to be sound."""
        if not self.history.names_shared_data(then):
            return False
        request = self._repeats[then].then.exchange.request
        later = (each for number, each in self._repeats.items() if number > then and each.alike)
        worked = (each.then.exchange.request for each in later if each.then.exchange.succeeded)
        return bool(missed) or not any((each.method, each.path) == (request.method, request.path) for each in worked)

    def _missed(self, then: int) -> list[int]:
        """The earlier writes that may bear on a request, and that were not repeated with the same result."""
        history = self.history
        bearing = history.writes_before(then) if history.reads_everything(then) else history.touching(then)
        return [each for each in bearing if not (each in self._repeats and self._repeats[each].alike)]

    def _with_same_data(self, failure: Failure, then: int, missed: Sequence[int]) -> Inquiry[bool | None]:
        """Whether it fails after all the writes that bore on it then. None if they cannot be sent."""
        if not missed:
            return True
        numbers = self.history.chain([then, *missed, *self.history.touching(then)], after=True, limit=LONGEST)
        if len(numbers) > LONGEST:
            return None
        attempt = yield self._slicer.whole(numbers, self.history.chain([then]))
        if attempt is None:
            return None
        as_far = not doubt(attempt.up_to(then), failure.check, controlled=True)
        if not attempt.shows(replace(failure, exchange=then)):
            return False if as_far else None
        return True if all(each.alike for each in attempt.resent if each.then.id in missed) else None

    @cached_property
    def _failures(self) -> dict[tuple[str, str | None], list[int]]:
        found: defaultdict[tuple[str, str | None], list[int]] = defaultdict(list)
        for failure in self._summary.failures:
            found[failure.check, self.changes.keys.get(failure.operation or "")].append(failure.exchange)
        return found

    def _failed_on(self, failure: Failure, step: Step | None) -> bool:
        """Whether the earlier build failed, at some moment, on no more than this step's inputs."""
        inputs, others = _literals(step) if step else set(), self._failures.get((failure.check, failure.operation), ())
        return any((other := self.history.step(each)) and _literals(other) <= inputs for each in others)

    def _novelty(
        self, fault: Fault, failures: Sequence[Failure], index: FailureIndex, prover: Prover, gating: bool
    ) -> Inquiry[None]:
        times = _TIMES if gating else 1
        if added := [each for each in failures if each.operation in self.changes.added]:
            for failure in prover.simplest(added)[:2]:
                proof = yield from prover.prove(failure, index, times)
                new = proof.steady or not proof.tries
                self._say(failure, new or None, f"{failure.operation} is new" + f", but {proof.how_often}" * (not new))
                if new:
                    return
        elif not (fault.stack and fault.id in self._known):
            suspects = [each for each in failures[:200] if self._uses_news(each, prover.history)]
            for failure in prover.simplest(suspects)[: _SUSPECTS if gating else 1]:
                proof = yield from prover.prove(failure, index, times)
                if proof.steady and (news := (yield from self._needed_news(proof))):
                    self._say(failure, True, f"it needs {news}, which is new in the spec")
                    return

    def _uses_news(self, failure: Failure, history: History) -> bool:
        steps = filter(None, map(history.step, history.chain([failure.exchange], after=True, limit=LONGEST)))
        return any(step.operation in self.changes.added or self.changes.new_inputs(step) for step in steps)

    def _needed_news(self, proof: Proof) -> Inquiry[str | None]:
        """What is new in a proved case, if a control without it does not fail."""
        assert proof.plan is not None
        spare, news, control = spare_steps(proof.plan, [proof.failure.exchange]), [], []
        for each in proof.plan.steps:
            step = each.step
            if step and step.operation in self.changes.added and each.id in spare:
                news.append(step.operation)
                continue
            for slot in self.changes.new_inputs(step) if step else ():
                assert step is not None
                news.append(f"{slot} of {step.operation}")
                step = without_inputs(step, with_value(step.values, slot, ABSENT), [slot])
            control.append(replace(each, step=step))
        attempt = (yield Plan(control, proof.plan.renew)) if news else None
        if attempt is None or attempt.shows(proof.failure):
            return None
        last = attempt.up_to(proof.failure.exchange)[-1]
        if last.now and last.now.succeeded:
            return news[0]
        # A control that lacks a required input is refused, which clears only a request with nothing else odd in it.
        step = last.then.step
        spoiled_elsewhere = step and step.mutated and value_at(step.values, step.mutated) is not ABSENT
        return None if spoiled_elsewhere or self._failed_on(proof.failure, step) else news[0]

    def _say(self, failure: Failure, new: bool | None, because: str) -> None:
        self.verdicts.append(Verdict(failure.exchange, failure.check, new, because))

    def comparison(self, found: Collection[str], reached: Collection[str]) -> Comparison:
        """`found` are the ids of this run's faults, and `reached` its operations that answered with a 2xx."""
        sent = [each for each in self._repeats.values() if each.now]
        worked = [each for each in sent if each.then.exchange.succeeded]
        working = sum(each.now is not None and each.now.succeeded for each in worked)
        tried = {
            each.then.step.operation for each in self._repeats.values() if each.then.step and each.obstacle != HELD_BACK
        }
        before = (self.changes.keys.get(key) for key, each in self._summary.operations.items() if each.first_2xx)
        name = self._recording.path.name
        few = f"only {working} of the {len(worked)} repeated requests that worked in {name} still do"
        return Comparison(
            name,
            len(sent),
            tuple(self.verdicts),
            known=tuple(sorted(self._known)),
            fixed=tuple((fault.id, fault.title) for fault in self._summary.faults if self._is_fixed(fault, found)),
            unreached=tuple(key for key in before if key in tried and key in self._selected and key not in reached),
            refused=tuple(self._refused(worked)),
            breaking=tuple(self.changes.breaking),
            doubt=None if working > _FEWEST_WORKING * len(worked) else few,
        )

    def _is_fixed(self, fault: Fault, found: Collection[str]) -> bool:
        if fault.id in found or fault.id in self._failing_again or fault.flaky:
            return False
        if self._summary.definition(fault.check).needs_traces and not self._sees_behind:
            return False
        repeats = [self._repeats[number] for number in fault.exchanges if number in self._repeats]
        sound = [each for each in repeats if each.then.spoiled or not self._missed(each.then.id)]
        sound = [
            each for each in sound if MASK not in each.then.exchange.request.path and not _is_masked(each.then.step)
        ]
        return any(not doubt([each], fault.check, controlled=True) for each in sound)

    def _refused(self, worked: Iterable[Resent]) -> Iterable[str]:
        found: dict[str, str] = {}
        for each in worked:
            step, status = each.then.step, each.now.as_meant().status if each.now else 0
            valid = step is not None and step.intent is Intent.VALID and not _is_masked(step)
            if step and valid and 400 <= status < 500 and status != 429 and not self._missed(each.then.id):
                found.setdefault(step.operation, f"{step.operation} answered {each.then.exchange.status}, now {status}")
        return found.values()


def _literals(step: Step) -> set[object]:
    """Its inputs, apart from ids and made-up names."""
    made_up = {*step.refs, *step.invented}
    scalars = ((slot, value) for slot, value in walk(step.values) if not (isinstance(value, dict | list) and value))
    inputs = {(slot, None if slot in made_up else repr(value)) for slot, value in scalars}
    return {*inputs, step.raw_body, step.mutated, step.media_type}


def _is_masked(step: Step | None) -> bool:
    """A masked value is not what was sent then."""
    values = ((slot, value) for slot, value in walk(step.values) if slot not in step.refs) if step else ()
    return any(isinstance(value, str) and MASK in value for _, value in values)
