"""Summarises a recording in one pass over its exchanges."""

from collections import Counter
from collections.abc import Mapping, Sequence

from resthound.coverage.meter import CoverageMeter
from resthound.model.faults import Check, Fault
from resthound.store.reader import Recording
from resthound.summary.failures import FailureFinder
from resthound.summary.growth import Clock, code_summary
from resthound.summary.operations import OperationTallies
from resthound.summary.results import ANY, FaultCounts, ServiceMap, Summary
from resthound.summary.settings import AnalysisSettings
from resthound.summary.trace_advice import trace_advice
from resthound.summary.verdicts import comparison_of, with_verdicts
from resthound.triage.baseline import Baseline, judged, unused
from resthound.triage.evidence import Evidence
from resthound.triage.grouping import group
from resthound.triage.settings import TriageSettings
from resthound.triage.strategies import STRATEGIES, check_strategy

__all__ = ["ANY", "AnalysisSettings", "Summary", "summarise"]

_DEFAULTS = AnalysisSettings()
_ENTRIES_NAMED = 20


def summarise(recording: Recording, settings: AnalysisSettings = _DEFAULTS) -> Summary:
    check_strategy(settings.strategy)
    facts = recording.settings
    finder = FailureFinder(recording, settings)
    meter = CoverageMeter(finder.api, settings.coverage) if finder.api and settings.measure_coverage else None
    tallies, clock, statuses = OperationTallies(finder.api), Clock(), Counter[int]()
    for exchange in finder.exchanges():
        match = finder.observe(exchange)
        clock.observe(exchange)
        statuses[exchange.status] += 1
        if match:
            tallies.observe(exchange, match.operation.key)
        if meter:
            meter.observe(exchange, match)

    evidence = finder.evidence()
    faults = group(evidence, settings.strategy, finder.settings)
    comparison = comparison_of(facts)
    faults = with_verdicts(faults, (one.failure for one in evidence), recording.cases(), comparison)
    faults = [judged(settings.baseline, fault) for fault in faults]
    faulty = {(fault.check, number) for fault in faults for number in fault.exchanges}
    operations = tallies.result(facts.get("skipped") or {})
    reached = [operation.first_2xx for operation in operations.values() if operation.first_2xx]
    found = [fault.exchanges[0] for fault in faults if fault.check is Check.SERVER_ERROR]
    samples, service_map = recording.code_samples(), finder.mapper.result()
    return Summary(
        api=finder.api,
        settings=facts,
        strategy=settings.strategy,
        target=finder.settings.target,
        requests=statuses.total(),
        started=clock.started,
        seconds=clock.seconds,
        statuses=dict(sorted(statuses.items())),
        operations=operations,
        unmatched=statuses.total() - sum(operation.requests for operation in operations.values()),
        faults=tuple(faults),
        failures=tuple(one.failure for one in evidence if (one.failure.check, one.failure.exchange) in faulty),
        counts_by_strategy=_counts_by_strategy(evidence, finder.settings, {settings.strategy: faults}),
        coverage=meter.result() if meter else None,
        code=code_summary(samples),
        service_map=service_map,
        traced=len(finder.traced),
        trace_advice=trace_advice(len(finder.traced), finder.mapper.partial(), statuses.total(), service_map, facts),
        timeline=clock.timeline(reached, found, samples),
        notes=(
            *map(str, facts.get("notes") or ()),
            *finder.logs.notes(facts),
            *_target_note(finder.settings.target, service_map),
            *_baseline_note(settings.baseline, len(finder.traced)),
            *_unused_note(unused(settings.baseline, faults)),
        ),
        user_checks=settings.checks,
        comparison=comparison,
    )


def _counts_by_strategy(
    evidence: Sequence[Evidence], settings: TriageSettings, known: Mapping[str, list[Fault]]
) -> dict[str, FaultCounts]:
    errors = [one for one in evidence if one.failure.check is Check.SERVER_ERROR]
    counts = {}
    for strategy in STRATEGIES:
        faults = known.get(strategy) or group(errors, strategy, settings)
        places = Counter(fault.origin.downstream for fault in faults if fault.check is Check.SERVER_ERROR)
        counts[strategy] = FaultCounts(places[False], places[True], places[None])
    return counts


def _unused_note(entries: Sequence[str]) -> list[str]:
    more = f" and {len(entries) - _ENTRIES_NAMED} more" if entries[_ENTRIES_NAMED:] else ""
    named = ", ".join(entries[:_ENTRIES_NAMED]) + more
    return [f"These entries of the baseline did not occur in this run, and may be fixed: {named}."] if entries else []


def _baseline_note(baseline: frozenset[str], traced: int) -> list[str]:
    if traced or not (isinstance(baseline, Baseline) and baseline.needs_traces):
        return []
    return [
        "The baseline is from an earlier release and knows some faults only by their traces, which this run lacks. "
        "Write it again from a traced run, and it will hold without traces too."
    ]


def _target_note(target: str | None, service_map: ServiceMap) -> list[str]:
    names = [service.name for service in service_map.services if service.traced]
    if target is None or not names or target in names:
        return []
    return [f"No span is from the target {target!r}. If it is one of {', '.join(names)}, set --target."]
