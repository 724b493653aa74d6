"""Sends a request again on its own, where the log does not show whether an error is that request's."""

from collections import Counter, deque
from dataclasses import dataclass
from itertools import chain

from msgspec.structs import replace

from resthound.model.logs import LOG_DELAY
from resthound.tester.brief import Brief
from resthound.tester.compose.composer import Composer
from resthound.tester.log_watch import LogWatch
from resthound.tester.scripts.script import Script
from resthound.tester.strategies.strategy import Share, Strategy
from resthound.tester.world.drafts import Done, Draft
from resthound.triage.logs.errors import has_stack, masked_among, signature
from resthound.triage.logs.joining import Joined
from resthound.triage.logs.noise import GRACE

_NOTE = "sent again on its own, to see what it logs"
_REMEMBERED = 28  # requests
_LOOK_EVERY = 4  # replies, for errors behind a success
_LATER = 8  # replies after which those that were under way with a success have come too
_REPEATS = 3  # of a success, which the analysis needs to rule out a coincidence
_TRIALS = 4  # sightings of an error whose suspects are repeated, if none of them proves to log it
_SLOW = 2.0  # seconds; such a request is not worth holding all others back for


@dataclass
class Isolating(Strategy):
    brief: Brief
    composer: Composer
    share: Share

    def __post_init__(self) -> None:
        self._open: deque[Done] = deque(maxlen=_REMEMBERED)
        # The signatures of errors: for which a failure was repeated, and which need no success repeated.
        self._tried: set[str] = set()
        self._settled: set[str] = set()
        self._trials: Counter[str] = Counter()

    def on_reply(self, done: Done) -> Script[None] | None:
        watch, draft = self.brief.logs, done.draft
        if watch is None or self.share.left <= 0:
            return None
        # An experiment would be spoiled by a request that it did not plan.
        if draft.note != _NOTE and not (draft.part or draft.injection) and done.exchange.seconds < _SLOW:
            self._open.append(done)
        errors = watch.errors_since(self._open[0].exchange.started) if self._open else []
        looks = done.id % _LOOK_EVERY == 0 and any(signature(one) not in self._settled for one in masked_among(errors))
        if not errors or not (done.cause or looks):
            return None
        joined = watch.joined()
        failures = [each for each in self._open if each.cause and self._is_unsure(each, joined)]
        successes = self._suspects(joined)
        for each in (*failures, *chain(*successes.values())):
            if each in self._open:
                self._open.remove(each)
        return self._repeat(watch, failures, successes) if failures or successes else None

    def _is_unsure(self, failure: Done, joined: Joined) -> bool:
        """An error that comes for the first time may be one that the server logs anyway."""
        own, doubtful = joined.records.get(failure.id, []), joined.doubtful.get(failure.id, [])
        doubtful = [record for record in doubtful if signature(record) not in joined.background]
        new = {signature(record) for record in own if has_stack(record)} - self._tried
        self._tried |= new
        if any(map(has_stack, own)):
            return bool(new) and failure.id in joined.by_time
        return any(map(has_stack, doubtful)) or (bool(doubtful) and not own)

    def _suspects(self, joined: Joined) -> dict[str, list[Done]]:
        """The successes around a new stack that no failure or refusal can have logged."""
        around = {each: masked_among(joined.doubtful.get(each.id, ())) for each in self._open}
        refused = (each.id for each in self._open if not each.ok and each.id not in joined.by_time)
        self._settled |= {signature(one) for number in refused for one in masked_among(joined.records.get(number, ()))}
        explained = {record for each, records in around.items() if not each.ok for record in records}
        later = {record for records in list(around.values())[-_LATER:] for record in records}
        known = {each.id for each in self._open}
        # An error that may be of a request which is no longer at hand must wait for its next sighting.
        elsewhere = {record for number, records in joined.doubtful.items() if number not in known for record in records}
        undecided = explained | later | elsewhere
        due = {signature(one): one for records in around.values() for one in records if one not in undecided}
        found = {
            kind: [each for each, records in around.items() if record in records]
            for kind, record in due.items()
            if kind not in self._settled
        }
        self._settled |= found.keys()
        return found

    def _repeat(self, watch: LogWatch, failures: list[Done], successes: dict[str, list[Done]]) -> Script[None]:
        for failure in failures:
            yield _marked(failure.draft)
        watch.attentive = True
        try:
            for kind, suspects in successes.items():
                self._trials[kind] += 1
                # The request that logged it may have been under way still, and so not among the suspects.
                if not (yield from self._one_logs(watch, kind, suspects)) and self._trials[kind] < _TRIALS:
                    self._settled.discard(kind)
        finally:
            watch.attentive = False

    def _one_logs(self, watch: LogWatch, kind: str, suspects: list[Done]) -> Script[bool]:
        """Whether a suspect logs the error every time. The pause before each repeat is the control."""

        def count_since(moment: float) -> int:
            return sum(signature(record) == kind for record in watch.errors_since(moment))

        for suspect in suspects:
            for _ in range(_REPEATS):
                again = yield replace(_marked(self.composer.again(suspect.draft)), pause=LOG_DELAY)
                if not again:
                    break
                logged = count_since(again.exchange.started)
                if count_since(again.exchange.started - LOG_DELAY + 2 * GRACE) > logged:
                    return False
                if not logged:
                    break
            else:
                return True
        return False


def _marked(draft: Draft) -> Draft:
    return replace(draft, choices=(), note=_NOTE)
