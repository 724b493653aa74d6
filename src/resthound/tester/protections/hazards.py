"""Operations that would stop or wipe the server, or end a login that the run depends on.

Trying one is the only test, so they are told by their path, their id, their summary and their description.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

from resthound.spec.names import Words, is_plural, words, words_in
from resthound.spec.routes import Role, Route
from resthound.tester.description.routes import concerns_login, is_about_accounts, sets_password
from resthound.tester.vocabulary import (
    ADMINISTRATION,
    AUTHENTICATION,
    BARRED,
    CHANGING,
    ENDING,
    ENTITLED,
    LEAVING,
    OWN_NAME,
    REFILLING,
    SELF,
    SETTINGS,
    SHUTTING_DOWN,
    STOPPING,
    SYSTEM,
    WIPING,
)

_VERSION = re.compile(r"v?\d\w*")
# A verb says what the operation does where it opens a sentence or a clause, and not after "you" or "not".
_OPENING = r"(?:^|[.!:;,]\s+|\b(?:and|then|will|this|it|endpoint|call|\w+ly)\s+)"
_ARTICLES = r"(?:(?:the|a|an|all|of|this|your|my|own|its|entire|whole|running|current|stored|existing|\w+'s)\s+)*"
_ENDS_PHRASE = r"(?=\s*(?:$|[^\w\s'-]|(?:and|to|in|with|after|for|from|by|at|if|so|now|process|\w+ly)\b))"
_SENTENCES_READ = 3
_SCOPES = frozenset({"version", "ver", "lang", "language", "locale", "tenant", "realm"})
_RUN_TOGETHER = re.compile(rf"({'|'.join(sorted(WIPING | STOPPING | LEAVING))})(db|database|data|all|\1+)")


def _done_to(verbs: Iterable[str], things: str) -> re.Pattern[str]:
    return re.compile(rf"{_OPENING}(?:{'|'.join(sorted(verbs))})(?:e?s)?\s+{_ARTICLES}(?:{things})s?{_ENDS_PHRASE}")


_STOPS = _done_to(STOPPING | {"shuts? down", "powers? off"}, rf"(?:\w+ )?(?:{'|'.join(sorted(SYSTEM))}|app)")
_SHUTS_DOWN = re.compile(rf"{_OPENING}shuts? the (?:\w+ )?(?:{'|'.join(sorted(SYSTEM))}|app) down")
_WIPES = _done_to(
    WIPING | REFILLING | {"creates? and populate", "remove", "empty", "empties", "reinitialise"},
    r"(?:\w+ )?(?:database|db)|everything|(?<=all )(?:data|table)|(?<=all the )data|(?<=all stored )data",
)
_RESETS = _done_to(("wipe", "reset"), "system|server|service|application|app|instance")
_OWN = r"(?:(?:authenticated|logged[- ]in|user|account|access|api|auth|refresh|session|personal|login|active)\s+)*"
_ENDS_LOGIN = _done_to(ENDING, rf"{_OWN}(?:token|session|credential|api key|login)")
_ENDS_ACCOUNT = _done_to(ENDING, r"(?:(?<=your )|(?<=my )|(?<=own )|(?<=current )|authenticated )(?:account|user)")
_NEW_PASSWORD = _done_to(CHANGING, rf"{_OWN}password")
_LOGS_OUT = re.compile(rf"{_OPENING}(?:log|sign)s?[ -]?(?:the (?:current )?user |you )?(?:out|off)\b")


def _texts(route: Route) -> list[str]:
    operation = route.operation
    sentences = re.split(r"(?<=[.!])\s|\n\n", operation.description[:600])[:_SENTENCES_READ]
    texts = (operation.summary, " ".join(words_in(operation.operation_id or "")), *sentences)
    return [" ".join(re.sub(r"[*`_]", "", text).lower().split()) for text in texts]


def _says(route: Route, *patterns: re.Pattern[str]) -> bool:
    """A read's text often tells of other operations, so only its summary counts."""
    texts = _texts(route)[: 1 if route.role is Role.READ else None]
    return any(pattern.search(text) for text in texts for pattern in patterns)


def _joined(names: Words) -> set[str]:
    """With `log-out` as `logout`."""
    return {*names, *map("".join, pairwise(names))}


def _tail(route: Route) -> Words:
    """With `resetdb` as two words."""
    parts = (found.groups() if (found := _RUN_TOGETHER.fullmatch(word)) else (word,) for word in route.tail)
    return words(" ".join(part for each in parts for part in each if not part.startswith(each[0] * 2)))


def _names_a_target(route: Route) -> bool:
    """The variable in /api/{version}/reset is part of every path, and so narrows nothing."""
    return route.is_item or any(
        _SCOPES.isdisjoint(words(each.slot.name)) or not SYSTEM.issuperset(each.context) for each in route.variables
    )


