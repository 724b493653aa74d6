"""What the name of a secret looks like. How sure a name must be depends on what a mistake would cost in its place.

Letter case, "-" and "_" make no difference.
"""

import re
from functools import lru_cache

_PASSWORD = r"password(confirm|confirmation|\d)?|passwd|passphrase"
_KEY = r"(api|access|secret|subscription|auth|functions)key"
_LOGIN_TOKEN = r"(access|refresh|auth|bearer)token"
_OTHER_TOKEN = r"(api|private|session|security|csrf|xsrf|vault|user)token"

# These mark a place in a list or tell one request from another, and open nothing.
_BOOKMARK = re.compile(
    r".*(page|paging|pagination|next|prev|previous|continuation|continue|cursor|scroll|resume|start|skip|sync|delta"
    r"|change|idempotency|concurrency)token"
)
_ISSUED = re.compile(rf"{_LOGIN_TOKEN}|idtoken|clientsecret")
_PARAMETER = re.compile(
    rf"x?{_KEY}|{_LOGIN_TOKEN}|(id|api|private|session)?token|(client|api)?secret|password|passwd|jwt"
    r"|xamz(signature|credential|securitytoken)"
)
_HEADER = re.compile(
    rf".*(authorization|cookie|{_KEY}|secret|password|jwt|{_LOGIN_TOKEN}|{_OTHER_TOKEN})"
    r"|x?(auth|authentication|token|sessionid)|xsession"
)
_FIELD = re.compile(
    rf".*({_PASSWORD}|passwordhash|secret|token|{_KEY}|(private|signing|encryption|session)key)|pass|pwd|pin|jwt"
)
_SESSION = re.compile(r".*sess(ion)?(id)?|sid")
_VARIABLE = re.compile(rf".*({_PASSWORD}|secret|token|credentials?|authorization|cookie|apikey)")
_VARIABLE_WORDS = ("pass", "pwd", "key", "auth", "basic", "bearer")
_POSSIBLE = re.compile(
    rf"auth(?!or(?!i[sz]))|token|secret|{_PASSWORD}|passcode|pwd|{_KEY}|(?<!as)sess|cookie|jwt|signature|cred(?!it)"
    r"|^x?(key|sign|otp)|((?<!by)pass|sid|pin|otp)$"
)
_CACHED = 4096


def plain(name: str) -> str:
    return re.sub(r"[-_ \t]", "", name[-200:].lower())


@lru_cache(maxsize=_CACHED)
def is_credential_parameter(name: str) -> bool:
    """In a query. Few names count, since a masked input can no longer be sent again."""
    return _PARAMETER.fullmatch(plain(name)) is not None


@lru_cache(maxsize=_CACHED)
def is_credential_header(name: str) -> bool:
    return _HEADER.fullmatch(plain(name)) is not None


@lru_cache(maxsize=_CACHED)
def is_credential_field(name: str) -> bool:
    """OAuth's own names, which are never test data."""
    return _ISSUED.fullmatch(plain(name)) is not None


@lru_cache(maxsize=_CACHED)
def is_secret_field(name: str) -> bool:
    """In a reply, a log, or a request to a login."""
    return _FIELD.fullmatch(plain(name)) is not None and not _BOOKMARK.fullmatch(plain(name))


def is_session_field(name: str) -> bool:
    """A secret only at a login: a conference has sessions too."""
    return _SESSION.fullmatch(plain(name)) is not None


def is_secret_variable(name: str) -> bool:
    """An environment variable or a flag. The last word decides: MAX_TOKENS and TOKEN_URL are no secrets."""
    return _VARIABLE.fullmatch(plain(name)) is not None or re.split("[-_]", name.lower())[-1] in _VARIABLE_WORDS


@lru_cache(maxsize=_CACHED)
def may_be_credential(name: str) -> bool:
    """Whether a header, a cookie or a parameter may say who is asking. Here it is safer to take too many."""
    word = plain(name)
    return _POSSIBLE.search(word) is not None and not _BOOKMARK.fullmatch(word) and not word.startswith("keyword")
