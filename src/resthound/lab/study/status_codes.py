"""KAT's measures (sections V and VI): the documented status codes that a tool drew, and the requests that it took."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from resthound.lab.study.runs import status_code_counts
from resthound.lab.study.trials import Trial


def pooled(systems: Iterable[Sequence[Trial]]) -> dict[str, float]:
    """Percentages of one tool. As in the paper, counts are summed over the systems, each from its mean run."""
    covered, total = defaultdict[str, float](float), defaultdict[str, float](float)
    for trials in systems:
        for trial in trials:
            for name, count in status_code_counts(trial.summary).items():
                covered[name] += count.covered / len(trials)
                total[name] += count.total / len(trials)
    return {name: 100 * covered[name] / total[name] for name in total if total[name]}
