"""HTTP messages as bytes. Decoding is a view that cannot raise."""

import json
import zlib
from dataclasses import dataclass, replace
from enum import Enum, StrEnum
from functools import lru_cache
from typing import Any, Final, NamedTuple, TypeAlias

from resthound.model.cached import cached
from resthound.model.nesting import is_too_deep

Headers: TypeAlias = tuple[tuple[bytes, bytes], ...]

# Bodies are kept, and unpacked, up to this size: an endless reply or a compression bomb ends here.
BODY_LIMIT: Final = 8 << 20
NOT_FOUND: Final = frozenset({404, 410})
REDIRECTS: Final = frozenset({301, 302, 307, 308})  # not 303, which reports an outcome
SAFE_METHODS: Final = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "QUERY"})  # those that change nothing

_first_json = json.JSONDecoder().raw_decode  # a small body takes half as long as with `json.loads`


class Absent(Enum):
    """No value at all, which is not the same as JSON's null."""

    ABSENT = "absent"


ABSENT: Final = Absent.ABSENT


@lru_cache(maxsize=256)
def essence(content_type: str) -> str:
    """A media type without its parameters, in lower case."""
    return content_type.partition(";")[0].strip().lower()


@lru_cache(maxsize=256)
def is_json(content_type: str) -> bool:
    return essence(content_type).endswith(("/json", "+json"))


@lru_cache(maxsize=256)
def is_xml(content_type: str) -> bool:
    return essence(content_type).endswith(("/xml", "+xml"))


class _Envelope(NamedTuple):
    media_type: str
    charset: str
    coding: str


@lru_cache(maxsize=256)
def _envelope(content_type: bytes | None, coding: bytes | None) -> _Envelope:
    stated = (content_type or b"").decode("latin-1").lower()
    charset = stated.partition("charset=")[2].partition(";")[0].strip("\"' ")
    return _Envelope(essence(stated), charset or "utf-8", (coding or b"").decode("latin-1").strip().lower())


class Message:
    """Views shared by requests and responses. `body` has no chunk framing, but may still be compressed."""

    headers: Headers
    body: bytes

    def header(self, name: str) -> str | None:
        size = len(name)
        for key, value in self.headers:
            if len(key) == size and key.lower() == name.lower().encode("latin-1", errors="replace"):
                return value.decode("latin-1")
        return None

    @cached
    def _envelope(self) -> _Envelope:
        content_type = coding = None
        for key, value in reversed(self.headers):  # so that the first of two counts
            if len(key) == 12 and key.lower() == b"content-type":
                content_type = value
            elif len(key) == 16 and key.lower() == b"content-encoding":
                coding = value
        return _envelope(content_type, coding)

    @property
    def media_type(self) -> str:
        return self._envelope.media_type

    @property
    def coding(self) -> str:
        """The Content-Encoding in lower case; empty without one."""
        return self._envelope.coding

    @property
    def content(self) -> bytes:
        """The body with gzip or deflate undone, as far as that works."""
        if self._envelope.coding in ("gzip", "x-gzip", "deflate"):
            for window in (47, -15):  # gzip or zlib by its header, then raw deflate
                try:
                    return zlib.decompressobj(window).decompress(self.body, BODY_LIMIT)
                except zlib.error:
                    continue
        return self.body

    @property
    def text(self) -> str:
        try:
            return self.content.decode(self._envelope.charset, "replace")
        except (LookupError, ValueError):
            return self.content.decode(errors="replace")

    def json(self) -> Any:
        """The body as JSON whatever its declared type, or ABSENT."""
        if not self.body or is_too_deep(self.content):
            return ABSENT
        text = self.text.removeprefix("\ufeff").strip(" \t\r\n")
        try:
            value, end = _first_json(text)
        except (ValueError, RecursionError):
            return ABSENT
        return value if end == len(text) else ABSENT


@dataclass(frozen=True)
class Request(Message):
    method: str
    target: bytes  # path and query as on the wire, base path included
    headers: Headers = ()
    body: bytes = b""

    @property
    def path(self) -> str:
        """Still percent-encoded."""
        return self.target.partition(b"?")[0].decode(errors="replace")

    @property
    def query(self) -> str:
        return self.target.partition(b"?")[2].decode(errors="replace")


class Silence(StrEnum):
    """Why a request got no response."""

    DROPPED = "dropped"  # the server took the request, then closed or reset the connection
    TIMEOUT = "timeout"
    GARBLED = "garbled"  # what came back was not HTTP
    UNREACHABLE = "unreachable"  # no connection: this request never arrived, so it is not to blame
    ABANDONED = "abandoned"  # our side gave up: the run ended, or the client left


@dataclass(frozen=True)
class Response(Message):
    status: int
    headers: Headers = ()
    body: bytes = b""
    truncated: bool = False  # the body went on past what was kept, or broke off
    broken_off: Silence | None = None  # DROPPED or TIMEOUT, if the server failed to finish the body


@dataclass(frozen=True, slots=True)
class NoResponse:
    reason: Silence
    detail: str = ""


Outcome: TypeAlias = Response | NoResponse


@dataclass(frozen=True, slots=True)
class Exchange:
    id: int  # from 1, in the order sent or imported
    request: Request
    outcome: Outcome
    started: float = 0.0  # seconds since the epoch
    seconds: float = 0.0
    trace_id: str | None = None  # 32 lower-case hex digits
    request_id: str | None = None
    refusal: int | None = None  # for a 2xx whose body says no, the 4xx that it stands for

    @property
    def response(self) -> Response | None:
        return self.outcome if isinstance(self.outcome, Response) else None

    @property
    def status(self) -> int:
        """0 without a response."""
        return self.outcome.status if isinstance(self.outcome, Response) else 0

    @property
    def succeeded(self) -> bool:
        """A whole 2xx that is no refusal in disguise."""
        outcome = self.outcome
        return (
            isinstance(outcome, Response) and 200 <= outcome.status < 300 and not (self.refusal or outcome.broken_off)
        )

    @property
    def silence(self) -> NoResponse | None:
        """Why there is no response, or only part of one. A 5xx has said enough by its status."""
        outcome = self.outcome
        if isinstance(outcome, NoResponse):
            return outcome
        if outcome.broken_off and outcome.status < 500:
            return NoResponse(outcome.broken_off, f"a {outcome.status} stopped after {len(outcome.body)} bytes of body")
        return None

    def as_meant(self) -> "Exchange":
        """With the outcome that a plainer server would have given: a refusal's 4xx, or none for half a reply."""
        if isinstance(self.outcome, Response) and (self.refusal or self.outcome.broken_off):
            outcome = self.silence or replace(self.outcome, status=self.refusal or self.outcome.status)
            return replace(self, outcome=outcome)
        return self
