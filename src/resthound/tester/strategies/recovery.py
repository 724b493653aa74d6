"""Notices when the server has died, or now refuses everything, and undoes the cause if it can."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from resthound.model.http import Exchange, NoResponse, Silence
from resthound.model.slots import BODY, walk
from resthound.model.steps import Intent, Step
from resthound.model.text import one_line
from resthound.net.lapses import TURNED_AWAY
from resthound.spec.routes import Role
from resthound.tester.brief import Notes
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.policy import Policy
from resthound.tester.scheduler import Scheduler
from resthound.tester.scripts.script import Script
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.tuning import Mechanism, Tuning
from resthound.tester.vocabulary import OPPOSITES
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.world import World

# How many refusals in a row, from different operations, raise the alarm.
_ALARM = {401: 3, 403: 6, 423: 3, 502: 4, 503: 1}
_PAUSES = (0.0, 0.3, 1, 2, 4, 8)  # seconds before each look at a silent server: time for a supervisor to restart it
_TIME_OUTS = 10
_GUILTY = 3  # deaths with an operation among several in flight, after which it is sent no more


@dataclass
class Recovery(Strategy):
    """Reads and writes are watched apart, as a server in maintenance may refuse only writes."""

    tuning: Tuning
    world: World
    composer: Composer
    policy: Policy
    scheduler: Scheduler
    notes: Notes

    def __post_init__(self) -> None:
        self._refusals: dict[bool, dict[str, Done]] = {False: {}, True: {}}
        self._canaries: dict[bool, deque[Done]] = {False: deque(maxlen=12), True: deque(maxlen=12)}
        self._writes: deque[Done] = deque(maxlen=12)
        self._answered: Done | None = None
        self._false_alarms = 0
        self._time_outs = 0
        self._suspicion: Counter[str] = Counter()

    def on_reply(self, done: Done) -> Script[None] | None:
        """A script that must run before anything else, if there is cause for one."""
        if done.draft.intent is Intent.UPKEEP:
            return None
        writing, status, outcome = done.route.role is not Role.READ, done.exchange.status, done.exchange.outcome
        if isinstance(outcome, NoResponse):
            if outcome.reason is Silence.TIMEOUT and self._answered is None:
                self._note_time_out()
            return None if outcome.reason is Silence.ABANDONED else self._check_alive(done)
        self._answered = done
        if done.draft.intent is Intent.CREDENTIALS or done.draft.injection:
            return None
        if done.ok:
            self._refusals[writing].clear()
            self._writes.extend([done] if writing else [])
            repeatable = not writing or (done.made is not None and done.draft.invented)
            if repeatable and done.draft.intent is Intent.VALID and done.exchange.seconds < 1:
                self._canaries[writing].append(done)
        elif status in _ALARM and self.tuning.uses(Mechanism.RECOVERY):
            streak = self._refusals[writing]
            streak.setdefault(done.route.key, done)
            others = self._refusals[not writing] if status == 401 else {}  # a lost login stops reads and writes alike
            alike = [each for each in (*streak.values(), *others.values()) if each.exchange.status == status]
            alike.sort(key=lambda each: each.id)
            if len(alike) >= _ALARM[status] + min(self._false_alarms, 6):
                streak.clear()
                others.clear()
                return self._check_refusals(alike, writing)
        return None

    def on_death(self, suspects: Sequence[tuple[Exchange, Step | None]], remark: str) -> None:
        """From a supervisor, which restarts the server before a request of ours could find it down."""
        alone, keys = len(suspects) == 1, {step.operation for _, step in suspects if step}
        if not keys or any(self._suspicion[key] < _GUILTY for key in keys):
            self.notes.remarks.append(remark)
        self.notes.crashes += [exchange.id for exchange, _ in suspects if alone]
        for key in sorted(keys):
            self._suspicion[key] += _GUILTY if alone else 1
            if self._suspicion[key] >= _GUILTY:
                self.scheduler.drop(self.world.routes[key], "it brought the server down")

    def _note_time_out(self) -> None:
        """A server that has never answered would otherwise cost a whole time-out for each request of the budget."""
        self._time_outs += 1
        if self._time_outs == _TIME_OUTS:
            self.notes.remarks.append(f"The first {_TIME_OUTS} requests all timed out, so the run ended.")
            for route in filter(self.policy.may_send, self.world.routes.values()):
                self.scheduler.drop(route, "the server answered no request in time; see --timeout")

    def _canary(self, writing: bool) -> Draft | None:
        """A request that worked and should again, with as little in its path as possible."""
        live = [done for done in self._canaries[writing] if done.draft.is_live() and self.policy.may_send(done.route)]
        best = min(reversed(live), key=lambda done: len(done.route.variables), default=None)
        if best is None:
            return None
        return replace(self.composer.again(best.draft), intent=Intent.UPKEEP, note="is all well?")

    def _check_alive(self, silent: Done) -> Script[None]:
        outcome = silent.exchange.outcome
        assert isinstance(outcome, NoResponse)
        arrived = outcome.reason is not Silence.UNREACHABLE
        culprit, before = silent if arrived else self._answered, self._answered
        canary = self._canary(False) or self._canary(True)
        if culprit is None or (canary is None and arrived):
            self.notes.stopped = None if arrived else f"cannot reach the server: {outcome.detail}"
            return
        canary = canary or replace(culprit.draft, intent=Intent.UPKEEP, choices=(), part=None)
        for look, pause in enumerate(_PAUSES):
            done = yield replace(canary, pause=pause)
            if done is None or done.exchange.response is not None:
                if look:
                    self.notes.crashes.append(culprit.id)
                    self.notes.remarks.append(f"The server went down after {_name(culprit)}, and came back.")
                    self.scheduler.drop(culprit.route, "it brought the server down")
                return
        self.notes.crashes.append(culprit.id)
        self.notes.stopped = f"the server stopped answering after {_name(culprit)}"
        if arrived and before and before.route.role is not Role.READ:  # a process can die after it has answered
            self.notes.stopped += f", or after {_name(before)}, which it had just answered"

    def _check_refusals(self, refused: list[Done], writing: bool) -> Script[None]:
        first, status = refused[0], refused[0].exchange.status
        canary = self._canary(writing) or (self._canary(not writing) if status == 401 else None)
        for _ in range(2 if status in TURNED_AWAY else 1):  # the first makes the sender log in again
            done = (yield canary) if canary else None
            refused += [done] if done else []
            if canary is None or done is None or done.exchange.status != status:
                self._false_alarms += canary is not None
                return
        suspects = [each for each in reversed(self._writes) if each.id < first.id][:3]
        for suspect in suspects:
            for remedy in self._remedies(suspect):
                undone = yield replace(remedy, intent=Intent.UPKEEP, note=f"undoes request {suspect.id}", choices=())
                done = (yield self._canary(writing) or canary) if undone and undone.ok and canary else None
                if done and done.exchange.status != status:
                    self.notes.casualties += [each.id for each in refused]
                    self.scheduler.drop(suspect.route, f"it made the server answer {status} to other requests")
                    self.notes.remarks.append(f"After {_name(suspect)} the server answered {status}. That was undone.")
                    return
        yield from self._wait_or_give_up(canary, status, writing, suspects)

    def _wait_or_give_up(self, canary: Draft | None, status: int, writing: bool, suspects: list[Done]) -> Script[None]:
        for pause in _PAUSES[1:] if status >= 500 else ():
            done = (yield replace(canary, pause=pause)) if canary else None
            if done is None or done.exchange.status != status:
                return
        since = f" since {_name(suspects[0])}" if suspects else ""
        read = self._canary(False) if writing else None
        done = (yield read) if read else None
        if done is None or not done.ok or status == 401:
            self.notes.stopped = f"the server has answered {status} to everything{since}"
            return
        self.notes.remarks.append(f"The server has answered {status} to every write{since}, so only reads went on.")
        for route in self.world.routes.values():
            if route.role is not Role.READ:
                self.scheduler.drop(route, f"the server answered {status} to every write")

    def _remedies(self, suspect: Done) -> Iterator[Draft]:
        draft, route = suspect.draft, suspect.route
        flipped = draft
        for slot, value in walk(draft.values):
            flipped = flipped.with_literal(slot, not value) if isinstance(value, bool) else flipped
        if flipped is not draft:
            yield flipped
        holder, _, verb = route.shape.rpartition("/")
        opposites = [*self.world.by_shape.get(f"{holder}/{OPPOSITES.get(verb)}", ())]
        opposites += [
            r for r in self.world.by_shape[route.shape] if (r.role is Role.DELETE) != (route.role is Role.DELETE)
        ]
        for other in opposites:
            if other.role is not Role.READ and self.policy.may_send(other):
                yield self.composer.compose(other, Wish(suspect.touched(), template=draft.values))
        for reader in self.world.by_shape[route.shape]:  # put back what it said before
            earlier = [each for each in self.world.operations[reader.key].recipes if each.id < suspect.id]
            response = earlier[-1].exchange.response if earlier and reader.operation.method == "GET" else None
            if response and isinstance(before := response.json(), dict) and BODY in draft.values:
                yield draft.with_literal(BODY, before)


def _name(done: Done) -> str:
    note = f" ({done.draft.note})" if done.draft.note else ""
    return f"request {done.id}, {done.exchange.request.method} {one_line(done.exchange.request.path, 120)}{note}"
