"""Takes the calls of a request that worked, and makes them fail one at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from msgspec import structs

from resthound.checks.calls.effects import CONTROL, TRIAL, Round
from resthound.checks.calls.injected import HANG
from resthound.checks.calls.retries import UNREAD
from resthound.checks.calls.side_effects import finding
from resthound.model.faults import Check
from resthound.model.http import SAFE_METHODS, Exchange, Silence
from resthound.model.injections import Injection, InjectionKind, PassedCall
from resthound.model.slots import walk
from resthound.model.steps import Intent
from resthound.model.trees import template_of
from resthound.spec.routes import Role, Route
from resthound.tester.brief import Brief, Clock, Notes
from resthound.tester.scripts.experiments import Experiment, Experiments
from resthound.tester.scripts.rounds import Rounds, Subject
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.staging import Way
from resthound.tester.strategies.strategy import Share, Strategy
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.operations import OperationState

_FROM = 0.15  # of the run, by when most operations and the reads around them have been reached
_TRIES = 3  # recipes of one operation
_MOST_CALLS = 8  # of one request
_RECOVERY = (0.5, 1, 2, 4, 8, 16, 32)  # seconds before each look; circuit breakers stay open for up to a minute
_WAITS = 6  # times --timeout that held replies may cost a run


@dataclass
class Injecting(Strategy):
    brief: Brief
    clock: Clock
    notes: Notes
    rounds: Rounds
    experiments: Experiments
    share: Share

    def __post_init__(self) -> None:
        self._waiting: dict[Route, tuple[Done, list[PassedCall]]] = {}
        self._tries: Counter[Route] = Counter()
        self._shown: set[object] = set()  # calls that have failed, and findings
        self._patience = _WAITS * self.brief.interceptor.timeout if self.brief.interceptor else 0
        self._told_of_waiting = False
        self._progress = 0.0  # of the run that it has taken, which under --time is more than its requests
        self._broken = False

    def _calls(self, done: Done | None) -> list[PassedCall]:
        interceptor = self.brief.interceptor
        return list(interceptor.calls(done.exchange.trace_id)) if interceptor and done else []

    def on_reply(self, done: Done) -> None:
        """Keeps, for each operation, the request with the most calls that have not been made to fail."""
        if done.ok and done.draft.intent is Intent.VALID and self._tries[done.route] < _TRIES:
            calls = self._calls(done)
            if calls and self._worth(done, calls) > self._worth(*self._waiting.get(done.route, (done, []))):
                self._waiting[done.route] = done, calls

    def _worth(self, done: Done, calls: Sequence[PassedCall]) -> int:
        new = (each for each in _targets(done, calls) if (done.route, each[0]) not in self._shown)
        return sum(2 + (call.method not in SAFE_METHODS) + 2 * bool(call.caller) for _, call in new)

    def on_turn(self, state: OperationState) -> Script[None] | None:
        if not self._waiting or self._broken or self.clock.progress < _FROM or self._progress > self.share.part:
            return None

        def promise(route: Route) -> float:
            return self._worth(*self._waiting[route]) * (3 if route.role is Role.READ else 1)  # a read costs little

        return self._study(self._waiting.pop(max(self._waiting, key=promise))[0])

    def _study(self, recipe: Done) -> Script[None]:
        route, began = recipe.route, self.clock.progress
        self._tries[route] += 1
        subject = yield from self._subject(recipe)
        if subject and (control := subject.last):
            for target, call in sorted(_targets(control, self._calls(control)), key=lambda each: not each[1].caller):
                if (route, target) not in self._shown and not self._broken and self.share.left > 0:
                    self._shown.add((route, target))
                    yield from self._fail(subject, target, call)
            if subject.last is not control:
                yield from self._await_recovery(subject)
        if route in self._waiting and not self._worth(*self._waiting[route]):
            del self._waiting[route]
        self._progress += self.clock.progress - began

    def _subject(self, recipe: Done) -> Script[Subject | None]:
        if recipe.route.role is not Role.READ:
            return (yield from self.rounds.subject(recipe))
        subject = Subject(recipe, Way.HISTORY, reads=())
        yield from self.rounds.round(self.experiments.survey(), subject, CONTROL)
        return subject if subject.last and subject.last.ok else None

    def _fail(self, subject: Subject, target: Injection, call: PassedCall) -> Script[None]:
        """Every call gets an error, and every write a lost reply. The rest, once for each caller and service."""
        yield from self._try(subject, replace(target, kind=InjectionKind.ERROR, count=None))
        if call.method not in SAFE_METHODS:
            yield from self._try(subject, replace(target, kind=InjectionKind.LOST_REPLY))
        edge = (call.caller, call.service, call.method in SAFE_METHODS)
        if edge not in self._shown and self.brief.interceptor:
            self._shown.add(edge)
            yield from self._try(subject, replace(target, kind=InjectionKind.REFUSAL, count=None))
            if self._patience > 0 and (call.caller, call.service) not in self._shown:
                self._shown.add((call.caller, call.service))
                seconds = self.brief.interceptor.timeout + 1
                yield from self._try(subject, replace(target, kind=InjectionKind.DELAY, seconds=seconds))
                if subject.last:
                    self._note_wait(subject.last, target)

    def _note_wait(self, done: Done, target: Injection) -> None:
        exchange = done.exchange
        self._patience -= exchange.seconds
        if (
            exchange.silence
            and exchange.silence.reason is Silence.TIMEOUT
            and exchange.seconds < HANG
            and not self._told_of_waiting
        ):
            self._told_of_waiting = True
            self.notes.remarks.append(
                f"{done.route.key} outlasted --timeout while the reply to {target.call} was held back. "
                f"With --timeout {HANG + 5:g}, a caller that has no time limit is reported."
            )

    def _try(self, subject: Subject, injection: Injection) -> Script[None]:
        trial = None if self._broken else (yield from self._round(subject, injection))
        if (
            trial
            and 400 <= trial.call.exchange.status < 500
            and not any(call.hit for call in self._calls(subject.last))
        ):
            trial = yield from self._round(subject, injection)  # a new name may have been taken
        if trial is None:
            return
        route, calls = subject.recipe.route, self._calls(subject.last)
        if not any(call.hit for call in calls):
            if _is_failure(trial.call.exchange):
                yield from self._await_recovery(subject, trial.call.exchange.id)
            return
        found = finding([*subject.controls, trial]) if subject.reads else None
        # Each caller along a chain may have a fallback of its own.
        who = next(call.caller for call in calls if call.hit) if found and found.check is Check.LOST_WRITE else None
        if found and (shown := (route, found.check, found.place, who)) not in self._shown:
            self._shown.update([shown] if (yield from self.rounds.confirm(subject, injection)) else [])
        made = sum(injection.matches(call.service, call.method, call.path) for call in calls)
        if injection.kind.arrives and made > injection.first and subject.controls and not subject.reads:
            experiment = self.experiments.begin(UNREAD)
            yield from self._round(subject, injection, experiment)

    def _round(
        self, subject: Subject, injection: Injection | None, marked: Experiment | None = None
    ) -> Script[Round | None]:
        role = UNREAD if marked else TRIAL
        return (yield from self.rounds.round(marked or self.experiments.survey(), subject, role, injection))

    def _await_recovery(self, subject: Subject, *failed: int) -> Script[None]:
        """What fails only until a circuit breaker has closed again is no fault. What goes on failing is."""
        plain, casualties = (
            replace(subject, reads=(), spare=subject.spare if subject.reads == () else None),
            list(failed),
        )
        for pause in (0, *_RECOVERY):
            survey = self.experiments.survey()
            yield from _after(pause, self.rounds.round(survey, plain, TRIAL))
            failures = [done.id for _, done in survey.sent if _is_failure(done.exchange)]
            if not failures:
                return
            casualties += failures
            self.notes.casualties += casualties if pause != _RECOVERY[-1] else []
            casualties = []
        self._broken = True
        self.notes.remarks.append(
            f"{subject.recipe.route.key} still failed a minute after its calls had been made to fail, so no more were."
        )


def _after(pause: float, script: Script[Round | None]) -> Script[None]:
    """The script, with a wait before its first request."""
    with suppress(StopIteration):
        first = next(script)
        result = yield structs.replace(first, pause=pause) if isinstance(first, Draft) else first
        while True:
            result = yield script.send(result)


def _is_failure(exchange: Exchange) -> bool:
    return exchange.response is None or exchange.status >= 500


def _targets(done: Done, calls: Sequence[PassedCall]) -> Iterator[tuple[Injection, PassedCall]]:
    """Each call that worked, named so that it is found again on other resources. Of like writes, the first two."""
    values = {str(value) for _, value in walk(done.draft.values) if isinstance(value, str | int)}
    counts = Counter[tuple[str, str, str]]()
    for call in calls:
        route = "/".join("{}" if part in values and part else part for part in template_of(call.path).split("/"))
        counts[key := (call.service, call.method, route)] += 1
        wanted = counts[key] <= (1 if call.method in SAFE_METHODS else 2) and len(counts) <= _MOST_CALLS
        if wanted and 0 < (call.status or 0) < 400:
            yield Injection(call.service, InjectionKind.ERROR, call.method, route, counts[key]), call
