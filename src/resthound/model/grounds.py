"""The evidence that a fault's id rests on, and the ids that it would have on other evidence."""

from dataclasses import dataclass
from enum import StrEnum


class Source(StrEnum):
    REPLY = "reply"
    TRACES = "traces"
    LOGS = "logs"


@dataclass(frozen=True, slots=True)
class Grounds:
    """Each set of ids covers all of the fault's failures, or is empty."""

    source: Source = Source.REPLY  # of its cause
    available: frozenset[Source] = frozenset({Source.REPLY})  # what could have named a cause
    parts: tuple[str, ...] = ()  # of its id, but for the check and the service
    provocations: frozenset[str] = frozenset()  # the kinds of hostile input that any of its requests has
    provocation: str | None = None  # one that several have, and none lacks
    by_reply: frozenset[str] = frozenset()  # its ids without logs and traces
    as_generic: frozenset[str] = frozenset()  # its ids in a run that shows its message to be generic
    former: frozenset[str] = frozenset()  # its ids in a baseline that notes no evidence
    former_by_reply: frozenset[str] = frozenset()  # and in one that was written without traces
