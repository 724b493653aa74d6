"""The tables of a whole experiment. A table that would be empty is None."""

from collections.abc import Mapping

from resthound.lab.report.verdicts import marks_note
from resthound.lab.study.leaderboards import Leaderboard
from resthound.lab.study.trials import EFFECTIVENESS
from resthound.lab.study.whole import Study
from resthound.model.text import one_line
from resthound.report.tables import Cell, Table, cells, figure, p_value
from resthound.report.wording import listed
from resthound.summary.measures import MEASURES

_QUIET_FAULTS_SHOWN = 5

_ATTRIBUTION = {
    "target_faults": "Target",
    "downstream_faults": "Downstream",
    "unknown_faults": "Unknown",
    "faults": "Total",
}


def marked(leaderboard: Leaderboard, tool: str, *, summed: bool = False) -> Cell:
    """A column in which all are equal has no best."""
    score = leaderboard.scores.get(tool)
    if score is None:
        return Cell(figure(None))
    mark = score.mark if len(leaderboard.best) < len(leaderboard.scores) else ""
    return Cell(figure(score.total if summed else score.estimate.mean), mark)


def effectiveness(study: Study) -> Table | None:
    """Table II of the RESTberus paper."""
    leaderboards = {name: study.leaderboards[name] for name in EFFECTIVENESS if name in study.leaderboards}
    if not leaderboards:
        return None
    columns = {MEASURES[name].heading: each for name, each in leaderboards.items()}
    note = f"The mean of a run, averaged over the systems. {marks_note(leaderboards['faults'])}"
    if study.planted:
        columns["Planted (%)"] = study.planted
        note = f"{note.rstrip()} {_planted_note(study, study.planted)}"
    return Table(
        "Effectiveness",
        ["Tool", *columns],
        [cells(tool, *(marked(each, tool) for each in columns.values())) for tool in study.ranking],
        note,
        footer=cells("Average", *(figure(each.average) for each in columns.values())) if len(study.tools) > 1 else (),
    )


def _planted_note(study: Study, planted: Leaderboard) -> str:
    note = f"Planted is the share of planted faults that a run provoked, on {listed(planted.systems)}."
    if unlisted := [name for name in planted.systems if name in study.summary.planted.unlisted]:
        note += f" On {listed(unlisted)} it is of those that any run provoked, as there is no list of all."
    return note


def attribution(study: Study) -> Table | None:
    """Table III of the RESTberus paper."""
    if "faults" not in study.leaderboards:
        return None
    leaderboards = {label: study.leaderboards[name] for name, label in _ATTRIBUTION.items()}
    if not leaderboards["Unknown"].average:
        del leaderboards["Unknown"]
    rows = [
        cells(
            tool,
            *(marked(each, tool, summed=True) for each in leaderboards.values()),
            figure(study.downstream_ratio.get(tool)),
        )
        for tool in study.ranking
    ]
    averages = cells(
        "Average",
        *(figure(each.average_total) for each in leaderboards.values()),
        figure(study.average_downstream_ratio),
    )
    return Table(
        "Where the faults arose",
        ["Tool", *leaderboards, "Downstream ratio (%)"],
        rows,
        "The mean of a run, summed over the systems.",
        footer=averages if len(rows) > 1 else (),
    )


def by_system(study: Study, measure: str) -> Table | None:
    systems = [system for system in study.systems if measure in system.leaderboards]
    if len(systems) < 2:
        return None
    return Table(
        f"{MEASURES[measure].heading} by system",
        ["System", *study.ranking],
        [cells(each.name, *(marked(each.leaderboards[measure], tool) for tool in study.ranking)) for each in systems],
        "The mean of a run. Marks are by Mann-Whitney within each system.",
    )


