"""A server that the user's command starts: waits until it answers, and stops it."""

import asyncio
import os
import re
import shlex
import shutil
import signal
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from io import BufferedReader

from resthound.launch.process import KeptProcess
from resthound.model.errors import UsageError
from resthound.model.http import NoResponse, Outcome, Request
from resthound.model.text import one_line
from resthound.net.client import HttpClient
from resthound.net.tls import Tls
from resthound.net.urls import BaseUrl, wire_target

_POLL_SECONDS = 0.05
_PROBE_SECONDS = 5.0
_QUIET_SECONDS = 10.0  # before the user is told what we are waiting for
# A gateway answers before the service behind it is up. Past this, the status is taken for the base URL's own.
_STARTING, _GATEWAY_SECONDS = (502, 503, 504), 30.0
_LINES_SHOWN, _TAIL_BYTES = 20, 16_384
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class ServerCommand:
    def __init__(
        self,
        command: Sequence[str],
        url: BaseUrl,
        *,
        environment: Mapping[str, str],
        output: Callable[[bytes], None],
        tls: Tls,
        timeout: float,
        say: Callable[[str], None],
        redact: Callable[[str], str],
    ) -> None:
        self._command, self._url, self._environment, self._output = command, url, environment, output
        self._tls, self._timeout, self._say, self._redact = tls, timeout, say, redact
        self._tail: deque[int] = deque(maxlen=_TAIL_BYTES)
        self._process: KeptProcess | None = None
        self.exit_code: int | None = None

    async def start(self) -> None:
        await self._check_can_start()
        self.exit_code = None
        self._tail.clear()
        try:
            self._process = KeptProcess(self._command, self._environment, self._read, self._ended, server=True)
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot run {self._command[0]!r}: {error}") from None
        if silence := await self._await_answer():
            await self._give_up(silence)

    async def stop(self) -> None:
        """Returns once no process is left. If this is cancelled, the keeper finishes alone."""
        if self._process:
            self._process.release()
            while not self._process.wait(0):
                await asyncio.sleep(_POLL_SECONDS)
            self._process = None

    async def close(self) -> None:
        """Stops it for good. What it writes from now on is no evidence, and parsing that would hold up its shutdown."""
        self._output = lambda _: None
        await self.stop()

    async def answers_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self.exit_code is None and time.monotonic() < deadline:
            if not isinstance(await self._probe(), NoResponse):
                return True
            await asyncio.sleep(_POLL_SECONDS)
        return False

    async def _check_can_start(self) -> None:
        program = self._command[0]
        if os.name != "posix":
            raise UsageError("starting a command needs a POSIX system", hint="start the server yourself")
        if shutil.which(program) is None:
            hint = "for variables and other shell syntax, write -- sh -c '...'" if "=" in program else None
            raise UsageError(f"cannot run {program!r}: no such program, or it is not executable", hint=hint)
        with suppress(OSError, UnicodeError):
            _, writer = await asyncio.wait_for(asyncio.open_connection(self._url.host, self._url.port), _PROBE_SECONDS)
            writer.close()
            raise UsageError(
                f"something already answers at {self._url.origin}, so it would be tested in place of the command",
                hint="stop it, choose another port, or leave the command out",
            )

    async def _await_answer(self) -> str | None:
        """Why none came, if so."""
        began, answered, told = time.monotonic(), None, False
        while self.exit_code is None:
            outcome, now = await self._probe(), time.monotonic()
            late = now - began >= self._timeout
            if not isinstance(outcome, NoResponse):
                answered = answered or now
                if outcome.status not in _STARTING or late or now - answered >= _GATEWAY_SECONDS:
                    return None
            elif late:
                return outcome.detail or outcome.reason
            if not told and now - began >= _QUIET_SECONDS:
                told, last = True, "".join(self._last_lines()[-1:]).strip()
                self._say(f"Still waiting for {self._url}." + (f" The command's last line: {last}" if last else ""))
            await asyncio.sleep(min(_POLL_SECONDS + (now - began) / 20, 0.5))
        return "the command ended"

    async def _give_up(self, silence: str) -> None:
        code, lines = self.exit_code, self._last_lines()
        await self.stop()
        name = one_line(self._redact(shlex.join(self._command)), 100)
        if code is None:
            raise UsageError(
                f"{self._url} did not answer within {self._timeout:g}s of starting `{name}` ({silence})",
                hint="check the port in --url, or raise --start-timeout",
                output=lines,
            )
        raise UsageError(
            f"`{name}` {ending(code)} before {self._url} answered",
            hint="it must keep running, so leave out a flag such as -d" if code == 0 else None,
            output=self._last_lines(),
        )

    async def _probe(self) -> Outcome:
        async with HttpClient(self._url, tls=self._tls, timeout=min(_PROBE_SECONDS, self._timeout)) as client:
            return await client.send(Request("GET", wire_target(self._url.base_path or "/")))

    def _read(self, pipe: BufferedReader) -> None:
        while data := pipe.read1():
            self._tail.extend(data[-_TAIL_BYTES:])
            self._output(data)

    def _ended(self, code: int, _: float) -> None:
        self.exit_code = code

    def _last_lines(self) -> list[str]:
        text = self._redact(_COLOUR.sub("", bytes(self._tail.copy()).decode(errors="replace")))
        return [line for line in text.splitlines() if line.strip()][-_LINES_SHOWN:]


def ending(code: int) -> str:
    with suppress(ValueError):
        return f"was killed by {signal.Signals(-code).name}"
    return f"exited with code {code}"
