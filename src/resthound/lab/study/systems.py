"""All the numbers of one system of an experiment."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from resthound.coverage.criteria import Criterion
from resthound.lab.study.discoveries import Discovery, discoveries_of
from resthound.lab.study.growth import Growth, growth_of
from resthound.lab.study.leaderboards import Leaderboard, within_system
from resthound.lab.study.status_codes import pooled
from resthound.lab.study.trials import Field, Trial, values_of
from resthound.summary.measures import MEASURES, percentage
from resthound.summary.results import Summary


@dataclass(frozen=True)
class SystemStudy:
    name: str
    field: Field

    @cached_property
    def values(self) -> dict[str, dict[str, dict[str, float]]]:
        """By measure, tool and run id, of what was measured."""
        table = {
            measure: {tool: values for tool, trials in self.field.items() if (values := values_of(trials, measure))}
            for measure in MEASURES
        }
        return {measure: tools for measure, tools in table.items() if tools}

    @cached_property
    def leaderboards(self) -> dict[str, Leaderboard]:
        return {
            measure: within_system(self.name, {tool: list(runs.values()) for tool, runs in tools.items()})
            for measure, tools in self.values.items()
        }

    @cached_property
    def growth(self) -> list[Growth]:
        return growth_of(self.field)

    @cached_property
    def discoveries(self) -> list[Discovery]:
        return discoveries_of(self.field)

    @cached_property
    def other_discoveries(self) -> list[Discovery]:
        return discoveries_of(self.field, server_errors=False)

    @cached_property
    def by_strategy(self) -> dict[str, dict[str, float]]:
        """Mean faults per run, by tool and grouping strategy."""
        return self._means(lambda run: {name: counts.total for name, counts in run.counts_by_strategy.items()})

    @cached_property
    def api_coverage(self) -> dict[str, dict[str, float]]:
        """By tool, the mean `tcl` and the mean percentage of each criterion that has items."""
        return self._means(_api_coverage)

    @cached_property
    def status_codes(self) -> dict[str, dict[str, float]]:
        """KAT's measures, by tool."""
        return {tool: pooled([trials]) for tool, trials in self.field.items()}

    @cached_property
    def planted(self) -> Leaderboard | None:
        """Of the percentage of planted faults that a run provoked."""
        shares = {
            tool: [share for trial in trials if (share := percentage(trial.planted)) is not None]
            for tool, trials in self.field.items()
        }
        return within_system(self.name, shares) if all(shares.values()) else None

    def _means(self, figures: Callable[[Summary], Mapping[str, float]]) -> dict[str, dict[str, float]]:
        def of(trials: Sequence[Trial]) -> dict[str, float]:
            return mean_by_key(figures(trial.summary) for trial in trials)

        return {tool: of(trials) for tool, trials in self.field.items()}


def mean_by_key(rows: Iterable[Mapping[str, float]]) -> dict[str, float]:
    columns: dict[str, list[float]] = {}
    for row in rows:
        for key, value in row.items():
            columns.setdefault(key, []).append(value)
    return {key: fmean(values) for key, values in columns.items()}


def _api_coverage(run: Summary) -> dict[str, float]:
    if not run.coverage:
        return {}
    shares = {criterion.value: percentage(run.coverage.criteria[criterion]) for criterion in Criterion}
    return {"tcl": run.coverage.tcl, **{name: share for name, share in shares.items() if share is not None}}
