"""The `origin` strategy: equal causes are one fault. Every decision rests on sets, so order plays no part."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from resthound.model.faults import Check
from resthound.triage.evidence import Evidence
from resthound.triage.fingerprints import Basis, fingerprint
from resthound.triage.provocations import Provocation

# So many operations must fail on the same odd value in the same input before shared code is presumed.
_OPERATIONS_TO_SHARE = 2


@dataclass(frozen=True, slots=True)
class Identity:
    check: Check
    basis: Basis
    service: str | None
    key: str
    scope: str | Provocation = ""  # an operation, or what provokes the failure in any

    @property
    def id(self) -> str:
        return fingerprint(self.check, self.basis, self.service, self.key, self.scope)


def origin_groups(evidence: Sequence[Evidence]) -> dict[Identity, list[Evidence]]:
    groups: defaultdict[Identity, list[Evidence]] = defaultdict(list)
    blind: defaultdict[tuple[Check, str | None, str], list[Evidence]] = defaultdict(list)
    keys = _settled_keys(evidence)
    services: defaultdict[str, set[str]] = defaultdict(set)
    for one, key in zip(evidence, keys, strict=True):
        if one.service and one.cause.basis in (Basis.STACK, Basis.MESSAGE):
            services[key].add(one.service)
    for one, key in zip(evidence, keys, strict=True):
        check, basis, service = one.failure.check, one.cause.basis, one.service
        if service is None and len(services[key]) == 1:
            (service,) = services[key]  # its trace was lost or not sampled, but others show where this arises
        if basis is Basis.REQUEST:
            blind[check, service, key].append(one)
        elif basis is Basis.CHECK:
            scope = "" if one.failure.across_operations else one.failure.operation or ""
            groups[Identity(check, basis, None, key, scope)].append(one)
        else:
            groups[Identity(check, basis, None if basis is Basis.RULE else service, key)].append(one)
    for (check, service, key), failures in blind.items():
        for place, one in _scopes(failures):
            groups[Identity(check, Basis.REQUEST, service, key, place)].append(one)
    return groups


def with_broken_envelopes(evidence: Sequence[Evidence]) -> list[Evidence]:
    """An operation may take one malformed header well and fail on another. That counts, unless it fails anyway."""
    fails_anyway = {one.operation for one in evidence if one.reply and not one.hazards and not one.envelope}
    return [
        replace(one, provocations=one.envelope) if one.envelope and one.operation not in fails_anyway else one
        for one in evidence
    ]


def _settled_keys(evidence: Sequence[Evidence]) -> list[str]:
    """A word is an echo if it was always sent, and the message also comes without it or with another in its place."""
    variants: dict[str, frozenset[str]] = {}
    for one in evidence:
        variants[one.cause.key] = variants.get(one.cause.key, one.cause.variants) & one.cause.variants
    support = Counter(variant for of_key in variants.values() for variant in of_key)
    settled = {
        key: min(
            (variant for variant in of_key if variant in variants or support[variant] > 1),
            key=lambda variant: (variant not in variants, len(variant), variant),
            default=key,
        )
        for key, of_key in variants.items()
    }
    return [settled[one.cause.key] for one in evidence]


def _scopes(failures: list[Evidence]) -> Iterator[tuple[str | Provocation, Evidence]]:
    """Failures that name no cause are one fault an operation, unless one provocation explains several operations'."""
    # Where an ordinary request fails too, an odd value in another is likely to be chance.
    fails_anyway = {one.operation for one in failures if not one.hazards}
    operations: defaultdict[Provocation, set[str]] = defaultdict(set)
    for one in failures:
        for provocation in one.hazards:
            if one.operation not in fails_anyway:
                operations[provocation].add(one.operation)
    for one in failures:
        shared = [
            provocation
            for provocation in one.hazards
            if (one.operation in operations[provocation] and len(operations[provocation]) >= _OPERATIONS_TO_SHARE)
            or (not provocation.where and operations[provocation])
        ]
        best = max(shared, key=lambda provocation: (len(operations[provocation]), provocation), default=None)
        yield best or one.operation, one
