"""Trace context on requests, so that each one's spans can be found: W3C, B3 and Envoy's request id."""

import re
from random import Random

from resthound.model.http import Headers, Request

_W3C = re.compile(r"(?!ff)([0-9a-f]{2})-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}(-.*)?")
_B3 = re.compile(r"(?!0+-)([0-9a-f]{16}|[0-9a-f]{32})-(?!0{16})([0-9a-f]{16})(-[01d](-[0-9a-f]{16})?)?")
_B3_HEADERS = frozenset((b"b3", b"x-b3-traceid", b"x-b3-spanid", b"x-b3-parentspanid", b"x-b3-sampled", b"x-b3-flags"))
_W3C_HEADERS = frozenset((b"traceparent", b"tracestate"))
CONTEXT_HEADERS = _W3C_HEADERS | _B3_HEADERS | {b"x-request-id"}


class Stamper:
    """The same seed gives the same ids, so leave it out where a tracing back end remembers earlier runs."""

    def __init__(self, seed: int | None = None) -> None:
        self._random = Random(None if seed is None else f"{seed}/context")

    def stamp(self, request: Request) -> tuple[Request, str, str]:
        """The request with every kind of context, its trace id and its request id. Valid context stays as it is."""
        if CONTEXT_HEADERS.isdisjoint([name.lower() for name, _ in request.headers]):
            trace, span, new_id = self._hex(32), self._hex(16), _uuid(self._random.getrandbits(128))
            headers = (*request.headers, _as_w3c(trace, span), *_as_b3(trace, span), (b"x-request-id", new_id.encode()))
            return Request(request.method, request.target, headers, request.body), trace, new_id
        w3c, b3 = _w3c_context(request), _b3_context(request)
        trace, span = w3c or b3 or (self._hex(32), self._hex(16))
        stale: frozenset[bytes] = frozenset()
        added: list[tuple[bytes, bytes]] = []
        if not w3c:
            stale |= _W3C_HEADERS
            added.append(_as_w3c(trace, span))
        if not b3:
            stale |= _B3_HEADERS
            added += _as_b3(trace, span)
        request_id = _request_id(request)
        if not request_id:
            request_id = _uuid(self._random.getrandbits(128))
            stale |= {b"x-request-id"}
            added.append((b"x-request-id", request_id.encode()))
        kept = [each for each in request.headers if each[0].lower() not in stale]
        return Request(request.method, request.target, (*kept, *added), request.body), trace, request_id

    def _hex(self, digits: int) -> str:
        return (self._random.getrandbits(digits * 4) or 1).to_bytes(digits // 2).hex()


def ids_of(request: Request) -> tuple[str | None, str | None]:
    """The trace id and the request id that a request carries."""
    context = _w3c_context(request) or _b3_context(request)
    return context[0] if context else None, _request_id(request)


def _as_w3c(trace: str, span: str) -> tuple[bytes, bytes]:
    return b"traceparent", f"00-{trace}-{span}-01".encode()


def _as_b3(trace: str, span: str) -> Headers:
    single = (b"b3", f"{trace}-{span}-1".encode())
    return (b"x-b3-traceid", trace.encode()), (b"x-b3-spanid", span.encode()), (b"x-b3-sampled", b"1"), single


def _uuid(bits: int) -> str:
    """Of version 4. The standard library's class costs more than all the rest of a stamp."""
    text = bits.to_bytes(16).hex()
    return f"{text[:8]}-{text[8:12]}-4{text[13:16]}-{'89ab'[bits >> 60 & 3]}{text[17:20]}-{text[20:]}"


def _request_id(request: Request) -> str | None:
    return (request.header("x-request-id") or "").strip() or None


def _w3c_context(request: Request) -> tuple[str, str] | None:
    found = _W3C.fullmatch((request.header("traceparent") or "").strip())
    return (found[2], found[3]) if found and not (found[1] == "00" and found[4]) else None


def _b3_context(request: Request) -> tuple[str, str] | None:
    found = _B3.fullmatch((request.header("b3") or "").strip())
    if not found and (trace := request.header("x-b3-traceid")):
        found = _B3.fullmatch(f"{trace.strip()}-{(request.header('x-b3-spanid') or '').strip()}")
    return (found[1].zfill(32), found[2]) if found else None
