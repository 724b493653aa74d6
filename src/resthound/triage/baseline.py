"""The file of accepted faults, and whether it accepts one that was found on other evidence."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from resthound.model.errors import UsageError
from resthound.model.faults import Check, Fault
from resthound.model.grounds import Source
from resthound.triage.acceptance import Acceptance, is_acceptance, parse_acceptance
from resthound.triage.fingerprints import ALGORITHM, fingerprint

_VERSION = 1
_HINT = "write one with `resthound faults REC --write-baseline FILE`"
_ATTRIBUTED = (Check.SERVER_ERROR, Check.NO_RESPONSE, Check.MASKED_ERROR)


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    check: str | None = None
    service: str | None = None
    title: str = ""
    source: str | None = None  # None in an older baseline, which knows no more than the above; see `Grounds`
    available: frozenset[str] = frozenset()
    has_stack: bool = False
    provocation: str | None = None
    by_reply: frozenset[str] = frozenset()
    reason: str = ""


class Baseline(frozenset[str]):
    """The ids of the accepted faults, with what else the file says of them."""

    entries: tuple[Entry, ...] = ()
    acceptances: tuple[Acceptance, ...] = ()

    @classmethod
    def of(cls, entries: Iterable[Entry], acceptances: Iterable[Acceptance] = ()) -> Self:
        listed = tuple(entries)
        baseline = cls(entry.id for entry in listed)
        baseline.entries, baseline.acceptances = listed, tuple(acceptances)
        return baseline

    @property
    def needs_traces(self) -> bool:
        """Whether it is an older one that was written with traces, and knows its faults only by them."""
        return any(
            entry.source is None and entry.check in _ATTRIBUTED and entry.service and "kills a" not in entry.title
            for entry in self.entries
        )


def judged(ids: frozenset[str], fault: Fault) -> Fault:
    """The fault, marked if the baseline accepts it."""
    entries, acceptances = (ids.entries, ids.acceptances) if isinstance(ids, Baseline) else ((), ())
    reasons = [each.reason for each in entries if each.id == fault.id and each.reason]
    reasons += [each.reason for each in acceptances if each.covers(fault)]
    return replace(fault, accepted=bool(reasons) or accepts(ids, fault), accepted_because=next(iter(reasons), ""))


def unused(ids: frozenset[str], faults: Sequence[Fault]) -> list[str]:
    """The entries that accept none of these faults."""
    baseline = ids if isinstance(ids, Baseline) else Baseline.of(map(Entry, sorted(ids)))
    others = [fault for fault in faults if fault.accepted and fault.id not in ids]
    seen = {fault.id for fault in faults}.union(*(_other_ids(fault) for fault in others))

    def occurs(entry: Entry) -> bool:
        return entry.id in seen or any(accepts(Baseline.of([entry]), fault) for fault in others)

    idle = (each for each in baseline.acceptances if not any(map(each.covers, faults)))
    rules = [" with ".join(map(" ".join, each.conditions.items())) for each in idle]
    return [*rules, *(entry.id for entry in baseline.entries if not occurs(entry))]


def _other_ids(fault: Fault) -> frozenset[str]:
    grounds = fault.grounds
    return grounds.former | grounds.as_generic | grounds.by_reply | grounds.former_by_reply


def accepts(ids: frozenset[str], fault: Fault) -> bool:
    """Faults are compared on the best evidence that both runs had."""
    if fault.id in ids or not ids or not fault.grounds.parts:
        return fault.id in ids
    baseline = ids if isinstance(ids, Baseline) else Baseline.of(map(Entry, ids))
    grounds = fault.grounds
    entries = [entry for entry in baseline.entries if entry.check in (None, fault.check)]
    old = {entry.id for entry in entries if entry.source is None}
    comparable = {name for entry in entries if _by_reply_only(entry, fault) for name in entry.by_reply}
    covers: list[tuple[frozenset[str], set[str] | frozenset[str]]] = [
        (grounds.former, ids if grounds.source is Source.REPLY else old),
        (grounds.as_generic, ids),
        (grounds.by_reply, comparable),
        (grounds.former_by_reply, set() if baseline.needs_traces else old),
    ]
    if any(needed and needed <= listed for needed, listed in covers):
        return True
    return any(_is_same_cause(entry, fault) for entry in entries)


def _is_same_cause(entry: Entry, fault: Fault) -> bool:
    """The ids differ only by the service, which traces name and logs may not, or not alike."""
    traced = Source.TRACES in entry.available if entry.source else entry.service is not None
    if entry.service and fault.origin.service and traced == (Source.TRACES in fault.grounds.available):
        return False
    basis, key, scope = fault.grounds.parts
    return fingerprint(fault.check, basis, entry.service, key, scope) == entry.id


def _by_reply_only(entry: Entry, fault: Fault) -> bool:
    """One of the two has its cause from evidence that the other lacked, and nothing else tells them apart."""
    grounds = fault.grounds
    if entry.source is None or (entry.has_stack and fault.stack):
        return False
    if Source.TRACES in entry.available & grounds.available and entry.service != fault.origin.service:
        return False
    if entry.provocation and entry.provocation not in grounds.provocations:
        return False
    both_by_reply = entry.source == grounds.source == Source.REPLY and entry.available != grounds.available
    return both_by_reply or entry.source not in grounds.available or grounds.source not in entry.available


def baseline_text(faults: Iterable[Fault], strategy: str, earlier: Baseline | None = None) -> str:
    """Sorted, and free of counts, so that it changes only when the faults do. What a user wrote in `earlier` stays."""
    earlier = Baseline() if earlier is None else earlier
    acceptances = earlier.acceptances
    reasons = {entry.id: {"reason": entry.reason} for entry in earlier.entries if entry.reason}
    others = (fault for fault in faults if not any(each.covers(fault) for each in acceptances))
    listed = [{**each.conditions, "reason": each.reason} for each in acceptances]
    listed += [_written(fault) | reasons.get(fault.id, {}) for fault in sorted(others, key=lambda fault: fault.id)]
    document = {"version": _VERSION, "algorithm": ALGORITHM, "strategy": strategy, "faults": listed}
    return json.dumps(document, indent=2) + "\n"


def baseline_of(faults: Iterable[Fault]) -> Baseline:
    return Baseline.of(_entry(_written(fault), fault.id) for fault in faults)


def _written(fault: Fault) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "id": fault.id,
        "check": fault.check,
        "service": fault.origin.service,
        "title": fault.title,
    }
    grounds = fault.grounds
    if grounds.parts:
        entry["evidence"] = {
            "source": grounds.source,
            "available": sorted(grounds.available),
            "stack": bool(fault.stack),
            "provocation": grounds.provocation,
            "ids_by_reply": sorted(grounds.by_reply),
        }
    return entry


def parse_baseline(data: Any, strategy: str, where: str) -> Baseline:
    if not isinstance(data, Mapping) or "version" not in data or not isinstance(data.get("faults"), list):
        raise UsageError(f"{where} is not a baseline", hint=_HINT)
    if data["version"] != _VERSION or data.get("algorithm", ALGORITHM) != ALGORITHM:
        raise UsageError(f"{where} was written by a version of Resthound whose fault ids differ", hint=_HINT)
    if data.get("strategy", strategy) != strategy:
        raise UsageError(f"{where} lists faults of the {data['strategy']} strategy, not of {strategy}", hint=_HINT)
    return entries_of(data["faults"], where)


def entries_of(listed: Iterable[Any], where: str) -> Baseline:
    placed = [(one, f"{where}: fault {position}") for position, one in enumerate(listed, 1)]
    acceptances = [parse_acceptance(one, place) for one, place in placed if is_acceptance(one)]
    return Baseline.of((_entry(one, place) for one, place in placed if not is_acceptance(one)), acceptances)


def _entry(data: Any, where: str) -> Entry:
    fields = data if isinstance(data, Mapping) else {"id": data}
    if not isinstance(fields.get("id"), str):
        raise UsageError(f"{where} has no id", hint="an id is a text in quotes")
    evidence = fields.get("evidence") or {}
    lists = [evidence.get(key) or [] for key in ("available", "ids_by_reply") if isinstance(evidence, Mapping)]
    if not lists or not all(isinstance(one, list) for one in lists):
        raise UsageError(f"{where}: its evidence is not as Resthound wrote it", hint=_HINT)
    available, by_reply = (frozenset(map(str, one)) for one in lists)
    return Entry(
        fields["id"],
        _text(fields.get("check")),
        _text(fields.get("service")),
        _text(fields.get("title")) or "",
        _text(evidence.get("source")),
        available,
        bool(evidence.get("stack")),
        _text(evidence.get("provocation")),
        by_reply,
        _text(fields.get("reason")) or "",
    )


def _text(value: Any) -> str | None:
    return None if value is None else str(value)