def _verbs(route: Route) -> set[str]:
    """The words that may say what it does: its path's last, unless that is a plural, as in /restarts."""
    last = route.shape.rstrip("/").rpartition("/")[2]
    if route.is_item or (is_plural(last) and len(words(last)) == 1):
        return set()
    return _joined(_tail(route)[-2:] if route.role is not Role.READ else words(last))


def shuts_down_its_target(route: Route) -> bool:
    """A node or a tenant that the run did not create may be what serves it."""
    return route.role is not Role.READ and not _verbs(route).isdisjoint(SHUTTING_DOWN | {"restart"})


def harm_to_server(route: Route) -> str | None:
    if _names_a_target(route):
        restores = "restore" in _verbs(route) and route.role is not Role.READ and "backup" in route.vocabulary
        return "it could wipe the server's data" if restores and route.parents <= {"backup"} else None
    verbs = _verbs(route)
    rest = {word for word in _tail(route) if not _VERSION.fullmatch(word)} - SYSTEM - ADMINISTRATION
    rest -= {"shut", "down", "power", "off"}
    if route.role is Role.READ and route.operation.summary and not _says(route, _STOPS, _SHUTS_DOWN, _WIPES, _RESETS):
        verbs = verbs if words(route.operation.summary)[:1] in [(verb,) for verb in verbs] else set()
    stops = not verbs.isdisjoint(STOPPING) and (rest <= STOPPING or not verbs.isdisjoint(SHUTTING_DOWN))
    if stops or _says(route, _STOPS, _SHUTS_DOWN):
        return "it could stop or restart the server"
    deletes_all = (
        route.role is Role.DELETE and not rest and not {"database", "all", "everything"}.isdisjoint(route.tail)
    )
    wiping = WIPING | REFILLING
    if (not verbs.isdisjoint(wiping) and rest <= wiping) or deletes_all or _says(route, _WIPES, _RESETS):
        return "it could wipe the server's data"
    return None


def ends_login(route: Route) -> bool:
    """Where the path names an account, the policy looks at which one it is."""
    leaves = not LEAVING.isdisjoint(_joined(_tail(route)))
    if _names_a_target(route):  # a tenant's name does not say whose login ends
        return leaves and (route.role is Role.READ or not is_about_accounts(route))
    if leaves or _says(route, _LOGS_OUT, _ENDS_LOGIN, _ENDS_ACCOUNT):
        return True
    verbs, own = _verbs(route), not SELF.isdisjoint(route.tail[:-1])
    if sets_password(route) or _says(route, _NEW_PASSWORD):  # a request for a reset link changes nothing yet
        asks_for_link = not {"forgot", "forgotten", "recover", "request"}.isdisjoint(route.tail)
        by_link = "reset" in route.tail and not own and route.role is not Role.WRITE
        return route.role is not Role.READ and not asks_for_link and not by_link
    if route.role is not Role.READ and _changes_how_we_log_in(route):
        return True
    credentials = concerns_login(set(route.tail) - {"user", "role", "me"}) or not AUTHENTICATION.isdisjoint(route.tail)
    if route.role is Role.DELETE:
        return concerns_login(route.subject[-2:]) or not (SELF | AUTHENTICATION).isdisjoint(route.tail[-1:])
    if route.role is not Role.READ and credentials and not SETTINGS.isdisjoint(route.tail[-1:]):
        return not AUTHENTICATION.isdisjoint(route.tail)  # it may switch our kind of login off
    things = {word for word in route.tail if not _VERSION.fullmatch(word)} - ENDING - {"api"}
    of_self = bool(things) and things <= SELF
    return not ENDING.isdisjoint(verbs) and (credentials or of_self or ("revoke" in verbs and not things))


def _changes_how_we_log_in(route: Route) -> bool:
    """By giving our account another name, or a second factor."""
    names = {"email", "username", "login"} & _joined(route.tail[-2:])
    if names and not CHANGING.isdisjoint(route.tail[-3:]):
        return not (SELF | AUTHENTICATION).isdisjoint(route.tail[:-2]) or len(route.tail) == 2
    return not {"2fa", "mfa", "totp"}.isdisjoint(_joined(route.tail)) and route.tail[-1] in ("enable", "activate")


def shuts_out(name: Words, value: object) -> bool:
    """Whether an account that gets this value may no longer log in, or do what it did."""
    if name in OWN_NAME[:3] or name == ("role",):
        return True
    state = name[-1] if name and {"is", "account", "user"}.issuperset(name[:-1]) else None
    return (state in ENTITLED and value is not True) or (state in BARRED and value is not False)
