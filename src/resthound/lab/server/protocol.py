"""What the server and its client agree on: the token, and the status of an experiment."""

import os
import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from resthound.files import read_text
from resthound.model.errors import UsageError

TOKEN_VARIABLE = "RESTHOUND_TOKEN"
ZIP = "application/zip"


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def ended(self) -> bool:
        return self not in (State.QUEUED, State.RUNNING)


@dataclass(frozen=True, slots=True)
class Status:
    id: int
    name: str
    state: State
    reason: str  # why it failed, or is held up
    submitted: float  # seconds since the epoch
    runs: int
    valid: int
    invalid: int
    progress: str  # the last line that it printed, while it runs


@dataclass(frozen=True, slots=True)
class Listing:
    experiments: list[Status]


def read_token(file: Path | None) -> str:
    """There is no flag for the token itself, since every user of a machine can read command lines."""
    token = (read_text(file) if file else os.environ.get(TOKEN_VARIABLE, "")).strip()
    if not (token or file):
        raise UsageError("a token is needed", hint=f"set {TOKEN_VARIABLE}, or give --token-file FILE")
    if not re.fullmatch(r"[!-~]{16,1024}", token):
        raise UsageError(
            f"the token in {file or TOKEN_VARIABLE} must be 16 to 1024 ASCII characters, without spaces",
            hint="`openssl rand -hex 24` makes one",
        )
    return token
