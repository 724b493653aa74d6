"""Knowledge about an API that its description does not hold, from the user or from an earlier run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from resthound.model.constraints import Rule
from resthound.model.http import Exchange
from resthound.model.slots import Slot, Values

ANY_INPUT = "*"  # in place of a name


@dataclass(frozen=True, slots=True)
class Named:
    """Values for the inputs of some name: `sku`, `address.city` or `query.limit`."""

    name: str
    values: tuple[Any, ...]
    operation: str | None = None  # its key or operationId; None for every operation


@dataclass(frozen=True, slots=True)
class Dependency:
    producer: str  # operation keys
    consumer: str
    slot: Slot  # of the consumer
    field: tuple[str, ...]  # the way to the value in the producer's response body; "0" stands for any item
    source: str  # who says so


@dataclass(frozen=True, slots=True)
class Trial:
    """Test data with an expected status."""

    values: Values  # if valid, a whole request; else changes to one, by any slot, with ABSENT to leave an input out
    valid: bool
    status: int | None = None  # None for any 2xx if valid, else any 4xx
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Mismatch:
    """A trial that got another status."""

    exchange: Exchange
    operation: str
    expected: str  # "201" or "4xx"
    reason: str

    @property
    def was_valid(self) -> bool:
        return self.expected.startswith("2")


@dataclass(frozen=True, slots=True)
class Hints:
    pinned: tuple[Named, ...] = ()  # always used
    suggested: tuple[Named, ...] = ()  # among the value agent's choices
    requests: Mapping[str, tuple[Values, ...]] = field(default_factory=dict)  # whole inputs worth trying, by operation
    dependencies: tuple[Dependency, ...] = ()
    rules: Mapping[str, tuple[Rule, ...]] = field(default_factory=dict)  # by operation
    trials: Mapping[str, tuple[Trial, ...]] = field(default_factory=dict)  # by operation
    files: tuple[Named, ...] = ()  # contents to upload
    dictionary: tuple[Named, ...] = ()  # each value is to be tried
    constants: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # for any input, by the file that holds them
