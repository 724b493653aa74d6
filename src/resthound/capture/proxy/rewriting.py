"""The few changes that a request's head undergoes. Every other byte of it goes on as it came. No I/O."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from resthound.model.http import Headers, Request
from resthound.net.context import Stamper, lacks_context
from resthound.net.framing import Head, split_request_line
from resthound.net.urls import BaseUrl


class Outgoing(Struct, frozen=True):
    method: str
    target: bytes
    version: bytes
    headers: Headers
    wire: bytes
    trace_id: str
    request_id: str


class _Addressed(NamedTuple):
    """A head's fields as the server is to get them, before credentials and trace context."""

    headers: Headers
    lines: list[bytes]
    lacks_context: bool


class Rewriter:
    def __init__(
        self, url: BaseUrl, authorise: Callable[[Request], Request] | None = None, *, stamps: bool = True
    ) -> None:
        self._stamps = stamps
        self._host = url.host_header.encode()
        self._base = url.base_path.encode()
        self._inside_base = tuple(self._base + delimiter for delimiter in (b"/", b"?", b";", b"#"))
        self._authorise = authorise
        self._stamper = Stamper()
        self._last: tuple[object, _Addressed] = None, _Addressed((), [], lacks_context=True)

    def rewrite(self, head: Head) -> Outgoing:
        verb, asked, version = split_request_line(head.start)
        if head.lines is not self._last[0]:  # repeated heads share their lines
            self._last = head.lines, self._addressed(head)
        headers, lines, is_bare = self._last[1]
        method, target = verb.decode(errors="surrogateescape"), self._based(asked) if self._base else asked
        if not self._stamps:
            trace_id = request_id = ""
        elif is_bare and not self._authorise:
            added, trace_id, request_id = self._stamper.new_context()
            headers, lines = headers + added, [*lines, b"\r\n".join(map(b": ".join, added)), b"\r\n"]
        else:
            request = Request(method, target, headers)
            request, trace_id, request_id = self._stamper.stamp(
                self._authorise(request) if self._authorise else request
            )
            target, headers, lines = request.target, request.headers, _spelled(request.headers, headers, lines)
        start = head.start if target == asked else b"%s %s%s" % (verb, target, head.start[len(verb) + 1 + len(asked) :])
        return Outgoing(method, target, version, headers, b"".join((start, *lines, head.end)), trace_id, request_id)

    def _based(self, target: bytes) -> bytes:
        if target.startswith(self._inside_base) or target == self._base or not target.startswith(b"/"):
            return target
        return self._base + target

    def _addressed(self, head: Head) -> _Addressed:
        """Sets Host, and withholds an offer of HTTP/2, under which later requests would pass uncounted."""
        headers, lines = list(head.headers), list(head.lines)
        names = [name.lower() for name, _ in headers]
        at = -1
        for _ in range(names.count(b"host")):
            at = names.index(b"host", at + 1)
            headers[at] = (headers[at][0], self._host)
            lines[at] = b"%s: %s\r\n" % headers[at]
        if head.framing.get(b"upgrade") == b"h2c":
            del headers[names.index(b"upgrade")], lines[names.index(b"upgrade")]
        if at < 0:
            headers.append((b"Host", self._host))
            lines.append(b"%s: %s\r\n" % headers[-1])
        return _Addressed(tuple(headers), lines, lacks_context(head.headers))


def _spelled(wanted: Headers, original: Headers, lines: list[bytes]) -> list[bytes]:
    """A line for each wanted header: the client's own where the header is the client's."""
    if wanted[: len(original)] == original:
        return lines + [b"%s: %s\r\n" % header for header in wanted[len(original) :]]
    unused: dict[tuple[bytes, bytes], list[bytes]] = {}
    for header, line in zip(reversed(original), reversed(lines), strict=True):
        unused.setdefault(header, []).append(line)
    return [unused[header].pop() if unused.get(header) else b"%s: %s\r\n" % header for header in wanted]
