"""A failure whose trace is missing or partial, or whose log record was not found, joins the fault that it fits."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from resthound.model.grounds import Source
from resthound.triage.evidence import Evidence
from resthound.triage.fingerprints import Basis
from resthound.triage.provocations import ANY_REQUEST, Provocation

_PARTIAL = "its trace lacks the span of the service that failed, so the cause may lie there or behind it"
_JOINED = "failures like it, with better evidence, arose there"


@dataclass(slots=True)
class _Known:
    """The failures of one cause that share a reply and an operation."""

    first: Evidence
    common: frozenset[Provocation]
    requests: set[int] = field(default_factory=set)
    footprint: set[tuple[str, ...]] = field(default_factory=set)
    hazards: set[str] = field(default_factory=set)
    plain: bool = False  # a request without hazards is among them

    def add(self, one: Evidence) -> None:
        self.common &= one.provocations - {ANY_REQUEST}
        self.requests.add(one.request)
        self.footprint |= one.footprint
        self.hazards |= {hazard.what for hazard in one.hazards}
        self.plain |= not one.hazards

    def explains(self, one: Evidence) -> bool:
        return bool(self.common) and self.common <= one.provocations

    def admits(self, one: Evidence) -> bool:
        """Nothing in the request speaks against it."""
        hazards = {hazard.what for hazard in one.hazards}
        return bool(hazards & self.hazards) if hazards else self.plain


def joined(evidence: Sequence[Evidence]) -> list[Evidence]:
    reporting = {step[0] for one in evidence for step in one.footprint if step[1] != "client"}
    evidence = [_without_guess(one) if one.unseen and one.service in reporting else one for one in evidence]
    known: defaultdict[Hashable, dict[Hashable, _Known]] = defaultdict(dict)
    poor = [_is_poor(one, reporting) for one in evidence]
    for one, lacking in zip(evidence, poor, strict=True):
        if not lacking and (one.reply or one.footprint):
            cause = (one.service, one.cause.basis, one.cause.key)
            known[_look(one)].setdefault(cause, _Known(one, one.provocations)).add(one)
    return [
        _joining(one, _fit(one, list(known[_look(one)].values()))) if lacking else one
        for one, lacking in zip(evidence, poor, strict=True)
    ]


def _without_guess(one: Evidence) -> Evidence:
    """For a trace that stops short of a service whose spans do come at other times."""
    if one.silent:
        return one  # it did not answer, which is no guess
    one = replace(one, service=None, because=_PARTIAL, span_id=None)
    return replace(one, cause=one.reply, source=Source.REPLY) if one.reply and one.source is Source.TRACES else one


def _is_poor(one: Evidence, reporting: set[str]) -> bool:
    if one.source is Source.LOGS or one.cause.basis is Basis.RULE:
        return False
    partial = one.unseen and (one.service is None or one.service in reporting)
    return partial or (one.reply is not None and not one.footprint)


def _look(one: Evidence) -> Hashable:
    """What a client sees of it."""
    place = one.failure.operation or one.request
    if one.reply is None:
        return one.failure.check, place
    return one.failure.check, one.reply.key, place if one.reply.basis is Basis.REQUEST else None


def _fit(one: Evidence, causes: list[_Known]) -> Evidence | None:
    """By the strongest test that leaves any. Two that fit alike are no answer."""
    possible = [cause for cause in causes if not cause.footprint or one.footprint <= cause.footprint]
    named = one.reply is None or one.reply.basis is not Basis.REQUEST
    explaining = [cause for cause in possible if cause.explains(one)]
    for fitting in (
        [cause for cause in possible if one.request in cause.requests],
        [cause for cause in explaining if not any(cause.common < other.common for other in explaining)],
        # Sampling loses spans by chance. A failure that logged nothing may well be another bug.
        [cause for cause in possible if named or (cause.footprint and cause.admits(one))],
    ):
        if fitting:
            return fitting[0].first if len(fitting) == 1 else None
    return None


def _joining(one: Evidence, like: Evidence | None) -> Evidence:
    if like is None:
        return one
    return replace(one, cause=like.cause, service=like.service, because=_JOINED, span_id=None, joined=True)
