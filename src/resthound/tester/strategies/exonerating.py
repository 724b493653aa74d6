"""Finds which of the requests that a crash cut off together had caused it, by sending each again on its own."""

from dataclasses import dataclass

from msgspec.structs import replace

from resthound.model.http import Silence
from resthound.model.steps import Intent
from resthound.tester.brief import Notes
from resthound.tester.scripts.script import Script
from resthound.tester.strategies.strategy import Share, Strategy
from resthound.tester.world.drafts import Done

_NOTE = "sent again on its own, to see whether it brings the server down"


@dataclass
class Exonerating(Strategy):
    notes: Notes
    share: Share

    def __post_init__(self) -> None:
        self._together: list[Done] = []

    def on_reply(self, done: Done) -> Script[None] | None:
        draft = done.draft
        if not _is_cut_off(done) or draft.note == _NOTE or draft.intent is Intent.UPKEEP:
            return None
        if not any(_overlap(done, other) for other in self._together):
            self._together = []
        self._together.append(done)
        # The script starts once nothing is in flight, and by then the list is whole.
        return self._repeat(self._together) if len(self._together) == 2 and self.share.left > 0 else None

    def _repeat(self, together: list[Done]) -> Script[None]:
        """If none does it alone, it may take them all, and none is cleared."""
        answered, fatal = [], []
        for done in together:
            if not (done.draft.part or done.draft.injection):  # an experiment's request means nothing out of its place
                again = yield replace(done.draft, choices=(), note=_NOTE)
                fatal += [done.id] if again and _is_cut_off(again) else []
                answered += [done.id] if again and not again.exchange.silence else []
        if fatal and answered:
            self.notes.casualties += answered
            self.notes.crashes += [number for number in fatal if number not in self.notes.crashes]


def _is_cut_off(done: Done) -> bool:
    return (silence := done.exchange.silence) is not None and silence.reason is Silence.DROPPED


def _overlap(one: Done, other: Done) -> bool:
    first, second = sorted((one.exchange, other.exchange), key=lambda each: each.started)
    return second.started < first.started + first.seconds
