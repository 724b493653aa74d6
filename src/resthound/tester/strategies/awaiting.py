"""After a 202, reads the job until it is over, so that what it makes can be used."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from resthound.model.slots import Slot
from resthound.model.steps import Intent
from resthound.net.pacing import retry_after
from resthound.spec.names import squashed, words
from resthound.spec.routes import Role, Route
from resthound.tester.brief import Clock
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.policy import Policy
from resthound.tester.scheduler import Scheduler
from resthound.tester.scripts.script import Script
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.vocabulary import JOBS, PROGRESS, UNFINISHED
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.resources import Pick
from resthound.tester.world.world import World

_JOBS_PER_OPERATION = 2
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 5.0  # seconds
_PER_JOB, _PER_RUN = 20.0, 60.0  # seconds of waiting
_MOST_READS = 10
_NOT_THERE_FOR = 3  # reads, since a job or its result may take a moment to appear


@dataclass
class Awaiting(Strategy):
    clock: Clock
    world: World
    composer: Composer
    policy: Policy
    scheduler: Scheduler

    def __post_init__(self) -> None:
        self._awaited: Counter[Route] = Counter()
        self._waited = 0.0

    def on_reply(self, done: Done) -> Script[None] | None:
        """Later jobs of an operation are waited for only while some operation is still not reached."""
        route, draft = done.route, done.draft
        if done.exchange.status != 202 or route.role is Role.READ or draft.intent is not Intent.VALID or draft.part:
            return None
        unreached = any(not (each.recipes or each.avoided) for each in self.world.operations.values())
        if self._awaited[route] >= (_JOBS_PER_OPERATION if unreached else 1) or self.clock.late:
            return None
        if (read := next(self._reads_of_job(done), None)) is None:
            return None
        self._awaited[route] += 1
        return self._wait(done, read)

    def _wait(self, start: Done, read: Draft) -> Script[None]:
        last, sent, until = start, [start.id], min(self._waited + _PER_JOB, _PER_RUN)
        for count in range(_MOST_READS):
            asked = retry_after(last.exchange.response) if last.exchange.response else None
            pause = min(asked or _FIRST_PAUSE * 2**count, _LONGEST_PAUSE) if count else 0
            if self._waited + pause > until or self.clock.late:
                return
            self._waited += pause
            # A 404 may only mean "not yet", which must not count against the id.
            intent = Intent.SEQUENCE if count < _NOT_THERE_FOR and not (count and last.ok) else Intent.VALID
            done = yield replace(read, pause=pause, awaits=True, after=tuple(sent), choices=(), intent=intent)
            if done is None:
                return
            last = done
            sent.append(done.id)
            if not (_is_under_way(done) or (done.exchange.status == 404 and count < _NOT_THERE_FOR)):
                break
        for state in self.world.operations.values() if last.ok else ():
            if not state.recipes:
                self.scheduler.revive(state)

    def _reads_of_job(self, done: Done) -> Iterator[Draft]:
        for route, given in self._addresses(done):
            if route.operation.method == "GET" and self.policy.may_send(route):
                wish = Wish(done.touched(), combination="required", given=given, identity=done.draft.identity)
                draft = self.composer.compose(route, wish)
                if all(draft.picks.get(slot) == pick for slot, pick in given.items()):
                    yield draft

    def _addresses(self, done: Done) -> Iterator[tuple[Route, dict[Slot, Pick]]]:
        """By a link in the reply, or else by an id in it."""
        if done.linked:
            yield done.linked
        records = [each for bucket in self.world.pool.records.values() for each in bucket if each.exchange == done.id]
        shown = [each for each in records if not each.shape.sent and isinstance(each.data, dict)]
        routes = [each for each in self.world.routes.values() if each.variables and each.variables[-1].context]
        for route in sorted(routes, key=lambda each: (JOBS.isdisjoint(each.variables[-1].context), len(each.shape))):
            variable = route.variables[-1]
            noun = variable.context[-1]
            for record in shown if route.is_item or words(route.shape)[-1] in PROGRESS else ():
                is_about = noun in JOBS or noun in record.shape.nouns
                for name in record.data:
                    if words(name) in ((noun, "id"), (noun,)) or (is_about and words(name) in (("id",), ("uuid",))):
                        yield route, {variable.slot: Pick(record, name)}


def _is_under_way(done: Done) -> bool:
    response = done.exchange.response
    if response is None or not done.ok:
        return False
    body = response.json()
    parts = [body, *body.values()] if isinstance(body, dict) else []
    for name, value in (field for part in parts if isinstance(part, dict) for field in part.items()):
        if name in ("done", "finished", "completed", "ready") and type(value) is bool:
            return not value
        if isinstance(value, str) and PROGRESS.intersection(words(name)[-1:]) and squashed(value) in UNFINISHED:
            return True
    return response.status == 202 or response.header("retry-after") is not None
