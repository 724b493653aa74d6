"""Are two experiments practically the same? The test of the RESTberus paper's third question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Final, Literal

from resthound.lab.stats.estimates import hodges_lehmann
from resthound.lab.stats.significance import signed_rank
from resthound.lab.study.runs import ExperimentSummary
from resthound.lab.study.trials import EFFECTIVENESS, Trial, fields_of, values_of

# One operation, percentage point or fault, as in the paper.
MARGINS: Final = dict.fromkeys(EFFECTIVENESS, 1.0)
# With fewer, no 90% signed-rank interval exists.
FEWEST_PAIRS: Final = 5

Verdict = Literal["equivalent", "different", "inconclusive", "too_few"]
_Cells = Mapping[tuple[str, str], Sequence[Trial]]


@dataclass(frozen=True, slots=True)
class Difference:
    """Of one measure: the second experiment minus the first."""

    first: float  # the mean over the pairs
    second: float
    pairs: int
    paired_by: Literal["cell", "run"]  # a cell is a tool on a system
    shift: float
    interval: tuple[float, float] | None
    margin: float
    p: float
    verdict: Verdict


@dataclass(frozen=True, slots=True)
class Equivalence:
    strategy: str
    cells: tuple[tuple[str, str], ...]  # the tools and systems with valid runs in both
    unpaired: tuple[tuple[str, str], ...]
    same_budget: bool
    measures: Mapping[str, Difference]  # those measured in both

    @property
    def equivalent(self) -> bool:
        return bool(self.measures) and all(each.verdict == "equivalent" for each in self.measures.values())


def equivalence_of(
    first: ExperimentSummary, second: ExperimentSummary, margins: Mapping[str, float] = MARGINS
) -> Equivalence:
    ours, theirs = _cells(first), _cells(second)
    shared = [cell for cell in ours if cell in theirs]
    paired = [(ours[cell], theirs[cell]) for cell in shared]
    differences = {measure: _difference(paired, measure, margin) for measure, margin in margins.items()}
    return Equivalence(
        first.strategy,
        tuple(shared),
        tuple(sorted(ours.keys() ^ theirs.keys())),
        first.experiment.budget == second.experiment.budget,
        {measure: difference for measure, difference in differences.items() if difference},
    )


def _cells(summary: ExperimentSummary) -> _Cells:
    return {(tool, system): trials for system, field in fields_of(summary).items() for tool, trials in field.items()}


def _difference(
    cells: Sequence[tuple[Sequence[Trial], Sequence[Trial]]], measure: str, margin: float
) -> Difference | None:
    samples = [(values_of(ours, measure), values_of(theirs, measure)) for ours, theirs in cells]
    by_cell = [(fmean(ours.values()), fmean(theirs.values())) for ours, theirs in samples if ours and theirs]
    by_run = [(ours[run], theirs[run]) for ours, theirs in samples for run in ours if run in theirs]
    pairs = by_cell if len(by_cell) >= min(FEWEST_PAIRS, len(by_run)) else by_run
    if not pairs:
        return None
    differences = [second - first for first, second in pairs]
    shift = hodges_lehmann(differences)
    return Difference(
        fmean(first for first, _ in pairs),
        fmean(second for _, second in pairs),
        len(pairs),
        "cell" if pairs is by_cell else "run",
        shift.estimate,
        shift.interval,
        margin,
        signed_rank(differences).p,
        _verdict(shift.interval, margin),
    )


def _verdict(interval: tuple[float, float] | None, margin: float) -> Verdict:
    if interval is None:
        return "too_few"
    low, high = interval
    if -margin <= low and high <= margin:
        return "equivalent"
    return "different" if low > margin or high < -margin else "inconclusive"
