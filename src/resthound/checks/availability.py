"""A 5xx, or no response at all. Neither needs a spec."""

from resthound.checks.seen import Seen
from resthound.model.faults import Check, Failure
from resthound.model.http import NoResponse, Silence

_SILENCES = {
    Silence.DROPPED: "the connection closed with no response",
    Silence.TIMEOUT: "no response came in time",
    Silence.GARBLED: "what came back was not HTTP",
}


def server_error(seen: Seen) -> Failure | None:
    # 501 says that the server does not offer this, which is an answer.
    if 500 <= seen.status < 600 and seen.status != 501:
        return seen.failure(Check.SERVER_ERROR, f"answered {seen.status}", str(seen.status))
    return None


def no_response(seen: Seen) -> Failure | None:
    outcome = seen.exchange.outcome
    if isinstance(outcome, NoResponse) and outcome.reason in _SILENCES:
        return seen.failure(Check.NO_RESPONSE, _SILENCES[outcome.reason], outcome.reason.value)
    return None
