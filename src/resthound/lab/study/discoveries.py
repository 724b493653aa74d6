"""Which tool found which fault of a system, how often and how soon. Faults are matched by id."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from statistics import median_low

from resthound.checks.definition import Severity
from resthound.lab.study.trials import Field
from resthound.model.faults import Check, Fault


@dataclass(frozen=True, slots=True)
class Sighting:
    found: int  # runs that found the fault
    runs: int
    median_requests: int | None  # by which half of all runs had found it; None if fewer than half ever did
    fewest_requests: int
    run: str  # the one that found it soonest


@dataclass(frozen=True, slots=True)
class Discovery:
    id: str
    title: str
    service: str | None
    downstream: bool | None
    sightings: Mapping[str, Sighting]  # by tool, of those that found it
    only: str | None  # the one tool that found it, if it had rivals
    check: str = Check.SERVER_ERROR
    harmful: bool = False  # the API does harm while it answers well


def discoveries_of(field: Field, *, server_errors: bool = True) -> list[Discovery]:
    """The server errors, or else the faults of all other checks. The gravest come first, then those that few found."""
    ranks: dict[str, int] = {}
    faults: dict[str, Fault] = {}
    firsts: defaultdict[str, defaultdict[str, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
    for tool, trials in field.items():
        for trial in trials:
            for fault in trial.summary.faults:
                if (fault.check is Check.SERVER_ERROR) == server_errors:
                    ranks[fault.id] = list(Severity).index(trial.summary.definition(fault.check, fault.kind).severity)
                    faults.setdefault(fault.id, fault)
                    firsts[fault.id][tool].setdefault(trial.id, fault.exchanges[0])
    found = []
    for fault in faults.values():
        sightings = {tool: _sighting(by_run, len(field[tool])) for tool, by_run in firsts[fault.id].items()}
        only = next(iter(sightings)) if len(sightings) == 1 < len(field) else None
        harmful = list(Severity)[ranks[fault.id]] is Severity.WRONG
        origin, check = fault.origin, f"{fault.check}:{fault.kind}" if fault.kind else str(fault.check)
        found.append(
            Discovery(fault.id, fault.title, origin.service, origin.downstream, sightings, only, check, harmful)
        )
    return sorted(
        found, key=lambda each: (ranks[each.id], len(each.sightings), each.only or "", each.service or "", each.title)
    )


def _sighting(firsts: Mapping[str, int], runs: int) -> Sighting:
    # A miss is censored: later than every find.
    median = median_low([*firsts.values(), *[inf] * (runs - len(firsts))])
    soonest = min(firsts, key=firsts.__getitem__)
    return Sighting(len(firsts), runs, None if median == inf else int(median), firsts[soonest], soonest)
