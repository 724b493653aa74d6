"""Our end of a keeper: a command, with all that it spawns, that cannot outlive us."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from io import BufferedReader
from pathlib import Path
from threading import Thread

KEEPER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py")))


class KeptProcess:
    """`read` gets the pipe of all its output, and `ended` its exit code and the time. Each has a thread of its own.

    A `server` is asked to end before it is killed, and its command may leave it running in the background.
    """

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        read: Callable[[BufferedReader], None],
        ended: Callable[[int, float], None],
        *,
        cwd: Path | None = None,
        server: bool = False,
    ) -> None:
        report, theirs = os.pipe()
        output, their_output = os.pipe()
        orders, self._orders = os.pipe()
        mode = ("serve", str(theirs), str(output)) if server else ("run", str(theirs))
        try:
            self._keeper = subprocess.Popen(
                [*KEEPER, *mode, *command],
                cwd=cwd,
                env=env,
                stdin=orders,
                stdout=their_output,
                stderr=their_output,
                pass_fds=[theirs, output] if server else [theirs],
                start_new_session=True,  # Ctrl-C is for us, who end things in order
            )
        except (OSError, ValueError):
            for descriptor in (report, output, self._orders):
                os.close(descriptor)
            raise
        finally:
            for descriptor in (theirs, their_output, orders):
                os.close(descriptor)
        self._threads = (
            Thread(target=_await_exit, args=(report, ended), daemon=True),
            Thread(target=_relay_output, args=(output, read), daemon=True),
        )
        for thread in self._threads:
            thread.start()

    def signal(self, number: int) -> None:
        with contextlib.suppress(OSError):
            os.write(self._orders, bytes([number]))

    def release(self) -> None:
        """Has the keeper end it all, as our own death would."""
        if self._orders >= 0:
            os.close(self._orders)
            self._orders = -1

    def wait(self, seconds: float | None = None) -> bool:
        """Whether all of it has ended by then. If so, its output has been read."""
        try:
            self._keeper.wait(seconds)
        except subprocess.TimeoutExpired:
            return False
        for thread in self._threads:
            thread.join(10)
        return True


def _await_exit(report: int, ended: Callable[[int, float], None]) -> None:
    with os.fdopen(report) as pipe:
        code, at = pipe.readline().split() or (str(-signal.SIGKILL), str(time.time()))
    ended(int(code), float(at))


def _relay_output(output: int, read: Callable[[BufferedReader], None]) -> None:
    with os.fdopen(output, "rb") as pipe:
        read(pipe)
