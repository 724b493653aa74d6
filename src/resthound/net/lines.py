"""One connection to a server, which carries one request at a time."""

import asyncio
import select
from typing import cast

from resthound.net.replies import ReplyReader

_LISTENING = 0.5  # seconds for which a stream is followed; waiting for its end could take every time-out whole
_FIRST_BYTES = 256 << 10  # by which a stream has shown itself


class Line(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self) -> None:
        self.ended = False
        self.error: Exception | None = None  # that ended it
        self.timed_out = False
        self._unasked = b""
        self._reply: ReplyReader | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._hanging_up: asyncio.TimerHandle | None = None

    async def ask(self, request: bytes, reply: ReplyReader, timeout: float) -> None:
        """Returns once the reply is whole or hopeless, the connection has ended, or the time is up."""
        loop = asyncio.get_running_loop()
        self._reply, self._waiter = reply, loop.create_future()
        self.timed_out = False  # the last alarm may have rung just as its reply came
        alarm = loop.call_later(timeout, self._time_out)
        try:
            if self._unasked:  # a server in trouble may answer as soon as it accepts
                self.data_received(self._unasked)
            if not self.ended:
                self.transport.write(request)
                await self._waiter
        finally:
            alarm.cancel()
            if self._hanging_up:
                self._hanging_up.cancel()
            self._reply = self._waiter = self._hanging_up = None

    @property
    def usable(self) -> bool:
        return bool(self._unasked) or not (self.ended or self.transport.is_closing())

    @property
    def quiet(self) -> bool:
        """Open, with nothing to read. The socket itself is asked, as the event loop may not have looked yet."""
        if self.ended or self._unasked or self.transport.is_closing() or self.transport.get_write_buffer_size():
            return False
        descriptor = self.transport.get_extra_info("socket").fileno()
        if not hasattr(select, "poll"):
            return not select.select([descriptor], [], [], 0)[0]
        poll = select.poll()
        poll.register(descriptor, select.POLLIN)
        return not poll.poll(0)

    def discard(self) -> None:
        self.transport.abort()  # a polite close would wait on a server that has stopped reading

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        reply = self._reply
        if reply is None or reply.whole or reply.hopeless:
            if self._unasked:
                self.discard()
            self._unasked += data
            return
        reply.receive(data)
        if reply.whole or reply.hopeless:
            self._wake()
        elif self._hanging_up is None and reply.body and reply.body.size < _FIRST_BYTES and reply.is_stream:
            self._hanging_up = asyncio.get_running_loop().call_later(_LISTENING, self._time_out)

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, error: Exception | None) -> None:
        self.ended, self.error = True, self.error or error
        self._wake()

    def _time_out(self) -> None:
        self.timed_out = True
        self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
