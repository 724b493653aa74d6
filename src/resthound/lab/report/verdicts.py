"""The ranking in words, and what a reader must know before trusting it."""

from statistics import fmean

from resthound.lab.study.growth import at_equal_requests
from resthound.lab.study.leaderboards import Leaderboard
from resthound.lab.study.trials import fields_of
from resthound.lab.study.whole import Study
from resthound.model.experiment import Experiment
from resthound.model.text import one_line
from resthound.report.tables import figure, p_value
from resthound.report.wording import counted, duration, listed
from resthound.summary.measures import MEASURES

_MANY_STARTS = 3
_ADVISED_RUNS = 5
_SYSTEMS_NAMED = 3
_MAIN = ("faults", "operations_2xx", "line")


def design(experiment: Experiment) -> str:
    budget = experiment.budget
    limits = [
        counted(budget.requests, "request") if budget.requests else "",
        duration(budget.time) if budget.time else "",
    ]
    sizes = (len(experiment.tools), "tool"), (len(experiment.systems), "system"), (experiment.repetitions, "repetition")
    return f"{', '.join(counted(*size) for size in sizes)}, {' or '.join(filter(None, limits))} a run"


def headline(study: Study) -> str:
    if not study.systems:
        return "No run is valid, so there is nothing to compare."
    if "faults" not in study.leaderboards:
        return "No system has valid runs of every tool, so there is no overall ranking."
    leaderboard = study.leaderboards["faults"]
    top = leaderboard.scores[leaderboard.best[0]].estimate.mean
    if len(study.tools) == 1:
        return f"{study.tools[0]} found {figure(top)} faults a run."
    if not top:
        return "No tool found a fault."
    if len(leaderboard.best) > 1:
        return f"{listed(leaderboard.best)} found equally many faults."
    is_close = any(score.mark == "level" for score in leaderboard.scores.values())
    return f"{leaderboard.best[0]} found the most faults{', but its lead is not significant' if is_close else ''}."


def ranking(study: Study) -> list[str]:
    """A sentence or two for each main measure, after a comparison at equal effort where that was not equal."""
    return _at_equal_effort(study) + [
        f"{MEASURES[name].label}: {_order(leaderboard, MEASURES[name].unit)}. {_significance(study, name)}".rstrip()
        for name in _MAIN
        if (leaderboard := study.leaderboards.get(name))
    ]


def _at_equal_effort(study: Study) -> list[str]:
    sentences = []
    for system, field in fields_of(study.summary).items():
        if equal := at_equal_requests(field):
            requests, faults = equal
            scores = ", ".join(f"{tool} {figure(faults[tool])}" for tool in sorted(faults, key=lambda t: -faults[t]))
            sentences.append(
                f"Effort was unequal on {system}. Faults in the first {counted(requests, 'request')}: {scores}."
            )
    more = len(sentences) - _SYSTEMS_NAMED
    return sentences[:_SYSTEMS_NAMED] + [f"It was unequal on {counted(more, 'more system')}."] * (more > 0)


def cautions(study: Study) -> list[str]:
    health, experiment = study.health.values(), study.summary.experiment
    complete = {system.name for system in study.complete}
    notes = []
    if waiting := sum(each.planned - each.begun for each in health):
        notes.append(f"Not begun: {counted(waiting, 'run')}.")
    if invalid := sum(each.begun - each.valid for each in health):
        notes.append(f"Invalid, and left out of every figure: {counted(invalid, 'run')}.")
    if crashed := sum(each.crashed for each in health):
        notes.append(f"The tool kept crashing in {counted(crashed, 'run')}; such a run keeps its score.")
    if unreadable := study.summary.planted.unreadable:
        notes.append(
            f"The ground truth of {counted(len(unreadable), 'run')} is left out: {one_line(unreadable[0], 300)}."
        )
    if not study.systems:
        return notes
    if absent := [tool.name for tool in experiment.tools if tool.name not in study.tools]:
        notes.append(f"Without a valid run, and not ranked: {listed(absent)}.")
    if partial := [system.name for system in experiment.systems if system.name not in complete]:
        notes.append(f"Left out of figures across systems, because a tool has no valid run there: {listed(partial)}.")
    most = max(each.requests or 0 for each in health)
    notes += [
        f"{tool} sent only {figure(each.requests, 0)} requests a run, where another tool sent {figure(most, 0)}. "
        "Its scores may show its speed more than its skill."
        for tool, each in study.health.items()
        if each.requests is not None and each.requests < most / 2
    ]
    notes += [
        f"{tool} ended before its budget, and was started {figure(starts, 0)} times a run. "
        "Other settings may suit it better."
        for tool in study.tools
        if (starts := _starts(study, tool)) >= _MANY_STARTS
    ]
    if study.fewest_runs < _ADVISED_RUNS and len(study.tools) > 1:
        notes.append(
            f"With only {counted(study.fewest_runs, 'valid run')} of a tool on a system, chance can decide the order. "
            f"Use {_ADVISED_RUNS} repetitions or more."
        )
    return notes


def _starts(study: Study, tool: str) -> float:
    records = (run.record for run in study.summary.runs)
    return fmean(each.tool_starts for each in records if each.valid and each.run.tool == tool)


def marks_note(leaderboard: Leaderboard) -> str:
    if not leaderboard.comparisons:
        return ""
    if not leaderboard.testable:
        return f"The best value is marked. There are too few {_units(leaderboard)} to test the differences."
    paired = "paired Wilcoxon on the systems' means" if leaderboard.test == "Wilcoxon" else "Mann-Whitney on the runs"
    return f"The best value is marked, as are those not significantly different from it ({paired}, Holm, 5%)."


def _units(leaderboard: Leaderboard) -> str:
    return "systems" if leaderboard.test == "Wilcoxon" else "runs"


def _order(leaderboard: Leaderboard, unit: str) -> str:
    return ", ".join(f"{tool} {figure(score.estimate.mean)}{unit}" for tool, score in leaderboard.scores.items())


def _significance(study: Study, measure: str) -> str:
    leaderboard = study.leaderboards[measure]
    best = leaderboard.best
    if len(best) == len(leaderboard.scores):
        return ""
    if not leaderboard.testable and leaderboard.test == "Wilcoxon":
        wins = f"{study.clear_wins(measure, best[0])} of {len(leaderboard.systems)}"
        return f"The lead is significant on {wins} systems, which are too few to test across."
    if not leaderboard.testable:
        return f"Too few {_units(leaderboard)} to test the lead."
    if level := [tool for tool, score in leaderboard.scores.items() if score.mark == "level"]:
        return f"The lead over {listed(level)} is not significant."
    weakest = max(each.p_holm for each in leaderboard.comparisons if each.first in best and each.second not in best)
    bound = p_value(weakest)
    return f"The lead is significant (p {bound if bound.startswith('<') else f'at most {bound}'})."
