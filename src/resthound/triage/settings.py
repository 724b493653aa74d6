"""What a user may decide about grouping."""

import re
from dataclasses import dataclass
from typing import Final

DEFAULT_STRATEGY: Final = "origin"


@dataclass(frozen=True, slots=True)
class PayloadSettings:
    """The payload criterion. RESTgym's default threshold, and the masking that the RESTberus paper describes."""

    threshold: float = 0.7
    preprocess: tuple[str, ...] = ("mask",)  # names in `triage.payload.STEPS`, applied in order


@dataclass(frozen=True, slots=True)
class Rule:
    """Failures that meet every condition given are made one fault, or are told apart by `split_by`."""

    name: str
    split_by: tuple[str, ...] = ()  # empty for a merge rule
    check: str | None = None
    operation: str | None = None  # a glob, as is `service`
    service: str | None = None
    status: int | None = None
    text: re.Pattern[str] | None = None  # searched in the body, and in the exceptions of the trace


@dataclass(frozen=True, slots=True)
class TriageSettings:
    target: str | None = None  # None: the service of each trace's first server span
    payload: PayloadSettings = PayloadSettings()
    rules: tuple[Rule, ...] = ()
    with_logs: bool = False  # the run read some, so a failure without a record logged none
