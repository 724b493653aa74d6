"""The file of accepted faults, and whether it accepts one that was found on other evidence."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from resthound.model.errors import UsageError
from resthound.model.faults import Check, Fault
from resthound.model.grounds import Source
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


class Baseline(frozenset[str]):
    """The ids of the accepted faults, with what else the file says of them."""

    entries: tuple[Entry, ...] = ()

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Self:
        listed = tuple(entries)
        baseline = cls(entry.id for entry in listed)
        baseline.entries = listed
        return baseline

    @property
    def needs_traces(self) -> bool:
        """Whether it is an older one that was written with traces, and knows its faults only by them."""
        return any(
            entry.source is None and entry.check in _ATTRIBUTED and entry.service and "kills a" not in entry.title
            for entry in self.entries
        )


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


def baseline_text(faults: Iterable[Fault], strategy: str) -> str:
    """Sorted, and free of counts, so that it changes only when the faults do."""
    listed = [_written(fault) for fault in sorted(faults, key=lambda fault: fault.id)]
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
    return Baseline.of(_entry(one, f"{where}: fault {position}") for position, one in enumerate(data["faults"], 1))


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
    )


def _text(value: Any) -> str | None:
    return None if value is None else str(value)
