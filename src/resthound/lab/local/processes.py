"""A workload as a local process that cannot outlive us, and a folder that cannot either."""

import contextlib
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from io import BufferedReader
from pathlib import Path

from resthound.lab.bench.backend import DeploymentError, Exit, Observer
from resthound.launch.process import KEEPER, KeptProcess

_LONGEST_LINE = 1 << 20


class LocalProcess:
    def __init__(
        self, name: str, command: Sequence[str], cwd: Path, env: Mapping[str, str], observer: Observer
    ) -> None:
        self._launch = (name, command, cwd, env, observer)
        self._successor: LocalProcess | None = None
        self.exit: Exit | None = None

        def relay(pipe: BufferedReader) -> None:
            while line := pipe.readline(_LONGEST_LINE):
                observer.output(name, line)

        def ended(code: int, at: float) -> None:
            self.exit = Exit(code, at)
            observer.ended(name)

        try:
            self._process = KeptProcess(command, env, relay, ended, cwd=cwd)
        except (OSError, ValueError) as error:
            raise DeploymentError(f"cannot start {name}: {error}") from None

    @property
    def alive(self) -> bool:
        return self.exit is None

    def hindrance(self) -> str | None:
        return None

    def stop(self, grace: float) -> None:
        if grace > 0 and self.exit is None:
            self._process.signal(signal.SIGTERM)
            self.resume()
            self._process.wait(grace)
        self._process.release()
        self._process.wait()

    def kill_with_successors(self) -> None:
        process: LocalProcess | None = self
        while process:
            process.stop(0)
            process = process._successor

    def pause(self) -> None:
        self._process.signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._process.signal(signal.SIGCONT)

    def again(self) -> "LocalProcess":
        self.stop(0)
        self._successor = LocalProcess(*self._launch)
        return self._successor


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Readable by this user alone, and removed however the orchestrator ends."""
    folder = tempfile.mkdtemp(prefix="resthound-run-")
    quiet = subprocess.DEVNULL
    sweeper = [*KEEPER, "sweep", folder]
    with subprocess.Popen(sweeper, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True):
        yield Path(folder)
