"""Runs a command in a network of its own, which has only loopback, and in which given host names mean that.

As a program it is already inside new namespaces: `isolation NAME,... COMMAND...` furnishes them and becomes COMMAND.
"""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
from collections.abc import Iterable, Sequence
from tempfile import NamedTemporaryFile

from resthound.model.errors import UsageError
from resthound.model.text import one_line

_SET_FLAGS = 0x8914  # SIOCSIFFLAGS
_UP = 0x1


def isolated(names: Iterable[str], command: Sequence[str]) -> list[str]:
    """Raises UsageError where this machine does not allow it."""
    if not shutil.which("unshare"):
        raise UsageError("--isolate needs Linux, with the program `unshare`")
    user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    words = ["unshare", *user, "--net", "--mount", sys.executable, "-P", "-m", __spec__.name, ",".join(names)]
    trial = subprocess.run([*words, "true"], capture_output=True, text=True, check=False)
    if trial.returncode:
        why = one_line(trial.stderr.strip().rpartition("\n")[2])
        raise UsageError(f"--isolate cannot make a namespace: {why}", hint="allow user namespaces, or run it as root")
    return [*words, *command]


def _furnish(names: Iterable[str]) -> None:
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    with NamedTemporaryFile("w") as hosts:
        hosts.writelines(f"127.0.0.1 {name}\n" for name in ("localhost", socket.gethostname(), *names) if name)
        hosts.flush()
        os.fchmod(hosts.fileno(), 0o644)
        subprocess.run(["mount", "--bind", hosts.name, "/etc/hosts"], check=True)


if __name__ == "__main__":
    _furnish(sys.argv[1].split(","))
    os.execvp(sys.argv[2], sys.argv[2:])
