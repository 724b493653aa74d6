"""Repeats the case study of the coverage criteria's paper (section 5) on recordings. docs/papers.md has the figures.

python -m studies.levels SOURCE...       recordings, or folders that hold some

Recordings of one API are taken together. An error is the paper's: an operation that answered with a 5xx.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from scipy.stats import spearmanr

from resthound.coverage.criteria import LEVELS
from resthound.coverage.meter import CoverageMeter
from resthound.model.errors import UsageError
from resthound.model.faults import Check
from resthound.store.reader import Recording
from resthound.summary.failures import FailureFinder
from resthound.summary.growth import code_summary
from resthound.summary.measures import percentage
from resthound.summary.recording import AnalysisSettings, summarise

FEWEST_RUNS = 5  # for a correlation


@dataclass(frozen=True)
class Suite:
    requests: int
    errors: int
    faults: int
    lines: tuple[float, float] | None = None  # percent, in the samples before and after its last reply


@dataclass(frozen=True)
class Run:
    api: str  # a title alone may be empty, or a framework's default
    whole: Suite
    mean_level: float  # of its operations
    prefixes: dict[int, Suite]  # by level reached: all requests up to that moment
    smallest: dict[int, Suite]  # by level: only the requests that were first to cover an item of it, or of a lower one
    items: dict[int, float]  # by level: the percentage of those items that the run covered


def study(path):
    with Recording(path) as recording:
        summary, samples = summarise(recording), recording.code_samples()
        if summary.coverage is None:
            raise UsageError(f"{path} holds no spec")
        finder, meter = FailureFinder(recording, AnalysisSettings()), CoverageMeter(summary.api)
        before = dict.fromkeys(LEVELS, 0)
        sent, failed, reached, needed = [], {}, {}, defaultdict(list)
        for exchange in finder.exchanges():
            match = finder.observe(exchange)
            sent.append(exchange.id)
            if match and exchange.status >= 500:
                failed[exchange.id] = match.operation.key
            if meter.observe(exchange, match):
                coverage = meter.result()
                for level in LEVELS:
                    if (covered := items_up_to(coverage, level)[0]) > before[level]:
                        needed[level].append(exchange.id)
                        before[level] = covered
                    if level <= coverage.tcl:
                        reached.setdefault(level, (len(sent), exchange.started + exchange.seconds))
    faults = [set(fault.exchanges) for fault in summary.faults if fault.check is Check.SERVER_ERROR]

    def suite(numbers, lines=None):
        errors = {failed[number] for number in numbers if number in failed}
        return Suite(len(numbers), len(errors), sum(not fault.isdisjoint(numbers) for fault in faults), lines)

    shares = {level: items_up_to(summary.coverage, level) for level in LEVELS}
    return Run(
        f"{summary.api.title or next(iter(summary.api.operations), '')}, {len(summary.api.operations)} operations",
        suite(sent, lines_around(samples, float("inf"))),
        fmean(scope.tcl for scope in summary.coverage.operations.values()),
        {level: suite(sent[:count], lines_around(samples, moment)) for level, (count, moment) in reached.items()},
        {level: suite(needed[level]) for level in LEVELS},
        {level: 100 * covered / total for level, (covered, total) in shares.items()},
    )


def items_up_to(coverage, level):
    counts = [coverage.criteria[criterion] for lower in range(1, level + 1) for criterion in LEVELS[lower]]
    return sum(count.covered for count in counts), sum(count.total for count in counts)


def lines_around(samples, moment):
    """Code is sampled every few seconds, so the coverage at a moment is known only between two figures."""
    earlier = [sample for sample in samples if sample.taken <= moment]
    following = {sample.service: sample for sample in reversed(samples) if sample.taken > moment}
    low, high = (code_summary(each).total for each in (earlier, [*earlier, *following.values()]))
    if high is None or not (high.line and high.line.total):
        return None
    return 100 * (low.line.covered if low and low.line else 0) / high.line.total, percentage(high.line)


def medians(suites):
    counts = [f"{median(getattr(each, name) for each in suites):g}" for name in ("requests", "errors", "faults")]
    bounds = [each.lines for each in suites if each.lines]
    lines = " to ".join(dict.fromkeys(f"{median(side):.1f}" for side in zip(*bounds, strict=True)))
    return [*counts, lines or "n/a"]


def correlation(pairs):
    xs, ys = zip(*pairs, strict=True) if pairs else ((), ())
    if len(xs) < FEWEST_RUNS or len(set(xs)) < 2 or len(set(ys)) < 2:
        return "n/a"
    result = spearmanr(xs, ys)
    return f"{result.statistic:.2f} (p = {result.pvalue:.3f})"


def describe(api, runs):
    def row(*cells):
        return f"| {' | '.join(map(str, cells))} |"

    yield f"\n## {api}: medians of {len(runs)} runs\n"
    yield row("Level", "Runs that reach it", "Requests until then", "Errors", "Faults", "Lines (%)")
    yield row(*["---"] * 6)
    for level in LEVELS:
        if suites := [run.prefixes[level] for run in runs if level in run.prefixes]:
            yield row(level, len(suites), *medians(suites))
    yield row("Whole run", len(runs), *medians([run.whole for run in runs]))
    yield ""
    yield row("Level", "Items covered (%)", "Requests that first covered one", "Errors", "Faults")
    yield row(*["---"] * 5)
    for level in LEVELS:
        share = f"{median(run.items[level] for run in runs):.1f}"
        yield row(level, share, *medians([run.smallest[level] for run in runs])[:3])
    yield "\nSpearman's correlation, over the runs, of the operations' mean level with"
    yield f"- lines: {correlation([(run.mean_level, run.whole.lines[1]) for run in runs if run.whole.lines])}"
    for name in ("errors", "faults"):
        yield f"- {name}: {correlation([(run.mean_level, getattr(run.whole, name)) for run in runs])}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+", type=Path)
    by_api = defaultdict(list)
    try:
        for source in parser.parse_args().sources:
            for path in sorted(source.rglob("*.rec")) if source.is_dir() else [source]:
                if "attempts" not in path.relative_to(source).parts:  # an experiment's abandoned ones
                    run = study(path)
                    by_api[run.api].append(run)
    except UsageError as error:
        parser.error(str(error))
    if not by_api:
        parser.error("there is no recording")
    for api, runs in by_api.items():
        print("\n".join(describe(api, runs)))


if __name__ == "__main__":
    main()
