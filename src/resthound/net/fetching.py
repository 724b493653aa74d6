"""Reads one document from a URL that the user gave."""

from contextlib import suppress
from urllib.parse import urljoin

from resthound.model.errors import UsageError
from resthound.model.http import BODY_LIMIT, Headers, NoResponse, Request, Response
from resthound.model.text import one_line
from resthound.net import loop
from resthound.net.client import HttpClient
from resthound.net.tls import Tls
from resthound.net.urls import shown, split_url

_MOST_REDIRECTS = 10
# The largest public specs are several times the size of a reply that we keep.
_DOCUMENT_LIMIT = 32 * BODY_LIMIT


def fetch(url: str, *, headers: Headers = (), tls: Tls | None = None, timeout: float = 60) -> bytes:
    return loop.run(_follow(url, headers, tls, timeout))


async def _follow(url: str, headers: Headers, tls: Tls | None, timeout: float) -> bytes:
    origin, target = split_url(url)
    async with HttpClient(origin, tls=tls, timeout=timeout, body_limit=_DOCUMENT_LIMIT) as client:
        for _ in range(_MOST_REDIRECTS):
            reply = await client.send(Request("GET", target, headers))
            if isinstance(reply, NoResponse):
                raise UsageError(f"cannot read {shown(url)}: {reply.detail}")
            location = reply.header("location")
            if not (location and 300 <= reply.status < 400):
                return _content(url, reply)
            with suppress(ValueError):
                location = urljoin(origin.origin + target.decode(), location)
            next_origin, target = split_url(location)
            if next_origin != origin:
                raise UsageError(
                    f"{shown(url)} redirects to another origin, {shown(location)}",
                    hint="give that URL if it is the one you mean",
                )
    raise UsageError(f"{shown(url)} redirects in circles")


def _content(url: str, reply: Response) -> bytes:
    if not 200 <= reply.status < 300:
        words = f": {one_line(reply.text)}" if reply.text.strip() and reply.media_type != "text/html" else ""
        hint = "give credentials, or save it to a file" if reply.status in (401, 403) else None
        raise UsageError(f"{shown(url)} answered {reply.status}{words}", hint=hint)
    if reply.truncated:
        raise UsageError(f"cannot read {shown(url)}: the reply broke off or did not end")
    return reply.content
