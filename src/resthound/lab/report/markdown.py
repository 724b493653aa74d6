"""An experiment's main results in Markdown."""

from resthound.lab.report import overall, verdicts
from resthound.lab.study.whole import Study
from resthound.report.markdown import MARK, escaped, table_text


def experiment_markdown(study: Study) -> str:
    tables = [
        *(overall.effectiveness(study), overall.attribution(study), overall.by_system(study, "faults")),
        *(overall.ranks(study), overall.league(study), overall.overlap(study), overall.strategies(study)),
        *(overall.api_coverage(study), overall.health(study)),
    ]
    blocks = [
        f"{MARK}\n## {escaped(verdicts.headline(study))}",
        f"{verdicts.design(study.summary.experiment)}.",
        "\n".join(f"- {escaped(line)}" for line in verdicts.ranking(study)),
        *(f"> {escaped(caution)}" for caution in verdicts.cautions(study)),
        *(table_text(table) for table in tables if table),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
