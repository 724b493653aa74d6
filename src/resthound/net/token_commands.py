"""Gets a token from a command that the user gave. No shell is involved, and nothing from a server reaches it."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from resthound.model.auth import Login, TokenRule
from resthound.model.errors import UsageError
from resthound.model.http import Response
from resthound.net.sessions import Session, read_session

_SECONDS = 60
_MOST_OUTPUT = 1 << 20


async def session_from_command(login: Login, masked: Callable[[str], str]) -> Session:
    """Its output is the token, or JSON that holds it. Errors never show that output."""
    reply, rule = Response(200, (), (await _output_of(login.command, masked)).strip()), login.token or TokenRule()
    if not reply.body:
        raise UsageError("printed nothing")
    if rule.selector is None and not isinstance(reply.json(), dict):
        if len(reply.text.removeprefix("Bearer ").split()) > 1:
            raise UsageError("printed more than a token", hint="have it write other messages to standard error")
        rule = replace(rule, selector="")
    try:
        return read_session(replace(login, token=rule), reply)
    except UsageError as error:
        raise UsageError(
            f"ran, but {error.message.replace('its reply', 'its output')}", hint="set `token` under `login`"
        ) from None


async def _output_of(command: Sequence[str], masked: Callable[[str], str]) -> bytes:
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            *command, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe
        )
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UsageError(f"could not be started ({reason})", hint="it is run without a shell") from None
    try:
        async with asyncio.timeout(_SECONDS):
            output, errors = await asyncio.gather(_read(process.stdout), _read(process.stderr))
            code = await process.wait()
    except TimeoutError:
        raise UsageError(f"did not end within {_SECONDS} seconds", hint="it cannot ask for input") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            with suppress(TimeoutError):  # a child of its own may hold the pipes open
                await asyncio.wait_for(process.wait(), 1)
    if code:
        raise UsageError(f"exited with {code}: {masked(errors.decode(errors='replace')) or 'no message'}")
    return output


async def _read(stream: asyncio.StreamReader | None) -> bytes:
    data = b""
    while stream and (piece := await stream.read(1 << 16)):
        if len(data := data + piece) > _MOST_OUTPUT:
            raise UsageError(f"printed more than {_MOST_OUTPUT >> 20} MB")
    return data
