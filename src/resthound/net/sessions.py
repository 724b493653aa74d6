"""Reads a login's reply: the token, the cookies and how long they last."""

import re
import time
from dataclasses import dataclass, field
from typing import Any

from resthound.model.auth import Login, Pairs, TokenRule
from resthound.model.errors import UsageError
from resthound.model.http import ABSENT, Response
from resthound.model.slots import BODY, Location, follow, tokens_of, walk
from resthound.net.identity import claims_of, split_cookies
from resthound.net.pacing import moment_of

_USUAL_FIELDS = ("accesstoken", "token", "jwt", "authtoken", "authenticationtoken", "jwttoken", "idtoken", "access")
_USUAL_HEADERS = ("authorization", "x-auth-token", "x-access-token")
_BARE_TOKEN = re.compile(r"(Bearer )?[\w.~+/=-]{16,}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Session:
    token: str | None = field(default=None, repr=False)
    cookies: Pairs = field(default=(), repr=False)
    seconds: float | None = None  # how long it lasts, where the server says


def read_session(login: Login, reply: Response) -> Session:
    cookies, cookie_lifetimes = cookies_of(reply)
    if login.cookies and not cookies:
        raise UsageError("its reply sets no cookie", hint="check the credentials, or say where the token is")
    token = _token(login.token, reply, cookies) if login.token else None
    if login.token and token is None and (login.token.selector is not None or not cookies):
        raise _no_token(login.token, reply)
    lifetimes = [] if token else cookie_lifetimes
    lifetimes.append(_named(reply.json(), ("expiresin",)))
    lifetimes += (_jwt_lifetime(text, reply) for text in ([token] if token else cookies.values()))
    seconds = [float(value) for value in lifetimes if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", str(value))]
    return Session(token, tuple(cookies.items()), min(filter(None, seconds), default=None))


def tokens_in(reply: Response) -> list[str]:
    """A login's reply may hold more tokens than the one that requests carry, and they open the account as well."""
    return [
        value
        for slot, value in walk({BODY: reply.json()})
        if isinstance(value, str)
        and _BARE_TOKEN.fullmatch(value)
        and ("refresh" in slot.name.lower() or claims_of(value))
    ]


def cookies_of(reply: Response) -> tuple[dict[str, str], list[Any]]:
    cookies, lifetimes = {}, []
    for header, line in reply.headers:
        if header.lower() == b"set-cookie" and (parts := split_cookies(line.decode(errors="surrogateescape"))):
            (name, value), max_age = parts[0], {key.lower(): text for key, text in parts[1:]}.get("max-age")
            if value and max_age != "0":
                cookies[name] = value
                lifetimes.append(max_age)
    return cookies, lifetimes


def _token(rule: TokenRule, reply: Response, cookies: dict[str, str]) -> str | None:
    body = reply.json()
    if rule.selector is None:
        whole = body if isinstance(body, str) else reply.text.strip()
        found = _named(body, _USUAL_FIELDS) or next(filter(None, map(reply.header, _USUAL_HEADERS)), None)
        found = found or (whole if _BARE_TOKEN.fullmatch(whole) else None)
    elif rule.source is Location.HEADER:
        found = reply.header(rule.selector)
    elif rule.source is Location.COOKIE:
        found = cookies.get(rule.selector)
    elif body is ABSENT and rule.selector in ("", "/"):
        found = reply.text
    else:
        found = follow(body, tokens_of(rule.selector))
    token = str(found).strip() if type(found) in (str, int) else ""
    # Servers often include the "Bearer " that the template adds.
    prefix = rule.template.partition("{token}")[0].lower()
    if prefix.endswith(" ") and token.lower().startswith(prefix):
        token = token[len(prefix) :]
    return token if token and token.isprintable() else None


def _named(body: Any, names: tuple[str, ...]) -> Any:
    """The shallowest text or number under the first of these names that the body has, however it is spelt."""
    leaves = [(slot, value) for slot, value in walk({BODY: body}) if type(value) in (str, int, float)]
    by_name = {
        re.sub("[-_]", "", slot.name.lower()): value
        for slot, value in sorted(leaves, key=lambda it: -len(it[0].tokens))
    }
    return next((by_name[name] for name in names if name in by_name), None)


def _jwt_lifetime(text: str, reply: Response) -> float | None:
    expiry = claims_of(text).get("exp")
    if not isinstance(expiry, int | float) or abs(expiry) > 1e12:
        return None
    # By the server's own clock where it shows it, since ours may differ.
    return expiry - (moment_of(reply.header("date") or "") or time.time())


def _no_token(rule: TokenRule, reply: Response) -> UsageError:
    """Names what the reply holds, but no values: one of them is probably the token."""
    if rule.source is Location.BODY:
        places = [slot.pointer for slot, value in walk({BODY: reply.json()}) if isinstance(value, str) and slot.pointer]
        has = f"text at {', '.join(places[:12])}" if places else f"no JSON fields ({reply.media_type or 'no type'})"
    elif rule.source is Location.HEADER:
        has = "the headers " + ", ".join(name.decode("latin-1") for name, _ in reply.headers[:20])
    else:
        has = "the cookies " + (", ".join(cookies_of(reply)[0]) or "(none)")
    place = "in the usual places" if rule.selector is None else f"at {rule.source} {rule.selector!r}"
    return UsageError(
        f"its reply has no token {place}, but has {has}",
        hint="set `token`, `token_header` or `cookies` under `login` (in a WFC file, `extractSelector`)",
    )
