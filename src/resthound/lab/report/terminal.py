"""An experiment's main results on a terminal."""

from rich.console import Console

from resthound.lab.report import overall, verdicts
from resthound.lab.study.runs import ExperimentSummary
from resthound.lab.study.whole import Study
from resthound.report.terminal import print_tables

_RUNS_SHOWN = 5


def print_experiment(summary: ExperimentSummary, console: Console) -> None:
    study = Study(summary)
    invalid = [run.record for run in summary.runs if not run.record.valid]
    cautions = [
        *verdicts.cautions(study),
        *(f"{each.run.id}: {each.reason or each.ending}" for each in invalid[:_RUNS_SHOWN]),
    ]
    tables = [overall.effectiveness(study), overall.attribution(study), overall.by_system(study, "faults")]
    tables.append(overall.quiet_faults(study))
    print_tables(console, filter(None, tables), cautions, verdicts.headline(study), verdicts.ranking(study))
