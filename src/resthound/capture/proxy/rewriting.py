"""The few changes that a request's head undergoes. Every other byte of it goes on as it came. No I/O."""

from collections.abc import Callable
from typing import NamedTuple

from resthound.model.http import Headers, Request
from resthound.net.context import Stamper
from resthound.net.framing import Head, split_request_line
from resthound.net.urls import BaseUrl


class Outgoing(NamedTuple):
    request: Request  # without its body
    wire: bytes
    version: bytes
    trace_id: str
    request_id: str


class Rewriter:
    def __init__(self, url: BaseUrl, authorise: Callable[[Request], Request] | None = None) -> None:
        self._host = url.host_header.encode()
        self._base = url.base_path.encode()
        self._inside_base = tuple(self._base + delimiter for delimiter in (b"/", b"?", b";", b"#"))
        self._authorise = authorise
        self._stamper = Stamper()
        self._last: tuple[object, Headers, list[bytes]] = None, (), []

    def rewrite(self, head: Head) -> Outgoing:
        method, target, version = split_request_line(head.start)
        if head.lines is not self._last[0]:  # repeated heads share their lines
            self._last = head.lines, *self._addressed(head)
        _, headers, lines = self._last
        request = Request(method.decode(errors="surrogateescape"), self._based(target), headers)
        if self._authorise:
            request = self._authorise(request)
        request, trace_id, request_id = self._stamper.stamp(request)
        start = head.start
        if request.target != target:
            start = b"%s %s%s" % (method, request.target, start[len(method) + 1 + len(target) :])
        wire = b"".join((start, *_spelled(request.headers, headers, lines), head.end))
        return Outgoing(request, wire, version, trace_id, request_id)

    def _based(self, target: bytes) -> bytes:
        if target.startswith(self._inside_base) or target == self._base or not target.startswith(b"/"):
            return target
        return self._base + target

    def _addressed(self, head: Head) -> tuple[Headers, list[bytes]]:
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
        return tuple(headers), lines


def _spelled(wanted: Headers, original: Headers, lines: list[bytes]) -> list[bytes]:
    """A line for each wanted header: the client's own where the header is the client's."""
    if wanted[: len(original)] == original:
        return lines + [b"%s: %s\r\n" % header for header in wanted[len(original) :]]
    unused: dict[tuple[bytes, bytes], list[bytes]] = {}
    for header, line in zip(reversed(original), reversed(lines), strict=True):
        unused.setdefault(header, []).append(line)
    return [unused[header].pop() if unused.get(header) else b"%s: %s\r\n" % header for header in wanted]
