"""A small parent for one workload, which sees to it that nothing outlives the orchestrator.

It runs as a script, on the standard library alone. Its standard input is a pipe that only the orchestrator holds:
each byte is a signal to pass on, and the end of the pipe, which even `kill -9` brings about, kills everything.

    keeper.py run REPORT_FD COMMAND...    writes "exit code, time" to REPORT_FD as soon as the command ends
    keeper.py sweep FOLDER                removes the folder when the pipe ends
"""

import contextlib
import ctypes
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_START = 127


def _descendants() -> list[int]:
    """Empty where there is no /proc, which leaves the process group as all that can be reached."""
    children: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            parent = (stat / "stat").read_bytes().rpartition(b")")[2].split()[1]
            children.setdefault(int(parent), []).append(int(stat.name))
    found = [os.getpid()]
    for pid in found:
        found.extend(children.pop(pid, ()))
    return found[1:]


class Family:
    """A command and all that it spawns."""

    def __init__(self, command: list[str], report: int) -> None:
        if sys.platform == "linux":
            # Orphans become our children, so that not even a daemon in a session of its own gets away.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self._report = report
        self._head = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
        self.head_ended = False

    def send(self, number: int) -> None:
        with contextlib.suppress(OSError):
            os.killpg(self._head.pid, number)
        for pid in _descendants():
            with contextlib.suppress(OSError):
                if os.getpgid(pid) != self._head.pid:
                    os.kill(pid, number)

    def reap(self) -> bool:
        """Whether any member is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._head.pid:
                    self.head_ended = True
                    self._head.returncode = os.waitstatus_to_exitcode(ended[1])
                    _tell(self._report, self._head.returncode)
        except ChildProcessError:
            return False
        return True

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        while self.reap():
            time.sleep(0.005)
            self.send(signal.SIGKILL)


def _tell(report: int, code: int) -> None:
    with contextlib.suppress(OSError):
        os.write(report, f"{code} {time.time()}\n".encode())


def run(report: int, command: list[str]) -> None:
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        family = Family(command, report)
    except OSError as error:
        print(f"cannot start {command[0]}: {error.strerror}", flush=True)
        _tell(report, _CANNOT_START)
        return
    try:
        _follow(family, signals)
    finally:
        family.kill()


def _follow(family: Family, signals: int) -> None:
    # Once asked to end, children get their time too: a shell dies at once, while its server still has data to save.
    ending = False
    while family.reap() and (ending or not family.head_ended):
        readable = select.select([0, signals], [], [])[0]
        if signals in readable and set(os.read(signals, 512)) != {signal.SIGCHLD}:
            return
        if 0 in readable:
            order = os.read(0, 1)
            if not order:
                return
            ending = ending or order[0] == signal.SIGTERM
            family.send(order[0])


def sweep(folder: Path) -> None:
    sys.stdin.buffer.read()
    for _ in range(20):  # workloads that are being killed may still write
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        time.sleep(0.1)


if __name__ == "__main__":
    if sys.argv[1] == "run":
        run(int(sys.argv[2]), sys.argv[3:])
    else:
        sweep(Path(sys.argv[2]))
