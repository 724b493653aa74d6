"""Tells when a run says nothing about the API, or too little, and what the user should change."""

import time
from collections import Counter
from collections.abc import Callable, Sequence

from resthound.model.api import Operation
from resthound.model.http import Exchange
from resthound.model.steps import Intent, Step
from resthound.model.text import one_line
from resthound.net.lapses import TURNED_AWAY
from resthound.net.urls import BaseUrl
from resthound.summary.barriers import PAGE, Barriers
from resthound.summary.lockouts import Lockouts

_NEARLY_ALL = 0.8  # of the replies: some mutated requests are refused before anything looks at them


class Symptoms:
    """Follows a run's exchanges. `base_paths` are those that the spec names."""

    def __init__(
        self,
        url: BaseUrl,
        base_paths: Sequence[str],
        identities: Sequence[str],
        selected: Sequence[Operation],
        redact: Callable[[str], str],
    ) -> None:
        self._url, self._base_paths, self._selected, self._redact = url, base_paths, selected, redact
        self._first_identity = next(iter(identities), None)
        self._statuses: Counter[int] = Counter()  # 0 for no response
        self._reached: set[str] = set()
        self._redirect: str | None = None  # where the first one led
        self._lockouts, self._barriers = Lockouts(), Barriers(selected)
        self._any_failure = self._crashed = False
        self._stopped: str | None = None
        self._lost: str | None = None

    def observe(self, exchange: Exchange, step: Step | None) -> None:
        # Logins, and requests that lack credentials on purpose, do not show whether the run got through.
        if step is None or step.intent is Intent.CREDENTIALS:
            return
        self._statuses[exchange.refusal or exchange.status] += 1
        self._barriers.observe(exchange, step.operation)
        if exchange.succeeded:
            self._reached.add(step.operation)
        elif exchange.response and 300 <= exchange.status < 400:
            self._redirect = self._redirect or exchange.response.header("location")
        if step.part is None:  # an experiment may ask for its refusals
            self._lockouts.observe(exchange, step.operation, step.identity or self._first_identity)

    def finish(self, stopped: str | None, time_limit: float | None, *, any_failure: bool, crashed: bool) -> list[str]:
        """`stopped` is why the tester gave up, if it did. Gives the remarks that should come before all others."""
        self._stopped, self._any_failure, self._crashed = stopped and self._redact(stopped), any_failure, crashed
        self._lost = self._lockouts.lost(time_limit, time.time())
        return list(filter(None, [self._lost and f"The run lost its way: {self._lost}.", self._lockouts.remark()]))

    def trouble(self, found_faults: bool) -> str | None:
        """A server that died has given its verdict. Any other loss leaves the run unsure, whatever it found."""
        if self._stopped and not (self._crashed and found_faults and any(self._statuses)):
            return self._stopped
        if not self._statuses:
            return "no request could be sent; see the reasons given for each operation"
        if not found_faults and not self._reached and (obstacle := self._obstacle()):
            return obstacle
        lost = None if self._stopped else self._lost
        return self._refusals() or lost or self._nothing_worked(found_faults) or self._barrier(found_faults)

    def _refusals(self) -> str | None:
        statuses = self._statuses
        if any(200 <= status < 400 for status in statuses) and not self._is_shut_out():
            return None
        server_errors = sum(times for status, times in statuses.items() if status >= 500)
        if (statuses[401] or statuses[403] > statuses[404]) and statuses[401] + statuses[403] >= server_errors:
            return f"the server refused the requests as unauthorised; {self._about_credentials()}"
        if statuses[404] + statuses[405] >= _NEARLY_ALL * statuses.total():
            return f"the server answered 404 throughout; {self._about_the_url()}"
        return None

    def _about_credentials(self) -> str:
        given = self._first_identity is not None
        return "check the credentials" if given else "give credentials with --bearer, --header or --auth"

    def _about_the_url(self) -> str:
        bases = [base for base in self._base_paths if base and base != self._url.base_path]
        return f"try --url {self._url.origin}{bases[0]}" if bases else "check the base path of --url"

    def _barrier(self, found_faults: bool) -> str | None:
        if found_faults or (barrier := self._barriers.found()) is None:
            return None
        status, some = barrier.status, f"{barrier.operations} of {len(self._selected)} operations"
        if status == PAGE:
            return f"{some} gave a web page in place of data; {self._about_the_url()}, or {self._about_credentials()}"
        if status in (404, 405):
            advice = self._about_the_url()
        else:
            advice = self._about_credentials() if status in TURNED_AWAY else "see the reason given for each operation"
        return f"{some} were refused with {status}, and hardly any was tested; {advice}"

    def _obstacle(self) -> str | None:
        """Something in front of the API may have given every answer."""
        statuses = self._statuses
        if statuses[429] >= _NEARLY_ALL * statuses.total():
            return "the server answered 429 throughout; raise its rate limit for tests, or slow down with --rate"
        replies = (reply for operation in self._selected for reply in operation.replies)
        redirects = sum(times for status, times in statuses.items() if 300 <= status < 400)
        if redirects >= _NEARLY_ALL * statuses.total() and not any(each.status.startswith("3") for each in replies):
            where = one_line(self._redact((self._redirect or "elsewhere").partition("?")[0]))
            return f"the server redirected the requests, the first to {where}; check --url and the credentials"
        if not any(statuses) and not self._any_failure:
            return "no reply came before the run ended"
        return None

    def _nothing_worked(self, found_faults: bool) -> str | None:
        if found_faults or self._any_failure or not all(400 <= status < 500 for status in self._statuses):
            return None
        return "the server refused every request; see the reason given for each operation"

    def _is_shut_out(self) -> bool:
        """Open operations such as /health may answer while every secured one refuses."""
        secured = {operation.key for operation in self._selected if operation.security and all(operation.security)}
        refused = self._statuses[401] + self._statuses[403]
        return bool(secured) and secured.isdisjoint(self._reached) and refused > self._statuses.total() / 2
