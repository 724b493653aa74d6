"""Sends steps: adds credentials and trace context, keeps to the pace and the budget, and numbers the exchanges."""

import asyncio
import base64
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from resthound.model.api import Api
from resthound.model.envelopes import Envelopes
from resthound.model.errors import UsageError
from resthound.model.http import Exchange, NoResponse, Outcome, Request, Silence
from resthound.model.injections import Interceptor
from resthound.model.seams import Lifeline, Transport
from resthound.model.slots import BODY, Location, Values
from resthound.model.steps import ANONYMOUS, IMPOSTOR, Intent, Step
from resthound.net.auth import Authenticator
from resthound.net.client import HttpClient
from resthound.net.context import Stamper
from resthound.net.lapses import TURNED_AWAY, LapseWatch
from resthound.net.pacing import Pacer
from resthound.spec.encoding import encode
from resthound.tester.log_watch import LogWatch

Hook = Callable[[Request, bool], Request]  # the last word on a request, and whether it may be given credentials
Keep = Callable[[Exchange, Step | None], None]

# An operation may answer 401 whoever asks, so a new login is tried only this seldom.
_REQUESTS_BETWEEN_LOGINS = 25


class BudgetSpent(Exception):
    pass


class Sender:
    def __init__(
        self,
        api: Api,
        base_path: str,
        transport: Transport,
        authenticators: Sequence[Authenticator],
        keep: Keep,
        *,
        pacer: Pacer,
        stamper: Stamper,
        budget: int | None = None,
        logs: LogWatch | None = None,
        lifeline: Lifeline | None = None,
        hooks: Hook = lambda request, _: request,
        interceptor: Interceptor | None = None,
    ) -> None:
        self._interceptor = interceptor
        self._api = api
        self._base_path = base_path
        self._transport = transport
        self._authenticators = {each.name: each for each in authenticators}
        self._keep = keep
        self._pacer = pacer
        self._stamper = stamper
        self._budget = budget
        self._logs = logs
        self._lifeline = lifeline
        self._hooks = hooks
        self._logging_in = asyncio.Lock()
        self._last_login = -_REQUESTS_BETWEEN_LOGINS
        self._lapses = {each.name: LapseWatch() for each in authenticators}
        self._envelopes = Envelopes()
        self.count = 0
        self.login_trouble: str | None = None

    @property
    def remaining(self) -> float:
        return float("inf") if self._budget is None else self._budget - self.count

    async def log_in(self) -> None:
        """Before the first step, so that a wrong password is an error and not a run of 401s."""
        for authenticator in self._authenticators.values():
            if authenticator.needs_login:
                await authenticator.login(self)

    async def send(self, request: Request) -> Outcome:
        """As a `Transport`, for logins: they count, and are recorded."""
        await self._pacer.turn()
        return (await self._exchange(request, None)).outcome

    async def send_step(self, step: Step) -> Exchange:
        await self._renew_login(step)
        await self._pacer.turn()
        return await self._send_now(step)

    async def send_at_once(self, steps: Sequence[Step]) -> list[Exchange | BaseException]:
        """Logins and the pace come first, so that nothing is between the requests. One's error stops no other."""
        for step in steps:
            await self._renew_login(step)
        await self._pacer.turn(len(steps))
        if self.remaining < len(steps):
            raise BudgetSpent
        if isinstance(self._transport, HttpClient):
            await self._transport.prepare(len(steps))
        sendings = [self._send_now(replace(step, batch=self.count + 1)) for step in steps]
        return await asyncio.gather(*sendings, return_exceptions=True)

    def _authenticator(self, step: Step) -> Authenticator | None:
        first = next(iter(self._authenticators.values()), None)
        return None if step.identity in (ANONYMOUS, IMPOSTOR) else self._authenticators.get(step.identity or "", first)

    async def _renew_login(self, step: Step) -> None:
        if (authenticator := self._authenticator(step)) and authenticator.needs_login:
            await self._log_in_again(authenticator)

    async def _send_now(self, step: Step) -> Exchange:
        first, authenticator = next(iter(self._authenticators.values()), None), self._authenticator(step)
        values = _with_false_credentials(step.values, first) if step.identity == IMPOSTOR and first else step.values
        request = self._render(step, values)
        exchange = await self._exchange(authenticator.apply(request) if authenticator else request, step)
        if authenticator and self._has_lapsed(authenticator, step, exchange.refusal or exchange.status):
            authenticator.rejected()
        return exchange

    def _has_lapsed(self, authenticator: Authenticator, step: Step, status: int) -> bool:
        if step.intent is Intent.UPKEEP:  # this request is known to work
            return status in TURNED_AWAY
        if step.part is None and self._lapses[authenticator.name].suspects(step.operation, status):
            return True
        return status == 401 and self.count - self._last_login >= _REQUESTS_BETWEEN_LOGINS

    async def send_as_is(self, request: Request, *, with_credentials: bool) -> Exchange:
        """For traffic that has no steps, because another tool sent it."""
        authenticator = next(iter(self._authenticators.values()), None) if with_credentials else None
        if authenticator and authenticator.needs_login:
            await self._log_in_again(authenticator)
        await self._pacer.turn()
        return await self._exchange(authenticator.apply(request) if authenticator else request, None)

    async def _log_in_again(self, authenticator: Authenticator) -> None:
        async with self._logging_in:
            if authenticator.needs_login and (
                not self.login_trouble or self.count - self._last_login >= _REQUESTS_BETWEEN_LOGINS
            ):
                self._last_login = self.count
                try:
                    await authenticator.login(self)
                    self.login_trouble = None
                except UsageError as error:
                    self.login_trouble = str(error)

    def _render(self, step: Step, values: Values) -> Request:
        operation = self._api.operations[step.operation]
        if step.raw_body is None:
            return encode(self._api, operation, values, step.media_type, self._base_path)
        bodiless = {slot: value for slot, value in values.items() if slot != BODY}
        request = encode(self._api, operation, bodiless, None, self._base_path)
        content_type = (b"Content-Type", (step.media_type or "application/json").encode())
        return replace(request, headers=(*request.headers, content_type), body=step.raw_body)

    async def _exchange(self, request: Request, step: Step | None) -> Exchange:
        if self._lifeline:
            await self._lifeline.ready()
        if self.remaining <= 0:
            raise BudgetSpent
        request, trace_id, request_id = self._stamper.stamp(request)
        request = self._hooks(request, step is None or step.identity not in (ANONYMOUS, IMPOSTOR))
        self.count += 1
        number, started, clock = self.count, time.time(), time.monotonic()
        outcome: Outcome = NoResponse(Silence.ABANDONED, "the run ended first")
        if self._interceptor:
            self._interceptor.begin(trace_id, request_id, step.injection if step else None)
        try:
            outcome = seen = await self._transport.send(request)
            if step and step.intent is Intent.UPKEEP and isinstance(outcome, NoResponse):
                # This request is known to work, so it is not what the silence is about.
                outcome = NoResponse(Silence.UNREACHABLE, outcome.detail)
        finally:
            exchange = Exchange(number, request, outcome, started, time.monotonic() - clock, trace_id, request_id)
            exchange = self._envelopes.opened(exchange)
            if self._interceptor:
                self._interceptor.end(trace_id, number)
            self._keep(exchange, step)
        self._pacer.observe(outcome)
        if self._lifeline:
            self._lifeline.saw(exchange, step, seen)
        if self._logs:
            await self._logs.settle(exchange, step.operation if step else request.path)
        return exchange


def _with_false_credentials(values: Values, authenticator: Authenticator) -> Values:
    """Well-formed, and for a user who does not exist: wrong passwords for ours could lock the account."""
    real = authenticator.apply(Request("GET", b"/"))
    changed = dict(values)
    for slot in sorted(authenticator.slots):
        scheme, space, _ = (
            (real.header(slot.name) or "").partition(" ") if slot.location is Location.HEADER else ("", "", "")
        )
        token = base64.b64encode(b"impostor:not-a-secret").decode()
        changed[slot] = f"{scheme} {token}" if space and scheme.isalpha() else token
    return changed
