"""Gives each fault what the run found out by sending its case again, to this build and to an earlier one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from resthound.model.faults import Failure, Fault
from resthound.model.runs import Case, Comparison, Verdict

COMPARISON = "comparison"  # the recording's setting


def comparison_of(settings: Mapping[str, Any]) -> Comparison | None:
    try:
        return msgspec.convert(settings.get(COMPARISON), Comparison)
    except msgspec.ValidationError:
        return None


def cases_of(fault: Fault, cases: Iterable[Case]) -> list[Case]:
    """The best first: one that shows what is new, then one that is proved, fails every time, and is short."""
    members = set(fault.exchanges)
    fitting = [case for case in cases if case.steps and (case.exchange in members or case.steps[-1] in members)]
    return sorted(
        fitting,
        key=lambda case: (
            case.exchange != fault.newest,
            not case.proved,
            case.shown < case.tries,
            members.isdisjoint(case.steps),
            len(case.steps),
            -case.tries,
        ),
    )


def with_verdicts(
    faults: Sequence[Fault], failures: Iterable[Failure], cases: Sequence[Case], comparison: Comparison | None
) -> list[Fault]:
    broken = {(failure.exchange, failure.check) for failure in failures}
    verdicts: defaultdict[tuple[int, str], list[Verdict]] = defaultdict(list)
    for verdict in comparison.verdicts if comparison else ():
        verdicts[verdict.exchange, verdict.check].append(verdict)
    judged = []
    for fault in faults:
        if comparison:
            own = [each for number in fault.exchanges for each in verdicts.get((number, fault.check), ())]
            fault = _compared(fault, own, comparison)
        # One exchange may break two checks, and a case is proved only for those that it broke again.
        own_cases = (each for each in cases_of(fault, cases) if each.proved is not None)
        best = next((each for each in own_cases if not each.proved or _breaks(each, fault, broken)), None)
        judged.append(replace(fault, proved=best.proved, tries=best.tries, shown=best.shown) if best else fault)
    return judged


def _breaks(case: Case, fault: Fault, broken: set[tuple[int, Any]]) -> bool:
    return any((number, fault.check) in broken for number in case.steps)


def _compared(fault: Fault, verdicts: Sequence[Verdict], comparison: Comparison) -> Fault:
    """One new failure makes a fault new: without logs, a second bug may look just like the first."""
    first = {verdict.new: verdict for verdict in reversed(verdicts)}
    if True in first:
        return replace(fault, new=True, new_because=first[True].because, newest=first[True].exchange)
    if False in first:
        return replace(fault, new=False, new_because=first[False].because)
    if fault.id in comparison.known:
        return replace(fault, new=False, new_because=f"{comparison.earlier} has it too")
    unmatched = f"{comparison.earlier} had no such request, so it may be an old fault found for the first time"
    return replace(fault, new=None, new_because=first[None].because if first else unmatched)
