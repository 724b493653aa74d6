"""A fault's title: its exception or message, or else what provoked it."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from resthound.model.faults import Check
from resthound.triage.evidence import Evidence
from resthound.triage.fingerprints import Basis, Cause
from resthound.triage.origin import Identity
from resthound.triage.provocations import ANY_REQUEST, GIVEN, Provocation

_LONGEST_QUOTE = 140
_SHORTEST_EXAMPLE = 5
_MOST_NAMED = 2


def title_of(identity: Identity, first: Evidence, members: Sequence[Evidence]) -> str:
    cause = first.cause
    title = _unmasked(cause, {one.wording for one in members if not one.joined})
    provoker = provoker_of(members)
    if identity.basis is Basis.TRACE and provoker:
        return f"{title}, on {provoker}"
    if identity.basis is not Basis.REQUEST:
        return title
    if identity.check is Check.SERVER_ERROR and cause.key != "crash":
        title = f"gives {title}" if cause.said and cause.said.technical else f"gives {first.status}"
    elif cause.key != "crash":
        title = f"gets {title}"
    operations = {one.operation for one in members}
    if isinstance(identity.scope, Provocation):
        return f"{identity.scope} {title}" if len(operations) > 1 else f"{first.operation}: {identity.scope} {title}"
    return f"{identity.scope}: {provoker or _requests(members)} {title}"


def _unmasked(cause: Cause, wordings: set[str]) -> str:
    """A mask hides nothing that all the failures have in common, such as the key of a KeyError."""
    wording = min(wordings) if len(wordings) == 1 else ""
    if len(wordings) > 1 and cause.said and cause.said.key:
        wording = max(cause.said.text, _shared_ends(wordings), key=len)
    elif len(wordings) > 1:  # an example says more than a mask alone
        wording = f"{min(wordings, key=lambda one: (len(one) < _SHORTEST_EXAMPLE, len(one), one))}, among others"
    if cause.said and cause.said.text and 0 < len(wording) <= _LONGEST_QUOTE and cause.title.endswith(cause.said.text):
        return cause.title.removesuffix(cause.said.text) + wording
    return cause.title


def _shared_ends(wordings: set[str]) -> str:
    words = [wording.split() for wording in wordings]
    start = _shared_start(words)
    end = _shared_start([each[len(start) :][::-1] for each in words])
    return " ".join((*start, "…", *reversed(end)))


def _shared_start(words: list[list[str]]) -> list[str]:
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))]


def provoker_of(members: Sequence[Evidence]) -> Provocation | None:
    """What all the requests have, and none that their operation served well."""
    common = frozenset.intersection(*(one.provocations for one in members))
    if ANY_REQUEST in common:  # with no success to compare with, a mild oddity is likely to be chance
        common = frozenset(one for one in common if not one.mild)
    return min(common, key=lambda one: (one.mild, one.what == GIVEN, -one.where.count("."), one), default=None)


def _requests(members: Sequence[Evidence]) -> str:
    """For requests that share no provocation."""
    if any(one.valid and not one.hazards for one in members):
        return "a valid request"
    if kinds := set.intersection(*({hazard.what for hazard in one.hazards} for one in members)):
        return min(kinds)
    found = Counter(str(provoker_of([one]) or "") for one in members)
    named = sorted(filter(None, found), key=lambda name: (-found[name], name))
    if not named:
        return "a request"
    return " or ".join(named[:_MOST_NAMED]) + (", among others," if len(found) > len(named[:_MOST_NAMED]) else "")
