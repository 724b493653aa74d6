"""The shortest recorded sequence of requests that shows a fault."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import islice

from resthound.checks.table import CHECKS
from resthound.model.faults import Failure, Fault
from resthound.model.http import SAFE_METHODS, Exchange
from resthound.model.slots import Location, Slot, value_at
from resthound.model.steps import Ref, Step
from resthound.store.reader import Recording

# A fault can have tens of thousands of failures; so many are read in search of a small one.
_CANDIDATES = 200
_FINALISTS = 12
_NAMING = re.compile(r"(id|key|code|ref|sku|slug|token|name|mail|login|number|version|tag|location)s?$", re.IGNORECASE)
_OPAQUE_LENGTH = 6
_LOOK_BACK, _WRITES = 5000, 50


def case_of(recording: Recording, fault: Fault, failures: Iterable[Failure] = ()) -> tuple[Exchange, ...]:
    """The failing exchange comes last. With the summary's `failures`, those that a verdict rests on come too."""
    related = {failure.exchange: failure.related for failure in failures if failure.check == fault.check}
    if (shrunk := _shrunk(recording, fault)) and set(related.get(shrunk[-1], ())) <= set(shrunk):
        return tuple(map(recording.exchange, shrunk))
    smallest = sorted(map(recording.exchange, islice(fault.exchanges, _CANDIDATES)), key=_size)[:_FINALISTS]
    chains = [chain_to(recording.step, exchange.id, related.get(exchange.id, ())) for exchange in smallest]
    shortest = min(chains, key=len)
    return tuple(map(recording.exchange, shortest))


def case_with_data(recording: Recording, fault: Fault) -> tuple[Exchange, ...]:
    """A read that failed, after the latest writes at or below its path: one of them may have stored what broke it."""
    read = recording.exchange(fault.exchanges[0])
    if read.request.method not in SAFE_METHODS:
        return ()
    place = read.request.path.rstrip("/") + "/"
    writes = [
        each.id
        for each in islice(recording.exchanges_before(read.id), _LOOK_BACK)
        if each.succeeded and each.request.method not in (*SAFE_METHODS, "DELETE")
        if f"{each.request.path}/".startswith(place)
    ]
    return tuple(map(recording.exchange, chain_to(recording.step, read.id, writes[:_WRITES]))) if writes else ()


def chain_to(step_of: Callable[[int], Step | None], last: int, also: Iterable[int] = ()) -> list[int]:
    """An exchange after all those that its step takes an identity from or must follow."""
    found: set[int] = set()
    pending = [last, *also]
    while pending:
        number = pending.pop()
        if number not in found:
            found.add(number)
            if step := step_of(number):
                pending += [*(ref.exchange for ref in identities(step).values()), *step.after]
    return [*sorted(found - {last}), last]


def identities(step: Step) -> dict[Slot, Ref]:
    """The references that may name something on the server. A borrowed price or flag is as good as recorded."""

    def names_something(slot: Slot, ref: Ref) -> bool:
        value = value_at(step.values, slot)
        opaque = isinstance(value, str) and len(value) >= _OPAQUE_LENGTH
        return slot.location is Location.PATH or opaque or any(map(_NAMING.search, (slot.name, ref.slot.name)))

    return {slot: ref for slot, ref in step.refs.items() if names_something(slot, ref)}


def _shrunk(recording: Recording, fault: Fault) -> list[int] | None:
    cases: Mapping[str, list[int]] = recording.settings.get("cases") or {}
    members = set(fault.exchanges)
    by_cause = fault.check in CHECKS and CHECKS[fault.check].in_any_service
    fitting = [
        case for key, case in cases.items() if case and (case[-1] in members or (by_cause and int(key) in members))
    ]
    return min(fitting, key=len, default=None)


def _size(exchange: Exchange) -> tuple[int, int]:
    return len(exchange.request.target) + len(exchange.request.body), exchange.id
