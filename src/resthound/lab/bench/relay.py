"""Stands before a service, and sends its calls through the tool's `--inject` port whenever that is open.

A system needs its calls to work before the tool starts too: to get ready, to be seeded and to log in.
As a program: `relay HOST:PORT TOOL_HOST:PORT SERVICE_HOST:PORT`.
"""

import asyncio
import re
import sys
from contextlib import suppress
from functools import partial

_Place = tuple[str, int]
_Link = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_CHUNK = 1 << 16
_PATIENCE = 1.0  # seconds; a cluster may drop what it cannot route, and not refuse it
_REQUEST_LINE = re.compile(rb"[A-Z]+ \S+ HTTP/1\.[01]\r\n")


async def serve(own: _Place, tool: _Place, service: _Place) -> asyncio.Server:
    return await asyncio.start_server(partial(_relay, tool, service), *own)


async def _relay(tool: _Place, service: _Place, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """A pooled connection may be older than the tool, so until it has the tool each request tries anew."""
    upstream: asyncio.StreamWriter | None = None
    replies: asyncio.Task[None] | None = None
    has_tool = False
    try:
        while data := await reader.read(_CHUNK):
            link = None
            if upstream is None or (not has_tool and _REQUEST_LINE.match(data)):
                link = await _if_open(tool)
                has_tool = link is not None
            if link or upstream is None:
                _drop(upstream, replies)
                source, upstream = link or await asyncio.open_connection(*service)
                replies = asyncio.create_task(_pass_back(source, writer))
            upstream.write(data)
            await upstream.drain()
        if upstream and replies:
            upstream.write_eof()
            await replies
    except OSError:
        pass  # the caller sees its connection closed, as it would without us
    finally:
        _drop(upstream, replies)
        writer.close()


async def _if_open(place: _Place) -> _Link | None:
    with suppress(OSError):
        return await asyncio.wait_for(asyncio.open_connection(*place), _PATIENCE)
    return None


async def _pass_back(source: asyncio.StreamReader, caller: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await source.read(_CHUNK):
            caller.write(data)
            await caller.drain()
    caller.close()


def _drop(upstream: asyncio.StreamWriter | None, replies: asyncio.Task[None] | None) -> None:
    if upstream and replies:
        replies.cancel()
        upstream.close()


async def _main(words: list[str]) -> None:
    places = [(host, int(port)) for host, _, port in (word.rpartition(":") for word in words)]
    await (await serve(*places)).serve_forever()


if __name__ == "__main__":
    asyncio.run(_main(sys.argv[1:]))
