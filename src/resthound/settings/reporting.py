"""The settings of `report`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from resthound.model.faults import DEFAULT_FAIL_ON
from resthound.settings.analysis import Analysis, FailOn, settle_fail_on
from resthound.settings.declaring import Flag

_FORMAT = (
    "html, json, csv, markdown or svg; for a recording also junit, sarif, github, wfc, har or pytest. "
    "By default the one that FILE's suffix stands for, else html."
)
_OUTPUT = "Where to write; - is standard output. By default HTML goes beside its source, and the rest to -."

SUFFIXES = {
    "html": ".html",
    "json": ".json",
    "csv": ".csv",
    "markdown": ".md",
    "svg": ".svg",
    "junit": ".xml",
    "sarif": ".sarif",
    "github": None,
    "wfc": None,
    "har": ".har",
    "pytest": ".py",
}


@dataclass(frozen=True, slots=True)
class ReportSettings:
    source: Annotated[Path, Flag("REC|DIR", "A recording, or an experiment's folder.", positional=True)]
    analysis: Analysis
    format: Annotated[str | None, Flag("NAME", _FORMAT, choices=lambda: list(SUFFIXES))] = None
    output: Annotated[str | None, Flag("FILE|-", _OUTPUT, short="-o")] = None
    strategy: Annotated[
        str | None, Flag("NAME", "How to group failures. By default origin, or an experiment's own.", panel="Faults")
    ] = None
    fail_on: FailOn = DEFAULT_FAIL_ON
    run_pages: Annotated[bool, Flag("", "Also write the page of each run of an experiment.")] = True
    force: Annotated[bool, Flag("", "Replace FILE even if it is no earlier report.")] = False

    def __post_init__(self) -> None:
        settle_fail_on(self)
