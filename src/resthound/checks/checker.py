"""Runs every check that needs no trace on any tool's traffic. When the evidence leaves a doubt, a check is silent."""

from collections import deque
from collections.abc import Iterable, Iterator

from resthound.checks.auth import AuthCheck
from resthound.checks.conformance import Conformance
from resthound.checks.expectations import Expectations
from resthound.checks.lifecycle import Lifecycle
from resthound.model.api import Api, Match
from resthound.model.faults import Check, Failure
from resthound.model.http import REDIRECTS, Exchange, NoResponse, Silence
from resthound.model.steps import Step
from resthound.spec.routing import ends_otherwise, indistinguishable
from resthound.spec.schemas import schemas_of
from resthound.spec.validation import Validator

_READ_AHEAD = 128
# How a server that minds a final slash answers, without running the operation.
_NOT_ROUTED = REDIRECTS | {404, 405}

_SILENCES = {
    Silence.DROPPED: "the connection closed with no response",
    Silence.TIMEOUT: "no response came in time",
    Silence.GARBLED: "what came back was not HTTP",
}


class Checker:
    def __init__(self, api: Api | None) -> None:
        self._by_spec = None if api is None else _SpecChecks(api)
        self._ahead: deque[Exchange] = deque()

    def reading_ahead(self, exchanges: Iterable[Exchange]) -> Iterator[Exchange]:
        """The same exchanges. Taken from here, each is judged knowing those that were sent while it was under way."""
        ahead = self._ahead
        for exchange in exchanges:
            ahead.append(exchange)
            while len(ahead) > _READ_AHEAD or (ahead and exchange.started >= ahead[0].started + ahead[0].seconds):
                yield ahead.popleft()
        while ahead:
            yield ahead.popleft()

    def observe(self, exchange: Exchange, match: Match | None, step: Step | None = None) -> list[Failure]:
        """Takes exchanges in id order, and gives at most one failure for each check."""
        found = [_availability(exchange, match)]
        if self._by_spec is not None:
            found += self._by_spec.observe(exchange, match, step, self._ahead)
        return list(filter(None, found))


class _SpecChecks:
    def __init__(self, api: Api) -> None:
        schemas, lenient = schemas_of(api), Validator(api, lenient=True)
        self._conformance = Conformance(schemas, lenient)
        self._expectations = Expectations(api, schemas, strict=Validator(api), lenient=lenient)
        self._lifecycle = Lifecycle(api)
        self._auth = AuthCheck(api)
        self._indistinguishable = indistinguishable(api)

    def observe(
        self, exchange: Exchange, match: Match | None, step: Step | None, ahead: Iterable[Exchange]
    ) -> list[Failure | None]:
        found = [self._lifecycle.observe(exchange, match, step, ahead)]
        # A 5xx is a server error already, and what else is wrong with it follows from that.
        if match is not None and (response := exchange.response) and 200 <= response.status < 500:
            operation = match.operation
            if response.status in _NOT_ROUTED and ends_otherwise(exchange.request, operation):
                return []
            if operation.key in self._indistinguishable and (step is None or step.operation != operation.key):
                return found
            found += [
                self._conformance.check(exchange, response, operation),
                self._auth.observe(exchange, operation, step),
                self._expectations.check(exchange, match, step),
            ]
        return found


def _availability(exchange: Exchange, match: Match | None) -> Failure | None:
    operation = match.operation.key if match else None
    outcome = exchange.outcome
    if isinstance(outcome, NoResponse):
        if outcome.reason not in _SILENCES:
            return None
        return Failure(Check.NO_RESPONSE, exchange.id, operation, _SILENCES[outcome.reason], outcome.reason.value)
    # 501 says that the server does not offer this, which is an answer.
    if 500 <= outcome.status < 600 and outcome.status != 501:
        return Failure(Check.SERVER_ERROR, exchange.id, operation, f"answered {outcome.status}", str(outcome.status))
    return None
