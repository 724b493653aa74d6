"""The settings of `pairs sample`, `pairs judge` and `pairs score`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from resthound.settings.advice import Models
from resthound.settings.analysis import Grouping
from resthound.settings.declaring import Flag


@dataclass(frozen=True, slots=True)
class SampleSettings:
    sources: Annotated[tuple[Path, ...], Flag("REC|DIR...", "Recordings, or experiments' folders.", positional=True)]
    grouping: Grouping
    out: Annotated[Path, Flag("CSV", "The sheet to write.", short="-o")] = Path("pairs.csv")
    seed: Annotated[int, Flag("N", "The same seed draws the same pairs.")] = 1
    random: Annotated[int, Flag("N", "Pairs a run, drawn from all of its 5xx failures.", least=0)] = 15
    traced: Annotated[int, Flag("N", "Further pairs a run, both failures traced.", least=0)] = 5
    force: Annotated[bool, Flag("", "Replace the sheet if it exists.")] = False


@dataclass(frozen=True, slots=True)
class JudgeSettings:
    sheet: Annotated[Path, Flag("CSV", "A sheet from `pairs sample`. It is not changed.", positional=True)]
    llm_model: Annotated[tuple[str, ...], Flag("NAME[@URL]", "A judge. Give two.")]
    arbiter: Annotated[str, Flag("NAME[@URL]", "The model that decides when they disagree.")]
    llm: Models
    out: Annotated[Path | None, Flag("CSV", "The sheet to write.", short="-o")] = None
    logs: Annotated[Path | None, Flag("DIR", "The services' logs, as SERVICE.log.")] = None
    force: Annotated[bool, Flag("", "Replace a sheet that holds other labels.")] = False


@dataclass(frozen=True, slots=True)
class ScoreSettings:
    sheets: Annotated[tuple[Path, ...], Flag("CSV...", "Sheets from `pairs sample`, one a judge.", positional=True)]
    grouping: Grouping
    truth: Annotated[
        tuple[Path, ...], Flag("FILE|DIR", "Ground truth by trace id. By default, that among a run's artifacts.")
    ] = ()
