"""The ids that failures would have on other evidence, by which a baseline knows them again."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from resthound.model.grounds import Grounds, Source
from resthound.triage.evidence import Evidence
from resthound.triage.fingerprints import Basis
from resthound.triage.messages import as_generic, settled_messages
from resthound.triage.origin import Identity, origin_groups, with_broken_envelopes


class Aliases:
    def __init__(self, evidence: Sequence[Evidence], settled: Sequence[Evidence], *, with_logs: bool) -> None:
        """`settled` is the same evidence once the whole run has been weighed."""
        self._with_logs = with_logs
        varying = [one for one in evidence if one.reply or one.former or one.source is Source.TRACES]
        replies = [one for one in varying if one.reply]
        self._by_reply = _ids(with_broken_envelopes(settled_messages([_by_reply(one) for one in replies])))
        self._as_generic = _ids([one for one in settled if one.reply], as_generic)
        self._former = _ids(varying, _former)
        self._former_by_reply = _ids(replies, _former_by_reply)

    def grounds(self, identity: Identity, first: Evidence, members: Sequence[Evidence]) -> Grounds:
        def all_of(ids: dict[int, str]) -> frozenset[str]:
            found = [ids.get(id(one.failure)) for one in members]
            return frozenset(filter(None, found)) if all(found) else frozenset()

        if identity.basis is Basis.CHECK:
            return Grounds()
        available = {Source.REPLY, first.source}
        available |= {Source.LOGS} if self._with_logs else set()
        available |= {Source.TRACES} if any(one.footprint and one.service for one in members) else set()
        kinds = [{hazard.what for hazard in one.hazards} for one in members]
        return Grounds(
            first.source,
            frozenset(available),
            (identity.basis, identity.key, str(identity.scope)),
            frozenset().union(*kinds),
            min(set.intersection(*kinds), default=None) if len({one.request for one in members}) > 1 else None,
            *map(all_of, (self._by_reply, self._as_generic, self._former, self._former_by_reply)),
        )


def _ids(evidence: Sequence[Evidence], view: Callable[[Evidence], Evidence] = lambda one: one) -> dict[int, str]:
    """By the failure object, which all views of it share. Two masked errors of one exchange may be equal."""
    groups = origin_groups([view(one) for one in evidence])
    return {id(one.failure): name for identity, members in groups.items() for name in [identity.id] for one in members}


def _by_reply(one: Evidence) -> Evidence:
    return replace(one, cause=one.reply or one.cause, service=None)


def _former(one: Evidence) -> Evidence:
    if one.former is None:
        return one
    cause, service, _ = one.former
    return replace(one, cause=cause, service=one.service if service is None else service or None)


def _former_by_reply(one: Evidence) -> Evidence:
    return replace(one, cause=one.former[2] if one.former else one.cause, service=None)
