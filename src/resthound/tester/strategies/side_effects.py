"""Takes a suspicion from a write's trace, that it wrote twice or gave up midway, and puts it to a read."""

from collections import Counter, deque
from dataclasses import dataclass
from typing import NamedTuple

from resthound.checks.calls.effects import TRIAL
from resthound.checks.calls.side_effects import NOT_ACCEPTABLE, finding
from resthound.checks.calls.work import (
    has_one_call_twice,
    is_write_call,
    left_midway,
    repeated_write,
    went_well,
    writes,
)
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
from resthound.tester.world.world import World

_SPANS_TAKE = 6.0  # seconds; SDKs hold spans back for five
_FOR_JOBS = 0.5  # seconds before reading, as a write that is made twice often comes through a queue
_WAITING = 3_000  # requests
_TRIES = 2  # for one suspicion


class _Suspect(NamedTuple):
    doubts: int
    key: object  # equal for equal suspicions
    done: Done


@dataclass
class SideEffects(Strategy):
    world: World
    watch: SpanWatch
    stager: Stager
    rounds: Rounds
    experiments: Experiments

    def __post_init__(self) -> None:
        self._unread: deque[Done] = deque(maxlen=_WAITING)
        self._suspects: list[_Suspect] = []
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
        """Likeliest to be real are a write made twice, and then a single write to another service that was left."""
        tree = self.watch.tree(done.exchange.trace_id)
        key: object = None
        doubts = 0
        if done.ok and not done.draft.mutated and (repeated := repeated_write(tree)):
            key = None if any("1" in slot.tokens for slot in done.draft.picks) else (done.route, repeated[1])
            doubts = not has_one_call_twice(tree)
        elif not done.ok and done.exchange.status != NOT_ACCEPTABLE and (span := left_midway(tree)):
            key = done.route, done.exchange.status, frozenset(writes(tree, span))
            calls = sum(is_write_call(each) and went_well(each) for each in tree.inside(span))
            doubts = 1 + 2 * (calls != 1) + (done.exchange.status >= 500)
        if key and self._tries[key] < _TRIES:
            self._suspects.append(_Suspect(doubts + 2 * self._tries[key], key, done))
            self._tries[key] += 1

    def on_turn(self, state: OperationState) -> Script[None] | None:
        for suspect in sorted(self._suspects, key=lambda each: each.doubts):
            if suspect.key not in self._settled and self.world.operations[suspect.done.route.key].recipes:
                self._suspects.remove(suspect)
                return self._read_back(suspect.key, suspect.done)
        return None

    def _read_back(self, key: object, done: Done) -> Script[None]:
        subject = None if done.ok else self._subjects.get(done.route)
        recipe, pause = (done, _FOR_JOBS) if done.ok else (self.stager.recipes(done.route)[0], 0)
        subject = subject or (yield from self.rounds.subject(recipe, pause))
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
