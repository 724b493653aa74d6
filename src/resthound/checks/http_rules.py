"""Rules of HTTP itself (RFC 9110), which hold whatever the spec says. Each is one fault, wherever it is broken."""

import re
from collections.abc import Callable, Iterator
from typing import Final, NamedTuple
from urllib.parse import unquote

from resthound.checks.auth import TEST_HEADER, credentials
from resthound.checks.bodies import has_all_headers, is_masked, is_whole
from resthound.checks.definition import Category, Kind
from resthound.checks.seen import Seen, Traffic
from resthound.model.faults import Check, Failure
from resthound.model.http import REDIRECTS, SAFE_METHODS, Exchange


class _Rule(NamedTuple):
    statuses: range | frozenset[int] | tuple[int, ...]
    is_broken: Callable[[Seen], bool]
    kind: Kind


def _needs(header: str, statuses: frozenset[int] | tuple[int, ...], what: str, wfc: Category) -> _Rule:
    def lacks(seen: Seen) -> bool:
        response = seen.exchange.response
        return response is not None and response.header(header) is None and has_all_headers(seen)

    assertion = (
        f'assert response.status not in {tuple(sorted(statuses))} or "{header.lower()}" in response.headers, response'
    )
    return _Rule(statuses, lacks, Kind(f"{what} has no {header} header.", wfc, assertion))


def _never(status: int, when: Callable[[Seen], bool], meaning: str, wfc: Category) -> _Rule:
    return _Rule((status,), when, Kind(meaning, wfc, f"assert response.status not in (0, {status}), response"))


def _empty(status: int, wfc: Category) -> _Rule:
    assertion = f'assert response.status != {status} or response.headers.get("content-length", "0") == "0", response'
    return _Rule((status,), _has_content, Kind(f"A {status} has content.", wfc, assertion))


def _has_content(seen: Seen) -> bool:
    """A client reads no body after a 204, so only its announcement shows."""
    response = seen.exchange.response
    return response is not None and bool(response.body or (response.header("content-length") or "").strip(" 0"))


def _sent_nothing(seen: Seen) -> bool:
    """Where a body is expected, frameworks answer 415 to the lack of its media type."""
    request, operation = seen.exchange.request, seen.described
    bare = not request.body and is_whole(request) and not request.media_type
    return bare and operation is not None and not operation.bodies and request.method in (*SAFE_METHODS, "DELETE")


def _lacks_range(seen: Seen) -> bool:
    response = seen.exchange.response
    if response is None or response.media_type == "multipart/byteranges":
        return False
    return response.header("content-range") is None and has_all_headers(seen)


