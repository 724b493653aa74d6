"""The settings of `coverage`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from resthound.settings.declaring import Flag


@dataclass(frozen=True, slots=True)
class MeasureSettings:
    recordings: Annotated[tuple[Path, ...], Flag("REC...", "Recordings or HAR files, merged.", positional=True)]
    spec: Annotated[str | None, Flag("SPEC", "Measure against this OpenAPI document, a file or a URL.")] = None
    url: Annotated[str | None, Flag("URL", "The API's base URL in this traffic. Nothing is sent.")] = None
    scope: Annotated[str | None, Flag("TEXT", "Only this path (/songs) or operation ('GET /songs').")] = None
    compare: Annotated[tuple[Path, ...], Flag("REC", "Compare with this recording or HAR file. Repeatable.")] = ()
    fail_under: Annotated[
        tuple[str, ...],
        Flag("LEAST", "Exit with 1 under a level (4) or a percentage (operation=90). Repeatable.", parse=str),
    ] = ()
    correct: Annotated[
        tuple[str, ...], Flag("STATUS", "Counts as correct, in place of 2XX. Repeatable.", parse=str)
    ] = ()
    erroneous: Annotated[
        tuple[str, ...], Flag("STATUS", "Counts as erroneous, in place of 4XX,5XX. Repeatable.", parse=str)
    ] = ()
