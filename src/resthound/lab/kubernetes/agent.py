"""Our sidecar in each pod: it moves files, sends signals and runs the recorder, so that an image needs nothing of ours.

It listens on the pod's loopback, which only the pod and the API's port forwarding can reach. A message is a line of
JSON followed by `size` bytes, and every order may be repeated safely. It starts on the standard library alone, to be
small and quick. It also runs as an init container, which holds the workload back until `release`.
"""

import io
import json
import os
import signal
import socket
import socketserver
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Condition, Thread
from typing import Any, TypeAlias

PORT = 29900
CHUNK = 4 << 20

_LONG_POLL = 10.0

Message: TypeAlias = tuple[dict[str, Any], bytes]


def send(stream: io.BufferedIOBase, head: dict[str, Any], body: bytes = b"") -> None:
    stream.write(json.dumps(head | {"size": len(body)}).encode() + b"\n" + body)
    stream.flush()


def receive(stream: io.BufferedIOBase) -> Message:
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise ConnectionError("the connection ended")
    head = json.loads(line)
    body = stream.read(size := head.pop("size"))
    if len(body) < size:
        raise ConnectionError("the connection ended")
    return head, body


class _Child:
    def __init__(self, command: list[str], env: dict[str, str], cwd: str) -> None:
        self.process = subprocess.Popen(
            command,
            env=os.environ | env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self._lines: list[bytes] = []
        self._first = 0  # the number of the oldest line that is still held
        self._exit: tuple[int, float] | None = None
        self._changed = Condition()
        Thread(target=self._listen, daemon=True).start()

    def since(self, line: int) -> Message:
        with self._changed:
            del self._lines[: line - self._first]
            self._first = line
            self._changed.wait_for(lambda: self._lines or self._exit, _LONG_POLL)
            return {"next": line + len(self._lines), "exit": self._exit}, b"".join(self._lines)

    def _listen(self) -> None:
        for line in self.process.stdout or ():
            with self._changed:
                self._lines.append(line)
                self._changed.notify_all()
        code = self.process.wait()
        with self._changed:
            self._exit = (code, time.time())
            self._changed.notify_all()


class Orders:
    """Each method takes the body of a message, and its head as keywords."""

    def __init__(self) -> None:
        self._children: dict[str, _Child] = {}

    def folders(self, _: bytes, paths: list[str]) -> Message:
        for path in paths:
            Path(path).mkdir(parents=True, exist_ok=True)
        return {}, b""

    def write(self, body: bytes, path: str, offset: int, executable: bool) -> Message:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o777 if executable else 0o666), "wb") as file:
            file.seek(offset)
            file.write(body)
            file.truncate()
        return {}, b""

    def read(self, _: bytes, path: str, offset: int) -> Message:
        try:
            with Path(path).open("rb") as file:
                file.seek(offset)
                return {"found": True}, file.read(CHUNK)
        except FileNotFoundError:
            return {"found": False}, b""

    def recorded(self, marks: bytes, path: str) -> Message:
        from resthound.store.mirror import rows_after

        return {}, rows_after(Path(path), marks)

    def files(self, _: bytes, path: str) -> Message:
        found = (file for file in Path(path).rglob("*") if file.is_file() and not file.is_symlink())
        return {"names": [str(file.relative_to(path)) for file in found]}, b""

    def listening(self, _: bytes, host: str, port: int) -> Message:
        try:
            socket.create_connection((host, port), 2).close()
        except OSError:
            return {"open": False}, b""
        return {"open": True}, b""

    def kill(self, _: bytes, who: str, number: int) -> Message:
        """`who` is a child's name or a container's id."""
        if child := self._children.get(who):
            with suppress(ProcessLookupError):
                os.killpg(child.process.pid, number)
        for pid in _processes_of(who):
            with suppress(ProcessLookupError):
                os.kill(pid, number)
        return {}, b""

    def death(self, _: bytes, container: str) -> Message:
        """When its first process ended, which the kubelet would tell a second or two late."""
        first = min(_processes_of(container), default=0)
        deadline = time.monotonic() + _LONG_POLL
        while first and Path(f"/proc/{first}").exists():
            if time.monotonic() > deadline:
                return {"at": None}, b""
            time.sleep(0.02)
        return {"at": time.time(), "seen": bool(first)}, b""

    def spawn(self, _: bytes, name: str, command: list[str], env: dict[str, str], cwd: str) -> Message:
        if name not in self._children:
            self._children[name] = _Child(command, env, cwd)
        return {}, b""

    def output(self, _: bytes, name: str, line: int) -> Message:
        return self._children[name].since(line)

    def release(self, _: bytes) -> Message:
        return {"last": True}, b""


def _processes_of(container: str) -> list[int]:
    """The pod shares its process ids, and every runtime names a container's cgroup after its id."""
    found = []
    for groups in Path("/proc").glob("[0-9]*/cgroup"):
        with suppress(OSError):
            if container in groups.read_text():
                found.append(int(groups.parent.name))
    return found


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Conversation)
        self.orders = Orders()


class _Conversation(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        with suppress(OSError, ValueError):
            while True:
                head, body = receive(self.rfile)
                try:
                    head, body = getattr(self.server.orders, head.pop("order"))(body, **head)
                except (OSError, KeyError) as error:
                    head, body = {"error": str(error)}, b""
                send(self.wfile, head, body)
                if head.get("last"):
                    self.server.shutdown()


if __name__ == "__main__":
    os.umask(0)  # the workload may run as any user
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    Server(PORT).serve_forever(0.1 if "--gate" in sys.argv else 3600)
