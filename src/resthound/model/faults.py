"""Verdicts, each with its evidence."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

from resthound.model.grounds import Grounds


class Check(StrEnum):
    """A check's name. All else about it is in its entry of `checks.table`, or in a plugin."""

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
    CROSS_USER_ACCESS = "cross_user_access"
    LOST_WRITE = "lost_write"
    PARTIAL_WRITE = "partial_write"
    READ_ONLY_WRITTEN = "read_only_written"
    WRONG_LISTING = "wrong_listing"
    RACE = "race"
    DUPLICATE_WRITE = "duplicate_write"
    REPEATED_CALL = "repeated_call"
    RETRY_STORM = "retry_storm"
    HTTP_RULE = "http_rule"

    @staticmethod
    @cache
    def named(name: str) -> "Check":
        """The member, or else a value that behaves as one without being listed, as a plugin's check needs."""
        if name in set(Check):
            return Check(name)
        check = str.__new__(Check, name)
        check._name_, check._value_ = name.upper(), name
        return check

    @property
    def rank(self) -> tuple[int, str]:
        """Sorts the members in their order, and then the others by name."""
        members = list(Check)
        return members.index(self) if self in members else len(members), self.value

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return Check.named, (self.value,)


DEFAULT_FAIL_ON = (Check.SERVER_ERROR, Check.NO_RESPONSE)

# A server may have good reasons that its description does not give.
ADVISORY = frozenset({Check.VALID_REJECTED, Check.INVALID_ACCEPTED, Check.HTTP_RULE})


class Beat(NamedTuple):
    """One line of the story that lets a reader verify a failure at a glance."""

    label: str  # such as "sent", "read back" or "expected"
    text: str
    exchange: int | None = None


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
    story: tuple[Beat, ...] = ()
    across_operations: bool = False  # failures with this kind and detail are one fault, whatever their operation
    service: str | None = None  # where it arose, if the check knows and that may not be the target
    span_id: str | None = None
    assertion: str = ""  # for an experiment's exported test: Python about its replies, each named reply_ID
    all_details: frozenset[str] = frozenset()  # where one exchange breaks the check in several ways and reports one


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
    new_because: str = ""  # empty when nothing was compared
    accepted_because: str = ""  # the baseline's reason, if it gives one
    newest: int | None = None  # the exchange that shows it to be new
    proved: bool | None = None  # whether its case showed it again on fresh resources; None when that was not tried
    tries: int = 0  # how often its case was sent again
    shown: int = 0  # how often it came then
    family_title: str = ""  # the family's mistake in words
    by_valid_request: bool = False  # a 5xx or silence came of a request that the spec allows and that is not hostile
    grounds: Grounds = field(default=Grounds(), compare=False, repr=False)

    @property
    def flaky(self) -> bool:
        return self.shown < self.tries

    @property
    def excused(self) -> bool:
        """The baseline accepts it, or builds were compared and it is not known to be new."""
        return self.accepted or (bool(self.new_because) and not self.new)

    def is_among(self, checks: Collection[str]) -> bool:
        """Each of `checks` is CHECK or CHECK:KIND."""
        return self.check in checks or (self.kind is not None and f"{self.check}:{self.kind}" in checks)
