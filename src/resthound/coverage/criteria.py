"""The ten criteria and eight levels of Martin-Lopez, Segura and Ruiz-Cortés (A-TEST 2019), and their items."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Final

from resthound.model.errors import UsageError
from resthound.model.http import ABSENT
from resthound.model.slots import Slot
from resthound.spec.resources import Action


class Criterion(StrEnum):
    PATH = "path"
    OPERATION = "operation"
    PARAMETER = "parameter"
    PARAMETER_VALUE = "parameter_value"
    INPUT_CONTENT_TYPE = "input_content_type"
    OPERATION_FLOW = "operation_flow"
    STATUS_CLASS = "status_class"
    STATUS_CODE = "status_code"
    RESPONSE_PROPERTY = "response_property"
    OUTPUT_CONTENT_TYPE = "output_content_type"


# The paper's section 4. A level also needs every level below it.
LEVELS: Final = {
    1: (Criterion.PATH,),
    2: (Criterion.OPERATION,),
    3: (Criterion.INPUT_CONTENT_TYPE, Criterion.OUTPUT_CONTENT_TYPE),
    4: (Criterion.PARAMETER, Criterion.STATUS_CLASS),
    5: (Criterion.PARAMETER_VALUE, Criterion.STATUS_CODE),
    6: (Criterion.RESPONSE_PROPERTY,),
    7: (Criterion.OPERATION_FLOW,),
}

# What a request covers whatever the answer.
INPUTS: Final = (Criterion.PARAMETER, Criterion.PARAMETER_VALUE, Criterion.INPUT_CONTENT_TYPE)

CORRECT: Final = "correct"
ERRONEOUS: Final = "erroneous"


@dataclass(frozen=True, slots=True)
class CoverageSettings:
    """Which statuses are correct and which erroneous, as codes ("404") or ranges ("4XX"). A code beats a range."""

    correct: tuple[str, ...] = ("2XX",)
    erroneous: tuple[str, ...] = ("4XX", "5XX")

    @staticmethod
    def parse(correct: Iterable[str] = (), erroneous: Iterable[str] = ()) -> "CoverageSettings":
        """From the user's comma-separated lists. A class left out keeps what the other does not take."""
        good, bad, usual = _statuses(correct), _statuses(erroneous), CoverageSettings()
        if both := set(good) & set(bad):
            raise UsageError(f"status {min(both)} cannot be both correct and erroneous")
        return CoverageSettings(
            good or tuple(status for status in usual.correct if status not in bad),
            bad or tuple(status for status in usual.erroneous if status not in good),
        )

    def class_of(self, status: str) -> str | None:
        for pattern in (status, f"{status[0]}XX"):
            if pattern in self.correct:
                return CORRECT
            if pattern in self.erroneous:
                return ERRONEOUS
        return None


def _statuses(texts: Iterable[str]) -> tuple[str, ...]:
    words = [word for text in texts for word in str(text).replace(",", " ").split()]
    for word in words:
        if not re.fullmatch("[1-5]([0-9][0-9]|XX)", word.upper()):
            raise UsageError(f"{word!r} is not a status", hint="write a code such as 404 or a range such as 4XX")
    return tuple(word.upper() for word in words)


@dataclass(frozen=True, slots=True)
class Flow:
    """Creating a resource, its parents first, and then doing one thing with it."""

    action: Action
    steps: tuple[str, ...]  # operation keys: one way to run it
    operations: tuple[str, ...]  # every operation that can create the resource or end the flow


@dataclass(frozen=True, slots=True)
class Item:
    """One thing to cover. Only the fields that its criterion needs are set."""

    criterion: Criterion
    operation: str  # its key; for a path, the template; for a flow, the last step
    slot: Slot | None = None  # a parameter, the request body, or a property of the response body
    value: Any = ABSENT  # ready to send: in a list for an array parameter
    media_type: str | None = None
    status: str | None = None  # as documented, or CORRECT or ERRONEOUS
    flow: Flow | None = None

    def __hash__(self) -> int:
        return hash((self.criterion, self.operation, self.slot, repr(self.value), self.media_type, self.status))

    @property
    def wanted(self) -> str:
        """What to do or obtain, in words."""
        match self.criterion:
            case Criterion.PATH | Criterion.OPERATION:
                return "any request"
            case Criterion.PARAMETER:
                return f"send {self.slot}"
            case Criterion.PARAMETER_VALUE:
                return f"send {self.slot} = {json.dumps(self.value, ensure_ascii=False, default=str)}"
            case Criterion.INPUT_CONTENT_TYPE:
                return f"send a body as {self.media_type}"
            case Criterion.OUTPUT_CONTENT_TYPE:
                return f"get a response as {self.media_type}"
            case Criterion.STATUS_CLASS:
                return "get an answer that succeeds" if self.status == CORRECT else "get an error status"
            case Criterion.STATUS_CODE:
                return "get a status that only `default` covers" if self.status == "default" else f"get {self.status}"
            case Criterion.RESPONSE_PROPERTY:
                return f"get {self.slot} in the {self.status} response"
            case Criterion.OPERATION_FLOW:
                return "run " + ", then ".join(self.flow.steps if self.flow else ())

    def document(self) -> dict[str, Any]:
        fields = {
            "criterion": self.criterion.value,
            "path" if self.criterion is Criterion.PATH else "operation": self.operation,
            "location": self.slot and self.slot.location.value,
            "pointer": self.slot and self.slot.pointer,
            "value": None if self.value is ABSENT else self.value,
            "media_type": self.media_type,
            "status": self.status,
            "steps": self.flow and list(self.flow.steps),
            "wanted": self.wanted,
        }
        return {name: value for name, value in fields.items() if value is not None}
