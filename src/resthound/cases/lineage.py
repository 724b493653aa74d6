"""Steps as fresh data needs them: an id that the run itself made comes from the request that made it.

The tester may have read such an id from a list, or guessed it. On fresh data neither finds anything.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from resthound.cases.postings import Postings
from resthound.cases.shortest import identities
from resthound.model.http import Exchange
from resthound.model.slots import Location, Slot, walk
from resthound.model.steps import Ref, Step
from resthound.spec.names import is_about, owner_of
from resthound.store.reader import Recording


class Lineage:
    def __init__(self, recording: Recording, exchanges: Iterable[Exchange] | None = None) -> None:
        """By default it observes all of the recording's exchanges."""
        self._recording = recording
        self._makers = Postings()  # by id
        self._made_by = lru_cache(maxsize=1024)(lambda number: _made(recording.exchange(number)))
        self._writes: set[int] = set()
        self.step = lru_cache(maxsize=512)(self._step)
        for exchange in recording.exchanges() if exchanges is None else exchanges:
            self.observe(exchange)

    def observe(self, exchange: Exchange) -> None:
        if exchange.request.method != "GET":
            self._writes.add(exchange.id)
        for value, _, _ in _made(exchange):
            self._makers.add(value, exchange.id)

    def _sources(self, value: Any, before: int) -> Iterator[tuple[str, Ref]]:
        """The collection and the place of each creation that gave this id."""
        for maker in self._makers.before(str(value), before) if _is_id(value) else ():
            yield from ((collection, ref) for made, collection, ref in self._made_by(maker) if made == str(value))

    def _step(self, number: int) -> Step | None:
        step = self._recording.step(number)
        if step is None:
            return None
        recorded = step.refs if step.part else identities(step)  # an experiment takes only what it needs
        refs = {slot: ref for slot, ref in recorded.items() if not _is_coincidence(_noun(step, slot), ref)}
        for slot, value in walk(step.values):
            for collection, ref in self._sources(value, number):
                # A number within a parent, such as an issue's in its repository, may equal the id of another issue.
                known = slot in refs and refs[slot].slot.name != ref.slot.name and self._is_made(refs[slot], collection)
                if not known and is_about(_noun(step, slot), collection):
                    refs[slot] = ref
        # A write that no longer supplies a value may still have set the scene.
        scene = {ref.exchange for ref in recorded.values()} - {ref.exchange for ref in refs.values()}
        return replace(step, refs=refs, after=(*step.after, *sorted(scene & self._writes)))

    def _is_made(self, ref: Ref, collection: str) -> bool:
        return ref.exchange in self._writes and _collection(self._recording.exchange(ref.exchange)) == collection


def _made(exchange: Exchange) -> list[tuple[str, str, Ref]]:
    """The ids in a creation's reply, each with its collection and its place."""
    if exchange.request.method != "POST" or not exchange.response or not exchange.succeeded:
        return []
    collection, body = _collection(exchange), exchange.response.json()
    return [
        (str(value), collection, Ref(exchange.id, Slot.of(Location.BODY, name)))
        for name, value in (body.items() if isinstance(body, dict) else ())
        if (owner := owner_of(name)) is not None and _is_id(value) and (not owner or is_about(owner, collection))
    ]


def _collection(exchange: Exchange) -> str:
    return exchange.request.path.rstrip("/").rpartition("/")[2]


def _is_coincidence(noun: str, ref: Ref) -> bool:
    """The id of one kind of thing was tried for another, and happened to fit."""
    source = owner_of(ref.slot.name)
    return bool(noun and source) and not is_about(source or "", noun)


def _is_id(value: Any) -> bool:
    return type(value) in (int, str)


def _noun(step: Step, slot: Slot) -> str:
    """What a slot identifies: `/pets/{id}` and `pet_id` both name pets."""
    before, found, _ = step.operation.partition(f"/{{{slot.name}}}")
    if slot.location is Location.PATH and found:
        return before.rpartition("/")[2]
    return owner_of(slot.name) or ""
