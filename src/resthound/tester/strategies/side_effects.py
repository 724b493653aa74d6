"""Takes a suspicion from a write's trace, that it wrote twice or gave up midway, and puts it to a read."""

from collections import Counter, deque
from dataclasses import dataclass

from resthound.checks.calls.effects import TRIAL
from resthound.checks.calls.side_effects import finding
from resthound.checks.calls.work import left_midway, repeated_write, writes
from resthound.model.steps import Intent
from resthound.spec.routes import Role, Route
from resthound.tester.scripts.experiments import Experiments
from resthound.tester.scripts.rounds import Rounds, Subject
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.staging import Stager
from resthound.tester.span_watch import SpanWatch
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.world.drafts import Done
from resthound.tester.world.operations import OperationState

_SPANS_TAKE = 6.0  # seconds; SDKs hold spans back for five
_WAITING = 3_000  # requests
_TRIES = 2  # for one suspicion


@dataclass
class SideEffects(Strategy):
    watch: SpanWatch
    stager: Stager
    rounds: Rounds
    experiments: Experiments

    def __post_init__(self) -> None:
        self._unread: deque[Done] = deque(maxlen=_WAITING)
        self._suspects: deque[tuple[object, Done]] = deque()
        self._tries: Counter[object] = Counter()
        self._subjects: dict[Route, Subject] = {}
        self._settled: set[object] = set()

    def on_reply(self, done: Done) -> None:
        draft = done.draft
        ordinary = not (draft.injection or draft.part) and draft.intent in (
            Intent.VALID,
            Intent.INVALID,
            Intent.SEQUENCE,
        )
        if ordinary and done.route.role is not Role.READ and done.exchange.response and self.watch.has_spans:
            self._unread.append(done)
        while self._unread and self._unread[0].ended < done.ended - _SPANS_TAKE:
            self._suspect(self._unread.popleft())

    def _suspect(self, done: Done) -> None:
        tree = self.watch.tree(done.exchange.trace_id)
        key: object = None
        if done.ok and done.draft.intent is Intent.VALID and (repeated := repeated_write(tree)):
            key = None if any("1" in slot.tokens for slot in done.draft.picks) else (done.route, repeated[1])
        elif not done.ok and (span := left_midway(tree)):
            key = done.route, done.exchange.status, frozenset(writes(tree, span))
        if key and self._tries[key] < _TRIES:
            self._tries[key] += 1
            self._suspects.insert(0 if self._tries[key] == 1 else len(self._suspects), (key, done))

    def on_turn(self, state: OperationState) -> Script[None] | None:
        for key, done in self._suspects:
            if key not in self._settled and self.stager.recipes(done.route):
                self._suspects.remove((key, done))
                return self._read_back(key, done)
        return None

    def _read_back(self, key: object, done: Done) -> Script[None]:
        subject = None if done.ok else self._subjects.get(done.route)
        subject = subject or (yield from self.rounds.subject(done if done.ok else self.stager.recipes(done.route)[0]))
        if subject is None or not subject.reads:
            return
        self._subjects[done.route], rounds = subject, list(subject.controls)
        if not done.ok:
            trial = yield from self.rounds.round(self.experiments.survey(), subject, TRIAL, instead=done)
            if trial is None or trial.call.exchange.as_meant().status != done.exchange.status:
                return
            rounds.append(trial)
            self._settled.add(key)
        found = finding(rounds)
        shown = found and (done.route, found.check, found.place)
        if shown and shown not in self._settled:
            confirmed = yield from self.rounds.confirm(subject, instead=None if done.ok else done)
            self._settled |= {key, shown} if confirmed else set()
