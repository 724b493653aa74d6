"""Tells a request that would show nothing new: the same was sent before, and no write has succeeded since."""

from resthound.model.steps import Intent
from resthound.spec.routes import Role
from resthound.tester.world.drafts import Done, Draft

_MOST_REMEMBERED = 50_000
_MOST_SKIPPED = 8  # in a row. A small API runs out of new requests, and time alone can change an answer


class Repeats:
    def __init__(self) -> None:
        self._sent: set[int] = set()
        self._refused: set[int] = set()  # spoiled requests that were malformed, whatever the server holds
        self._skipped = 0

    def is_needless(self, draft: Draft) -> bool:
        key = _key(draft)
        on_purpose = draft.part is not None or draft.intent is Intent.SEQUENCE
        needless = not on_purpose and (key in self._sent or key in self._refused) and self._skipped < _MOST_SKIPPED
        self._skipped = self._skipped + 1 if needless else 0
        return needless

    def learn(self, done: Done) -> None:
        if done.ok and done.route.role is not Role.READ:
            self._sent.clear()
        elif done.exchange.status not in (0, 401, 403, 429, 502, 503):  # those may pass
            is_malformed = done.draft.mutated and done.exchange.status in (400, 422)
            known = self._refused if is_malformed else self._sent
            if len(known) < _MOST_REMEMBERED:
                known.add(_key(done.draft))


def _key(draft: Draft) -> int:
    values = frozenset((slot, repr(value)) for slot, value in draft.values.items())
    return hash((draft.route.key, values, draft.media_type, draft.raw_body, draft.identity))
