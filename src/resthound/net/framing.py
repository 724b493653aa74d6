"""Finds where HTTP/1 messages begin and end (RFC 9112, section 6), and refuses nothing. No I/O.

Readers take from the front of a buffer that the caller fills, and give the same result however the bytes were split.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Final

from msgspec import Struct

from resthound.model.http import BODY_LIMIT, Headers

HEAD_LIMIT: Final = 2 << 20
_CHUNK_LINE_LIMIT: Final = 64 << 10
_SHORT_HEAD: Final = 8 << 10

_HEAD_END = re.compile(rb"\n\r?\n")
_BLANK_LINES = re.compile(rb"[\r\n]+")
_FIELD = re.compile(rb"[^\n]*\n(?:[ \t][^\n]*\n)*")
_FOLD = re.compile(rb"\r?\n[ \t]+")
_STATUS_LINE = re.compile(rb"HTTP/\d(?:\.\d)? +([1-9]\d\d)\s")
_CHUNK_SIZE = re.compile(rb"([0-9A-Fa-f]{1,16})[ \t]*(?:;[^\n]*|\r)?\n")
_FRAMING_FIELDS = frozenset((b"content-length", b"transfer-encoding", b"connection", b"expect", b"upgrade"))


class Head(Struct, frozen=True):
    start: bytes  # the request or status line
    end: bytes  # the blank line
    lines: tuple[bytes, ...]  # one for each header, as it came, folded lines together
    headers: Headers
    framing: Mapping[bytes, bytes]  # the headers that steer the connection, in lower case, repeats joined by commas
    wire: bytes  # all of it

    def keeps_alive(self, version: bytes) -> bool:
        connection = self.framing.get(b"connection")
        if connection is None or connection == b"keep-alive":  # nearly always, and quicker than a search
            return version == b"HTTP/1.1" or connection is not None
        return b"close" not in connection and (version == b"HTTP/1.1" or b"keep-alive" in connection)


class HeadReader:
    __slots__ = ("_searched",)

    def __init__(self) -> None:
        self._searched = 0

    def take(self, buffer: bytearray) -> Head | None:
        """The next head, once it is whole. Blank lines before it are dropped."""
        if buffer and buffer[0] in b"\r\n" and (blank := _BLANK_LINES.match(buffer)):
            del buffer[: blank.end()]
        found = _HEAD_END.search(buffer, self._searched)
        if found is None:
            self._searched = max(len(buffer) - 2, 0)
            return None
        self._searched = 0
        raw = bytes(buffer[: found.end()])
        del buffer[: len(raw)]
        return _short_head(raw) if len(raw) < _SHORT_HEAD else _head(raw)


def _head(raw: bytes) -> Head:
    fields_start, fields_end = raw.index(b"\n") + 1, raw.rindex(b"\n", 0, -1) + 1
    fields = (_short_fields if len(raw) < _SHORT_HEAD else _fields)(raw[fields_start:fields_end])
    return Head(raw[:fields_start], raw[fields_end:], *fields, raw)


def _fields(block: bytes) -> tuple[tuple[bytes, ...], Headers, Mapping[bytes, bytes]]:
    lines = tuple(_FIELD.findall(block))
    headers, framing = [], dict[bytes, bytes]()
    for header, name in map(_short_field if len(block) < _SHORT_HEAD else _field, lines):
        headers.append(header)
        if name:
            framing[name] = b"%s,%s" % (framing[name], header[1].lower()) if name in framing else header[1].lower()
    return lines, tuple(headers), framing


def _field(line: bytes) -> tuple[tuple[bytes, bytes], bytes | None]:
    """The header, and its name in lower case if it steers the connection."""
    name, colon, value = line.partition(b":")
    header = (name if colon else name.rstrip(b"\r\n"), _FOLD.sub(b" ", value.strip(b" \t\r\n")))
    return header, name.lower() if name.lower() in _FRAMING_FIELDS else None


# Most lines are the same from one message to the next, and often all of them are.
_short_field = lru_cache(maxsize=1024)(_field)
_short_fields = lru_cache(maxsize=256)(_fields)
_short_head = lru_cache(maxsize=64)(_head)


def split_request_line(line: bytes) -> tuple[bytes, bytes, bytes]:
    """Method, target and version. The target is all that stands between the other two, spaces included."""
    method, _, rest = line.rstrip(b"\r\n").partition(b" ")
    target, space, version = rest.rpartition(b" ")
    return (method, target, version) if space and version[:5].upper() == b"HTTP/" else (method, rest, b"")


def status_of(head: Head) -> int | None:
    found = _STATUS_LINE.match(head.start)
    return int(found[1]) if found else None


def could_be_reply(buffer: bytearray) -> bool:
    """Whether an unfinished head may yet turn out to be HTTP."""
    return b"HTTP/".startswith(buffer[:5]) and len(buffer) <= HEAD_LIMIT


# What a body's next bytes are. Up to Python 3.11, an enum takes ten times as long to give a member.
_DATA, _SIZE_LINE, _CHUNK_END, _TRAILER, _REST = range(5)


class Body:
    """One message's body: passes all of it on, and keeps its start without the chunk framing."""

    __slots__ = ("_chunked", "_kept", "_next", "_remaining", "done", "limit", "malformed", "size")

    def __init__(self, length: int | None, *, chunked: bool = False, malformed: bool = False) -> None:
        self.done = length == 0
        self.malformed = malformed  # its end cannot be told, so it is all that follows on the connection
        self.size = 0
        self.limit = BODY_LIMIT  # of what is kept
        self._chunked = chunked
        self._remaining = length or 0
        self._next = _SIZE_LINE if chunked else _REST if length is None else _DATA
        self._kept: bytes | bytearray = bytearray()

    @property
    def until_close(self) -> bool:
        return self._next == _REST

    @property
    def kept(self) -> bytes:
        return bytes(self._kept)

    def take(self, buffer: bytearray) -> bytes:
        """Removes and returns the bytes that belong to this body."""
        if len(buffer) == self._remaining <= self.limit and not (self.size or self._chunked or self.until_close):
            self._kept, self.size, self.done = bytes(buffer), len(buffer), True  # the usual case, quickly
            buffer.clear()
            return self._kept
        at = 0
        while not self.done and at < len(buffer):
            if self._next in (_DATA, _REST):
                at = self._take_data(buffer, at)
            elif end := buffer.find(b"\n", at, at + _CHUNK_LINE_LIMIT) + 1:
                at = end if self._accept_line(buffer[at:end]) else at
            elif len(buffer) - at >= _CHUNK_LINE_LIMIT:
                self._lose_track()
            else:
                break
        wire = bytes(buffer[:at])
        del buffer[:at]
        return wire

    def _take_data(self, buffer: bytearray, at: int) -> int:
        count = len(buffer) - at
        if self._next == _DATA:
            count = min(count, self._remaining)
            self._remaining -= count
            if not self._remaining:
                self._next, self.done = _CHUNK_END, not self._chunked
        if self.size < self.limit:
            self._kept += buffer[at : at + min(count, self.limit - self.size)]
        self.size += count
        return at + count

    def _accept_line(self, line: bytearray) -> bool:
        blank = bytes(line) in (b"\r\n", b"\n")
        if self._next == _TRAILER:
            self.done = blank
        elif self._next == _CHUNK_END and blank:
            self._next = _SIZE_LINE
        elif self._next == _SIZE_LINE and (found := _CHUNK_SIZE.fullmatch(line)):
            self._remaining = int(found[1], 16)
            self._next = _DATA if self._remaining else _TRAILER
        else:
            self._lose_track()
        return not self.malformed

    def _lose_track(self) -> None:
        self._next, self.malformed = _REST, True


