"""A small parent for one command, which sees to it that nothing outlives Resthound.

It runs as a script, on the standard library alone. Its standard input is a pipe that only Resthound holds:
each byte is a signal to pass on, and the end of the pipe, which even `kill -9` brings about, kills everything.

    keeper.py run REPORT_FD COMMAND...                writes "exit code, time" to REPORT_FD as soon as the command ends
    keeper.py serve REPORT_FD OUTPUT_FD COMMAND...    the same, but asks everything to end before it kills
    keeper.py sweep FOLDER                            removes the folder when the pipe ends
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
_PARENT = os.getppid()
_GRACE_SECONDS = 10
# Containers are no descendants of ours. Only the client that started them stops them, taking ten seconds for each.
_CONTAINER_CLIENTS, _CONTAINER_GRACE_SECONDS = ("docker", "podman", "nerdctl"), 120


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


def _is_container_client(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text(errors="replace").startswith(_CONTAINER_CLIENTS)
    return False


class Family:
    """A command and all that it spawns."""

    def __init__(self, command: list[str], report: int, *, is_server: bool) -> None:
        if sys.platform == "linux":
            # Orphans become our children, so that not even a daemon in a session of its own gets away.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self._report, self._is_server = report, is_server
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
                    self._head.returncode = os.waitstatus_to_exitcode(ended[1])
                    if self._head.returncode or not self._is_server:  # else its server may run in the background
                        self._end(self._head.returncode)
        except ChildProcessError:
            self._end(0)
            return False
        return True

    def _end(self, code: int) -> None:
        if not self.head_ended:
            self.head_ended = True
            _tell(self._report, code)

    def ask_to_end(self, output: int) -> None:
        """One signal only: Compose takes a second for the order to kill."""
        grace = _CONTAINER_GRACE_SECONDS if any(map(_is_container_client, _descendants())) else _GRACE_SECONDS
        deadline = time.monotonic() + grace
        self.send(signal.SIGTERM)
        self.send(signal.SIGCONT)
        while self.reap() and time.monotonic() < deadline:
            time.sleep(0.01)
            # With Resthound dead nobody reads the output, and a full or broken pipe would cut the shutdown short.
            if os.getppid() != _PARENT and select.select([output], [], [], 0)[0]:
                os.read(output, 1 << 16)

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        while self.reap():
            time.sleep(0.005)
            self.send(signal.SIGKILL)


def _tell(report: int, code: int) -> None:
    with contextlib.suppress(OSError):
        os.write(report, f"{code} {time.time()}\n".encode())


def run(report: int, command: list[str], output: int | None = None) -> None:
    """`output` is given for a server, and is the reading end of our own."""
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        family = Family(command, report, is_server=output is not None)
    except OSError as error:
        print(f"cannot start {command[0]}: {error.strerror}", flush=True)
        _tell(report, _CANNOT_START)
        return
    try:
        _follow(family, signals)
        if output is not None:
            family.ask_to_end(output)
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
    elif sys.argv[1] == "serve":
        run(int(sys.argv[2]), sys.argv[4:], int(sys.argv[3]))
    else:
        sweep(Path(sys.argv[2]))
