"""The settings of `faults`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from resthound.settings.analysis import Analysis
from resthound.settings.declaring import Flag


@dataclass(frozen=True, slots=True)
class FaultsSettings:
    recording: Annotated[Path, Flag("REC", "A recording from test, record or import.", positional=True)]
    analysis: Analysis
    write_baseline: Annotated[Path | None, Flag("FILE", "Accept all of these faults: list them for --baseline.")] = None
