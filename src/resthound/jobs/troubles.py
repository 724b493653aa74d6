"""Tells when a run says nothing about the API, and what the user should change."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from resthound.model.api import Operation
from resthound.net.urls import BaseUrl

_NEARLY_ALL = 0.8  # of the replies: some mutated requests are refused before anything looks at them


@dataclass(frozen=True, slots=True)
class Symptoms:
    url: BaseUrl
    base_paths: Sequence[str]  # those that the spec names
    has_credentials: bool
    selected: Sequence[Operation]
    reached: Collection[str]
    statuses: Counter[int]  # 0 for no response
    any_failure: bool
    redirect: str  # where the first one led
    stopped: str | None  # why the tester gave up

    def trouble(self, found_faults: bool) -> str | None:
        statuses = self.statuses
        if self.stopped and not (found_faults and any(statuses)):
            return self.stopped
        if not statuses:
            return "no request could be sent; see the reasons given for each operation"
        if not found_faults and not self.reached and (obstacle := self._obstacle()):
            return obstacle
        if any(200 <= status < 400 for status in statuses) and not self._is_shut_out():
            return None
        server_errors = sum(times for status, times in statuses.items() if status >= 500)
        if (statuses[401] or statuses[403] > statuses[404]) and statuses[401] + statuses[403] >= server_errors:
            advice = (
                "check the credentials"
                if self.has_credentials
                else "give credentials with --bearer, --header or --auth"
            )
            return f"the server refused the requests as unauthorised; {advice}"
        if statuses[404] + statuses[405] >= _NEARLY_ALL * statuses.total():
            bases = [base for base in self.base_paths if base and base != self.url.base_path]
            return "the server answered 404 throughout; " + (
                f"try --url {self.url.origin}{bases[0]}" if bases else "check the base path of --url"
            )
        return None

    def _obstacle(self) -> str | None:
        """Something in front of the API may have given every answer."""
        statuses = self.statuses
        if statuses[429] >= _NEARLY_ALL * statuses.total():
            return "the server answered 429 throughout; slow down with --rate"
        replies = (reply for operation in self.selected for reply in operation.replies)
        redirects = sum(times for status, times in statuses.items() if 300 <= status < 400)
        if redirects >= _NEARLY_ALL * statuses.total() and not any(each.status.startswith("3") for each in replies):
            return f"the server redirected the requests, the first to {self.redirect}; check --url and the credentials"
        if not any(statuses) and not self.any_failure:
            return "no reply came before the run ended"
        return None

    def _is_shut_out(self) -> bool:
        """Open operations such as /health may answer while every secured one refuses."""
        secured = {operation.key for operation in self.selected if operation.security and all(operation.security)}
        return bool(secured) and secured.isdisjoint(self.reached) and self.statuses[401] > self.statuses.total() / 2
