"""Calls from one service to another."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
from fastapi import HTTPException
from opentelemetry.instrumentation.aiohttp_client import create_trace_config
from pydantic import BaseModel

from resthound_shop.runtime.users import USER_HEADER, user

# Long enough that a busy machine alone does not cause a failure.
PATIENT_SECONDS = 60.0


@dataclass(frozen=True, slots=True)
class Reply:
    call: str
    status: int
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)

    def raise_for_status(self) -> None:
        if self.status >= 400:
            raise PeerError(self)

    def accepted(self) -> Any:
        """The body of a success. A refusal is passed on to our own caller."""
        if 400 <= self.status < 500:
            raise HTTPException(self.status, self.json()["detail"])
        return self.json()


class PeerError(Exception):
    def __init__(self, reply: Reply) -> None:
        super().__init__(f"{reply.call} answered {reply.status}")
        self.reply = reply


# After one of these, the call may or may not have taken effect.
NO_REPLY = (aiohttp.ClientError, TimeoutError)
CALL_FAILED = (PeerError, *NO_REPLY)


class Peer:
    url: str
    session: aiohttp.ClientSession

    def __init__(self, name: str) -> None:
        self.name = name

    async def send(
        self,
        method: str,
        path: str,
        body: BaseModel | None = None,
        *,
        query: Mapping[str, object] | None = None,
        timeout: float = PATIENT_SECONDS,
    ) -> Reply:
        """The peer's reply, whatever its status."""
        async with self.session.request(
            method,
            self.url + path,
            params={name: str(value) for name, value in (query or {}).items() if value is not None},
            data=None if body is None else body.model_dump_json(exclude_unset=True).encode(),
            headers={USER_HEADER: user.get()} | ({} if body is None else {"Content-Type": "application/json"}),
            timeout=aiohttp.ClientTimeout(total=timeout),
        ) as response:
            return Reply(f"{method} {self.name}{path}", response.status, await response.read())

    async def call(self, method: str, path: str, body: BaseModel | None = None) -> Reply:
        """Like `send`, but the peer's failure becomes ours."""
        reply = await self.send(method, path, body)
        if reply.status >= 500:
            raise PeerError(reply)
        return reply


accounts, catalog, orders, payments, stock = _PEERS = tuple(
    Peer(name) for name in ("accounts", "catalog", "orders", "payments", "stock")
)


@asynccontextmanager
async def connected(urls: Mapping[str, str]) -> AsyncIterator[None]:
    """Makes the named peers callable."""
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        trace_configs=[create_trace_config()],
    ) as session:
        # aiohttp would repeat a PUT or DELETE whose reply is lost, and has no public setting for that.
        session._retry_connection = False
        for peer in _PEERS:
            if peer.name in urls:
                peer.url, peer.session = urls[peer.name], session
        yield
