"""The requests that were sent, by id, and the cases that they form."""

from collections import deque
from collections.abc import Iterable

from resthound.tester.world.drafts import Done, Sent
from resthound.tester.world.resources import Resource

_LONG_CASE = 20  # from here on a case grows only by what supplies its values


class History:
    def __init__(self) -> None:
        self._sent: dict[int, Sent] = {}

    def add(self, done: Done) -> None:
        self._sent[done.id] = Sent(done.id, done.draft, done.ok, done.ended, done.made)

    def get(self, exchange: int) -> Sent | None:
        return self._sent.get(exchange)

    def find(self, exchanges: Iterable[int]) -> list[Sent]:
        """Those of them that are still kept."""
        return [self._sent[number] for number in exchanges if number in self._sent]

    def creation(self, resource: Resource | None) -> Sent | None:
        return self.get(resource.birth.exchange) if resource and resource.birth else None

    def of_target(self, sent: Sent) -> list[Sent]:
        """What made, and then changed, the resource that the request's path names."""
        target = sent.draft.target
        creation = self.creation(target)
        if target is None or creation is None or creation.id == sent.id:
            return []
        return [creation, *self.find(target.changes_before(sent.id))]

    def case(self, last: Sent, *, changes: bool = True, after: bool = True) -> list[Sent]:
        """The exchanges that set the stage for this one, in order, and then this one."""
        found = {last.id: last}
        pending = deque([last])
        while pending:
            sent = pending.popleft()
            needed = sent.draft.prerequisites(sent.id, changes=changes and len(found) < _LONG_CASE, after=after)
            for earlier in self.find(needed):
                if earlier.id not in found and earlier.id < sent.id:
                    found[earlier.id] = earlier
                    pending.append(earlier)
        return [found[number] for number in sorted(found)]

    def keep_only(self, exchanges: Iterable[int]) -> list[Sent]:
        """Keeps these, and whatever gave them their values. Returns all that is kept."""
        kept: dict[int, Sent] = {}
        pending = self.find(exchanges)
        for sent in pending:
            if sent.id not in kept:
                kept[sent.id] = sent
                pending += self.find(sent.draft.prerequisites(sent.id, changes=False, after=False))
        self._sent = kept
        return list(kept.values())
