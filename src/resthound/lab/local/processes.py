"""The orchestrator's end of a keeper: a process that cannot outlive us, and a folder that cannot either."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from threading import Thread

from resthound.lab.bench.backend import DeploymentError, Exit, Observer

_KEEPER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py")))
_LONGEST_LINE = 1 << 20


class LocalProcess:
    def __init__(
        self, name: str, command: Sequence[str], cwd: Path, env: Mapping[str, str], observer: Observer
    ) -> None:
        self._launch = (name, command, cwd, env, observer)
        self._successor: LocalProcess | None = None
        self.exit: Exit | None = None
        report, theirs = os.pipe()
        output, their_output = os.pipe()
        orders, self._orders = os.pipe()
        try:
            self._keeper = subprocess.Popen(
                [*_KEEPER, "run", str(theirs), *command],
                cwd=cwd,
                env=env,
                stdin=orders,
                stdout=their_output,
                stderr=their_output,
                pass_fds=[theirs],
                start_new_session=True,  # Ctrl-C is for the orchestrator, which ends things in order
            )
        except (OSError, ValueError) as error:
            for descriptor in (report, output, self._orders):
                os.close(descriptor)
            raise DeploymentError(f"cannot start {name}: {error}") from None
        finally:
            for descriptor in (theirs, their_output, orders):
                os.close(descriptor)
        self._threads = (
            Thread(target=self._await_exit, args=(report, name, observer), daemon=True),
            Thread(target=_relay_output, args=(output, name, observer), daemon=True),
        )
        for thread in self._threads:
            thread.start()

    @property
    def alive(self) -> bool:
        return self.exit is None

    def hindrance(self) -> str | None:
        return None

    def stop(self, grace: float) -> None:
        if self._orders < 0:
            return
        if grace > 0 and self.exit is None:
            self._order(signal.SIGTERM)
            self.resume()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._keeper.wait(grace)
        os.close(self._orders)
        self._orders = -1
        self._keeper.wait()
        for thread in self._threads:
            thread.join(10)

    def kill_with_successors(self) -> None:
        process: LocalProcess | None = self
        while process:
            process.stop(0)
            process = process._successor

    def pause(self) -> None:
        self._order(signal.SIGSTOP)

    def resume(self) -> None:
        self._order(signal.SIGCONT)

    def again(self) -> "LocalProcess":
        self.stop(0)
        self._successor = LocalProcess(*self._launch)
        return self._successor

    def _order(self, number: int) -> None:
        with contextlib.suppress(OSError):
            os.write(self._orders, bytes([number]))

    def _await_exit(self, report: int, name: str, observer: Observer) -> None:
        with os.fdopen(report) as pipe:
            code, at = pipe.readline().split() or (str(-signal.SIGKILL), str(time.time()))
        self.exit = Exit(int(code), float(at))
        observer.ended(name)


def _relay_output(output: int, name: str, observer: Observer) -> None:
    with os.fdopen(output, "rb") as pipe:
        while line := pipe.readline(_LONGEST_LINE):
            observer.output(name, line)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Readable by this user alone, and removed however the orchestrator ends."""
    folder = tempfile.mkdtemp(prefix="resthound-run-")
    quiet = subprocess.DEVNULL
    sweeper = [*_KEEPER, "sweep", folder]
    with subprocess.Popen(sweeper, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True):
        yield Path(folder)
