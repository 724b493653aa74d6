"""Verdicts, each with its evidence."""

from dataclasses import dataclass
from enum import StrEnum


class Check(StrEnum):
    SERVER_ERROR = "server_error"
    NO_RESPONSE = "no_response"
    MASKED_ERROR = "masked_error"
    UNDOCUMENTED_STATUS = "undocumented_status"
    WRONG_CONTENT_TYPE = "wrong_content_type"
    RESPONSE_SCHEMA = "response_schema"
    USE_AFTER_DELETE = "use_after_delete"
    MISSING_AFTER_CREATE = "missing_after_create"
    IGNORED_AUTH = "ignored_auth"
    VALID_REJECTED = "valid_rejected"
    INVALID_ACCEPTED = "invalid_accepted"


DEFAULT_FAIL_ON = (Check.SERVER_ERROR, Check.NO_RESPONSE)

# A server may have good reasons that its description does not give.
ADVISORY = frozenset({Check.VALID_REJECTED, Check.INVALID_ACCEPTED})


@dataclass(frozen=True, slots=True)
class Failure:
    """One exchange that breaks a check."""

    check: Check
    exchange: int
    operation: str | None  # None when the request matches none
    message: str
    detail: str = ""  # what tells failures of this check and operation apart, free of values that vary
    related: tuple[int, ...] = ()  # earlier exchanges that the verdict rests on
    kind: str | None = None  # one of its check's kinds, for a check that has some


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a fault arose. "Unknown" is an answer."""

    service: str | None
    downstream: bool | None
    because: str
    span_id: str | None = None


@dataclass(frozen=True, slots=True)
class Fault:
    """Failures with one presumed cause."""

    id: str  # a fingerprint: the same cause has the same id in any run of any tool
    check: Check
    title: str
    origin: Origin  # of the first failure
    exchanges: tuple[int, ...]
    operations: tuple[str, ...]
    because: str  # why these failures were grouped
    stack: str = ""
    accepted: bool = False  # listed in the user's baseline
    kind: str | None = None  # that of its failures
    family: str = ""  # an id shared by faults that are one mistake made in several places; empty for its own id
    new: bool | None = None  # since an earlier build; None when nothing was compared, or it cannot be told
