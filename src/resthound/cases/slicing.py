"""Slices a failure's history by dependency, into the cases that may show it again, the smallest first."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from resthound.cases.history import History, without_inputs
from resthound.cases.plans import Plan, Recorded
from resthound.model.api import Api
from resthound.model.faults import Failure
from resthound.model.http import ABSENT
from resthound.model.slots import BODY, Location, Slot, value_at, with_value
from resthound.model.steps import Intent, Step
from resthound.spec.media import content_for
from resthound.spec.schemas import ANYTHING, item_schema, member_schema, schemas_of

LONGEST = 30  # steps of a case that is worth sending during a run
_EQUAL_WRITES = 2
_LATEST_WRITES = 8
_CLASHES = (409, 412)  # and any server error
_ID = re.compile(r"(?:^|[^a-z])ids?$|Ids?$|IDs?$")


class Slicer:
    def __init__(self, history: History, api: Api) -> None:
        self._history, self._api = history, api

    def ladder(self, failure: Failure) -> Iterator[Plan]:
        """A value that an earlier write stored too is made anew, so that a case cannot lean on what is there."""
        history, number = self._history, failure.exchange
        core = [number, *failure.related, *history.companions(number)]
        recorded = history.recorded(number)
        step, status = recorded.step, recorded.exchange.status
        equal = history.equal_values(number) if not 0 < status < 500 or status in _CLASHES else []
        shared = frozenset(value for _, value in equal if isinstance(value, str))
        twins = list(dict.fromkeys(write for write, _ in equal))[:_EQUAL_WRITES]
        changes = [each for each in (step.after if step else ()) if history.is_write(each)]
        alone = step is None or step.intent is not Intent.SEQUENCE
        own = history.on_the_same(number)
        before = [each for each in own if step and (other := history.step(each)) and other.operation == step.operation]
        latest = [each for each in before if history.recorded(each).exchange.succeeded][-1:] or changes[-1:]
        rungs: list[tuple[Sequence[int], bool, frozenset[str]]] = [
            *([([], True, shared), ([], False, shared)] if alone else []),
            (twins if alone and twins and not own else latest, False, shared),
            ([*twins, *own[-_LATEST_WRITES // 2 :]], False, shared),
            ([*twins, *changes], False, shared),
            ([], False, frozenset()),  # a new value may have been what the server refused
            (changes, False, frozenset()),
        ]

        def plans() -> Iterator[Plan]:
            yield from (self.plan([*core, *more], number, lean=lean, renew=renew) for more, lean, renew in rungs)
            yield self.plan([*core, *history.filling(number)], number, lean=False)  # which reads many exchanges

        tried: list[Plan] = []
        for plan in plans():
            if plan not in tried and len(plan.steps) <= LONGEST:
                tried.append(plan)
                yield plan
        for more in ([], history.touching(number)[-_LATEST_WRITES:]):
            whole = history.chain([*core, *twins, *more], after=True, limit=LONGEST)
            if len(whole) <= LONGEST and (plan := self.whole(whole, history.chain(core))) not in tried:
                tried.append(plan)
                yield plan

    def faithful(self, failure: Failure) -> Plan:
        """With the writes that came to its resources before it. Less could show another bug that looks the same."""
        history, number = self._history, failure.exchange
        core, step = [number, *failure.related, *history.companions(number)], history.step(number)
        changes = [each for each in (step.after if step else ()) if history.is_write(each)]
        made = [each for each in history.chain(core) if each != number and history.is_write(each)]
        own = [each for each in history.touching(number) if not set(made).isdisjoint(history.chain([each]))]
        twins = [write for write, _ in history.equal_values(number)[:1] if step and step.intent is Intent.SEQUENCE]
        numbers = history.chain([*core, *changes, *twins, *own], limit=LONGEST)
        return self.whole(numbers if len(numbers) <= LONGEST else history.chain([*core, *changes]), history.chain(core))

    def plan(self, numbers: Iterable[int], last: int, *, lean: bool, renew: frozenset[str] = frozenset()) -> Plan:
        """These with what supplies their ids. The set-up does without optional references; with `lean`, `last` too."""
        wanted, steps = set(numbers), dict[int, Recorded]()
        pending, borrowed = list(wanted), set(renew)
        while pending:
            if (number := pending.pop()) not in steps:
                recorded = self._history.recorded(number)
                if recorded.step and (lean if number == last else number not in wanted):
                    recorded = replace(recorded, step=self._lean(recorded.step, borrowed))
                steps[number] = recorded
                pending += [ref.exchange for ref in recorded.step.refs.values()] if recorded.step else ()
        return Plan([steps[number] for number in sorted(steps)], frozenset(borrowed))

    def whole(self, numbers: Iterable[int], needed: Sequence[int]) -> Plan:
        return Plan([self._history.recorded(number, needed=number in needed) for number in numbers])

    def _lean(self, step: Step, borrowed: set[str]) -> Step:
        for slot in [slot for slot in step.refs if slot.location is not Location.PATH and slot != step.mutated]:
            holder = self._optional_holder(step, slot)
            if holder and not (step.mutated and step.mutated.within(holder)):
                step = without_inputs(step, with_value(step.values, holder, ABSENT), [holder])
            elif slot in step.refs and self._is_own_text(step, slot):
                borrowed.add(value_at(step.values, slot))
                step = without_inputs(step, step.values, [slot])
        return step

    def _is_own_text(self, step: Step, slot: Slot) -> bool:
        """Whether it borrowed a text, such as another item's title, that names nothing."""
        ref = step.refs[slot]
        source = self._history.step(ref.exchange)
        same_field = source is not None and source.operation == step.operation and ref.slot.name == slot.name
        return same_field and isinstance(value_at(step.values, slot), str) and not names_a_thing(slot)

    def _optional_holder(self, step: Step, slot: Slot) -> Slot | None:
        """The outermost input around the slot that the description does not require."""
        operation, schemas = self._api.operations.get(step.operation), schemas_of(self._api)
        if operation is None or step.raw_body is not None:
            return None
        if slot.root != BODY:
            optional = any(each.slot == slot.root and not each.required for each in operation.parameters)
            return slot.root if optional else None
        content = content_for(operation.bodies, step.media_type or "")
        holder, shape = BODY, schemas.shape(content.schema if content else ANYTHING)
        for token in slot.inner:
            holder = holder.child(token)
            if not token.isdecimal() and token not in shape.get("required", ()):
                return holder
            shape = schemas.shape(item_schema(shape) if token.isdecimal() else member_schema(shape, token))
        return None


def names_a_thing(slot: Slot) -> bool:
    return slot.location is Location.PATH or bool(_ID.search(slot.name))


def without_steps(plan: Plan, left_out: Iterable[int]) -> Plan:
    """Also without the steps that take an id from one that is left out."""
    gone, kept = set(left_out), []
    for each in plan.steps:
        if each.id in gone or (each.step and any(ref.exchange in gone for ref in each.step.refs.values())):
            gone.add(each.id)
        else:
            kept.append(each)
    return replace(plan, steps=kept)


def spare_steps(plan: Plan, core: Iterable[int]) -> list[int]:
    """The steps that supply no id to the core."""
    needed = set(core)
    for each in reversed(plan.steps):
        if each.id in needed and each.step:
            needed.update(ref.exchange for ref in each.step.refs.values())
    return [each.id for each in plan.steps if each.id not in needed]
