"""Starts the server in a process that has never been given the token.

Removing a variable is not enough: a child can still read the environment that its parent started with. So this process
replaces itself, and hands on only the token's digest.
"""

import os
import re
import socket
import sys
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NoReturn

import msgspec

from resthound.lab.server.archives import Limits
from resthound.lab.server.protocol import TOKEN_VARIABLE, read_token
from resthound.model.errors import UsageError

_LOOPBACK = "127.0.0.1"


@dataclass(frozen=True, slots=True)
class Handover:
    listener: int  # a file descriptor
    token_digest: bytes
    data: str
    backend: str
    limits: Limits

    @staticmethod
    def receive(descriptor: int) -> "Handover":
        with os.fdopen(descriptor, "rb") as pipe:
            return msgspec.json.decode(pipe.read(), type=Handover)


def digest(token: str) -> bytes:
    return sha256(token.encode()).digest()


def become_server(listen: str, token_file: Path | None, data: Path, backend: str, limits: Limits) -> NoReturn:
    token = read_token(token_file)
    listener = _listener(listen)
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write(msgspec.json.encode(Handover(listener.fileno(), digest(token), str(data), backend, limits)))
    for descriptor in (reading, listener.fileno()):
        os.set_inheritable(descriptor, True)
    ours = (TOKEN_VARIABLE, f"{TOKEN_VARIABLE}_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in ours and token not in value}
    os.execve(sys.executable, [sys.executable, "-P", "-m", "resthound.lab.server", str(reading)], environment)


def _listener(address: str) -> socket.socket:
    found = re.fullmatch(r"(?:\[?([\w.:%-]*?)\]?:)?([0-9]{1,5})", address.strip(), re.ASCII)
    if not found or int(found[2]) >= 1 << 16:
        raise UsageError(f"{address!r} is not an address to listen on", hint="write it as PORT or HOST:PORT")
    host = found[1] or _LOOPBACK
    try:
        return socket.create_server((host, int(found[2])), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0].lower()
        raise UsageError(f"cannot listen on {address}: {cause}", hint="give --listen another address") from None
