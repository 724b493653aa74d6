"""Sends requests as the parts of an experiment, so that a check can judge them together."""

from dataclasses import dataclass
from itertools import count

from msgspec.structs import replace

from resthound.checks.findings import Observation, Observations
from resthound.checks.writes.roles import SET_UP
from resthound.model.steps import Intent, Part
from resthound.spec.routes import Role
from resthound.tester.brief import Notes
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

    @property
    def is_survey(self) -> bool:
        return self._number is None

    def observations(self) -> Observations:
        """As its check will see them."""
        return Observations((observed(role, done) for role, done in self.sent), self.about)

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


def observed(role: str, done: Done) -> Observation:
    return Observation(role, done.route.key, done.draft.values, done.exchange)


@dataclass
class Experiments:
    notes: Notes
    world: World
    composer: Composer

    def __post_init__(self) -> None:
        self._numbers = count(1)

    def begin(self, kind: str, about: str = "") -> Experiment:
        return Experiment(next(self._numbers), kind, about)

    def survey(self, kind: str = "", about: str = "") -> Experiment:
        return Experiment(None, kind, about)

    def suspect(self, check: str, kind: str, operation: str, trial: str, about: str = "") -> Experiment:
        """The experiment that repeats what a first look found. `trial` says what was tried, alike in every run."""
        self.notes.sound[operation, f"{check}:{kind}:{trial}"] = False
        return self.begin(f"{check}:{kind}:{trial}", about)

    def note_sound(self, check: str, kind: str, operation: str, trial: str) -> None:
        """A first look had the right answer. So if a later build fails the same trial, its fault is new."""
        self.notes.sound.setdefault((operation, f"{check}:{kind}:{trial}"), True)

    def afresh(
        self,
        original: Sent,
        *,
        new_parents: bool = False,
        identity: str | None = None,
        within: Experiment | None = None,
    ) -> Script[Draft | None]:
        """An earlier request with new names, not yet sent. What it builds on is made anew if it is gone, or wanted.

        `within` an experiment, the changes that it followed are made again too.
        """
        rerun, history = Rerun(self.composer, Intent.SEQUENCE, identity), self.world.history
        set_up = [each for each in history.case(original, changes=False, after=False)[:-1] if each.made]
        changed = [each for each in history.case(original)[:-1] if each.ok and each.route.role is not Role.READ]
        set_up = changed if within and len(changed) <= _LONGEST_SET_UP else set_up
        if (new_parents or not original.draft.is_live()) and len(set_up) <= _LONGEST_SET_UP:
            for each in set_up:
                done = yield from rerun.step(each, within.marked(rerun.draft(each.draft), SET_UP) if within else None)
                if done is None or (each.made and not done.made):
                    break
        draft = rerun.draft(original.draft)
        return replace(draft, after=()) if draft.is_live() else None
