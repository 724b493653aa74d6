"""An experiment's numbers across its systems. Each part is computed when it is first asked for."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from resthound.lab.stats.significance import DIGITS
from resthound.lab.study.leaderboards import Leaderboard, across_systems
from resthound.lab.study.league import LeagueScore, league_of
from resthound.lab.study.runs import ExperimentSummary
from resthound.lab.study.status_codes import pooled
from resthound.lab.study.systems import SystemStudy, mean_by_key
from resthound.lab.study.trials import fields_of
from resthound.model.code import Count
from resthound.summary.measures import MEASURES, percentage


@dataclass(frozen=True, slots=True)
class Health:
    """Of all the runs of one tool."""

    planned: int
    begun: int
    valid: int
    crashed: int
    retries: int
    service_crashes: int
    requests: float | None  # the mean of the valid runs
    traced: float | None  # percentages of their requests
    unmatched: float | None


@dataclass(frozen=True)
class Study:
    summary: ExperimentSummary

    @cached_property
    def systems(self) -> list[SystemStudy]:
        """Those with a valid run."""
        return [SystemStudy(name, field) for name, field in fields_of(self.summary).items()]

    @cached_property
    def tools(self) -> list[str]:
        """Those with a valid run."""
        names = [tool.name for tool in self.summary.experiment.tools]
        return [name for name in names if any(name in system.field for system in self.systems)]

    @cached_property
    def complete(self) -> list[SystemStudy]:
        """The systems on which every tool has a valid run. Only these count in figures across systems."""
        return [system for system in self.systems if len(system.field) == len(self.tools)]

    @cached_property
    def leaderboards(self) -> dict[str, Leaderboard]:
        """By measure."""
        leaderboards = {
            measure: across_systems(
                {one.name: one.leaderboards[measure] for one in self.complete if measure in one.leaderboards}
            )
            for measure in MEASURES
        }
        return {measure: leaderboard for measure, leaderboard in leaderboards.items() if leaderboard}

    @cached_property
    def ranking(self) -> list[str]:
        """By faults, then by operations."""

        def mean(measure: str, tool: str) -> float:
            score = self.leaderboards[measure].scores.get(tool) if measure in self.leaderboards else None
            return round(score.estimate.mean, DIGITS) if score else 0

        return sorted(self.tools, key=lambda tool: (-mean("faults", tool), -mean("operations_2xx", tool)))

    @cached_property
    def downstream_ratio(self) -> dict[str, float]:
        """By tool, the percentage of its faults that arose downstream. There is none unless an origin is known."""
        if "faults" not in self.leaderboards:
            return {}
        faults, downstream = self.leaderboards["faults"].scores, self.leaderboards["downstream_faults"].scores
        unknown = self.leaderboards["unknown_faults"].scores
        located = [tool for tool in faults if faults[tool].total > unknown[tool].total]
        return {tool: 100 * downstream[tool].total / faults[tool].total for tool in located}

    @property
    def average_downstream_ratio(self) -> float | None:
        """Of the tools' average counts, as in the RESTberus paper's table III."""
        if not self.downstream_ratio:
            return None
        return 100 * self.leaderboards["downstream_faults"].average_total / self.leaderboards["faults"].average_total

    @cached_property
    def league(self) -> dict[str, LeagueScore]:
        return league_of(self.complete)

    @cached_property
    def by_strategy(self) -> dict[str, dict[str, float]]:
        return {tool: mean_by_key(system.by_strategy[tool] for system in self.complete) for tool in self.tools}

    @cached_property
    def api_coverage(self) -> dict[str, dict[str, float]]:
        return {tool: mean_by_key(system.api_coverage[tool] for system in self.complete) for tool in self.tools}

    @cached_property
    def status_codes(self) -> dict[str, dict[str, float]]:
        return {tool: pooled(system.field[tool] for system in self.complete) for tool in self.tools}

    @cached_property
    def planted(self) -> Leaderboard | None:
        """Over the systems that have ground truth."""
        return across_systems({system.name: system.planted for system in self.complete if system.planted})

    @cached_property
    def distinct(self) -> Counter[str]:
        """By tool, the faults that any of its runs found."""
        return Counter(tool for system in self.complete for each in system.discoveries for tool in each.sightings)

    @cached_property
    def exclusive(self) -> Counter[str]:
        """By tool, the faults that no other found."""
        return Counter(each.only for system in self.complete for each in system.discoveries if each.only)

    @cached_property
    def health(self) -> dict[str, Health]:
        return {tool.name: self._health(tool.name) for tool in self.summary.experiment.tools}

    def clear_wins(self, measure: str, tool: str) -> int:
        """The systems on which the tool is significantly ahead of every other."""
        leaderboards = [system.leaderboards[measure] for system in self.complete if measure in system.leaderboards]
        return sum(
            all(score.mark == ("best" if name == tool else "behind") for name, score in each.scores.items())
            for each in leaderboards
        )

    @property
    def fewest_runs(self) -> int:
        """Of any tool on any system."""
        return min((len(trials) for system in self.systems for trials in system.field.values()), default=0)

    def _health(self, tool: str) -> Health:
        experiment = self.summary.experiment
        records = [run.record for run in self.summary.runs if run.record.run.tool == tool]
        valid = [trial.summary for system in self.systems for trial in system.field.get(tool, ())]
        requests = sum(run.requests for run in valid)
        return Health(
            planned=experiment.repetitions * len(experiment.systems),
            begun=len(records),
            valid=len(valid),
            crashed=sum(record.crashed for record in records),
            retries=sum(len(record.retries) for record in records),
            service_crashes=sum(len(record.service_crashes) for record in records),
            requests=fmean(run.requests for run in valid) if valid else None,
            traced=percentage(Count(sum(run.traced for run in valid), requests)),
            unmatched=percentage(Count(sum(run.unmatched for run in valid), requests)),
        )
