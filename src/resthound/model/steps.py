"""What our tester meant by a request, in a form that replays on a fresh database."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from resthound.model.injections import Injection
from resthound.model.slots import Slot, Values


@dataclass(frozen=True, slots=True)
class Ref:
    """A value that an earlier exchange gave or was given."""

    exchange: int
    slot: Slot  # in the response, body or header; in the request when `sent`
    sent: bool = False


class Intent(StrEnum):
    VALID = "valid"
    INVALID = "invalid"  # one thing is wrong on purpose
    SEQUENCE = "sequence"  # a well-formed request at the wrong moment
    CREDENTIALS = "credentials"  # sent without credentials, or with false ones
    UPKEEP = "upkeep"  # logging in, checking on the server, undoing damage
    SHRINK = "shrink"
    CLEAN_UP = "clean_up"


@dataclass(frozen=True, slots=True)
class Part:
    """A request's place in an experiment: requests that a strategy sends so that a check can judge them together."""

    experiment: int  # the same for all its requests, and unique in the run
    kind: str  # what is tried, such as "lost_write"
    role: str  # what this request is for, such as "control", "write" or "read_back"
    about: str = ""  # the field or parameter in question


SOUND_TRIALS = "sound_trials"  # a recording's setting: each operation and `Part.kind` that a first look found right
ALONE = ": alone"  # ends the note of a valid request that tries one option
ATTEMPT = "attempt"  # the role of a request that a sound server may refuse, which then settles the experiment


@dataclass(frozen=True, slots=True)
class Step:
    operation: str  # its key
    values: Values = field(default_factory=dict)  # as sent, those from `refs` included
    refs: Mapping[Slot, Ref] = field(default_factory=dict)  # slots that take a new value on replay
    media_type: str | None = None
    raw_body: bytes | None = None  # sent in place of the encoded body, under `media_type` exactly as written
    identity: str | None = None  # a credential's name; None for the first, ANONYMOUS or IMPOSTOR for none that works
    intent: Intent = Intent.VALID
    note: str = ""  # what was changed, in words
    after: tuple[int, ...] = ()  # exchanges that must come first though they supply no value
    invented: tuple[Slot, ...] = ()  # names that were made up, and may be made up anew
    part: Part | None = None
    injection: Injection | None = None  # a call that is to fail while this request is served
    mutated: Slot | None = None  # the input that was spoiled
    batch: int | None = None  # of requests sent at once, the id of the first
    pause: float = 0.0  # seconds that were waited first
    vetted: bool = False  # the spoiled input was found to name nothing that exists


ANONYMOUS = "(anonymous)"
IMPOSTOR = "(impostor)"
