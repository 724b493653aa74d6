"""One exchange on its way: what has passed in each direction, and what it comes to. No I/O."""

import time

from resthound.capture.proxy.rewriting import Outgoing
from resthound.model.http import Exchange, NoResponse, Request
from resthound.net.framing import Head, request_body, switches_protocol
from resthound.net.replies import ReplyReader


class Flight:
    def __init__(self, number: int, head: Head, outgoing: Outgoing) -> None:
        self.number = number
        self.sending = request_body(head)
        self.reply = ReplyReader(outgoing.method)
        self._head, self._outgoing = head, outgoing
        self._started, self._clock = time.time(), time.monotonic()

    @property
    def body_expected(self) -> bool:
        """Whether the client is still to send part of the request, whatever the server says."""
        return not (self.sending.done or self.sending.malformed or b"expect" in self._head.framing)

    @property
    def switched(self) -> bool:
        return switches_protocol(self.reply.status, self._outgoing.method)

    @property
    def keeps_alive(self) -> bool:
        """Whether both ends, having finished, expect the connection to carry another request."""
        return self.reply.keeps_alive and self.sending.done and self._head.keeps_alive(self._outgoing.version)

    def exchange(self, silence: NoResponse | None) -> Exchange:
        sent, outcome = self._outgoing, self.reply.outcome(silence)
        request = Request(sent.method, sent.target, sent.headers, self.sending.kept)
        seconds = time.monotonic() - self._clock
        return Exchange(self.number, request, outcome, self._started, seconds, sent.trace_id, sent.request_id)
