"""The tables behind the headline figures: every test, estimate and area."""

from collections.abc import Mapping

from resthound.lab.report.overall import marked
from resthound.lab.study.leaderboards import Leaderboard
from resthound.lab.study.systems import SystemStudy
from resthound.report.tables import Cell, Table, cells, figure, interval, p_value
from resthound.summary.measures import MEASURES


def estimates(system: SystemStudy) -> Table:
    rows = [
        cells(
            *(
                MEASURES[measure].heading,
                tool,
                score.estimate.n,
                marked(leaderboard, tool),
                interval(score.estimate.interval),
            ),
            *(figure(score.estimate.median), figure(score.estimate.deviation)),
        )
        for measure, leaderboard in _telling(system.leaderboards).items()
        for tool, score in leaderboard.scores.items()
    ]
    columns = ["Measure", "Tool", "Runs", "Mean", "95% interval", "Median", "Deviation"]
    return Table("Estimates", columns, rows, "The interval is a bootstrap of the mean, and needs three runs.", labels=2)


def tests(leaderboards: Mapping[str, Leaderboard]) -> Table | None:
    rows = [
        cells(
            *(MEASURES[measure].label, f"{each.first} and {each.second}", f"{leaderboard.test}, {each.method}"),
            *(p_value(each.p), Cell(p_value(each.p_holm), "best" if each.significant else "")),
            "n/a" if each.a12 is None else f"{each.a12:.2f} {each.effect}",
        )
        for measure, leaderboard in _telling(leaderboards).items()
        for each in leaderboard.comparisons
    ]
    note = (
        "Two-sided. Holm's correction is over the pairs of one measure. The tool with the higher mean is named first."
    )
    return Table("Tests", ["Measure", "Tools", "Test", "p", "Holm p", "A12"], rows, note, labels=3) if rows else None


def areas(system: SystemStudy) -> Table | None:
    growths = {(growth.measure, growth.axis): growth for growth in system.growth}
    rows = []
    for (measure, axis), growth in growths.items():
        if axis == "requests":
            for tool, curve in growth.curves.items():
                timed = growths[measure, "seconds"].curves[tool]
                over_requests = figure(curve.area), figure(curve.at_95, 0), figure(curve.at_99, 0)
                rows.append(
                    cells(
                        MEASURES[measure].heading,
                        tool,
                        *over_requests,
                        *map(figure, (timed.area, timed.at_95, timed.at_99)),
                    )
                )
    columns = [
        "Measure",
        "Tool",
        "Area, requests",
        "95% at request",
        "99% at request",
        "Area, time",
        "95% at second",
        "99% at second",
    ]
    note = "An area is the mean curve's average height. 95% and 99% are of that curve's final value."
    return Table("Areas and convergence", columns, rows, note, labels=2) if rows else None


def _telling(leaderboards: Mapping[str, Leaderboard]) -> dict[str, Leaderboard]:
    """Without the kinds of fault that no tool found."""
    return {name: each for name, each in leaderboards.items() if each.average or not name.endswith("_faults")}
