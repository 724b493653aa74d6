"""Runs earlier requests again so that they make new resources, the twins of those they made the first time."""

from collections.abc import Iterable

from msgspec.structs import replace

from resthound.model.steps import Intent
from resthound.spec.routes import Role
from resthound.tester.compose.composer import Composer
from resthound.tester.scripts.script import Script
from resthound.tester.world.drafts import Done, Draft, Sent
from resthound.tester.world.resources import Resource


class Rerun:
    def __init__(self, composer: Composer, intent: Intent | None = None, identity: str | None = None) -> None:
        """An `intent` or an `identity` takes the place of each request's own."""
        self._composer = composer
        self._identity = identity
        self._intent = intent
        self.twins: dict[Resource, Resource] = {}
        self.sent: list[Done] = []

    def draft(self, original: Draft) -> Draft:
        draft = self._composer.again(original, self.twins)
        after = tuple(done.id for done in self.sent)
        return replace(
            draft, intent=self._intent or draft.intent, identity=self._identity or draft.identity, after=after
        )

    def step(self, original: Sent, draft: Draft | None = None) -> Script[Done | None]:
        """Sends it again, or the given variant of it."""
        done = yield draft or self.draft(original.draft)
        if done is not None:
            self.sent.append(done)
            if original.made and done.made:
                self.twins[original.made] = done.made
        return done

    def steps(self, originals: Iterable[Sent]) -> Script[bool]:
        """False as soon as one that worked the first time does not."""
        for original in originals:
            if original.route.role is not Role.READ:
                done = yield from self.step(original)
                if done is None or (original.made and not done.made):
                    return False
        return True
