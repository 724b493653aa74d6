"""One client's connection: carries its requests to the server, one at a time, and the replies back.

Bytes go on as they come, so a client sees what it would see without us: an early reply, a closed connection.
"""

import asyncio
import math
import time
from collections.abc import Coroutine
from typing import Any, Protocol, cast

from resthound.capture.proxy.flight import Flight
from resthound.capture.proxy.login import Login
from resthound.capture.proxy.rewriting import Rewriter
from resthound.capture.proxy.upstream import Link, Upstream, end_writing
from resthound.model.http import BODY_LIMIT, Exchange, NoResponse, Silence
from resthound.net.framing import HEAD_LIMIT, Head, HeadReader

# The most that is held for a server that is not ready for it, before the client has to wait.
_BACKLOG_BYTES = 256 << 10
# How long a client gets for the rest of a request that no longer matters. Closing on unread bytes would reset the
# connection, and could cost the client its reply.
_LINGER_SECONDS = 2.0


class Hub(Protocol):
    """What all connections share."""

    upstream: Upstream
    rewriter: Rewriter
    login: Login | None
    timeout: float
    relays: set["Relay"]

    def admit(self) -> int | None: ...

    def finish(self, exchange: Exchange) -> None: ...


class Relay(asyncio.Protocol):
    _client: asyncio.Transport

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._buffer = bytearray()
        self._heads = HeadReader()
        self._flight: Flight | None = None
        self._link: Link | None = None
        self._task: asyncio.Task[None] | None = None  # logging in or connecting
        self._backlog = bytearray()  # the request so far, while there is no connection or only a reused one
        self._reused = False
        self._deadline = math.inf
        self._tunnel = self._closing = self._client_ended = self._client_congested = self._paused = False

    # What the client does.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._client = cast(asyncio.Transport, transport)
        self._hub.relays.add(self)

    def data_received(self, data: bytes) -> None:
        if self._tunnel:
            self._send(data)
        elif not self._closing:
            self._buffer += data
            self._advance()

    def eof_received(self) -> bool:
        """A client that has stopped sending may still be listening."""
        self._client_ended = True
        if self._closing:
            self._client.close()
        elif self._tunnel:
            self._pass_on_end()
        else:
            self._advance()
        return True

    def connection_lost(self, error: Exception | None) -> None:
        """A request already on its way is seen through: what the server makes of it is still a fact."""
        self._client_ended = self._closing = True
        self.resume_writing()
        if self._flight is None:
            self._drop_link()
            self._hub.relays.discard(self)
        elif not self._flight.sending.done:
            self._pass_on_end()

    def pause_writing(self) -> None:
        self._client_congested = True
        if self._link and self._link.open:
            self._link.transport.pause_reading()

    def resume_writing(self) -> None:
        was_congested, self._client_congested = self._client_congested, False
        if was_congested and self._link and self._link.open:
            self._link.transport.resume_reading()
        self._advance()

    # What the server does.

    def server_sent(self, data: bytes) -> None:
        flight = self._flight
        if flight is None:
            self._reply(data)
            return
        if flight.reply.whole:
            self._drop_link()
            return
        self._reply(flight.reply.receive(data))
        if flight.reply.garbled is not None:
            self._land(None)
        elif flight.reply.whole:
            self._land_once_sent(flight)
        elif self._closing and flight.reply.body and flight.reply.body.size > BODY_LIMIT:
            self._land(NoResponse(Silence.ABANDONED, "the client left"))

    def server_closed(self, error: Exception | None, unacknowledged: int) -> None:
        flight = self._flight
        if flight is None:
            self._close()
        elif flight.reply.whole:
            self._regulate()
        elif flight.reply.body and flight.reply.body.until_close and error is None:
            self._land(NoResponse(Silence.GARBLED) if flight.reply.body.malformed else None)
        elif self._reused and not flight.reply.heard and unacknowledged >= len(self._backlog):
            # The server had closed before the first byte arrived, so it has not seen this request.
            self._hub.upstream.distrust()
            self._connect()
        else:
            how = "reset" if isinstance(error, ConnectionError) else "closed"
            self._fail(Silence.DROPPED, f"the server {how} the connection")

    def server_congestion_changed(self) -> None:
        self._regulate()

    # What the proxy asks.

    def check_deadline(self, now: float) -> None:
        if now < self._deadline:
            return
        if self._flight is None:
            # Closing waits for unsent bytes to leave, so a client that never reads them has to be cut off.
            self._client.abort() if self._client.is_closing() else self._client.close()
            self._closing, self._deadline = True, now + self._hub.timeout
        elif self._link is None and self._task:
            self._land(NoResponse(Silence.UNREACHABLE, f"no connection within {self._hub.timeout:g} s"))
        else:
            self._fail(Silence.TIMEOUT, f"no reply within {self._hub.timeout:g} s")

    def stop(self) -> None:
        self._closing = True
        if self._flight:
            self._land(None if self._flight.reply.whole else NoResponse(Silence.ABANDONED, "the recording ended"))
        self._drop_link()
        self._client.close()

    @property
    def delivering(self) -> bool:
        """Whether part of a reply has yet to leave for the client."""
        return not self._client.is_closing() and self._client.get_write_buffer_size() > 0

    # The way out.

    def _advance(self) -> None:
        if self._closing or self._tunnel:
            return
        if flight := self._flight:
            if wire := flight.sending.take(self._buffer):
                self._send(wire)
            if self._client_ended and not flight.sending.done:
                self._pass_on_end()
            if flight.reply.whole:
                self._land_once_sent(flight)
        elif not (self._task or self._client_congested):
            self._next_request()
        self._regulate()

    def _next_request(self) -> None:
        head = self._heads.take(self._buffer) if self._buffer else None
        if head and self._hub.login and self._hub.login.due:
            self._deadline = math.inf
            self._start(self._begin_after_login(self._hub.login, head))
        elif head:
            self._begin(head)
        elif self._client_ended or len(self._buffer) > HEAD_LIMIT:
            self._close()
        elif self._buffer and self._deadline == math.inf:
            self._deadline = time.monotonic() + self._hub.timeout

    async def _begin_after_login(self, login: Login, head: Head) -> None:
        await login.renew()
        self._task = None
        self._begin(head)
        self._regulate()

    def _begin(self, head: Head) -> None:
        outgoing = self._hub.rewriter.rewrite(head)
        number = self._hub.admit()
        if number is None:
            self._close()
            return
        self._flight = flight = Flight(number, head, outgoing)
        self._deadline = time.monotonic() + self._hub.timeout
        wire = outgoing.wire + flight.sending.take(self._buffer) if self._buffer else outgoing.wire
        self._backlog = bytearray(wire)
        if self._link and self._link.fresh:
            self._reused = True
            self._use(self._link, flight)
        else:
            self._connect()

    def _connect(self) -> None:
        self._drop_link()
        self._reused = False
        self._start(self._send_when_connected())

    async def _send_when_connected(self) -> None:
        try:
            link = await self._hub.upstream.connect()
        except (OSError, UnicodeError) as error:
            self._task = None
            self._land(NoResponse(Silence.UNREACHABLE, str(error) or type(error).__name__))
            return
        self._task, self._link = None, link
        if not link.open:
            self._land(NoResponse(Silence.UNREACHABLE, "the server ended the connection before taking a request"))
        elif self._flight:
            self._use(link, self._flight)
            self._regulate()

    def _use(self, link: Link, flight: Flight) -> None:
        link.listener = self
        link.transport.write(bytes(self._backlog))
        if self._client_ended and not flight.sending.done:
            self._pass_on_end()

    def _send(self, wire: bytes) -> None:
        if self._reused and len(self._backlog) > _BACKLOG_BYTES:
            self._reused = False
        if self._reused or self._task:
            self._backlog += wire
        if wire and self._link and not (self._link.half_closed or self._link.transport.is_closing()):
            self._link.transport.write(wire)

    def _pass_on_end(self) -> None:
        if self._link:
            self._link.half_closed = True
            end_writing(self._link.transport)

    def _regulate(self) -> None:
        """Stops reading from a client that is ahead of the server."""
        if self._closing:
            pause = False
        elif self._link and self._link.open and self._link.congested:
            pause = True
        else:
            waiting = bool(self._flight or self._task or self._client_congested)
            pause = waiting and len(self._buffer) + (len(self._backlog) if self._task else 0) > _BACKLOG_BYTES
        if pause != self._paused and not (self._client_ended or self._client.is_closing()):
            self._paused = pause
            self._client.pause_reading() if pause else self._client.resume_reading()

    # The way back.

    def _reply(self, data: bytes) -> None:
        if data and not self._client.is_closing():
            self._client.write(data)

    def _land_once_sent(self, flight: Flight) -> None:
        """A server may answer before the body has come, and the body belongs in the recording."""
        if flight.body_expected and not self._client_ended and flight.sending.size < BODY_LIMIT:
            self._deadline = min(self._deadline, time.monotonic() + _LINGER_SECONDS)
        else:
            self._land(None)

    def _fail(self, reason: Silence, detail: str) -> None:
        flight = self._flight
        if flight is None or flight.reply.whole:
            self._land(None)
        elif not flight.sending.done and (self._client_ended or self._waits_for_client(flight, reason)):
            self._land(NoResponse(Silence.ABANDONED, "the client did not finish its request"))
        else:
            self._land(NoResponse(reason, detail))

    def _waits_for_client(self, flight: Flight, reason: Silence) -> bool:
        return reason is Silence.TIMEOUT and not self._paused and (flight.body_expected or flight.reply.heard)

    def _land(self, silence: NoResponse | None) -> None:
        """Records the exchange, then goes on to the next request, to another protocol, or to the end."""
        flight, link = self._flight, self._link
        assert flight is not None
        self._flight, self._reused, self._deadline = None, False, math.inf
        self._hub.finish(flight.exchange(silence))
        if self._closing:
            self._close()
        elif flight.switched and link and link.open:
            self._tunnel = True
            self._reply(bytes(flight.reply.surplus))
            self._send(bytes(self._buffer))
            if self._client_ended:
                self._pass_on_end()
        elif flight.keeps_alive:
            if (
                link
                and link.open
                and not (flight.reply.surplus or link.half_closed or link.congested or self._client_congested)
            ):
                self._link = self._hub.upstream.release(link, flight.reply.status)
            else:
                self._drop_link()
            self._advance()
        else:
            self._close()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self._task = asyncio.create_task(work)

    def _drop_link(self) -> None:
        if self._task:
            self._task.cancel()
        if self._link:
            self._link.close()
        self._task = self._link = None

    def _close(self) -> None:
        self._drop_link()
        self._closing, self._tunnel = True, False
        self._buffer.clear()
        if self._client.is_closing():
            self._hub.relays.discard(self)
        elif self._client_ended:
            self._client.close()
        else:
            end_writing(self._client)
            self._regulate()
        self._deadline = time.monotonic() + _LINGER_SECONDS
