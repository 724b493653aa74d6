"""What the speed benchmarks share: a figure beside its peer and goal, and a process whose cost is counted."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

RESTHOUND = [sys.executable, "-m", "resthound"]
CHECKOUT = Path(__file__).parents[1]
PATIENCE = 300


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    peer: str = ""
    peer_value: float | None = None
    at_most: float | None = None  # the goal, in `unit`
    at_least: float | None = None

    @property
    def met(self):
        """None without a goal."""
        if self.at_most is not None:
            return self.value <= self.at_most
        return None if self.at_least is None else self.value >= self.at_least

    def __str__(self):
        parts = [f"{self.name}: {self._amount(self.value)}"]
        if self.peer_value:
            ratio = self.value / self.peer_value
            share = f"1/{1 / ratio:.1f} of" if ratio < 1 else f"{ratio:.1f} times"
            parts.append(f"{share} {self.peer} ({self._amount(self.peer_value)})")
        if self.met is not None:
            bound, goal = ("at least", self.at_least) if self.at_most is None else ("at most", self.at_most)
            parts.append(f"goal {bound} {self._amount(goal)}: {'met' if self.met else 'MISSED'}")
        return "; ".join(parts)

    def _amount(self, value):
        return f"{value:{',.0f' if value >= 100 else '.3g'}} {self.unit}".strip()


class Process:
    """Its output goes to `log`. Once it has ended, `cpu` (seconds) and `peak` (MB) hold what it cost.

    Linux starts a child's peak at its parent's, so a benchmark makes its large inputs in other processes.
    """

    def __init__(self, command, log, *, cwd=CHECKOUT, env=None):
        self.log = log
        self.started = time.monotonic()
        with log.open("wb") as output:
            self._child = subprocess.Popen(
                list(map(str, command)),
                cwd=cwd,
                env=os.environ | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    def cpu_so_far(self):
        """Of all its threads. The clock's number is the one that clock_getcpuclockid(3) gives."""
        return time.clock_gettime(~self._child.pid << 3 | 2)

    def wait(self, *codes):
        if self._child.returncode is None:
            _, status, usage = os.wait4(self._child.pid, 0)
            self._child.returncode = os.waitstatus_to_exitcode(status)
            self.cpu, self.peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
        if codes and self._child.returncode not in codes:
            raise self._failure(f"exited with {self._child.returncode}")
        return self

    def stop(self, number=signal.SIGTERM):
        if self._child.returncode is None:
            os.kill(self._child.pid, number)
        return self.wait()

    def until(self, attempt):
        """The result of `attempt`, once it no longer raises OSError."""
        while not os.waitid(os.P_PID, self._child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            try:
                return attempt()
            except OSError:
                if time.monotonic() - self.started > PATIENCE:
                    break
                time.sleep(0.05)
        raise self._failure("did not get going")

    def _failure(self, what):
        return RuntimeError(f"{self._child.args} {what}:\n{self.log.read_text(errors='replace')[-2000:]}")


@contextmanager
def listening(command, port, log, **more):
    with Process(command, log, **more) as process:
        process.until(lambda: socket.create_connection(("127.0.0.1", port)).close())
        yield process


def first_request(command_for, log):
    """The CPU seconds and the wall seconds that `command_for(url)` takes to connect to that URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(5)
        with Process(command_for(f"http://127.0.0.1:{listener.getsockname()[1]}"), log, cwd=log.parent) as process:
            connection, _ = process.until(listener.accept)
            with connection:
                return process.cpu_so_far(), time.monotonic() - process.started
