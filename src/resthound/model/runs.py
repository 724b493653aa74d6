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
