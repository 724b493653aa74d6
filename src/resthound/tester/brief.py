"""What a run is to do, how far it has come, and what it has to tell."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from resthound.model.api import Api
from resthound.model.hints import Mismatch
from resthound.model.injections import Interceptor
from resthound.model.slots import Slot
from resthound.tester.graph.graph import Ranker
from resthound.tester.log_watch import LogWatch
from resthound.tester.tuning import Tuning


@dataclass(frozen=True, slots=True)
class Brief:
    """What a run is to do. With the replies, it decides every request."""

    api: Api
    seed: int
    today: datetime
    expected_requests: int  # the budget, or a guess when there is only a time limit
    tuning: Tuning = field(default_factory=Tuning)
    selected: Collection[str] | None = None  # the keys of the operations to test; None for all
    identities: tuple[str, ...] = ()
    taken: frozenset[Slot] = frozenset()  # what the credentials fill
    own_names: frozenset[str] = frozenset()
    protect_existing: bool = False
    protect_login: bool = True
    clean_up: bool = True
    ranker: Ranker | None = None
    logs: LogWatch | None = None
    interceptor: Interceptor | None = None
    suppliers: Collection[str] = ()  # operations that are not tested, but may make and delete what others need
    roles: Mapping[str, str] = field(default_factory=dict)  # of the identities that have one
    named: Collection[str] = ()  # operations that the user asked for one by one, and so accepts the harm of
    signed: bool = False  # a user's hook sets headers, which may be a login


@dataclass(slots=True)
class Clock:
    """How far the run has come."""

    per_operation: float = 0  # requests that the budget has for each
    progress: float = 0  # the share of the budget or the time that is spent
    late: bool = False  # whether what was there before may now be deleted
    closing: bool = False  # the search is over


@dataclass(slots=True)
class Notes:
    """What the user should hear, and what the recording keeps besides exchanges."""

    remarks: list[str] = field(default_factory=list)
    crashes: list[int] = field(default_factory=list)
    casualties: list[int] = field(default_factory=list)  # refused only because of damage that was then undone
    mismatches: list[Mismatch] = field(default_factory=list)
    sound: dict[tuple[str, str], bool] = field(default_factory=dict)  # first looks, by operation and `Part.kind`
    stopped: str | None = None  # why the run cannot go on
