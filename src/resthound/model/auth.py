"""One identity and how it logs in. No secret shows in a repr."""

from dataclasses import dataclass, field
from typing import TypeAlias

from resthound.model.http import Headers
from resthound.model.slots import Location

Pairs: TypeAlias = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Call:
    """A request that the user wrote. `url` is whole, or a path from the target's origin, or relative to its base."""

    method: str
    url: str = field(repr=False)
    headers: Headers = field(default=(), repr=False)
    body: bytes = field(default=b"", repr=False)


@dataclass(frozen=True, slots=True)
class TokenRule:
    """Where a login's reply holds the token, and how later requests carry it."""

    source: Location = Location.BODY  # the body, a header or a cookie
    selector: str | None = None  # a JSON pointer or a name; None looks in the usual places
    location: Location = Location.HEADER
    name: str = "Authorization"
    template: str = "Bearer {token}"


@dataclass(frozen=True, slots=True)
class Taking:
    """A value in a reply, for which `{name}` stands in later calls."""

    name: str
    source: str  # "json", "header", "cookie" or "html"
    selector: str


@dataclass(frozen=True, slots=True)
class LoginStep:
    call: Call
    takings: tuple[Taking, ...] = ()


@dataclass(frozen=True, slots=True)
class Login:
    calls: tuple[Call, ...]  # ways to ask, tried in order until one is accepted
    token: TokenRule | None = TokenRule()
    cookies: bool = False  # the reply must set cookies; any that it sets are sent back either way
    before: tuple[LoginStep, ...] = ()  # sent first, in order
    command: tuple[str, ...] = field(default=(), repr=False)  # prints the token, in place of the calls


@dataclass(frozen=True, slots=True)
class Placeholder:
    """Text in the sign-up and login calls that stands for a fresh random string."""

    text: str
    min_length: int = 0
    max_length: int | None = None
    prefix: str = ""
    postfix: str = ""


@dataclass(frozen=True, slots=True)
class Credential:
    """Basic and bearer credentials are headers, and OAuth2's client credentials are a login."""

    name: str = "default"
    headers: Headers = field(default=(), repr=False)
    query: Pairs = field(default=(), repr=False)
    cookies: Pairs = field(default=(), repr=False)
    login: Login | None = None
    signup: Call | None = None  # creates the user before the first login
    placeholders: tuple[Placeholder, ...] = ()
    role: str | None = None  # identities of one role, or of none, are peers
