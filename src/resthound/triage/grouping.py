"""Failures in, faults out, under any strategy."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from resthound.model.faults import Check, Fault, Origin
from resthound.model.text import one_line
from resthound.triage.aliases import Aliases
from resthound.triage.evidence import Evidence
from resthound.triage.families import mistake_of
from resthound.triage.fingerprints import Basis, fingerprint
from resthound.triage.joining import joined
from resthound.triage.messages import settled_messages
from resthound.triage.origin import Identity, origin_groups, with_broken_envelopes
from resthound.triage.provocations import Provocation
from resthound.triage.settings import TriageSettings
from resthound.triage.strategies import PAPER, Criterion, check_strategy, paper_buckets
from resthound.triage.titles import provoker_of, title_of

# The paper counts every 5xx. To us, "not implemented" is an answer.
NOT_IMPLEMENTED = 501


def group(evidence: Iterable[Evidence], strategy: str, settings: TriageSettings) -> list[Fault]:
    """By check, then by first exchange. The paper's strategies take the 5xx; other checks are grouped our way."""
    by_paper = check_strategy(strategy) in PAPER
    papers: list[Evidence] = []
    ours: list[Evidence] = []
    for one in evidence:
        if by_paper and one.failure.check is Check.SERVER_ERROR:
            papers.append(one)
        elif one.status != NOT_IMPLEMENTED or one.failure.check is not Check.SERVER_ERROR:
            ours.append(one)
    settled = joined(with_broken_envelopes(settled_messages(ours)))
    aliases = Aliases(ours, settled, with_logs=settings.with_logs)
    faults = [_origin_fault(*found, settings.target, aliases) for found in origin_groups(settled).items()]
    if by_paper:
        buckets = paper_buckets(papers, strategy, settings.payload.threshold)
        faults += [_paper_fault(criteria, members, settings.target) for criteria, members in buckets]
    return sorted(faults, key=lambda fault: (fault.check.rank, fault.exchanges[0], fault.id))


def _origin_fault(identity: Identity, members: list[Evidence], target: str | None, aliases: Aliases) -> Fault:
    first = min(members, key=lambda one: (one.joined, one.service is None, one.failure.exchange))
    service = first.service or identity.service
    downstream = service != target if service and target else None
    because = first.because if first.service or not service else "traced failures with the same response arose there"
    origin = Origin(service, bool(downstream) if identity.basis is Basis.CHECK else downstream, because, first.span_id)
    title = title_of(identity, first, members)
    fault = _fault(identity.id, title, origin, members, _why_grouped(identity, first, members), first.cause.stack)
    if mistake := mistake_of(first, members):
        family = fingerprint("family", identity.check, mistake.key)
        fault = replace(fault, family=family, family_title=one_line(mistake.title))
    return replace(fault, grounds=aliases.grounds(identity, first, members))


def _why_grouped(identity: Identity, first: Evidence, members: list[Evidence]) -> str:
    why = first.cause.because
    if isinstance(identity.scope, Provocation):
        why += f", and every request has {identity.scope}"
    elif identity.basis is Basis.REQUEST:
        why += ", so the failures of one operation are counted as one fault"
        if provoker := provoker_of(members):
            why += f"; every request has {provoker}"
    if count := sum(one.joined for one in members):
        why += f"; {count} of them left too little evidence, and fit no other fault as well"
    return why


def _paper_fault(criteria: Criterion, members: list[Evidence], target: str | None) -> Fault:
    first = members[0]
    if first.paths.latest is None:
        origin = Origin(target, False, "no span has a 5xx, so the paper's rule takes the target")
    else:
        origin = Origin(first.paths.latest, first.paths.latest != target, "its 5xx span is the latest to start")
    name = fingerprint(
        criteria.value,
        first.words.hex() if Criterion.PAYLOAD in criteria else first.operation,
        (first.paths.latest, sorted(first.paths.pairs)) if Criterion.TRACE in criteria else None,
    )
    matched = " and ".join(str(criterion.name).lower() for criterion in criteria)
    because = f"each matches exchange {first.failure.exchange} by {matched}"
    return _fault(name, f"{first.operation}: {first.cause.title}", origin, members, because, first.cause.stack)


def _fault(name: str, title: str, origin: Origin, members: Sequence[Evidence], because: str, stack: str) -> Fault:
    exchanges = tuple(sorted({one.failure.exchange for one in members}))
    operations = tuple(sorted({one.failure.operation for one in members if one.failure.operation}))
    fault = Fault(name, members[0].failure.check, one_line(title), origin, exchanges, operations, because, stack)
    kinds = {one.failure.kind for one in members if one.failure.kind}
    return replace(
        fault,
        kind="job" if "job" in kinds else min(kinds, default=None),  # a dead job is not excused by a fallback elsewhere
        by_valid_request=any(one.valid and not one.hazards for one in members),
    )
