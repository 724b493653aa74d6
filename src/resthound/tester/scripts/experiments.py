"""Sends requests as the parts of an experiment, so that a check can judge them together."""

from dataclasses import dataclass
from itertools import count

from msgspec.structs import replace

from resthound.model.steps import Intent, Part
from resthound.tester.compose.composer import Composer
from resthound.tester.scripts.rerun import Rerun
from resthound.tester.scripts.script import Script
from resthound.tester.world.drafts import Done, Draft, Sent
from resthound.tester.world.world import World

_LONGEST_SET_UP = 5  # requests that make a resource's parents anew


class Experiment:
    """Without a number its requests are not marked, as suits a first look whose findings are yet to be repeated."""

    def __init__(self, number: int | None, kind: str, about: str) -> None:
        self._number, self.kind, self.about = number, kind, about
        self.sent: list[tuple[str, Done]] = []  # each with its role

    def marked(self, draft: Draft, role: str) -> Draft:
        """It is not sent as plainly valid, so that it becomes no recipe and a refusal teaches no rule."""
        part = None if self._number is None else Part(self._number, self.kind, role, self.about)
        intent = Intent.SEQUENCE if draft.intent is Intent.VALID else draft.intent
        return replace(draft, part=part, intent=intent, choices=())

    def send(self, draft: Draft | None, role: str, *, pause: float = 0) -> Script[Done | None]:
        done = (yield replace(self.marked(draft, role), pause=pause)) if draft else None
        if done:
            self.sent.append((role, done))
        return done


@dataclass
class Experiments:
    world: World
    composer: Composer

    def __post_init__(self) -> None:
        self._numbers = count(1)

    def begin(self, kind: str, about: str = "") -> Experiment:
        return Experiment(next(self._numbers), kind, about)

    def survey(self, kind: str = "", about: str = "") -> Experiment:
        return Experiment(None, kind, about)

    def afresh(self, original: Sent, *, new_parents: bool = False, identity: str | None = None) -> Script[Draft | None]:
        """An earlier request with new names, not yet sent. What it builds on is made anew if it is gone, or wanted."""
        rerun = Rerun(self.composer, Intent.SEQUENCE, identity)
        set_up = [each for each in self.world.history.case(original, changes=False, after=False)[:-1] if each.made]
        if (new_parents or not original.draft.is_live()) and len(set_up) <= _LONGEST_SET_UP:
            yield from rerun.steps(set_up)
        draft = rerun.draft(original.draft)
        return replace(draft, after=()) if draft.is_live() else None
