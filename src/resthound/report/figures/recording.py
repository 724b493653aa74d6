"""The figures of one recording, each by a name that suits a file."""

from collections import Counter

from resthound.report.figures.plots import Line, growth_plot
from resthound.report.figures.service_map import service_map
from resthound.report.figures.svg import Figure
from resthound.summary.measures import MEASURES
from resthound.summary.results import Summary


def services_of(summary: Summary) -> Figure | None:
    if not summary.service_map.services:
        return None
    counts = Counter(
        fault.origin.service or "" for fault in summary.faults if summary.definition(fault.check).in_any_service
    )
    return service_map(summary.service_map, counts, summary.target)


def growth_of(summary: Summary) -> dict[str, Figure]:
    figures = {}
    for name, measure in MEASURES.items():
        if measure.growing and measure.final(summary) is not None and summary.timeline:
            xs = [0, *(point.exchange for point in summary.timeline)]
            ys = [0, *(measure.growing(point) or 0 for point in summary.timeline)]
            title = {"faults": "Server-error faults", "operations_2xx": "Operations with a 2xx"}.get(
                name, measure.heading
            )
            figures[name] = growth_plot(title, "requests", [Line("", 0, xs, ys)], stepped=True)
    return figures


def recording_figures(summary: Summary) -> dict[str, Figure]:
    services = services_of(summary)
    return ({"services": services} if services else {}) | growth_of(summary)
