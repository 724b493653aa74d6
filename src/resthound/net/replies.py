"""Reads the reply to one request. The client and the recorder share it, so that they see a server alike. No I/O."""

import re

from resthound.model.http import BODY_LIMIT, NoResponse, Outcome, Response, Silence
from resthound.net.framing import Body, Head, HeadReader, could_be_reply, reply_body, status_of

_STREAM_TYPE = re.compile(r"(?i)stream(?<!octet-stream)|ndjson|jsonl|json-seq|x-mixed-replace|^\s*(audio|video)/")
_TWO_ITEMS = re.compile(rb"\s*(?:(?:\{.*\}|data:.*)\r?\n\s*){2}")  # under any media type
_LONGEST_OPENING = 64 << 10


class ReplyReader:
    __slots__ = ("_head", "_heads", "_limit", "_method", "body", "garbled", "heard", "status", "surplus")

    def __init__(self, method: str, limit: int = BODY_LIMIT) -> None:
        self.status = 0  # of the final reply, once its head is whole
        self.body: Body | None = None
        self.garbled: bytes | None = None
        self.heard = False
        self.surplus = bytearray()  # received, and not yet part of the reply
        self._method, self._limit = method, limit
        self._head: Head | None = None
        self._heads = HeadReader()

    @property
    def whole(self) -> bool:
        return self.body is not None and self.body.done

    @property
    def keeps_alive(self) -> bool:
        """Whether the server, having finished, expects another request."""
        return self._head is not None and self.whole and self._head.keeps_alive(self._head.start[:8])

    @property
    def hopeless(self) -> bool:
        """Whether further bytes could add nothing to what is kept."""
        body = self.body
        return self.garbled is not None if body is None else body.malformed or body.size > self._limit

    @property
    def is_stream(self) -> bool:
        """Whether the reply has no stated length and is a series of items, so that it may rightly never end."""
        if self._head is None or self.body is None or b"content-length" in self._head.framing:
            return False
        stated = Response(self.status, self._head.headers).header("content-type") or ""
        return bool(_STREAM_TYPE.search(stated) or _TWO_ITEMS.match(self.body.kept[:_LONGEST_OPENING]))

    def _is_to_blame_for(self, reason: Silence) -> bool:
        if self.hopeless:  # we stopped reading
            return False
        return reason is Silence.DROPPED or (reason is Silence.TIMEOUT and not self.is_stream)

    def receive(self, data: bytes) -> bytes:
        """Returns the bytes that are now known to belong to the reply."""
        self.heard = True
        self.surplus += data
        passed = b""
        while self.body is None:
            head = self._heads.take(self.surplus)
            if head is None and could_be_reply(self.surplus):
                return passed
            status = head and status_of(head)
            if head is None or not status:
                self.garbled = (head.wire if head else b"") + self.surplus
                return passed + self.garbled
            passed += head.wire
            if status >= 200 or status == 101:
                self._head, self.status = head, status
                self.body = reply_body(head, status, self._method)
                self.body.limit = self._limit
        return passed + self.body.take(self.surplus)

    def outcome(self, silence: NoResponse | None) -> Outcome:
        """`silence` says why the reading ends here, if it is not because the reply is whole."""
        if self._head and self.body:
            truncated = silence is not None or self.body.size > self._limit
            broken_off = silence.reason if silence and self._is_to_blame_for(silence.reason) else None
            return Response(self.status, self._head.headers, self.body.kept, truncated, broken_off)
        if self.garbled is not None:
            return NoResponse(Silence.GARBLED, f"the reply is not HTTP: it began with {self.garbled[:80]!r}")
        silence = silence or NoResponse(Silence.DROPPED)
        if self.surplus and silence.reason is Silence.DROPPED:
            return NoResponse(Silence.DROPPED, f"the reply broke off in its head: {bytes(self.surplus[:80])!r}")
        return silence
