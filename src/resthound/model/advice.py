"""What an advisor is asked and what it answers. Answers are plain data, which a hints file holds just as they are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from resthound.model.api import Operation, Schema


@dataclass(frozen=True, slots=True)
class Wanted:
    """An input, by the name that advice uses for it: `limit`, `address.city`, or `query.id` where `id` is ambiguous."""

    name: str
    location: str
    schema: Schema
    required: bool = False
    description: str = ""
    owner: str | None = None  # the definition that holds it


@dataclass(frozen=True, slots=True)
class Subject:
    """An operation with the inputs on which advice is wanted. Those that credentials fill are not among them."""

    operation: Operation
    inputs: tuple[Wanted, ...]


@dataclass(frozen=True, slots=True)
class Refusal:
    """A request that was meant to work and its reply, as text with credentials masked."""

    request: str
    response: str


@dataclass(frozen=True, slots=True)
class Supply:
    input: str
    producer: str  # an operation's key
    field: str  # a JSON pointer into its response body, in which 0 stands for any item


@dataclass(frozen=True, slots=True)
class Sample:
    """An item of test data. A valid one is a whole request; an invalid one changes a request that worked."""

    values: Mapping[str, Any] = field(default_factory=dict)
    omit: tuple[str, ...] = ()
    status: int | None = None  # expected; None for any 2xx if it is valid, and any 4xx if not
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Advice:
    """On one operation. It has the right shape, and may still be wrong."""

    dependencies: tuple[Supply, ...] = ()
    rules: tuple[str, ...] = ()  # in IDL
    valid: tuple[Sample, ...] = ()
    invalid: tuple[Sample, ...] = ()


@dataclass(frozen=True, slots=True)
class ModelAccess:
    """How to reach language models, and what they may cost."""

    url: str | None = None
    key_variable: str | None = None  # in the environment; None for RESTHOUND_LLM_KEY, which need not be set
    max_tokens: int = 1_000_000
    max_cost: float | None = None
    prices: tuple[float, float] | None = None  # of a million tokens in, and out
    timeout: float = 120  # seconds for one reply
    parallel: int = 4
    cache: Path | None = None  # None: in Resthound's cache folder
    effort: str | None = None  # how hard a thinking model thinks; None leaves it to the server


@dataclass(frozen=True, slots=True)
class AdviceSettings:
    model: str | None = None
    access: ModelAccess = field(default_factory=ModelAccess)
    context: int = 8192  # tokens that the model can hold
    wait: float = 0  # seconds to give the model before the first request
    hints: tuple[Path, ...] = ()
    save_hints: Path | None = None
    overwrite: bool = False