def ranks(study: Study) -> Table | None:
    leaderboards = {
        name: each for name, each in study.leaderboards.items() if name in EFFECTIVENESS and each.test == "Wilcoxon"
    }
    if not leaderboards or len(study.tools) < 2:
        return None
    rows = [
        cells(
            tool,
            *(
                figure(each.scores[tool].mean_rank if tool in each.scores else None, 2)
                for each in leaderboards.values()
            ),
        )
        for tool in study.ranking
    ]
    critical = leaderboards["faults"].critical_difference
    return Table(
        "Mean rank over the systems",
        ["Tool", *(MEASURES[name].label for name in leaderboards)],
        rows,
        "1 is best. "
        + (
            f"Ranks in faults that differ by over {critical:.2f} differ significantly (Nemenyi)."
            if critical
            else "Friedman's test needs three tools."
        ),
        footer=cells(
            "Friedman p",
            *("n/a" if each.friedman_p is None else p_value(each.friedman_p) for each in leaderboards.values()),
        ),
    )


def league(study: Study) -> Table | None:
    rows = [
        cells(
            tool, *(figure(z, 2, signed=True) for z in (score.fault_detection, score.efficiency, score.effectiveness))
        )
        for tool in study.ranking
        if (score := study.league.get(tool))
    ]
    note = "Z-scores among these tools. Efficiency sums those of areas over time; effectiveness, those of final values."
    return (
        Table("REST League scores", ["Tool", "Fault detection", "Efficiency", "Effectiveness"], rows, note)
        if rows
        else None
    )


def overlap(study: Study) -> Table | None:
    if len(study.tools) < 2 or not study.distinct:
        return None
    rows = [cells(tool, study.distinct[tool], study.exclusive[tool]) for tool in study.ranking]
    return Table(
        "Distinct faults", ["Tool", "Found in any run", "Found by no other tool"], rows, "Over all runs and systems."
    )


def strategies(study: Study) -> Table | None:
    note = f"The mean of a run, averaged over the systems. Every other figure uses {study.summary.strategy}."
    return _means("Faults under each grouping strategy", "Strategy", study, study.by_strategy, note)


def api_coverage(study: Study) -> Table | None:
    note = "The Test Coverage Level (tcl, 0 to 7) and each criterion's percentage: the mean of a run, over the systems."
    note += " KAT's measures are percentages of sums over the systems: of documented codes, and of requests."
    means = {
        tool: criteria | {f"KAT {name.replace('_', ', ')}": value for name, value in study.status_codes[tool].items()}
        for tool, criteria in study.api_coverage.items()
    }
    return _means("API coverage", "Criterion", study, means, note)


def health(study: Study) -> Table:
    columns = [
        "Tool",
        "Valid runs",
        "Crashed",
        "Retries",
        "Service crashes",
        "Requests a run",
        "Traced (%)",
        "Unmatched (%)",
    ]
    rows = [
        cells(
            *(tool, f"{each.valid} of {each.planned}", each.crashed, each.retries, each.service_crashes),
            *(figure(each.requests, 0), figure(each.traced), figure(each.unmatched)),
        )
        for tool, each in study.health.items()
    ]
    return Table("Run health", columns, rows)


def _means(title: str, kind: str, study: Study, means: Mapping[str, Mapping[str, float]], note: str) -> Table | None:
    names = dict.fromkeys(name for figures in means.values() for name in figures)
    rows = [cells(name, *(figure(means[tool].get(name)) for tool in study.ranking)) for name in names]
    return Table(title, [kind, *study.ranking], rows, note) if rows else None


def quiet_faults(study: Study) -> Table | None:
    """The first few that do harm behind a good answer."""
    found = [(system, each) for system in study.systems for each in system.other_discoveries if each.harmful]
    rows = [
        cells(system.name, each.check, each.service or "unknown", one_line(each.title, 80), ", ".join(each.sightings))
        for system, each in found[:_QUIET_FAULTS_SHOWN]
    ]
    columns = ["System", "Check", "Service", "Fault", "Found by"]
    return Table("Faults without a 5xx", columns, rows, "The page lists them all.", labels=5) if rows else None
