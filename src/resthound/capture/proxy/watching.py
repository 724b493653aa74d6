"""Decides when a recording ends, lets what is under way finish, and keeps the status file up to date."""

import asyncio
import json
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from resthound.capture.proxy.server import Proxy
from resthound.files import replacing
from resthound.model.errors import UsageError
from resthound.store.writer import RecordingWriter

Ending = Literal["budget", "time", "command", "interrupted", "terminated"]

_WATCH_SECONDS = 0.05
# What requests under way get when the recording ends before they do.
_SETTLE_SECONDS = 2.0


class Watch:
    def __init__(self, proxy: Proxy, seconds: float | None, status_file: Path | None) -> None:
        self._proxy, self._seconds, self._status_file = proxy, seconds, status_file
        self._status: dict[str, int] = {}
        self.signalled: Ending | None = None
        self.command_status: int | None = None  # None unless the command ended by itself

    async def until_the_end(self, writer: RecordingWriter, process: subprocess.Popen[bytes] | None) -> Ending:
        began = time.monotonic()
        while not (ending := self._ending(writer, process, began)):
            await asyncio.sleep(_WATCH_SECONDS)
        await self._proxy.settle(_SETTLE_SECONDS)
        if process and ending == "budget":
            await _let_finish(process)
            self.command_status = process.poll()
        return ending

    def _ending(self, writer: RecordingWriter, process: subprocess.Popen[bytes] | None, began: float) -> Ending | None:
        if writer.failure:
            raise writer.failure
        self.publish(listening=True)
        if self.signalled:
            return self.signalled
        if self._proxy.spent:
            return "budget"
        if process and process.poll() is not None:
            self.command_status = process.returncode
            return "command"
        return "time" if self._seconds and time.monotonic() - began >= self._seconds else None

    def publish(self, *, listening: bool) -> None:
        path, proxy = self._status_file, self._proxy
        status = {"listening": listening, "requests": proxy.finished, "admitted": proxy.admitted, "spent": proxy.spent}
        if path is None or status == self._status:
            return
        self._status = status
        try:
            with replacing(path) as draft:
                draft.write_text(json.dumps(status))
        except OSError as error:
            raise UsageError(f"{path}: cannot write the status file: {error.strerror}") from None

    @contextmanager
    def handling_signals(self, has_begun: Callable[[], bool]) -> Iterator[None]:
        """The first signal ends the recording in order; another cuts the waiting short."""
        event_loop, task = asyncio.get_running_loop(), asyncio.current_task()

        def handle(number: int, _: object) -> None:
            if self.signalled and task and has_begun():
                event_loop.call_soon_threadsafe(task.cancel)
            self.signalled = self.signalled or ("interrupted" if number == signal.SIGINT else "terminated")

        in_main = threading.current_thread() is threading.main_thread()
        previous = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM) if in_main}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)


async def _let_finish(process: subprocess.Popen[bytes]) -> None:
    """A command that needed just the budget has its last reply by now, and may be about to end."""
    deadline = time.monotonic() + _SETTLE_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        await asyncio.sleep(_WATCH_SECONDS)
