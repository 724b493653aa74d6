"""Puts one identity's credentials on requests, and keeps it logged in."""

import asyncio
import math
import re
import time
from collections.abc import Callable
from dataclasses import replace
from random import Random

from resthound.model.auth import Call, Credential, Login
from resthound.model.errors import UsageError
from resthound.model.http import NoResponse, Outcome, Request, Response, Silence
from resthound.model.seams import Transport
from resthound.model.slots import Location, Slot
from resthound.model.text import one_line
from resthound.net.fields import to_bytes
from resthound.net.identity import secrets_of, spellings, split_cookies, users_in_token, users_of
from resthound.net.login_steps import Gathered
from resthound.net.placeholders import filled, invented, with_values
from resthound.net.placing import cookies_in, with_credentials
from resthound.net.sessions import Session, read_session, tokens_in
from resthound.net.tls import Tls
from resthound.net.token_commands import session_from_command
from resthound.net.urls import BaseUrl, is_url, shown, split_url, wire_target

# A session is renewed with this much of its life left, so that no request is refused on the way.
_MARGIN_SHARE = 0.2
_LONGEST_MARGIN = 30.0
_SHORTEST_SECRET = 8  # of what a step gives: masking `en` or `1` everywhere would spoil the recording


class Authenticator:
    """`seed` fixes the names of users that it signs up; leave it out where the database outlives the run."""

    def __init__(
        self,
        credential: Credential,
        url: BaseUrl,
        *,
        tls: Tls | None = None,
        on_secret: Callable[[str], None],
        seed: int | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.name = credential.name
        self.names: frozenset[str] = frozenset()
        self._template = self._credential = credential
        self._url, self._tls, self._on_secret, self._clock = url, tls, on_secret, clock
        self._random = Random(None if seed is None else f"{seed}/signup/{credential.name}")
        self._secrets: set[str] = set()
        self._renew_at = -math.inf if credential.login or credential.signup else math.inf
        self._logins = 0
        self._gathered = Gathered()
        self._one_at_a_time = asyncio.Lock()
        self._adopt(credential)
        self._carry(Session())

    @property
    def needs_login(self) -> bool:
        return self._clock() >= self._renew_at

    @property
    def slots(self) -> frozenset[Slot]:
        slots = {Slot.of(Location.HEADER, name.decode("latin-1")) for name, _ in self._headers}
        slots |= {Slot.of(Location.QUERY, name) for name in self._query}
        slots |= {Slot.of(Location.COOKIE, name) for name in self._cookies}
        if self._credential.login and (rule := self._credential.login.token):
            slots.add(Slot.of(rule.location, rule.name))
        return frozenset(slots)

    def rejected(self) -> None:
        """The server refused the session. Fixed credentials cannot be renewed, so for them nothing changes."""
        if self._credential.login:
            self._renew_at = -math.inf

    def apply(self, request: Request) -> Request:
        return with_credentials(request, self._headers, self._query, self._cookies)

    async def login(self, transport: Transport) -> None:
        """Callers that arrive while a login is under way share its result."""
        logins = self._logins
        async with self._one_at_a_time:
            if logins != self._logins:
                return
            session = await self._new_session(transport)
            self._keep_secret(session.token or "", *(value for _, value in session.cookies))
            for text in (session.token or "", *dict(session.cookies).values()):
                self.names |= set(users_in_token(text))
            self._carry(session)
            life = session.seconds or math.inf
            self._renew_at = self._clock() + life - min(life * _MARGIN_SHARE, _LONGEST_MARGIN)
            self._logins += 1

    async def _new_session(self, transport: Transport) -> Session:
        if not self._template.signup:
            return await self._log_in(transport)
        if self._logins:
            try:
                return await self._log_in(transport)
            except UsageError:
                pass  # the user was deleted or changed, so make another
        values = invented(self._template.placeholders, self._random)
        self._adopt(with_values(self._template, values))
        signup = filled(self._template.signup, values)
        outcome = await self._send(signup, transport)
        if _accepted(outcome) or not self._credential.login:
            self._accepted_reply("sign-up", signup, outcome)
            return await self._log_in(transport)
        try:
            return await self._log_in(transport)  # the user may exist already
        except UsageError:
            raise self._refusal("sign-up", signup, outcome) from None

    async def _log_in(self, transport: Transport) -> Session:
        if not (login := self._credential.login):
            return Session()
        if login.command:
            return await self._run_command(login)
        await self._take_steps(login, transport)
        for call in login.calls:
            outcome = await self._send(call, transport)
            if not (isinstance(outcome, Response) and outcome.status in (400, 401)):
                break
        reply = self._accepted_reply("login", call, outcome)
        earlier = self._gathered.cookies[self._url.origin]
        try:
            # A server may keep the session that an earlier step began, and set no new cookie.
            session = read_session(replace(login, cookies=login.cookies and not earlier), reply)
        except UsageError as error:
            if reply.status >= 300:
                raise self._refusal("login", call, reply) from None
            raise self._error("login", call, f"answered {reply.status}, but {error.message}", error.hint) from None
        self._keep_secret(*tokens_in(reply))
        # Only the call that worked is used from now on.
        self._credential = replace(self._credential, login=replace(login, calls=(call,)))
        return replace(session, cookies=tuple((earlier | dict(session.cookies)).items()))

    async def _run_command(self, login: Login) -> Session:
        try:
            return await session_from_command(login, self._masked)
        except UsageError as error:
            program = one_line(login.command[0], 80)
            raise UsageError(f"the login of {self.name!r} failed: {program} {error.message}", hint=error.hint) from None

    async def _take_steps(self, login: Login, transport: Transport) -> None:
        self._gathered = gathered = Gathered()
        for step in login.before:
            call = step.call
            reply = self._accepted_reply("login", call, await self._send(call, transport))
            origin = (split_url(call.url)[0] if is_url(call.url) else self._url).origin
            try:
                gathered.take(step.takings, reply, origin)
            except UsageError as error:
                raise self._error("login", call, f"answered {reply.status}, but {error.message}", None) from None
            given = (*gathered.values.values(), *gathered.cookies[origin].values())
            self._keep_secret(*(value for value in given if len(value) >= _SHORTEST_SECRET))

    async def _send(self, call: Call, transport: Transport) -> Outcome:
        call = self._gathered.call(call)
        if is_url(call.url):
            origin, target = split_url(call.url)
        else:
            origin = self._url
            target = wire_target(call.url if call.url.startswith("/") else f"{self._url.base_path}/{call.url}")
        request, cookies = Request(call.method, target, call.headers, call.body), self._gathered.cookies[origin.origin]
        if origin.origin == self._url.origin:
            # A gateway may want the fixed headers on the login too; the call's own win.
            own = {name.lower() for name, _ in call.headers}
            fixed = tuple(header for header in self._credential.headers if header[0].lower() not in own)
            request = replace(request, headers=self._gathered.headers(fixed) + call.headers)
            credential = self._credential
            return await transport.send(
                with_credentials(request, (), dict(credential.query), dict(credential.cookies) | cookies)
            )
        from resthound.net.client import HttpClient  # slow to import, and seldom needed here

        async with HttpClient(origin, tls=self._tls, timeout=30) as client:
            return await client.send(with_credentials(request, (), {}, cookies))

    def _accepted_reply(self, what: str, call: Call, outcome: Outcome) -> Response:
        if isinstance(outcome, Response) and _accepted(outcome):
            return outcome
        raise self._refusal(what, call, outcome)

    def _refusal(self, what: str, call: Call, outcome: Outcome) -> UsageError:
        if isinstance(outcome, NoResponse):
            hint = (
                "is the server running?"
                if outcome.reason is Silence.UNREACHABLE and "TLS" not in outcome.detail
                else None
            )
            return self._error(what, call, f"got no response ({outcome.detail or outcome.reason})", hint)
        words = re.sub(r"<[^<>]*>", " ", outcome.text[:20_000]) if "html" in outcome.media_type else outcome.text
        if location := outcome.header("location"):
            words = f"see {shown(location)}"
        hint = "check the user name, the password and the names of their fields"
        if outcome.status in (404, 405) or 300 <= outcome.status < 400:
            hint = f"check the {what}'s URL and method"
            if self._url.base_path and call.url.startswith("/") and not call.url.startswith(self._url.base_path):
                hint += f" (a path starts at the origin, so try {self._url.base_path}{shown(call.url)})"
        elif outcome.status == 415:
            hint = "send the fields as `json` or as `form`, whichever the server takes"
        return self._error(what, call, f"answered {outcome.status}: {self._masked(words) or 'no text'}", hint)

    def _error(self, what: str, call: Call, event: str, hint: str | None) -> UsageError:
        return UsageError(f"the {what} of {self.name!r} failed: {call.method} {shown(call.url)} {event}", hint=hint)

    def _masked(self, words: str) -> str:
        """Servers echo what they were sent."""
        for secret in sorted(self._secrets, key=len, reverse=True):
            for spelling in spellings(secret):
                edge = r"\b" if len(secret) < 8 and secret.isalnum() else ""
                words = re.sub(edge + re.escape(spelling) + edge, "***", words)
        return one_line(words, 300)

    def _adopt(self, credential: Credential) -> None:
        self._credential = credential
        self.names |= users_of(credential) - {placeholder.text for placeholder in credential.placeholders}
        self._keep_secret(*sorted(secrets_of(credential)))

    def _keep_secret(self, *secrets: str) -> None:
        for secret in secrets:
            if secret and secret not in self._secrets:
                self._secrets.add(secret)
                self._on_secret(secret)

    def _carry(self, session: Session) -> None:
        credential = self._credential
        headers = [header for header in self._gathered.headers(credential.headers) if header[0].lower() != b"cookie"]
        self._query = dict(credential.query)
        self._cookies = {**cookies_in(credential.headers), **dict(credential.cookies), **dict(session.cookies)}
        if session.token and credential.login and (rule := credential.login.token):
            value = rule.template.replace("{token}", session.token)
            if rule.location is not Location.HEADER:
                (self._query if rule.location is Location.QUERY else self._cookies)[rule.name] = value
            elif rule.name.lower() == "cookie":
                self._cookies.update(split_cookies(value))
            else:
                headers = [header for header in headers if header[0].lower() != rule.name.lower().encode()]
                headers.append((rule.name.encode(), to_bytes(value)))
        self._headers = tuple(headers)


def _accepted(outcome: Outcome) -> bool:
    """A form login answers with a redirect, and so does its failure: to a page that says `error`."""
    if not isinstance(outcome, Response):
        return False
    return 200 <= outcome.status < 300 or (
        outcome.status in (302, 303) and not re.search("error|fail", outcome.header("location") or "", re.IGNORECASE)
    )
