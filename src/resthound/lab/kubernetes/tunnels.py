"""TCP connections to a pod's own loopback, carried by the API's port forwarding, from inside a cluster or outside."""

import asyncio
import socket
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from threading import Thread
from typing import Any, TypeVar

import aiohttp

from resthound.lab.bench.backend import Address

T = TypeVar("T")

_LOOPBACK = "127.0.0.1"
_PROTOCOL = "v4.channel.k8s.io"
_DATA = 0  # each message starts with its channel; the other one carries errors
_PREAMBLE = 2  # a channel first repeats the port's number


class Tunnels:
    def __init__(self, socket_path: str, namespace: str, loop: asyncio.AbstractEventLoop) -> None:
        self._socket_path = socket_path
        self._pods = f"http://localhost/api/v1/namespaces/{namespace}/pods"
        self._loop = loop
        self._servers: list[asyncio.Server] = []
        self._carriers: set[asyncio.Task[None]] = set()

    def connect(self, pod: str, port: int) -> socket.socket:
        """If nothing listens there, the socket just ends."""
        ours, theirs = socket.socketpair()

        async def begin() -> None:
            self._begin(pod, port, *await asyncio.open_connection(sock=theirs))

        self._wait(begin())
        return ours

    def forward(self, pod: Callable[[], str], port: int) -> Address:
        """A local port. Each connection goes to the pod that is current then."""
        server = self._wait(asyncio.start_server(lambda *ends: self._begin(pod(), port, *ends), _LOOPBACK, 0))
        self._servers.append(server)
        return Address(_LOOPBACK, server.sockets[0].getsockname()[1])

    def close(self) -> None:
        async def close() -> None:
            for server in self._servers:
                server.close()
            for carrier in self._carriers:
                carrier.cancel()
            await asyncio.gather(*self._carriers, return_exceptions=True)

        self._wait(close())

    def _wait(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(120)

    def _begin(self, pod: str, port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        carrier = self._loop.create_task(self._carry(f"{self._pods}/{pod}/portforward?ports={port}", reader, writer))
        self._carriers.add(carrier)
        carrier.add_done_callback(self._carriers.discard)

    async def _carry(self, url: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError, aiohttp.ClientError):
                async with (
                    aiohttp.ClientSession(connector=aiohttp.UnixConnector(self._socket_path)) as session,
                    session.ws_connect(url, protocols=[_PROTOCOL], max_msg_size=0) as channel,
                ):
                    sending = asyncio.create_task(_send(reader, channel))
                    try:
                        await _receive(channel, writer)
                    finally:
                        sending.cancel()
        finally:
            writer.close()


async def _send(reader: asyncio.StreamReader, channel: aiohttp.ClientWebSocketResponse) -> None:
    with suppress(OSError, aiohttp.ClientError):
        while data := await reader.read(1 << 16):
            await channel.send_bytes(bytes([_DATA]) + data)
    await channel.close()


async def _receive(channel: aiohttp.ClientWebSocketResponse, writer: asyncio.StreamWriter) -> None:
    skip = _PREAMBLE
    async for message in channel:
        if message.type is aiohttp.WSMsgType.BINARY and message.data[:1] == bytes([_DATA]):
            writer.write(message.data[1 + skip :])
            skip = 0
            await writer.drain()


@contextmanager
def tunnelling(socket_path: str, namespace: str) -> Iterator[Tunnels]:
    loop = asyncio.new_event_loop()
    thread = Thread(target=loop.run_forever, daemon=True)
    thread.start()
    tunnels = Tunnels(socket_path, namespace, loop)
    try:
        yield tunnels
    finally:
        tunnels.close()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
