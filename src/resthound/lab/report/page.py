"""The page of an experiment."""

from collections.abc import Mapping

from resthound.lab.report import details, figures, overall, verdicts
from resthound.lab.study.whole import Study
from resthound.report.pages.rendering import render

# Rows of all the fault matrices together, and the least that one system gets.
_MATRIX_ROWS = 1500
_FEWEST_ROWS = 30


def experiment_page(study: Study, links: Mapping[str, str]) -> str:
    """`links` lead to the runs' own pages, by run id."""
    return render(
        "experiment.html",
        study=study,
        manifest=study.summary.manifest,
        rows=study.summary.rows(),
        links=links,
        most=max(_FEWEST_ROWS, _MATRIX_ROWS // max(1, len(study.systems))),
        verdicts=verdicts,
        overall=overall,
        details=details,
        figures=figures,
    )
