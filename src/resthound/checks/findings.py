"""What an experiment's requests showed, and the finding that follows.

A strategy judges its first look by the same functions as the check judges the recorded experiment.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from resthound.checks.seen import Seen
from resthound.model.faults import Beat, Failure
from resthound.model.http import ABSENT, Exchange
from resthound.model.slots import Values

_SHOWN = 60  # characters of a value in a story


class Observation(NamedTuple):
    role: str
    operation: str
    values: Values
    exchange: Exchange

    @property
    def reply(self) -> str:
        """Its response's name in an exported test."""
        return f"reply_{self.exchange.id}"

    def beat(self, label: str, text: str) -> Beat:
        return Beat(label, text, self.exchange.id)


class Observations:
    def __init__(self, observations: Iterable[Observation], about: str = "") -> None:
        self._all, self.about = list(observations), about

    def __iter__(self) -> Iterator[Observation]:
        return iter(self._all)

    def all(self, role: str) -> list[Observation]:
        return [each for each in self._all if each.role == role]

    def last(self, *roles: str) -> list[Observation]:
        """The latest of each role, as a replay may send a write twice. Empty unless every role is there."""
        found = [self.all(role)[-1:] for role in roles]
        return [each for (each,) in found] if all(found) else []


@dataclass(frozen=True, slots=True)
class Finding:
    operation: str  # the one at fault, which is seldom the last that was sent
    message: str
    detail: str
    story: tuple[Beat, ...]
    test: tuple[str, ...]  # the assertions of the exported test


Verdict: TypeAlias = Callable[[Observations], Finding | None]


@dataclass(frozen=True, eq=False)
class Verdicts:
    """A check that judges experiments whose `Part.kind` starts with CHECK:KIND."""

    check: str
    by_kind: Mapping[str, Verdict]

    def judge(self, seen: Seen) -> Failure | None:
        part = seen.purpose.part if seen.purpose else None
        check, kind, *_ = f"{part.kind}:".split(":") if part else ("", "")
        if check != self.check or not (finding := self._finding(seen.experiment, kind)):
            return None
        related = tuple(each.exchange.id for each in seen.experiment[:-1])
        failure = seen.failure(check, finding.message, finding.detail, kind=kind, related=related, story=finding.story)
        return replace(failure, operation=finding.operation, assertion="\n".join(finding.test))

    def _finding(self, experiment: Sequence[Seen], kind: str) -> Finding | None:
        steps = [(each.step, each.step.part, each.exchange) for each in experiment if each.step and each.step.part]
        if not steps or kind not in self.by_kind:
            return None
        observed = (Observation(part.role, step.operation, step.values, sent) for step, part, sent in steps)
        return self.by_kind[kind](Observations(observed, steps[-1][1].about))


def shown(value: Any) -> str:
    if value is ABSENT:
        return "nothing"
    text = json.dumps(value, ensure_ascii=False, default=str)
    if len(text) <= _SHOWN:
        return text
    return f"{text[:_SHOWN]}..." + (f" ({len(value):,} characters)" if isinstance(value, str) else "")
