"""Records the requests that one process of a test suite makes, as its clients' taps report them. Never raises."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeAlias
from urllib.parse import quote, urlsplit

from resthound.checks.auth import TEST_HEADER
from resthound.model.errors import UsageError
from resthound.model.http import BODY_LIMIT, Exchange, Headers, NoResponse, Outcome, Request, Response, Silence
from resthound.net.context import ids_of
from resthound.net.urls import BaseUrl, split_url, wire_target
from resthound.store.redaction import Redactor
from resthound.store.writer import RecordingWriter

Pairs: TypeAlias = Iterable[tuple[Any, Any]]

# By the names of an exception's classes, so that no client need be imported. The first that fits decides.
_SILENCES = (
    ({"ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError", "SSLError", "MaxRetryError"}, Silence.UNREACHABLE),
    ({"UnsupportedProtocol", "LocalProtocolError", "InvalidSchema", "InvalidURL"}, Silence.UNREACHABLE),
    ({"Timeout", "TimeoutException"}, Silence.TIMEOUT),
    ({"Exception"}, Silence.DROPPED),
)


class Call:
    """One request under way. As a context manager, it notes an exception as the request's outcome."""

    def __init__(self, method: str, target: bytes, headers: Pairs, body: Any, done: Callable[["Call"], None]) -> None:
        self.headers: Pairs = list(headers)
        self.body = body  # an upload from a stream is left unread, and recorded as empty
        self._method, self._target, self._done = method, target, done
        self._started = _now()
        self._outcome: Outcome | None = None
        self._answered = self._started
        self._received = bytearray()
        self._whole = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self._outcome is None:
            self._outcome, self._answered = _silence(error), _now()
            self._done(self)

    @property
    def is_answered(self) -> bool:
        return self._outcome is not None

    def answer(self, status: Any, headers: Pairs, *, unpacked: bool = False) -> bool:
        """False for any response but the first. `unpacked`: the body will come with its encoding undone."""
        if self._outcome is not None or not isinstance(status, int):
            return False
        kept = _wire_headers(headers)
        if unpacked and any(name.lower() == b"content-encoding" for name, _ in kept):
            kept = tuple(pair for pair in kept if pair[0].lower() not in (b"content-encoding", b"content-length"))
        self._outcome, self._answered = Response(int(status), kept), _now()
        return True

    def receive(self, chunk: bytes) -> None:
        self._received += chunk[: BODY_LIMIT - len(self._received)]

    def end(self, last: bytes = b"") -> None:
        self.receive(last)
        self._whole = len(self._received) < BODY_LIMIT
        self._done(self)

    def exchange(self, number: int, test: bytes) -> Exchange:
        body = self.body.encode(errors="replace") if isinstance(self.body, str) else self.body
        sent = bytes(body[:BODY_LIMIT]) if isinstance(body, bytes | bytearray) else b""
        request = Request(
            self._method, self._target, (*_wire_headers(self.headers), (TEST_HEADER.encode(), test)), sent
        )
        outcome = self._outcome or NoResponse(Silence.ABANDONED)
        if isinstance(outcome, Response):
            outcome = Response(outcome.status, outcome.headers, bytes(self._received), not self._whole)
        return Exchange(number, request, outcome, self._started, self._answered - self._started, *ids_of(request))


class Recorder:
    def __init__(self, path: Path, *, url: str | None, redact: Sequence[str], credentials: Sequence[str]) -> None:
        self._base = BaseUrl.parse(url) if url else None
        self._writer = RecordingWriter(path, settings={}, redactor=Redactor(redact, parameters=credentials))
        self._process = os.getpid()
        self._lock = threading.RLock()
        self._open: dict[Call, tuple[int, bytes]] = {}
        self._count = 0
        self._test = b"(collection)"
        self._closed = False

    def start_test(self, name: str) -> None:
        """A body that the last test left unread is recorded as far as it was read."""
        with self._lock:
            for call in [call for call in self._open if call.is_answered]:
                self._write(call)
            self._test = quote(name, safe="/:[] ", errors="replace")[:300].encode()

    def begin(self, method: Any, url: Any, headers: Pairs, body: Any) -> Call:
        target = self._target(str(url))
        call = Call(str(method).upper(), target or b"", headers, body, self._write)
        if target is not None and os.getpid() == self._process:
            with self._lock:
                if not self._closed:
                    self._count += 1
                    self._open[call] = (self._count, self._test)
        return call

    def close(self) -> None:
        with self._lock:
            for call in list(self._open):
                self._write(call)
            self._closed = True
            with suppress(UsageError):
                self._writer.set("exchanges", self._count)
                self._writer.close()

    def _target(self, url: str) -> bytes | None:
        """None for a request that is not to the API."""
        try:
            parts = urlsplit(url)
            origin = split_url(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}")[0] if self._base else None
        except (ValueError, UsageError):
            return None
        target = wire_target(parts.path + (f"?{parts.query}" if parts.query else ""))
        if self._base and origin:
            below = f"{parts.path}/".startswith(f"{self._base.base_path}/")
            return target if below and origin.origin == self._base.origin else None
        return target

    def _write(self, call: Call) -> None:
        # A forked child shares neither the lock nor the file.
        if os.getpid() == self._process:
            with self._lock, suppress(UsageError):  # a recording that lacks exchanges is reported when it is read
                if call in self._open:
                    self._writer.add_exchange(call.exchange(*self._open.pop(call)))


def _now(clock: Callable[[], float] = time.time) -> float:
    """The true time, also in a suite that freezes it."""
    return clock()


def _wire_headers(pairs: Pairs) -> Headers:
    def wire(text: Any) -> bytes:
        return text if isinstance(text, bytes) else str(text).encode("latin-1", "replace")

    return tuple((wire(name), wire(value)) for name, value in pairs)


def _silence(error: BaseException | None) -> NoResponse:
    causes = (error, *error.args[:1]) if error else ()  # requests wraps urllib3's error
    names = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    reason = next((reason for known, reason in _SILENCES if known & names), Silence.ABANDONED)
    return NoResponse(reason, type(error).__name__ if error else "")
