"""The scores of the grouping strategies, as parts of the JSON document."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from resthound.lab.pairs.groupings import Groupings, Pair, differences, fits, score_all_pairs, score_pairs
from resthound.lab.stats.agreement import Confusion
from resthound.triage.strategies import STRATEGIES


def _measures(confusion: Confusion) -> dict[str, Any]:
    names = ("accuracy", "precision", "recall", "mcc", "errors")
    return {"pairs": confusion.total, **{name: getattr(confusion, name) for name in names}}


def against_labels(labels: Mapping[Pair, bool], runs: Mapping[str, Groupings]) -> dict[str, Any]:
    traced = {pair: same for pair, same in labels.items() if {pair.first, pair.second} <= runs[pair.run].traced}
    return {
        "pairs": len(labels),
        "strategies": {name: _measures(one) for name, one in score_pairs(labels, runs).items()},
        "traced": {name: _measures(one) for name, one in score_pairs(traced, runs).items()},
        "mcnemar": [asdict(difference) for difference in differences(labels, runs)],
    }


def agreement_of(first: str, second: str, sets: Mapping[str, Mapping[Pair, bool]]) -> dict[str, Any]:
    both = Confusion.of((same, sets[second][pair]) for pair, same in sets[first].items() if pair in sets[second])
    return {"first": first, "second": second, "pairs": both.total, "agreement": both.accuracy, "kappa": both.kappa}


def against_truth(runs: Mapping[str, Groupings], truths: Mapping[str, Mapping[int, str]]) -> dict[str, Any]:
    scores = {}
    for strategy in STRATEGIES:
        confusion = Confusion()
        rows: list[dict[str, Any]] = []
        for run, truth in truths.items():
            faults = runs[run].faults[strategy]
            confusion += score_all_pairs(faults, truth)
            rows += [{"run": run, "fault": name, **asdict(fit)} for name, fit in fits(faults, truth).items()]
        means = {f"{name}_per_fault": sum(fit[name] for fit in rows) / len(rows) for name in ("splits", "merges")}
        scores[strategy] = {**_measures(confusion), **means, "true_faults": rows}
    return scores
