"""Joins log records to requests: by an id, else by time where one request alone can be meant.

A record that could be another request's, or nobody's, is left out. A missing stack costs less than a wrong one.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from resthound.model.logs import LogRecord
from resthound.triage.logs.clocks import Window, windows
from resthound.triage.logs.errors import has_stack, said, signature
from resthound.triage.logs.flights import Flight, Timeline, names_path, tokens_in
from resthound.triage.logs.noise import GRACE, Noise, Sighting
from resthound.triage.logs.suspects import Debts, find_suspects

_USUAL = 3  # sightings, all during failures, that show an error to be a failure's


@dataclass(slots=True)
class Joined:
    records: dict[int, list[LogRecord]] = field(default_factory=dict)  # by exchange, in the order written
    by_time: set[int] = field(default_factory=set)  # exchanges whose errors nothing but the time ties to them
    doubtful: dict[int, list[LogRecord]] = field(default_factory=dict)  # errors that may be theirs, or not
    background: frozenset[str] = frozenset()  # the signatures of errors that mostly come with no failure
    buffered: bool = False  # the output was seen to be held back, so times of arrival were not used


def join(flights: Iterable[Flight], records: Sequence[LogRecord]) -> Joined:
    timeline = Timeline(flights)
    return _Joiner(timeline, records).result() if timeline.flights and records else Joined()


class _Joiner:
    def __init__(self, timeline: Timeline, records: Sequence[LogRecord]) -> None:
        self._all, self._records = timeline, records
        self._failures = Timeline(flight for flight in timeline.flights if flight.failed)
        self._windows = windows(records, self._failures)
        self._owners: dict[int, Flight] = {}  # by the record's position
        self._twins: defaultdict[tuple[int, int], list[Flight]] = defaultdict(list)
        for flight in self._failures.flights:
            self._twins[flight.request, flight.status].append(flight)
        self._taken: set[tuple[Flight, str]] = set()  # by signature
        self._guessed: list[Sighting] = []

    def result(self) -> Joined:
        unnamed = list(self._join_by_id())
        sightings = self._sightings([at for at in unnamed if self._records[at].is_error])
        noise = Noise(sightings, self._all.flights)
        for sighting in sightings:
            self._join_by_time(sighting, noise)
        self._join_by_twins(sightings)
        buffered = self._withdraw_contradicted(sightings)
        if not buffered:
            self._join_chatter([at for at in unnamed if not self._records[at].is_error])
        joined = Joined(buffered=buffered, background=noise.background())
        for position in sorted(self._owners, key=lambda at: ((self._windows[at] or (0,))[0], at)):
            joined.records.setdefault(self._owners[position].id, []).append(self._records[position])
        joined.by_time = {self._owners[one.position].id for one in self._guessed if one.position in self._owners}
        for sighting in sightings:
            for flight in () if sighting.position in self._owners else sighting.suspects:
                joined.doubtful.setdefault(flight.id, []).append(sighting.record)
        return joined

    def _join_by_id(self) -> Iterator[int]:
        """Gives the records that no id decides. One with another's id, where a service logs ours, is nobody's."""
        flights, records = self._all.flights, self._records
        marks = Counter(mark for flight in flights for mark in {*flight.ids, *flight.references})
        by_mark = {mark: flight for flight in flights for mark in (*flight.ids, *flight.references) if marks[mark] == 1}
        tracing = {record.service for record in records if record.trace_id in by_mark}
        numbering = {record.service for record in records if record.request_id in by_mark}
        for position, record in enumerate(records):
            named = {by_mark[token] for token in tokens_in(record) if token in by_mark}
            named = {flight for flight in named if not record.time or record.time >= flight.start}
            if len(named) == 1:
                self._owners[position] = named.pop()
            elif not (
                (record.trace_id and record.service in tracing and record.trace_id not in marks)
                or (record.request_id and record.service in numbering and record.request_id not in marks)
            ):
                yield position

    def _sightings(self, positions: list[int]) -> list[Sighting]:
        found = [
            Sighting(at, self._records[at], signature(self._records[at]), window)
            for at in positions
            if (window := self._windows[at])
        ]
        found.sort(key=lambda sighting: sighting.window)
        for with_stack in (True, False):
            alike = [sighting for sighting in found if has_stack(sighting.record) == with_stack]
            owned = ((flight, self._records[at]) for at, flight in self._owners.items())
            paid = {flight for flight, record in owned if has_stack(record) or (record.is_error and not with_stack)}
            if not with_stack:
                paid |= {flight for one in found if has_stack(one.record) for flight in one.suspects}
            find_suspects(alike, self._all, self._failures, Debts(paid), ())
            if background := Noise(alike, self._all.flights).background():
                find_suspects(alike, self._all, self._failures, Debts(paid), background)
        return found

    def _join_by_time(self, sighting: Sighting, noise: Noise) -> None:
        suspects, kind = sighting.suspects, sighting.signature
        failing = [flight for flight in suspects if flight.failed]
        # Requests that one operation answered with this very error can take its records in any order.
        alike = sighting.echoed and len({(flight.operation, flight.echoes) for flight in suspects}) == 1
        if alike or (sighting.named and len(suspects) == 1):
            owner = min(suspects, key=lambda flight: ((flight, kind) in self._taken, flight.end))
            self._owners[sighting.position] = owner
            self._taken.add((owner, kind))
            return
        if not noise.comes_with_failures(kind):
            meant = [flight for flight in suspects if flight.operation in noise.provokers(kind)]
        elif sighting.named or noise.is_rare or noise.count(kind) >= _USUAL:
            meant = failing
        else:
            meant = [flight for flight in suspects if flight.failed or flight.end >= sighting.window.earliest]
        if len(meant) != 1:
            return
        explained = any(flight.is_error for flight in suspects)
        if meant[0].failed or (not explained and noise.hides_in(kind, meant[0].operation)):
            self._owners[sighting.position] = meant[0]
            self._guessed.append(sighting)

    def _join_by_twins(self, sightings: list[Sighting]) -> None:
        """A request that was sent again on its own shows which of the errors around the first one was its."""
        own: defaultdict[Flight, dict[str, str]] = defaultdict(dict)
        for sighting in sightings:
            if owner := self._owners.get(sighting.position):
                own[owner][sighting.signature] = _wording(sighting.record)
        shown = {
            key: {kind: words for twin in twins for kind, words in own[twin].items()}
            for key, twins in self._twins.items()
        }
        for exactly in (True, False):
            for sighting in (one for one in sightings if one.position not in self._owners):
                kind, words = sighting.signature, _wording(sighting.record)
                for flight in sorted(sighting.suspects, key=lambda flight: flight.end):
                    expected = shown.get((flight.request, flight.status), {})
                    if kind in expected and kind not in own[flight] and (expected[kind] == words or not exactly):
                        self._owners[sighting.position], own[flight][kind] = flight, words
                        break

    def _withdraw_contradicted(self, sightings: list[Sighting]) -> bool:
        """Equal requests that fail alike log alike. Where they do not, the error is noise or the output is late."""
        around: defaultdict[Flight, set[str]] = defaultdict(set)
        for sighting in sightings:
            for flight in sighting.suspects if has_stack(sighting.record) else ():
                around[flight].add(sighting.signature)
        own: defaultdict[Flight, set[str]] = defaultdict(set)
        for sighting in self._guessed:
            if has_stack(sighting.record):
                own[self._owners[sighting.position]].add(sighting.signature)
        support: Counter[str] = Counter()
        alike = unlike = 0
        for twins in self._twins.values():
            for first, second in pairwise(twins):
                one, other = around[first], around[second]
                support.update(one & other)
                if one & other or not (one and other):  # else the first may have changed what the second met
                    support.subtract((own[first] - other) | (own[second] - one))
                alike, unlike = alike + bool(one & other), unlike + bool((one or other) and not one & other)
        crowds = self._crowds(around)
        buffered = (unlike > 1 and unlike > alike) or len(crowds) > max(alike, 1)
        buffered = buffered and any(not one.window.stated for one in self._guessed)
        for sighting in self._guessed:
            late = not sighting.window.stated and (buffered or sighting.window in crowds)
            if late or (support[sighting.signature] < 0 and self._owners[sighting.position].failed):
                del self._owners[sighting.position]
        return buffered

    def _crowds(self, around: Mapping[Flight, set[str]]) -> set[Window]:
        """The moments at which several stacks arrived at once, after a failure that got none: a buffer was emptied."""
        stacks = [one for one in self._guessed if not one.window.stated and has_stack(one.record)]
        counts = Counter(one.window for one in stacks)
        before = {later: earlier for earlier, later in pairwise(self._failures.flights)}
        return {
            one.window
            for one in stacks
            if counts[one.window] > 1
            and (earlier := before.get(self._owners[one.position]))
            and not around.get(earlier)
        }

    def _join_chatter(self, positions: list[int]) -> None:
        """Records that are no errors decide no verdict of ours. They are joined for the user's own checks."""
        alone: dict[int, Flight] = {}
        idle: set[str] = set()
        for position in positions:
            if window := self._windows[position]:
                flights = list(self._all.during(window.earliest - GRACE, window.latest))
                named = [flight for flight in flights if names_path(self._records[position], flight.path)]
                meant = named or [flight for flight in flights if flight.end >= window.earliest] or flights
                if len(meant) == 1:
                    alone[position] = meant[0]
                elif not meant:
                    idle.add(_letters(self._records[position]))
        self._owners |= {at: flight for at, flight in alone.items() if _letters(self._records[at]) not in idle}


def _wording(record: LogRecord) -> str:
    thrown = record.exception
    return thrown.message + thrown.stack.removeprefix(record.message) if thrown else said(record)


def _letters(record: LogRecord) -> str:
    return "".join(filter(str.isalpha, record.message[:200]))
