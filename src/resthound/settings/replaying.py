"""The settings of `replay`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from resthound.model.faults import DEFAULT_FAIL_ON
from resthound.settings.analysis import Analysis, FailOn, analysis_settings, settle_fail_on
from resthound.settings.connection import Connection
from resthound.settings.declaring import Flag, Group


@dataclass(frozen=True, slots=True)
class ReplaySettings:
    recording: Annotated[Path, Flag("REC", "A recording from test, record or import.", positional=True)]
    connection: Annotated[Connection, Group(Connection)]
    faults: Annotated[
        tuple[str, ...], Flag("FAULT", "Fault ids. By default, all of the --fail-on checks.", positional=True)
    ] = ()
    fail_on: FailOn = DEFAULT_FAIL_ON
    analysis: Analysis = field(default_factory=analysis_settings)
    out: Annotated[Path | None, Flag("REC", "Keep the new exchanges in this recording.")] = None
    force: Annotated[bool, Flag("", "Replace the --out file if it exists.")] = False
    protect_existing: Annotated[
        bool | None, Flag("", "Change or delete only what a case created. On for any host but loopback.")
    ] = None
    protect_login: Annotated[bool, Flag("", "Keep off your own account and tokens. On.")] = True

    def __post_init__(self) -> None:
        settle_fail_on(self)