def request_body(head: Head) -> Body:
    if b"transfer-encoding" not in head.framing:
        return _sized(head.framing.get(b"content-length", b"0"))
    if _is_chunked(head) and b"content-length" not in head.framing:
        return Body(None, chunked=True)
    return Body(None, malformed=True)  # the server may read it either way, so nothing may follow it


def reply_body(head: Head, status: int, method: str) -> Body:
    if method == "HEAD" or status < 200 or status in (204, 304) or switches_protocol(status, method):
        return Body(0)
    if b"transfer-encoding" in head.framing:
        return Body(None, chunked=_is_chunked(head))
    if b"content-length" in head.framing:
        return _sized(head.framing[b"content-length"])
    # In a reply, space before the colon is to be dropped (section 5.1).
    lengths = [value for name, value in head.headers if name.rstrip().lower() == b"content-length"]
    return _sized(b",".join(lengths)) if lengths else Body(None)


def switches_protocol(status: int, method: str) -> bool:
    return status == 101 or (method == "CONNECT" and 200 <= status < 300)


def _is_chunked(head: Head) -> bool:
    return head.framing[b"transfer-encoding"].rpartition(b",")[2].strip() == b"chunked"


def _sized(declared: bytes) -> Body:
    if not declared.isdigit() and len(lengths := {length.strip() for length in declared.split(b",")}) == 1:
        declared = lengths.pop()
    return Body(int(declared)) if declared.isdigit() and len(declared) < 20 else Body(None, malformed=True)
