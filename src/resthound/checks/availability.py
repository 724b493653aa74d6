"""A 5xx, or no whole response. Neither needs a spec."""

from resthound.checks.calls.injected import injected, is_passed_on, may_be_waiting
from resthound.checks.seen import Seen
from resthound.model.faults import Beat, Check, Failure
from resthound.model.http import Silence

_SILENCES = {
    Silence.DROPPED: "the connection closed with no response",
    Silence.TIMEOUT: "no response came in time",
    Silence.GARBLED: "what came back was not HTTP",
}


def server_error(seen: Seen) -> Failure | None:
    # 501 says that the server does not offer this, which is an answer.
    if 500 <= seen.status < 600 and seen.status != 501 and not is_passed_on(seen):
        return seen.failure(Check.SERVER_ERROR, f"answered {seen.status}", str(seen.status), story=_story(seen))
    return None


def no_response(seen: Seen) -> Failure | None:
    silence = seen.exchange.silence
    if silence is None or silence.reason not in _SILENCES or may_be_waiting(seen):
        return None
    words = f"{silence.detail} ({silence.reason})" if seen.exchange.response else _SILENCES[silence.reason]
    return seen.failure(Check.NO_RESPONSE, words, silence.reason.value, story=_story(seen))


def _story(seen: Seen) -> tuple[Beat, ...]:
    return tuple(Beat("injected", str(hit.injection), hit.exchange) for hit in injected(seen)[:1])
