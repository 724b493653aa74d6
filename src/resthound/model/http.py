"""HTTP messages as bytes. Decoding is a view that cannot raise."""

import json
import zlib
from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import Any, Final, TypeAlias

Headers: TypeAlias = tuple[tuple[bytes, bytes], ...]

# Bodies are kept, and unpacked, up to this size: an endless reply or a compression bomb ends here.
BODY_LIMIT: Final = 8 << 20


class Absent(Enum):
    """No value at all, which is not the same as JSON's null."""

    ABSENT = "absent"


ABSENT: Final = Absent.ABSENT


def essence(content_type: str) -> str:
    """A media type without its parameters, in lower case."""
    return content_type.partition(";")[0].strip().lower()


def is_json(content_type: str) -> bool:
    return essence(content_type).endswith(("/json", "+json"))


def is_xml(content_type: str) -> bool:
    return essence(content_type).endswith(("/xml", "+xml"))


class Message:
    """Views shared by requests and responses. `body` has no chunk framing, but may still be compressed."""

    __slots__ = ()
    headers: Headers
    body: bytes

    def header(self, name: str) -> str | None:
        size = len(name)
        for key, value in self.headers:
            if len(key) == size and key.lower() == name.lower().encode("latin-1", errors="replace"):
                return value.decode("latin-1")
        return None

    @property
    def media_type(self) -> str:
        return essence(self.header("content-type") or "")

    @property
    def content(self) -> bytes:
        """The body with gzip or deflate undone, as far as that works."""
        if (self.header("content-encoding") or "").strip().lower() in ("gzip", "x-gzip", "deflate"):
            for window in (47, -15):  # gzip or zlib by its header, then raw deflate
                try:
                    return zlib.decompressobj(window).decompress(self.body, BODY_LIMIT)
                except zlib.error:
                    continue
        return self.body

    @property
    def text(self) -> str:
        charset = (self.header("content-type") or "").lower().partition("charset=")[2].partition(";")[0]
        try:
            return self.content.decode(charset.strip("\"' ") or "utf-8", errors="replace")
        except (LookupError, ValueError):
            return self.content.decode(errors="replace")

    def json(self) -> Any:
        """The body as JSON whatever its declared type, or ABSENT."""
        try:
            return json.loads(self.text.removeprefix("\ufeff")) if self.body else ABSENT
        except (ValueError, RecursionError):
            return ABSENT


@dataclass(frozen=True, slots=True)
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


@dataclass(frozen=True, slots=True)
class Response(Message):
    status: int
    headers: Headers = ()
    body: bytes = b""
    truncated: bool = False  # the body went on past what was kept, or broke off


class Silence(StrEnum):
    """Why a request got no response."""

    DROPPED = "dropped"  # the server took the request, then closed or reset the connection
    TIMEOUT = "timeout"
    GARBLED = "garbled"  # what came back was not HTTP
    UNREACHABLE = "unreachable"  # no connection: this request never arrived, so it is not to blame
    ABANDONED = "abandoned"  # our side gave up: the run ended, or the client left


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

    @property
    def response(self) -> Response | None:
        return self.outcome if isinstance(self.outcome, Response) else None

    @property
    def status(self) -> int:
        """0 without a response."""
        return self.outcome.status if isinstance(self.outcome, Response) else 0

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300
