"""What a run knows that its exchanges do not show."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Case:
    """Exchanges that show a fault when they are sent again in this order."""

    exchange: int  # one of the fault's; a recording keeps the latest case for each
    steps: tuple[int, ...]
    proved: bool | None = None  # whether it failed alike on fresh resources; None when that was not tried
    tries: int = 0  # how often it was sent again
    shown: int = 0  # how often the fault came then


@dataclass(frozen=True, slots=True)
class Crash:
    """A request after which a service was dead."""

    exchange: int
    service: str | None = None


@dataclass(frozen=True, slots=True)
class Identity:
    """A user as whom requests were sent. A step that names none means the first."""

    name: str
    role: str | None = None  # those of one role, or of none, are peers


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether the earlier build had a failure too."""

    exchange: int
    check: str
    new: bool | None
    because: str


@dataclass(frozen=True, slots=True)
class Comparison:
    """What a run found out about an earlier build. It names failures, so it holds under any grouping."""

    earlier: str  # a recording's name, or a URL
    sent: int = 0  # requests that both builds got
    verdicts: tuple[Verdict, ...] = ()
    known: tuple[str, ...] = ()  # the ids of the earlier recording's faults
    fixed: tuple[tuple[str, str], ...] = ()  # ids and titles
    unreached: tuple[str, ...] = ()  # operations that answered with a 2xx then, and do not now
    refused: tuple[str, ...] = ()  # for each operation, a valid request that worked then and does not now
    breaking: tuple[str, ...] = ()  # changes to the spec
    doubt: str | None = None  # why the comparison cannot vouch for this build, if so
