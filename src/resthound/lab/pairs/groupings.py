"""Judges grouping strategies on pairs of failures, as in section IV-F of the RESTberus paper."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from random import Random

from resthound.lab.stats.agreement import Confusion, mcnemar
from resthound.model.faults import Check
from resthound.store.reader import Recording
from resthound.summary.failures import FailureFinder
from resthound.summary.settings import AnalysisSettings
from resthound.triage.grouping import NOT_IMPLEMENTED, group
from resthound.triage.strategies import STRATEGIES

RANDOM_PAIRS = 15  # a run, as in the paper
TRACED_PAIRS = 5


@dataclass(frozen=True, slots=True, order=True)
class Pair:
    run: str  # the path of its recording
    first: int
    second: int


@dataclass(frozen=True, slots=True)
class Groupings:
    """One run's 5xx failures, under every strategy."""

    faults: Mapping[str, Mapping[int, str]]  # by strategy, the fault of each exchange
    services: Mapping[int, str | None]  # where `origin` places each
    traced: frozenset[int]  # in the paper's sense: a downstream call was seen

    def same(self, strategy: str, pair: Pair) -> bool:
        return self.faults[strategy][pair.first] == self.faults[strategy][pair.second]


@dataclass(frozen=True, slots=True)
class Difference:
    """McNemar's test of two strategies."""

    first: str
    second: str
    only_first_right: int
    only_second_right: int
    p: float


@dataclass(frozen=True, slots=True)
class Fit:
    """How a strategy's faults lie against one true fault."""

    failures: int
    splits: int  # the faults that its failures fall into, less one
    merges: int  # the other true faults that share one of those


def groupings_of(recording: Recording, settings: AnalysisSettings) -> Groupings:
    finder = FailureFinder(recording, settings)
    for exchange in finder.exchanges():
        finder.observe(exchange)
    errors = [one for one in finder.evidence() if one.failure.check is Check.SERVER_ERROR]
    errors = [one for one in errors if one.status != NOT_IMPLEMENTED]
    faults = {
        strategy: {number: fault.id for fault in group(errors, strategy, finder.settings) for number in fault.exchanges}
        for strategy in STRATEGIES
    }
    traced = frozenset(one.failure.exchange for one in errors if one.paths.pairs)
    return Groupings(faults, {one.failure.exchange: one.service for one in errors}, traced)


def sample_pairs(run: str, groupings: Groupings, chance: Random, random: int, traced: int) -> list[Pair]:
    """Pairs drawn uniformly, and then further ones of two traced failures. Fewer, if the run has too few."""
    chosen: dict[Pair, None] = {}
    for exchanges, wanted in ((sorted(groupings.services), random), (sorted(groupings.traced), traced)):
        possible = math.comb(len(exchanges), 2)
        drawn = []
        for number in chance.sample(range(possible), min(possible, wanted + len(chosen))):
            later = (1 + math.isqrt(1 + 8 * number)) // 2
            drawn.append(Pair(run, exchanges[number - math.comb(later, 2)], exchanges[later]))
        chosen.update(dict.fromkeys([pair for pair in drawn if pair not in chosen][:wanted]))
    return list(chosen)


def score_pairs(labels: Mapping[Pair, bool], runs: Mapping[str, Groupings]) -> dict[str, Confusion]:
    return {
        strategy: Confusion.of((runs[pair.run].same(strategy, pair), same) for pair, same in labels.items())
        for strategy in STRATEGIES
    }


def differences(labels: Mapping[Pair, bool], runs: Mapping[str, Groupings]) -> list[Difference]:
    right = {
        strategy: {pair for pair, same in labels.items() if runs[pair.run].same(strategy, pair) == same}
        for strategy in STRATEGIES
    }
    found = []
    for first, second in combinations(STRATEGIES, 2):
        only = len(right[first] - right[second]), len(right[second] - right[first])
        found.append(Difference(first, second, *only, mcnemar(*only)))
    return found


def labels_by_truth(pairs: Sequence[Pair], truths: Mapping[str, Mapping[int, str]]) -> dict[Pair, bool]:
    """`truths` has, by run, the true fault of each exchange."""
    return {
        pair: truth[pair.first] == truth[pair.second]
        for pair in pairs
        if pair.first in (truth := truths.get(pair.run, {})) and pair.second in truth
    }


def score_all_pairs(faults: Mapping[int, str], truth: Mapping[int, str]) -> Confusion:
    return Confusion.of_groups((faults[number], name) for number, name in truth.items())


def fits(faults: Mapping[int, str], truth: Mapping[int, str]) -> dict[str, Fit]:
    """By true fault. Frequent faults dominate counts of pairs; here each weighs the same."""
    found: defaultdict[str, list[str]] = defaultdict(list)
    holds: defaultdict[str, set[str]] = defaultdict(set)
    for number, name in truth.items():
        found[name].append(faults[number])
        holds[faults[number]].add(name)
    return {
        name: Fit(len(ids), len(set(ids)) - 1, len({other for one in set(ids) for other in holds[one]}) - 1)
        for name, ids in sorted(found.items())
    }
