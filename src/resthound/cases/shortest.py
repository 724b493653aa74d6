"""The shortest recorded sequence of requests that shows a fault."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from resthound.checks.table import CHECKS
from resthound.model.faults import Check, Failure, Fault
from resthound.model.http import Exchange
from resthound.model.slots import Location, Slot, value_at
from resthound.model.steps import Intent, Ref, Step
from resthound.spec.names import may_identify
from resthound.store.reader import Recording
from resthound.summary.verdicts import cases_of

# A fault can have tens of thousands of failures; so many are read in search of a small one.
_CANDIDATES = 100
_FINALISTS = 12
_SHORT = 6  # steps
_OPAQUE_LENGTH = 6
_TWIN_WITHIN = 200  # exchanges
_WORDS = re.compile(r"[A-Za-z][a-z]{0,14}(?:[ _][A-Za-z][a-z]{0,14})*")  # such as a borrowed status or author

_StepOf = Callable[[int], Step | None]


def case_of(recording: Recording, fault: Fault, failures: Iterable[Failure] = ()) -> tuple[Exchange, ...]:
    """The failing exchange comes last. With the summary's `failures`, those that a verdict rests on come too."""
    related = {
        failure.exchange: [each for each in failure.related if each < failure.exchange]
        for failure in failures
        if failure.check == fault.check
    }
    if (shrunk := _shrunk(recording, fault)) and set(related.get(shrunk[-1], ())) <= set(shrunk):
        return _completed(recording, fault, shrunk)
    step_of = cache(recording.step)
    for reach in (_everything, _own_past, _ids_only):
        chains = [
            chain_to(partial(reach, step_of, each), each, related.get(each, ()))
            for each in fault.exchanges[:_CANDIDATES]
        ]
        if (fewest := min(map(len, chains))) <= _SHORT:
            break
    finalists = islice((chain for chain in chains if len(chain) == fewest), _FINALISTS)
    return _completed(recording, fault, min(finalists, key=lambda chain: _size(recording.exchange(chain[-1]))))


def _completed(recording: Recording, fault: Fault, chain: Sequence[int]) -> tuple[Exchange, ...]:
    """With those sent at once. An unproved crash may be a clash with an earlier write, so the latest such comes too."""
    *earlier, last = chain
    if others := set(sent_at_once(recording.step, last)) - {last, *earlier}:
        earlier = chain_to(partial(_ids_only, recording.step, last), last, [*earlier, *others])[:-1]
    if fault.check is Check.SERVER_ERROR and not fault.proved and (texts := _texts(recording.exchange(last))):
        before = islice(recording.exchanges_before(last), _TWIN_WITHIN)
        twin = next((each for each in before if each.succeeded and not texts.isdisjoint(_texts(each))), None)
        if twin and twin.id not in earlier:
            earlier = sorted({*earlier, *chain_to(partial(_ids_only, recording.step, last), twin.id)})
    return tuple(map(recording.exchange, (*earlier, last)))


def _texts(exchange: Exchange) -> set[tuple[str, str]]:
    """The fields of a request's body that may have to be unique."""
    body = exchange.request.json()
    fields = body.items() if isinstance(body, dict) else ()
    return {(name, value) for name, value in fields if isinstance(value, str) and len(value) >= _OPAQUE_LENGTH}


# For a case that was not proved: how much of what its steps followed is kept, as long as it stays short.
def _everything(step_of: _StepOf, last: int, number: int) -> Step | None:
    return step_of(number)


def _own_past(step_of: _StepOf, last: int, number: int) -> Step | None:
    step = step_of(number)
    return replace(step, after=()) if step and number != last else step


def _ids_only(step_of: _StepOf, last: int, number: int) -> Step | None:
    step = step_of(number)
    return step and replace(step, after=step.after[-1:] if number == last and step.intent is Intent.SEQUENCE else ())


def chain_to(step_of: _StepOf, last: int, also: Iterable[int] = ()) -> list[int]:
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


def sent_at_once(step_of: _StepOf, number: int) -> list[int]:
    """It and those that were sent at once with it. Which of them fails is a matter of chance."""
    step, found = step_of(number), list[int]()
    while step and step.batch and (other := step_of(step.batch + len(found))) and other.batch == step.batch:
        found.append(step.batch + len(found))
    return found or [number]


def identities(step: Step) -> dict[Slot, Ref]:
    """The references that may name something on the server. A borrowed price or flag is as good as recorded."""

    def names_something(slot: Slot, ref: Ref) -> bool:
        value = value_at(step.values, slot)
        opaque = isinstance(value, str) and len(value) >= _OPAQUE_LENGTH and not _WORDS.fullmatch(value)
        return slot.location is Location.PATH or opaque or any(map(may_identify, (slot.name, ref.slot.name)))

    return {slot: ref for slot, ref in step.refs.items() if names_something(slot, ref)}


def _shrunk(recording: Recording, fault: Fault) -> Sequence[int] | None:
    members = set(fault.exchanges)
    by_cause = fault.check in CHECKS and CHECKS[fault.check].in_any_service
    ending = [case for case in cases_of(fault, recording.cases()) if case.proved is not False]
    ending = [case for case in ending if case.steps[-1] in members or (by_cause and case.proved is None)]
    return ending[0].steps if ending else None


def _size(exchange: Exchange) -> tuple[int, int]:
    return len(exchange.request.target) + len(exchange.request.body), exchange.id
