"""What a reproduction leaves out of a recorded request, and the variables that stand for its masked credentials."""

import re

from resthound.model.http import Headers, Request
from resthound.store.secrets import MASK, NUMBERED_MASK

# Those of one connection, and the trace context, which would join a new request to the old trace.
_TRANSIENT = re.compile(
    rb"host|content-length|transfer-encoding|(proxy-)?connection|keep-alive|expect|:.*"
    rb"|traceparent|tracestate|b3|x-b3-.*|x-amzn-trace-id|x-request-id",
    re.IGNORECASE,
)
_NAME_BEFORE = re.compile(rb"([A-Za-z][\w.-]*)[\"']?(?:\s*[:=]\s*[\"']?|>|\r\n\r\n)\Z")
_LOOK_BACK = 100
_MASK = re.compile(f"{NUMBERED_MASK.pattern}|{MASK}".encode())


def lasting_headers(request: Request) -> Headers:
    return tuple((name, value) for name, value in request.headers if not _TRANSIENT.fullmatch(name))


def split_masked(data: bytes, name: str = "value", user: str = "") -> list[bytes | str]:
    """The literal bytes and, for each mask, the name of an environment variable, which ends in that of the `user`.

    Every variable starts with the mask's own word, so that no spec or server can name one that the user has set.
    """
    *before_masks, last = _MASK.split(data)
    parts: list[bytes | str] = []
    for literal in before_masks:
        found = _NAME_BEFORE.search(literal[-_LOOK_BACK:])
        word = re.sub("[^A-Za-z0-9]+", "_", f"{found[1].decode() if found else name}{user and '_'}{user}")
        parts += [literal, f"{MASK}_{word.upper()}"]
    return [part for part in (*parts, last) if part]
