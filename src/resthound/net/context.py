"""Trace context on requests, so that each one's spans can be found: W3C, B3, X-Ray and Envoy's request id."""

import re
from random import Random

from resthound.model.http import Headers, Request

_W3C = re.compile(r"(?!ff)([0-9a-f]{2})-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}(-.*)?")
_B3 = re.compile(r"(?!0+-)([0-9a-f]{16}|[0-9a-f]{32})-(?!0{16})([0-9a-f]{16})(-[01d](-[0-9a-f]{16})?)?")
_B3_HEADERS = frozenset((b"b3", b"x-b3-traceid", b"x-b3-spanid", b"x-b3-parentspanid", b"x-b3-sampled", b"x-b3-flags"))
_W3C_HEADERS = frozenset((b"traceparent", b"tracestate"))
_XRAY_ROOT = re.compile(r"(?:^|;)\s*Root=1-([0-9a-f]{8})-([0-9a-f]{24})\s*(?:;|$)")
_XRAY_PARENT = re.compile(r"(?:^|;)\s*Parent=([0-9a-f]{16})\s*(?:;|$)")
CONTEXT_HEADERS = _W3C_HEADERS | _B3_HEADERS | {b"x-amzn-trace-id", b"x-request-id"}
_SET_BITS = 1 << 200 | 1 << 136  # an id of zeros is no id


class Stamper:
    """The same seed gives the same ids, so leave it out where a tracing back end remembers earlier runs."""

    def __init__(self, seed: int | None = None) -> None:
        self._random = Random(None if seed is None else f"{seed}/context")

    def stamp(self, request: Request) -> tuple[Request, str, str]:
        """The request with every kind of context, its trace id and its request id. Valid context stays as it is."""
        if lacks_context(request.headers):
            added, trace, new_id = self.new_context()
            return Request(request.method, request.target, request.headers + added, request.body), trace, new_id
        w3c, b3, request_id = _w3c_context(request), _b3_context(request), _request_id(request)
        trace, span, new_id = self._new_ids()
        xray = _xray_context(request)
        trace, span = w3c or b3 or xray or (trace, span)
        stale = (frozenset() if w3c else _W3C_HEADERS) | (frozenset() if b3 else _B3_HEADERS)
        stale |= frozenset() if xray else {b"x-amzn-trace-id"}
        stale |= frozenset() if request_id else {b"x-request-id"}
        kept = [each for each in request.headers if each[0].lower() not in stale]
        kept += [each for each in _as_headers(trace, span, new_id) if each[0] in stale]
        return Request(request.method, request.target, tuple(kept), request.body), trace, request_id or new_id

    def new_context(self) -> tuple[Headers, str, str]:
        """For a request that has none: the headers to add, the trace id and the request id."""
        trace, span, request_id = self._new_ids()
        return _as_headers(trace, span, request_id), trace, request_id

    def _new_ids(self) -> tuple[str, str, str]:
        """Of a trace, a span and a request. The standard library's UUID costs more than all the rest of a stamp."""
        text = (self._random.getrandbits(320) | _SET_BITS).to_bytes(40).hex()
        variant = "89ab"[ord(text[64]) & 3]
        return text[:32], text[32:48], f"{text[48:56]}-{text[56:60]}-4{text[61:64]}-{variant}{text[65:68]}-{text[68:]}"


def lacks_context(headers: Headers) -> bool:
    return CONTEXT_HEADERS.isdisjoint([name.lower() for name, _ in headers])


def ids_of(request: Request) -> tuple[str | None, str | None]:
    """The trace id and the request id that a request carries."""
    context = _w3c_context(request) or _b3_context(request) or _xray_context(request)
    return context[0] if context else None, _request_id(request)


def caller_of(request: Request) -> str | None:
    """The span id that a request carries."""
    context = _w3c_context(request) or _b3_context(request) or _xray_context(request)
    return context[1] if context else None


def _as_headers(trace: str, span: str, request_id: str) -> Headers:
    return (
        (b"traceparent", f"00-{trace}-{span}-01".encode()),
        (b"x-b3-traceid", trace.encode()),
        (b"x-b3-spanid", span.encode()),
        (b"x-b3-sampled", b"1"),
        (b"b3", f"{trace}-{span}-1".encode()),
        (b"x-amzn-trace-id", f"Root=1-{trace[:8]}-{trace[8:]};Parent={span};Sampled=1".encode()),
        (b"x-request-id", request_id.encode()),
    )


def _request_id(request: Request) -> str | None:
    return (request.header("x-request-id") or "").strip() or None


def _w3c_context(request: Request) -> tuple[str, str] | None:
    found = _W3C.fullmatch((request.header("traceparent") or "").strip())
    return (found[2], found[3]) if found and not (found[1] == "00" and found[4]) else None


def _xray_context(request: Request) -> tuple[str, str] | None:
    """OpenTelemetry's propagator ignores a root without a parent."""
    header = request.header("x-amzn-trace-id") or ""
    root, parent = _XRAY_ROOT.search(header), _XRAY_PARENT.search(header)
    return (root[1] + root[2], parent[1]) if root and parent else None


def _b3_context(request: Request) -> tuple[str, str] | None:
    found = _B3.fullmatch((request.header("b3") or "").strip())
    if not found and (trace := request.header("x-b3-traceid")):
        found = _B3.fullmatch(f"{trace.strip()}-{(request.header('x-b3-spanid') or '').strip()}")
    return (found[1].zfill(32), found[2]) if found else None
