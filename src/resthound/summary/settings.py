"""How a recording is to be analysed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from resthound.coverage.criteria import CoverageSettings
from resthound.model.api import SpecSource
from resthound.triage.settings import DEFAULT_STRATEGY, PayloadSettings, Rule

if TYPE_CHECKING:
    from resthound.checks.definition import Definition


@dataclass(frozen=True, slots=True)
class AnalysisSettings:
    strategy: str = DEFAULT_STRATEGY
    target: str | None = None  # None: the recording's, else the service of the first server span
    payload: PayloadSettings | None = None  # None: the recording's, else the paper's
    rules: tuple[Rule, ...] = ()
    baseline: frozenset[str] = frozenset()  # ids of accepted faults
    coverage: CoverageSettings | None = None
    measure_coverage: bool = True
    spec: SpecSource | None = None  # replaces the recording's
    url: str | None = None  # replaces the recording's, whose path is the base path
    checks: tuple["Definition", ...] = ()  # the user's, beside ours