_RULES: Final = {
    "status_range": _Rule(
        range(600, 1000),
        lambda _: True,
        Kind(
            "A status is above 599.",
            Category(101, "HTTP_STATUS_NO_NON_STANDARD_CODES"),
            "assert 0 < response.status < 600, response",
        ),
    ),
    "delete_201": _never(
        201,
        lambda seen: seen.exchange.request.method == "DELETE",
        "A DELETE is answered with 201 Created.",
        Category(102, "HTTP_STATUS_NO_201_IF_DELETE"),
    ),
    "get_201": _never(
        201,
        lambda seen: seen.exchange.request.method == "GET",
        "A GET is answered with 201 Created.",
        Category(103, "HTTP_STATUS_NO_201_IF_GET"),
    ),
    "content_204": _empty(204, Category(105, "HTTP_STATUS_NO_204_IF_CONTENT")),
    "content_205": _empty(205, Category(111, "HTTP_STATUS_NO_205_IF_CONTENT")),
    "bodiless_413": _never(
        413,
        _sent_nothing,
        "A request without content is answered with 413.",
        Category(106, "HTTP_STATUS_NO_413_IF_NO_PAYLOAD"),
    ),
    "bodiless_415": _never(
        415,
        _sent_nothing,
        "A request without content is answered with 415.",
        Category(107, "HTTP_STATUS_NO_415_IF_NO_PAYLOAD"),
    ),
    "write_304": _never(
        304,
        lambda seen: seen.exchange.request.method not in ("GET", "HEAD", "QUERY"),
        "A request that is no GET or HEAD is answered with 304.",
        Category(108, "HTTP_STATUS_NO_304_IF_NO_GET_OR_HEAD"),
    ),
    "www_authenticate": _needs(
        "WWW-Authenticate", (401,), "A 401", Category(109, "HTTP_STATUS_NO_401_IF_NO_WWW_AUTHENTICATE")
    ),
    "allow": _needs("Allow", (405,), "A 405", Category(110, "HTTP_STATUS_NO_405_IF_NO_ALLOW")),
    "upgrade": _needs("Upgrade", (426,), "A 426", Category(112, "HTTP_STATUS_NO_426_IF_NO_UPGRADE")),
    "location": _needs("Location", REDIRECTS | {303}, "A redirect", Category(911, "RESTHOUND_REDIRECT_NO_LOCATION")),
    "content_range": _Rule(
        (206,),
        _lacks_range,
        Kind(
            "A 206 has no Content-Range header.",
            Category(912, "RESTHOUND_206_NO_CONTENT_RANGE"),
            'assert response.status != 206 or "content-range" in response.headers, response',
        ),
    ),
}
_CREATED_TWICE: Final = Kind(
    "A PUT is answered with 201 Created although the PUT before it had created the resource.",
    Category(115, "HTTP_REPEATED_CREATE_PUT"),
    "assert response.status not in (0, 201), response",
)
KINDS: Final = {**{name: rule.kind for name, rule in _RULES.items()}, "put_201_twice": _CREATED_TWICE}
_STATUSES: Final = frozenset(status for rule in _RULES.values() for status in rule.statuses)


def judge(seen: Seen) -> Iterator[Failure]:
    if seen.status in _STATUSES and not _was_asked_for(seen):
        for name, rule in _RULES.items():
            if seen.status in rule.statuses and rule.is_broken(seen):
                yield _failure(seen, name)
    if seen.exchange.request.method not in SAFE_METHODS and (first := seen.traffic.state(_Writes).repeated(seen)):
        yield from () if _was_asked_for(seen) else (_failure(seen, "put_201_twice", (first.id,)),)


def _was_asked_for(seen: Seen) -> bool:
    """A mock or a diagnostic operation answers with whatever status its address names."""
    return str(seen.status) in re.split(r"[/?&=,:]", unquote(seen.exchange.request.target))


def _failure(seen: Seen, kind: str, related: tuple[int, ...] = ()) -> Failure:
    message = "a" + KINDS[kind].meaning[1:-1]
    return seen.failure(Check.HTTP_RULE, message, kind=kind, related=related, across_operations=True)


class _Writes:
    """Any write between two PUTs, or beside them, may have deleted what the first one made."""

    def __init__(self, traffic: Traffic) -> None:
        self._traffic = traffic
        self._last: Seen | None = None  # the latest write, if it was a PUT that created something on its own
        self._busy_until = 0.0

    def repeated(self, seen: Seen) -> Exchange | None:
        """The write just before this one, if both say that they created the same resource."""
        exchange, first = seen.exchange, self._last
        ended = exchange.started + exchange.seconds
        alone = exchange.started >= self._busy_until
        self._busy_until = max(self._busy_until, ended)
        self._last = seen if alone and seen.status == 201 and exchange.request.method == "PUT" else None
        if first is None or self._last is None or self._address(first) != self._address(seen):
            return None
        # Masked credentials all look alike, and `/me` is another resource for each caller.
        if seen.purpose is None and is_masked(credentials(self._traffic.api, exchange.request)):
            return None
        overlapped = any(each.started < ended for each in self._traffic.ahead)
        return None if overlapped or is_masked(exchange.request.target) else first.exchange

    def _address(self, seen: Seen) -> object:
        """A body or a declared header may name the resource too, as that of `PUT /pets` does."""
        request = seen.exchange.request
        declared = [each.name for each in seen.match.operation.parameters] if seen.match else []
        headers = [request.header(name) for name in (TEST_HEADER, *declared)]
        caller = seen.purpose and seen.purpose.identity, credentials(self._traffic.api, request)
        return request.target, request.body, headers, caller
