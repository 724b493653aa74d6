"""The orchestrator's end of a pod's agent."""

import io
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from resthound.lab.bench.backend import DeploymentError
from resthound.lab.bench.collecting import keep
from resthound.lab.kubernetes import agent
from resthound.store.experiments import ExperimentFolder

_PATIENCE = 180.0


class PodGoneError(DeploymentError):
    """Somebody else deleted or evicted it."""


class Remote:
    """Usable from several threads. An order is repeated until it is answered, for as long as the pod is there."""

    def __init__(self, name: str, connect: Callable[[], socket.socket], exists: Callable[[], bool]) -> None:
        self._name = name
        self._connect = connect
        self._exists = exists
        self._idle: list[io.BufferedIOBase] = []

    def ask(self, order: str, body: bytes = b"", **arguments: Any) -> agent.Message:
        began = time.monotonic()
        while self._exists():
            stream = self._stream()
            try:
                agent.send(stream, {"order": order, **arguments}, body)
                head, answer = agent.receive(stream)
            except OSError as error:
                _discard(stream)
                if (waited := time.monotonic() - began) > _PATIENCE:
                    raise DeploymentError(f"the pod of {self._name} does not answer: {error}") from None
                time.sleep(min(2.0, 0.1 + waited / 4))
                continue
            self._idle.append(stream)
            if "error" in head:
                raise DeploymentError(f"in the pod of {self._name}: {head['error']}")
            return head, answer
        raise PodGoneError(f"the pod of {self._name} is gone")

    def put(self, path: str, content: bytes | Path) -> None:
        """`content` may be a whole folder. Results within it stay out: they grow, and no run may learn from another."""
        if isinstance(content, Path) and content.is_dir():
            self.ask("folders", paths=[path])
            for entry in content.iterdir():
                if not (entry.is_symlink() or ExperimentFolder(entry).exists):
                    self.put(f"{path}/{entry.name}", entry)
            return
        executable = isinstance(content, Path) and os.access(content, os.X_OK)
        try:
            data = content.read_bytes() if isinstance(content, Path) else content
        except OSError as error:
            raise DeploymentError(f"cannot read {error.filename}: {error.strerror}") from None
        for offset in range(0, len(data) or 1, agent.CHUNK):
            self.ask("write", data[offset : offset + agent.CHUNK], path=path, offset=offset, executable=executable)

    def read(self, path: str) -> bytes | None:
        chunks = list(self._chunks(path))
        return b"".join(chunks) if chunks else None

    def collect(self, path: str, into: Path) -> None:
        """The pod's names are not trusted to stay inside `into`."""
        for name in sorted(self.ask("files", path=path)[0]["names"]):
            parts = PurePosixPath(name).parts
            if parts and not (name.startswith("/") or ".." in parts):
                keep(self._chunks(f"{path}/{name}"), into / name, self._name)

    def close(self) -> None:
        while self._idle:
            _discard(self._idle.pop())

    def _chunks(self, path: str) -> Iterator[bytes]:
        """None at all if there is no such file."""
        offset = 0
        while True:
            head, chunk = self.ask("read", path=path, offset=offset)
            if head["found"]:
                yield chunk
            if len(chunk) < agent.CHUNK:
                return
            offset += len(chunk)

    def _stream(self) -> io.BufferedIOBase:
        try:
            return self._idle.pop()
        except IndexError:
            with self._connect() as connection:  # it stays open for as long as its file does
                connection.settimeout(_PATIENCE)
                return connection.makefile("rwb")


def _discard(stream: io.BufferedIOBase) -> None:
    with suppress(OSError):
        stream.close()
