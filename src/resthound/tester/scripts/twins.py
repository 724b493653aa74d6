"""Runs earlier requests again so that they make new resources, the twins of those they made the first time."""

from collections.abc import Iterable

from msgspec.structs import replace

from resthound.model.steps import Intent
from resthound.tester.campaign import Campaign, Script
from resthound.tester.drafts import Done, Draft, Entity
from resthound.tester.routes import Role


class Rerun:
    def __init__(self, campaign: Campaign, intent: Intent | None = None) -> None:
        self._campaign = campaign
        self._intent = intent
        self.twins: dict[Entity, Entity] = {}
        self.sent: list[Done] = []

    def draft(self, original: Draft) -> Draft:
        draft = self._campaign.composer.again(original, self.twins)
        return replace(draft, intent=self._intent or draft.intent, after=tuple(self.sent))

    def step(self, original: Done, draft: Draft | None = None) -> Script[Done | None]:
        """Sends it again, or the given variant of it."""
        done = yield draft or self.draft(original.draft)
        if done is not None:
            self.sent.append(done)
            if original.made and done.made:
                self.twins[original.made] = done.made
        return done

    def steps(self, originals: Iterable[Done]) -> Script[bool]:
        """False as soon as one that worked the first time does not."""
        for original in originals:
            if original.route.role is not Role.READ:
                done = yield from self.step(original)
                if done is None or (original.made and not done.made):
                    return False
        return True


def history_of_target(done: Done) -> list[Done]:
    """What made, and then changed, the resource that the request's path names."""
    target = done.draft.target
    if target is None or target.birth is None or target.birth is done:
        return []
    return [target.birth, *target.changes_before(done.id)]
