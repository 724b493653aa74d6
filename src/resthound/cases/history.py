"""What each request of a recording depends on: the suppliers of its ids, equal values, and stored data."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from resthound.cases.lineage import Lineage
from resthound.cases.plans import Recorded
from resthound.cases.postings import Postings
from resthound.cases.shortest import sent_at_once
from resthound.model.http import SAFE_METHODS, Exchange
from resthound.model.slots import BODY, Location, Slot, Values, value_at, walk
from resthound.model.steps import Step
from resthound.spec.templates import VARIABLE
from resthound.store.reader import Recording

_MOST_VALUES = 60  # of one request, in the index of equal values
_MOST_LOOKED_AT = 300  # earlier writes, in search of those that filled a list
_DISTINCTIVE = 6  # characters, from which a text in a reply is taken to come from the write that sent it


class History:
    """Follows a recording that is still being written, as far as the last `catch_up`."""

    def __init__(self, recording: Recording, adapt: Callable[[Step], Step] = lambda step: step) -> None:
        self._recording, self._adapt = recording, adapt
        self._lineage = Lineage(recording, ())
        self.step = lru_cache(maxsize=512)(self._step)
        self._own = recording.settings.get("source") == "test"
        self.last = 0
        self.writes: list[int] = []  # those that may have taken effect
        self._by_subject, self._by_value, self._served = Postings(), Postings(), Postings()
        self._experiments: dict[int, list[int]] = {}
        self.catch_up()

    def catch_up(self) -> None:
        self._experiments = self._recording.experiments()
        for exchange in self._recording.after(self.last).exchanges():
            self.last = exchange.id
            self._lineage.observe(exchange)
            if exchange.succeeded:
                self._served.add(_address(exchange), exchange.id)
            may_have_written = exchange.request.method not in SAFE_METHODS and (
                exchange.succeeded or exchange.status >= 500
            )
            if may_have_written and (not self._own or self.step(exchange.id)):  # our logins have no steps
                self._add_write(exchange)

    def _add_write(self, exchange: Exchange) -> None:
        self.writes.append(exchange.id)
        step = self.step(exchange.id)
        for subject in self._subjects(step) if step else ():
            self._by_subject.add(subject, exchange.id)
        if exchange.succeeded:
            for name, value in _scalars(exchange, step):
                self._by_value.add((name, value), exchange.id)
                if isinstance(value, str) and len(value) >= _DISTINCTIVE:
                    self._by_value.add(value, exchange.id)

    def _step(self, number: int) -> Step | None:
        step = self._lineage.step(number)
        return step and self._adapt(step)

    def recorded(self, number: int, *, needed: bool = True) -> Recorded:
        return Recorded(self._recording.exchange(number).as_meant(), self.step(number), needed)

    def is_write(self, number: int) -> bool:
        place = bisect_left(self.writes, number)
        return self.writes[place : place + 1] == [number]

    def companions(self, number: int) -> Sequence[int]:
        """All the requests of its experiment, which a check judges together, or of those sent at once with it."""
        step = self.step(number)
        if step and step.part:
            return self._experiments.get(step.part.experiment, ())
        return sent_at_once(self.step, number) if step and step.batch else ()

    def chain(
        self, numbers: Iterable[int], *, after: bool = False, without: Collection[int] = (), limit: int | None = None
    ) -> list[int]:
        """These with the suppliers of their ids, and with `after` also with what they followed. Stops past `limit`."""
        found: set[int] = set()
        pending = list(numbers)
        while pending and (limit is None or len(found) <= limit):
            number = pending.pop()
            if number not in found and number not in without:
                found.add(number)
                if step := self.step(number):
                    pending += [ref.exchange for ref in step.refs.values()]
                    pending += [*step.after, *self.companions(number)] if after else ()
        return sorted(found)

    def equal_values(self, number: int) -> list[tuple[int, str | int | float]]:
        """Earlier writes that stored one of its values under the same name, with that value. The rarest first."""
        recorded = self.recorded(number)
        found = []
        for name, value in _scalars(recorded.exchange, recorded.step):
            if earlier := self._by_value.before((name, value), number):
                found.append((len(earlier), earlier[-1], value))
        return [(write, value) for _, write, value in sorted(found, key=lambda each: each[:2])]

    def touching(self, number: int) -> list[int]:
        """Earlier writes to what it names, to what its set-up made, and to whatever those writes made in turn."""
        step = self.step(number)
        pending = [*(self._subjects(step) if step else ()), *self.chain([number])]
        found = {each for each in (step.after if step else ()) if self.is_write(each)}
        while pending:
            fresh = [each for each in self._by_subject.before(pending.pop(), number) if each not in found]
            found.update(fresh)
            pending += fresh
        return sorted(found)

    def filling(self, number: int) -> list[int]:
        """For the read of a list: the latest writes of each kind to that list and its items."""
        request, latest = self._recording.exchange(number).request, dict[str, list[int]]()
        if request.method in SAFE_METHODS:
            writes = self.writes_before(number) if self.reads_everything(number) else self.touching(number)
            for each in map(self._recording.exchange, writes[-_MOST_LOOKED_AT:]):
                if each.succeeded and request.path in (each.request.path, each.request.path.rpartition("/")[0]):
                    latest.setdefault(each.request.method, []).append(each.id)
        return [each for some in latest.values() for each in some[-2:]]

    def on_the_same(self, number: int) -> list[int]:
        """Earlier writes to the very resources that it names, of those that the run made."""
        step = self.step(number)
        made = [each for each in (self._subjects(step) if step else ()) if isinstance(each, int)]
        return sorted({write for each in made for write in self._by_subject.before(each, number)})

    def shown_in_reply(self, number: int) -> list[int]:
        """Earlier writes whose texts came back in its reply."""
        response = self._recording.exchange(number).response
        values = (value for _, value in walk({BODY: response.json()})) if response else ()
        found = (self._by_value.before(value, number) for value in values if isinstance(value, str))
        return sorted({writes[-1] for writes in found if writes})

    def since_served(self, number: int) -> list[int]:
        """The writes since this method and path last got a 2xx: if stored data broke it, one of them stored that."""
        served = self._served.before(_address(self._recording.exchange(number)), number)
        return self.writes[bisect_left(self.writes, served[-1] if served else 0) : bisect_left(self.writes, number)]

    def writes_before(self, number: int) -> Sequence[int]:
        return self.writes[: bisect_left(self.writes, number)]

    def reads_everything(self, number: int) -> bool:
        """Whether it is a read of no resource in particular, so that any write may bear on it."""
        step = self.step(number)
        return step is not None and step.operation.partition(" ")[0] in SAFE_METHODS and not path_slots(step)

    def names_shared_data(self, number: int) -> bool:
        step = self.step(number)
        if step is None or self.reads_everything(number):
            return True
        return any(not isinstance(subject, int) for subject in self._subjects(step))

    def rests_on_shared_data(self, number: int) -> bool:
        """Whether it or its set-up meets data that the set-up does not make."""
        return any(map(self.names_shared_data, self.chain([number])))

    def _subjects(self, step: Step) -> Iterator[Hashable]:
        """What a request is about: the write that made it, or else its name. Of a path, only the innermost part."""
        for slot in (*path_slots(step)[-1:], *(slot for slot in step.refs if slot.location is not Location.PATH)):
            ref = step.refs.get(slot)
            if ref and self.is_write(ref.exchange):
                yield ref.exchange
            elif ref or slot not in step.invented:
                yield str(value_at(step.values, slot))


def path_slots(step: Step) -> list[Slot]:
    return [Slot.of(Location.PATH, name) for name in VARIABLE.findall(step.operation)]


def without_inputs(step: Step, values: Values, slots: Collection[Slot]) -> Step:
    """The step with other values, and with no references in those slots."""
    refs = {slot: ref for slot, ref in step.refs.items() if not any(map(slot.within, slots))}
    return replace(step, values=values, refs=refs)


def _address(exchange: Exchange) -> tuple[str, str]:
    return exchange.request.method, exchange.request.path


def _scalars(exchange: Exchange, step: Step | None) -> list[tuple[str, str | int | float]]:
    """What a write may have stored. A path's last value counts, as the name of what a PUT makes."""
    if exchange.request.method in SAFE_METHODS:
        return []
    values = step.values if step else {BODY: exchange.request.json()}
    own = [slot for slot in path_slots(step)[-1:] if slot not in step.refs] if step else []
    found = (
        (slot.name, value)
        for slot, value in walk(values)
        if type(value) in (str, int, float) and (slot.location in (Location.BODY, Location.QUERY) or slot in own)
    )
    return list(dict.fromkeys(found))[:_MOST_VALUES]
