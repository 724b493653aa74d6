"""The mistake that a fault is a case of. It is told from that fault alone, so a family has the same id in any run."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from resthound.model.faults import Check, Failure
from resthound.triage.evidence import Evidence
from resthound.triage.fingerprints import Basis, Cause
from resthound.triage.templates import template_of

_TELLING_WORDS = 5
_NULL = re.compile(r": null is not ")
_BREACHES = {
    "type": "a value of the wrong type",
    "required": "a required property missing",
    "additionalProperties": "a property that the spec does not allow",
    "enum": "a value that is not among those listed",
    "JSON": "a body that is not JSON",
    "empty": "an empty body",
}


class Mistake(NamedTuple):
    key: str
    title: str


def mistake_of(first: Evidence, members: Sequence[Evidence]) -> Mistake | None:
    """None if nothing suggests that the fault has kin."""
    cause = first.cause
    if cause.basis is Basis.CHECK:
        return _breach(first.failure)
    if cause.basis in (Basis.STACK, Basis.MESSAGE):
        return _error(cause)
    if cause.basis is Basis.RULE:
        return None
    shared = set.intersection(*({hazard.what for hazard in one.hazards} for one in members))
    if not shared:
        return None
    ending = f"gives {first.status}" if first.status and cause.key != "crash" else "gets no response"
    return Mistake(f"{min(shared)} {ending}", f"{min(shared)} {ending}")


def _error(cause: Cause) -> Mistake | None:
    """The same error in another place. A bare type is not enough: two NullPointerExceptions are two mistakes."""
    if cause.said is None or cause.said.key in ("", "null"):  # Java logs a missing message so
        return None
    said = cause.said
    if cause.basis is Basis.MESSAGE:  # Go and Java put the callers' words before those of the cause
        ends = (template_of(said.text[found.end() :]) for found in reversed(list(re.finditer(": ", said.text))))
        said = next((end for end in ends if end.telling and end.text.count(" ") > 2), said)
    opening = template_of(said.text.partition("…")[0] + "…")  # what follows a quoted value is often more of it
    said = opening if "…" in said.text and len(opening.key.split()) >= _TELLING_WORDS else said
    text = re.sub("…( …)+", "…", said.text)
    return Mistake(f"{cause.thrown}|{said.key}", f"{cause.thrown}: {text}" if cause.thrown else text)


def _breach(failure: Failure) -> Mistake:
    last = failure.detail.rpartition(" ")[2]
    breach = _BREACHES.get(last, f"a value against its {last}")
    if failure.check is Check.RESPONSE_SCHEMA:
        title = "replies have " + ("null where the spec allows none" if _NULL.search(failure.message) else breach)
    elif failure.check is Check.INVALID_ACCEPTED:
        title = f"requests with {breach} are accepted"
    elif failure.check is Check.UNDOCUMENTED_STATUS:
        title = f"status {failure.detail} is not in the spec"
    elif failure.check is Check.WRONG_CONTENT_TYPE:
        title = f"replies come with {failure.detail.partition(' ')[2]}, which the spec does not list"
    elif failure.check is Check.VALID_REJECTED:
        title = f"requests that the spec allows get {failure.detail}"
    else:
        title = failure.check.replace("_", " ") + (f": {failure.kind.replace('_', ' ')}" if failure.kind else "")
    return Mistake(title, title)
